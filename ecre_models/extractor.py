"""A task and its network, ready to run."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from math import isnan
from typing import Any, Self

import safetensors.torch
import torch
from transformers.initialization import no_init_weights

from ecre_models.checkpoint import ENCODER_CONFIG, TOKENIZER, WEIGHTS, Checkpoint, seal
from ecre_models.encoder import Encoder
from ecre_models.errors import Excluded
from ecre_models.families import stored_config
from ecre_models.hardware import Hardware, is_out_of_memory
from ecre_models.network import Network
from ecre_models.packing import Prompt, pack
from ecre_models.records import Document
from ecre_models.results import Result, Results
from ecre_models.task import Answer, AnyTask, Finding


class Extractor:
    def __init__(self, task: AnyTask, network: Network, hardware: Hardware) -> None:
        self.task = task
        self.network = network.to(hardware.device)
        self.hardware = hardware
        network.encoder.compute_dtype = hardware.dtype
        self.batch_tokens = hardware.batch_tokens
        self.tokens: Counter[str] = Counter()
        self.seconds: dict[str, float] = defaultdict(float)
        """What each turn has read and taken so far."""

    @classmethod
    def load(cls, checkpoint: Checkpoint, hardware: Hardware, *, trainable: bool = False) -> Self:
        task = checkpoint.task()
        config = stored_config(checkpoint.file(ENCODER_CONFIG))
        with no_init_weights():
            network = task.network(Encoder(config))
        network.load_state_dict(safetensors.torch.load(checkpoint.file(WEIGHTS)), assign=True)
        extractor = cls(task, network.train(trainable), hardware)
        if not trainable:
            network.encoder.freeze(hardware)
        return extractor

    def files(self) -> dict[str, bytes]:
        """The model's folder, with the manifest last."""
        if self.network.encoder.is_frozen:
            raise ValueError(
                "a model that is loaded for inference cannot be saved; copy its folder"
            )
        files = {
            ENCODER_CONFIG: self.network.encoder.config.to_json_string(use_diff=False).encode(),
            TOKENIZER: self.task.tokenizer.definition.encode(),
            WEIGHTS: safetensors.torch.save(self.network.state_dict()),
        }
        return seal(self.task.manifest, files)

    def extract(
        self, texts: Iterable[str | Mapping[str, Any] | Document], threshold: float | None = None
    ) -> Results:
        """One result for each text, or for each row in the input format."""
        if isinstance(texts, str | Mapping) or hasattr(texts, "columns"):
            raise TypeError("extract() takes a list of texts or rows, and not one, or a table")
        rows, documents = list(texts), dict[int, Document]()
        passages = self.task.read_all(
            range(len(rows)), lambda n: documents.setdefault(n, _document(rows[n]))
        )
        results = self.run(passages, threshold)
        return Results(replace(one, document=documents.get(n)) for n, one in enumerate(results))

    def run(self, passages: Sequence[Any], threshold: float | None = None) -> list[Result]:
        """One result for each passage from `task.read`, or for the `Excluded` in its place."""
        found: dict[int, list[Finding]] = {}
        for own, some in self.by_threshold(passages, threshold).items():
            found.update(zip(map(id, some), self.task.find(some, self.infer, own), strict=True))
        return [
            Result([], passage.status, str(passage))
            if isinstance(passage, Excluded)
            else Result(list(found[id(passage)]), "ok", self.task.caveat(passage))
            for passage in passages
        ]

    def by_threshold(
        self, passages: Sequence[Any], threshold: float | None = None
    ) -> dict[float, list[Any]]:
        """The distinct passages that can be judged. Each has its kind's, if none is given."""
        task, groups = self.task, defaultdict(list)
        for one in {id(one): one for one in passages if not isinstance(one, Excluded)}.values():
            own = task.threshold_for(task.kind_of(one))
            groups[own if threshold is None else threshold].append(one)
        return groups

    @torch.inference_mode()
    def infer(self, prompts: Sequence[Prompt]) -> list[Answer]:
        """Each prompt's probabilities, computed in packed batches."""
        if not prompts:
            return []
        started, read = time.perf_counter(), self.network.encoder.tokens_read
        batches, logits = self._logits(prompts)
        logits = logits.cpu()  # The one place where the host waits for a GPU.
        if not logits.isfinite().all():
            raise FloatingPointError(f"the network overflowed on {self.hardware}; try fp32")
        flat, order = logits.sigmoid().double().numpy(), [i for batch in batches for i in batch]
        ends = accumulate(prompts[i].outputs for i in order)
        answers = {
            i: flat[end - prompts[i].outputs : end] for i, end in zip(order, ends, strict=True)
        }
        self.tokens[prompts[0].turn] += self.network.encoder.tokens_read - read
        self.seconds[prompts[0].turn] += time.perf_counter() - started
        return [answers[i] for i in range(len(prompts))]

    def _logits(self, prompts: Sequence[Prompt]) -> tuple[list[list[int]], torch.Tensor]:
        """Running out of memory halves the batches, for later calls too."""
        while True:
            batches = pack(prompts, self.batch_tokens)
            try:
                return batches, torch.cat([self.network([prompts[i] for i in b]) for b in batches])
            except (MemoryError, RuntimeError) as error:
                if not is_out_of_memory(error) or len(batches) == len(prompts):
                    raise
                self.batch_tokens //= 2


def _document(text: str | Mapping[str, Any] | Document) -> Document:
    if isinstance(text, Document):
        return text
    row = text if isinstance(text, Mapping) else {"text": text}
    # pandas has NaN where a value is missing.
    missing = {name for name, value in row.items() if isinstance(value, float) and isnan(value)}
    return Document.from_row({n: row[n] for n in row if isinstance(n, str) and n not in missing})
