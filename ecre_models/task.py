"""The one interface through which training, evaluation and extraction know a task.

Nothing here loads torch: documents are read and tokenized by processes that hold no network.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

from ecre_models.errors import Excluded, InputError, Skipped
from ecre_models.evaluation.metrics import Average, Metric, Score, total
from ecre_models.evaluation.thresholds import Thresholds
from ecre_models.links import Arrow, End, Exchange, Link
from ecre_models.manifest import Manifest
from ecre_models.nn.inputs import Infer, ModelInput
from ecre_models.records import Document, Record
from ecre_models.settings import Settings
from ecre_models.text.languages import foreign_script
from ecre_models.text.markup import plain_words
from ecre_models.text.segments import Segment, parts_of, turns_of
from ecre_models.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from ecre_models.nn.encoder import Encoder
    from ecre_models.nn.network import Network

RESULTS_VERSION = 4
"""Raised by any release in which a stored model gives other results for the same text."""


class Finding(Record):
    """One result row. A task's table has one column for each field of its subclass."""

    label_field: ClassVar[str | None] = None
    """The column that a report counts by."""

    joins_names: ClassVar[bool] = False
    """Whether a document's findings make a graph."""

    if TYPE_CHECKING:
        score: float  # Subclasses declare it, in the place where its column belongs.

    @abstractmethod
    def link(self) -> Link: ...


UNKNOWN = math.nan
"""A target that the labels do not settle, and that the loss leaves out."""


class Example(NamedTuple):
    """A model input, with a target for each of its outputs."""

    input: ModelInput
    targets: Sequence[float]


class TrainingDocument(NamedTuple):
    """One labelled document, as training takes it."""

    examples: list[Example]
    """These are the same in every epoch."""

    draw_negatives: Callable[[Random], list[Example]] | None = None
    """This draws further examples at random, and is called again in each epoch."""

    def draw(self, rng: Random) -> list[Example]:
        """Return the document's examples for one step."""
        return self.examples + (self.draw_negatives(rng) if self.draw_negatives else [])


M = TypeVar("M", bound=Settings)
P = TypeVar("P")
R = TypeVar("R")
F = TypeVar("F", bound=Finding)

Find = Callable[[Sequence[Document]], list[list[Any]]]
Measure = Callable[[Sequence[Document], Sequence[Sequence[Any]], Find], Average]
"""From labelled rows, their findings, and the model for any further rows that it makes up."""


class Task(ABC, Generic[M, P, F]):
    """A method, bound to one model's settings (M). It makes passages (P), and findings (F)."""

    name: ClassVar[str]
    table: ClassVar[str]
    input_columns: ClassVar[tuple[str, ...]]
    """The optional columns that it reads, besides `text`, `clauses` and `turns`."""

    label_column: ClassVar[str]
    method_type: ClassVar[type[Settings]]
    finding_type: ClassVar[type[Finding]]
    recipes: ClassVar[Mapping[str, Mapping[str, Any]]]
    """Named sets of `encoder`, `training` and `method` settings."""

    measures: ClassVar[Mapping[str, Measure]] = {}
    """For `ecre evaluate --measure`: benchmarks' own ways to score."""

    thresholds: Thresholds

    def __init__(self, manifest: Manifest, tokenizer: Tokenizer) -> None:
        self.manifest = manifest
        self.tokenizer = tokenizer
        self.method: M = self.method_type.model_validate(manifest.method)  # type: ignore[assignment]

    @classmethod
    @abstractmethod
    def fit(
        cls, method: M, documents: Sequence[Document], known: Sequence[str] = ()
    ) -> tuple[M, list[str]]:
        """The settings with the data's defaults filled in, and its labels with the `known` ones."""

    @classmethod
    @abstractmethod
    def gold(cls, method: M, document: Document) -> list[Link]:
        """A document's labels. Raises `Rejected` if they do not fit it."""

    @classmethod
    def has_negative(cls, document: Document) -> bool:
        """Whether a labelled row shows the model what it looks like when there is nothing."""
        return not getattr(document, cls.label_column)

    @classmethod
    def columns_for(cls, regions: Sequence[End], arrows: Sequence[Arrow]) -> dict[str, Any]:
        """A row's labels, from what was drawn on its text. May raise `Rejected`."""
        raise InputError(f"{cls.name} cannot learn from a labelling tool's export")

    def read(self, document: Document) -> P:
        """Split and tokenize a document, or raise `Excluded`. Never looks at labels."""
        content = plain_words(document.content)
        if not content.strip():
            raise Skipped("the text is empty")
        if script := foreign_script(content, self.manifest.scripts):
            spoken = "\n".join(plain_words(turn.words().text) for turn in turns_of(document))
            if not spoken.strip() or foreign_script(spoken, self.manifest.scripts):
                raise Skipped(f"the model was not trained on the {script} script")
        return self.passage(document)

    def read_all(self, rows: Iterable[R], parse: Callable[[R], Document]) -> list[P | Excluded]:
        """Equal documents get the same passage, which the extractor then asks about once."""
        passages: list[P | Excluded] = []
        known: dict[str, P] = {}
        columns = {"text", "clauses", "turns", *self.input_columns}
        for row in rows:
            try:
                document = parse(row)
                if (key := document.model_dump_json(include=columns)) not in known:
                    known[key] = self.read(document)
                passages.append(known[key])
            except Excluded as exclusion:
                passages.append(exclusion.with_traceback(None))
        return passages

    @abstractmethod
    def passage(self, document: Document) -> P: ...

    def segments(self, document: Document) -> list[Segment]:
        """Return the turns, clauses or sentences in which the model reads a document."""
        return parts_of(document, turns_of(document))

    def caveat(self, passage: P) -> str | None:
        """What a row asked for and does not get, though it is `ok`. It becomes the `reason`."""
        return None

    @abstractmethod
    def network(self, encoder: Encoder) -> Network: ...

    @abstractmethod
    def examples(self, document: Document) -> list[Example]:
        """What a labelled document teaches. Raises `Rejected` if its labels do not fit it."""

    def training_document(self, document: Document) -> TrainingDocument:
        """Return a labelled document's examples, and its negatives if the task draws any."""
        return TrainingDocument(self.examples(document))

    @classmethod
    def poses(cls, method: M) -> Mapping[str, Callable[[Document], Document]]:
        """For `ecre evaluate --candidates`: named ways to put a labelled row to the model."""
        return {}

    @abstractmethod
    def find(self, passages: Sequence[P], infer: Infer, threshold: float) -> list[list[F]]:
        """Each passage's findings. A higher threshold only removes those not scored above it."""

    def explain(self, passage: P, infer: Infer) -> list[Exchange]:
        """The queries behind a passage's findings, and behind those that it nearly has."""
        return []

    @abstractmethod
    def score(self, document: Document, findings: Sequence[F]) -> list[Metric]:
        """Findings against a document's labels. The first figure is the headline."""

    def score_all(
        self, documents: Sequence[Document], findings: Sequence[Sequence[F]]
    ) -> list[Metric]:
        """Return each metric's counts, added up over the documents."""
        return total(self.score(*both) for both in zip(documents, findings, strict=True))

    def coverage(self, document: Document, findings: Sequence[F]) -> Score:
        """In a task with `poses`: the candidates that some findings are about, against the gold."""
        raise NotImplementedError


AnyTask = Task[Any, Any, Any]
