"""The ways to run one model. All use ecre's inputs, cascade and heads, and its weights."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor

from ecre_models.data.records import Document
from ecre_models.extractor import Extractor
from ecre_models.nn.batches import TokenBatch
from ecre_models.nn.encoder.model import Encoder
from ecre_models.nn.hardware import Hardware
from ecre_models.tasks.base import Finding
from ecre_models.tasks.relations.candidates import candidates
from ecre_models.text.segments import turns_of
from ray_jobs.io.storage import Location, open_model
from ray_jobs.runtime.resources.compute import Compute

Findings = set[tuple[object, ...]]
"""Each is a document's number, and the words of something found in it."""


@dataclass
class Sample:
    seconds: float
    documents: int
    tokens: int = 0
    """That the encoder read, padding aside."""

    findings: Findings = field(default_factory=set)
    peak_mib: int = 0
    start_seconds: float = 0


@dataclass(frozen=True)
class Case:
    model: Path
    documents: list[Document]
    corpus: list[Document]
    """All that `documents` are the first of."""

    scratch: Path

    def load(self, hardware: Hardware, *, trainable: bool = False) -> Extractor:
        checkpoint = open_model(Location.parse(str(self.model)))
        return Extractor.load(checkpoint, hardware, trainable=trainable)


def peak_mib(process: int | str = "self") -> int:
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.partition("VmHWM:")[2].partition("kB")[0] or 0) >> 10


class Way(ABC):
    @abstractmethod
    def sample(self) -> Sample: ...


class InProcess(Way):
    def __init__(self, case: Case, extractor: Extractor) -> None:
        self.extractor, self._documents = extractor, case.documents
        self.run(case.documents[:2])
        Path("/proc/self/clear_refs").write_text("5")  # The peak of loading is forgotten.

    def run(self, documents: Sequence[Document]) -> list[list[Finding]]:
        return [result.findings for result in self.extractor.extract(documents)]

    def sample(self) -> Sample:
        self.extractor.infer.tokens.clear()
        started = time.perf_counter()
        found = self.run(self._documents)
        seconds = time.perf_counter() - started
        findings = {
            (n, *(value for _, value in finding if isinstance(value, str)))
            for n, own in enumerate(found)
            for finding in own
        }
        tokens = self.extractor.infer.tokens.total()
        return Sample(seconds, len(self._documents), tokens, findings, peak_mib())


class Ecre(InProcess):
    def __init__(self, case: Case, **settings: object) -> None:
        super().__init__(case, case.load(Compute(**settings).claim()))


class Found(Ecre):
    """Relations with no `entity_pairs`: the model finds the arguments, and judges every pair."""

    def run(self, documents: Sequence[Document]) -> list[list[Finding]]:
        return super().run([one.model_copy(update={"entity_pairs": None}) for one in documents])


class PaddedEncoder(Encoder):
    """transformers with its own attention, on a batch that is padded to its longest sequence."""

    def run_layers(self, embeddings: Tensor, tokens: TokenBatch) -> Tensor:
        offsets, is_token, cells = tokens.boundaries
        rows = offsets[:-1, None] + torch.arange(is_token.shape[1], device=offsets.device)
        rows = rows * is_token
        vectors = self.padded(embeddings[rows], tokens.types[rows], is_token.long())
        return vectors.flatten(0, 1)[cells]

    def padded(self, embeddings: Tensor, types: Tensor, mask: Tensor) -> Tensor:
        return self.model(inputs_embeds=embeddings, token_type_ids=types, attention_mask=mask)[0]


def padded(case: Case, hardware: Hardware) -> Extractor:
    extractor = case.load(hardware, trainable=True)
    encoder = extractor.network.eval().encoder
    encoder.__class__ = PaddedEncoder
    encoder.model.to(hardware.dtype).set_attn_implementation("sdpa")
    return extractor


class Peer(InProcess):
    """Half precision, SDPA, and batches that are sorted by length, of the size that is fastest."""

    def __init__(self, case: Case) -> None:
        super().__init__(case, padded(case, Hardware.choose()))
        seconds, usual = {}, self.extractor.infer.batch_tokens
        on_cpu = self.extractor.hardware.device.type == "cpu"
        for budget in [usual // 4, usual // 2, usual] if on_cpu else [usual >> n for n in range(5)]:
            self.extractor.infer.batch_tokens = budget
            seconds[budget] = self.sample().seconds
        self.extractor.infer.batch_tokens = min(seconds, key=seconds.__getitem__)


class Authors(InProcess):
    """fp32, and one query or one pair a pass."""

    def __init__(self, case: Case) -> None:
        super().__init__(case, padded(case, Hardware.choose(precision="fp32", batch_tokens=1)))

    def run(self, documents: Sequence[Document]) -> list[list[Finding]]:
        extractor, findings = self.extractor, []
        for document in documents:
            alone = [document]
            if extractor.task.name == "relations":
                pairs = candidates(document, turns_of(document))
                alone = [document.model_copy(update={"entity_pairs": [pair]}) for pair in pairs]
            # With no threshold, every candidate is rethought, as in the paper.
            found = [
                finding for result in extractor.extract(alone, 0) for finding in result.findings
            ]
            threshold = extractor.task.thresholds.for_extraction(extractor.task.read(document))
            findings.append([finding for finding in found if finding.score > threshold])
        return findings
