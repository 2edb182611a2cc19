"""A task and its network, ready to run."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import isnan
from typing import Any, Self

import safetensors.torch
from transformers.initialization import no_init_weights

from ecre_models.checkpoint.folder import (
    ENCODER_CONFIG,
    TOKENIZER,
    WEIGHTS,
    Checkpoint,
    with_manifest,
)
from ecre_models.data.records import Document
from ecre_models.errors import Excluded
from ecre_models.manifest import Manifest
from ecre_models.nn.encoder.families import stored_config
from ecre_models.nn.encoder.model import Encoder
from ecre_models.nn.hardware import Hardware
from ecre_models.nn.inference import Inference
from ecre_models.nn.network import Network
from ecre_models.results import Result, Results
from ecre_models.tasks.base import AnyTask, TableRow


class Extractor:
    """A model that is ready to run: a task, and its network on some hardware."""

    def __init__(self, task: AnyTask, network: Network, hardware: Hardware) -> None:
        self.task = task
        self.network = network.to(hardware.device)
        self.hardware = hardware
        network.encoder.compute_dtype = hardware.dtype
        self.infer = Inference(network, hardware)

    @classmethod
    def load(cls, checkpoint: Checkpoint, hardware: Hardware, *, trainable: bool = False) -> Self:
        """Load a stored model. Unless it is to be `trainable`, it is optimized for inference."""
        task = checkpoint.task()
        config = stored_config(checkpoint.file(ENCODER_CONFIG))
        with no_init_weights():
            network = task.network(Encoder(config))
        network.load_state_dict(safetensors.torch.load(checkpoint.file(WEIGHTS)), assign=True)
        extractor = cls(task, network.train(trainable), hardware)
        if not trainable:
            network.encoder.optimize_for_inference(hardware)
        return extractor

    def files(self, manifest: Manifest | None = None) -> dict[str, bytes]:
        """Return the files of the model's folder by name. The manifest comes last.

        A given `manifest` is written in place of the model's own.
        """
        if self.network.encoder.is_optimized:
            raise ValueError(
                "a model that is loaded for inference cannot be saved; copy its folder"
            )
        files = {
            ENCODER_CONFIG: self.network.encoder.config.to_json_string(use_diff=False).encode(),
            TOKENIZER: self.task.tokenizer.definition.encode(),
            WEIGHTS: safetensors.torch.save(self.network.state_dict()),
        }
        return with_manifest(manifest or self.task.manifest, files)

    def extract(
        self, texts: Iterable[str | Mapping[str, Any] | Document], threshold: float | None = None
    ) -> Results:
        """Return one result for each text, or for each row in the input format."""
        if isinstance(texts, str | Mapping) or hasattr(texts, "columns"):
            raise TypeError("extract() takes a list of texts or rows, and not one, or a table")
        rows = list(texts)
        documents: dict[int, Document] = {}

        def validate(index: int) -> Document:
            documents[index] = _document(rows[index], self.task)
            return documents[index]

        results = self.run(self.task.read_all(range(len(rows)), validate), threshold)
        return Results(replace(one, document=documents.get(n)) for n, one in enumerate(results))

    def run(self, featurized: Sequence[Any], threshold: float | None = None) -> list[Result]:
        """Return one result for each document's features, or for the `Excluded` in their place."""
        found: dict[int, Sequence[TableRow]] = {}
        for group_threshold, group in self.by_threshold(featurized, threshold).items():
            rows = self.task.find(group, self.infer, group_threshold)
            found.update(zip(map(id, group), rows, strict=True))
        return [
            Result([], features.status, str(features))
            if isinstance(features, Excluded)
            else self._result(features, found[id(features)])
            for features in featurized
        ]

    def by_threshold(
        self, featurized: Sequence[Any], threshold: float | None = None
    ) -> dict[float, list[Any]]:
        """Group documents' features by their threshold, without repeats and excluded documents.

        A given `threshold` overrides those of the model.
        """
        groups = defaultdict(list)
        for features in {id(features): features for features in featurized}.values():
            if not isinstance(features, Excluded):
                stored = self.task.thresholds.for_extraction(features)
                groups[stored if threshold is None else threshold].append(features)
        return groups

    def _result(self, features: object, rows: Sequence[TableRow]) -> Result:
        finding_type = self.task.finding_type
        findings = [row for row in rows if isinstance(row, finding_type)]
        others = tuple(row for row in rows if not isinstance(row, finding_type))
        return Result(findings, "ok", self.task.caveat(features), other_rows=others)


def _document(text: str | Mapping[str, Any] | Document, task: AnyTask) -> Document:
    """Validate the columns that the task reads, so that a row's labels cannot reject it."""
    if isinstance(text, Document):
        return text
    row = text if isinstance(text, Mapping) else {"text": text}
    # pandas has NaN where a value is missing.
    missing = {name for name, value in row.items() if isinstance(value, float) and isnan(value)}
    columns = {"text", "clauses", "turns", *task.input_columns} - missing
    return Document.from_row({name: row[name] for name in columns if name in row})
