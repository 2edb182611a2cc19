"""What differs between reading whole documents and reading one sentence at a time."""

from collections.abc import Mapping, Sequence, Set
from typing import Any

from ecre_models.data.records import Document
from ecre_models.tasks.base import UNKNOWN
from ecre_models.tasks.relations.config import Method
from ecre_models.tasks.relations.findings import Relation, relations_of
from ecre_models.tasks.relations.reading.architecture import PairScores, RelationArchitecture
from ecre_models.text.segments import Segment, parts_of, turns_of


class DocumentMode:
    """The usual mode, in which a pair may have any number of labels. `SentenceMode` changes it."""

    has_exclusive_labels = False
    """Whether a softmax gives each pair one label."""

    learns_by_mention = False
    """Whether a labelled argument is one mention, and not all the mentions that have its name."""

    def __init__(self, method: Method) -> None:
        self.method = method
        self.gate_tries = method.gate_tries
        self.pairs_in_a_pass = method.pairs_in_a_pass

    def infer_config(
        self, labels: list[str], documents: Sequence[Document]
    ) -> tuple[Method, list[str]]:
        """Return the settings and the labels, with what this mode takes from the training data."""
        return self.method, labels

    def wrap(self, architecture: RelationArchitecture[Any]) -> RelationArchitecture[Any]:
        """Return the architecture that reads a whole row, given `SimpleRE` or `SpanPair`."""
        return architecture

    def segments(self, document: Document) -> list[Segment]:
        """Return the parts in which a document is read."""
        return parts_of(document, turns_of(document))

    def targets(
        self, own: Set[str], labels: Sequence[str], maybe: Set[str] = frozenset()
    ) -> list[float]:
        """Return the targets of a pair that has some labels, and may have others."""
        return [UNKNOWN if label in maybe else float(label in own) for label in labels]

    def relations(
        self,
        by_pair: Mapping[Any, Sequence[PairScores]],
        labels: Sequence[str],
        threshold: float,
        ids: Mapping[str, int],
    ) -> list[Relation]:
        """Return one document's findings, from each pair's scores in each of its passages."""
        return [
            relation
            for pair in sorted(by_pair)
            for relation in relations_of(by_pair[pair], labels, threshold, ids)
        ]
