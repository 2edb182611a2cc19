"""The one interface through which training, evaluation and extraction know a task.

Nothing here loads torch: documents are read and tokenized by processes that hold no network.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from ecre_models.config import Settings
from ecre_models.data.links import Link
from ecre_models.data.records import Document, Record
from ecre_models.errors import Excluded, Skipped
from ecre_models.evaluation.metrics import Metric
from ecre_models.evaluation.thresholds import Thresholds
from ecre_models.manifest import Manifest
from ecre_models.nn.inputs import Infer, ModelInput
from ecre_models.text.languages import foreign_script
from ecre_models.text.markup import plain_words
from ecre_models.text.segments import turns_of
from ecre_models.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from ecre_models.nn.encoder.model import Encoder
    from ecre_models.nn.network import Network

RESULTS_VERSION = 4
"""This goes up with any release in which a stored model gives other results for the same text."""


class TableRow(Record):
    """One row of an output table, which has a column for each field of the subclass."""

    table: ClassVar[str]
    """The table's name."""


class Finding(TableRow):
    """One row of a task's main table. Findings are what is scored, counted and shown."""

    label_field: ClassVar[str | None] = None
    """The column that a report counts by."""

    joins_names: ClassVar[bool] = False
    """Whether a document's findings make a graph."""

    if TYPE_CHECKING:
        score: float  # Subclasses declare it, in the place where its column belongs.

    @abstractmethod
    def link(self) -> Link:
        """Return the finding in the form that every task shares."""


UNKNOWN = math.nan
"""A target that the labels do not settle, and that the loss leaves out."""


class Example(NamedTuple):
    """A model input, with a target for each of its outputs."""

    input: ModelInput
    targets: Sequence[float] | NDArray[np.float32]


class TrainingDocument(NamedTuple):
    """One labelled document, as training takes it."""

    examples: list[Example]
    """These are the same in every epoch."""

    draw_negatives: Callable[[Random], list[Example]] | None = None
    """This draws further examples at random, and is called again in each epoch."""

    def draw(self, rng: Random) -> list[Example]:
        """Return the document's examples for one step."""
        return self.examples + (self.draw_negatives(rng) if self.draw_negatives else [])


MethodT = TypeVar("MethodT", bound=Settings)
FeaturesT = TypeVar("FeaturesT")
FindingT = TypeVar("FindingT", bound=Finding)
RowT = TypeVar("RowT")


class Task(ABC, Generic[MethodT, FeaturesT, FindingT]):
    """One kind of extraction, bound to one model's settings, labels and tokenizer.

    A task turns a document into features, and features into findings. What it may do besides is
    in `abilities.py`.
    """

    name: ClassVar[str]
    method_type: ClassVar[type[Settings]]
    recipes: ClassVar[Mapping[str, Mapping[str, Any]]]
    """Named sets of `encoder`, `training` and `method` settings."""

    input_columns: ClassVar[tuple[str, ...]]
    """The optional columns that the task reads, besides `text`, `clauses` and `turns`."""

    label_column: ClassVar[str]
    other_label_columns: ClassVar[tuple[str, ...]] = ()
    """The further columns that labelled rows may have."""

    finding_type: ClassVar[type[Finding]]
    other_row_types: ClassVar[tuple[type[TableRow], ...]] = ()
    """The row types of any further tables that the task writes."""

    tables_version: ClassVar[int] = 1
    """This goes up when the task gains a table or a column, which stored outputs then get too."""

    thresholds: Thresholds

    def __init__(self, manifest: Manifest, tokenizer: Tokenizer) -> None:
        self.manifest = manifest
        self.tokenizer = tokenizer
        method = self.method_type.model_validate(manifest.method)
        self.method = cast(MethodT, method)

    @classmethod
    @abstractmethod
    def infer_config(
        cls, method: MethodT, documents: Sequence[Document], known: Sequence[str] = ()
    ) -> tuple[MethodT, list[str]]:
        """Fill in the settings that the training data decides, and list its and `known` labels."""

    @classmethod
    @abstractmethod
    def gold(cls, method: MethodT, document: Document) -> list[Link]:
        """Return a document's labels, or raise `Rejected` if they do not fit it."""

    @classmethod
    def has_negative(cls, document: Document) -> bool:
        """Return whether a labelled row shows the model what it is like to find nothing."""
        return not getattr(document, cls.label_column)

    def read(self, document: Document) -> FeaturesT:
        """Return a document's features, or raise `Excluded` if the model cannot judge it."""
        content = plain_words(document.content)
        if not content.strip():
            raise Skipped("the text is empty")
        if script := foreign_script(content, self.manifest.scripts):
            spoken = "\n".join(plain_words(turn.words().text) for turn in turns_of(document))
            if not spoken.strip() or foreign_script(spoken, self.manifest.scripts):
                raise Skipped(f"the model was not trained on the {script} script")
        return self.featurize(document)

    def read_all(
        self, rows: Iterable[RowT], parse: Callable[[RowT], Document]
    ) -> list[FeaturesT | Excluded]:
        """Read some rows. Equal documents share one object, so the network runs once for them."""
        featurized: list[FeaturesT | Excluded] = []
        known: dict[str, FeaturesT] = {}
        columns = {"text", "clauses", "turns", *self.input_columns}
        for row in rows:
            try:
                document = parse(row)
                key = document.model_dump_json(include=columns)
                if key not in known:
                    known[key] = self.read(document)
                featurized.append(known[key])
            except Excluded as exclusion:
                featurized.append(exclusion.with_traceback(None))
        return featurized

    @abstractmethod
    def featurize(self, document: Document) -> FeaturesT:
        """Split and tokenize a document, without looking at its labels."""

    def caveat(self, features: FeaturesT) -> str | None:
        """Return what a row asked for and does not get. This is the `reason` of an `ok` row."""
        return None

    @abstractmethod
    def network(self, encoder: Encoder) -> Network:
        """Return a network with a new head on the encoder."""

    @abstractmethod
    def training_document(self, document: Document) -> TrainingDocument:
        """Return a labelled document's examples, or raise `Rejected` if its labels do not fit."""

    @abstractmethod
    def find(
        self, featurized: Sequence[FeaturesT], infer: Infer, threshold: float
    ) -> Sequence[Sequence[TableRow]]:
        """Return each document's findings, together with its rows for any further tables.

        A higher threshold may only remove the findings that do not score above it.
        """

    @abstractmethod
    def score(self, document: Document, findings: Sequence[FindingT]) -> list[Metric]:
        """Score findings against a document's labels. The first metric is the main one."""

    def score_other_rows(self, document: Document, rows: Sequence[Any]) -> list[Metric]:
        """Score a document's rows for the further tables, if its labels say what is right there."""
        return []

    def links(self, document: Document, findings: Sequence[FindingT]) -> list[Link]:
        """Return findings as links, with keys that can be compared with those of `gold`."""
        return [finding.link() for finding in findings]


AnyTask = Task[Any, Any, Any]
