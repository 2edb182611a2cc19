"""The job with a model that costs next to nothing. As a program, it is `ecre` for that model."""

import random
import time

import torch
from torch import Tensor

from benchmarks.speed.job import Job
from benchmarks.speed.ways import Case, Sample
from ecre_models.checkpoint.folder import ENCODER_CONFIG, Checkpoint
from ecre_models.data.records import Document
from ecre_models.extractor import Extractor
from ecre_models.nn.encoder.families import stored_config
from ecre_models.nn.encoder.model import Encoder
from ecre_models.nn.hardware import Hardware
from ecre_models.tasks.relations.span_pair.heads import Pairs, PairVectors, rows_of
from ray_jobs.cli import main
from ray_jobs.extraction.run import RunContext
from ray_jobs.extraction.stages import pipeline
from ray_jobs.extraction.stages.reading import UnitReader
from ray_jobs.extraction.stages.replica import Replica
from ray_jobs.io.storage import Location
from ray_jobs.runtime.resources.compute import Compute
from ray_jobs.runtime.resources.workers import Workers

_READY = "ready"
"""A file that the replica leaves beside the model. No unit is read before the clock starts."""


class FreeJob(Job):
    """Raw text, and a model that costs next to nothing. Its tokens are the input's."""

    program, units_for_a_replica = "benchmarks.speed.free_job", 24
    compute = Compute(device="cpu", workers=1, threads=1, precision="fp32", batch_tokens=16_384)
    """As a GPU's replica has them."""

    _TOKENS_IN_A_UNIT = 500_000

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self._model = self._folder / "model"
        self._model.mkdir()
        for name, content in _free_model(self._checkpoint, case.corpus).files().items():
            (self._model / name).write_bytes(content)

    def rows(self, case: Case) -> list[dict[str, object]]:
        """The documents again and again, each time in another order of clauses or turns."""
        rng, rows, self._tokens = random.Random(0), [], 0
        while self._tokens < self._TOKENS_IN_A_UNIT:
            document = rng.choice(case.corpus)
            lines = [": ".join(filter(None, (t.speaker, t.text))) for t in document.turns or []]
            parts = lines or document.clauses or document.content.split()
            text = ("\n" if lines else "，").join(rng.sample(parts, len(parts)))
            rows.append({"id": len(rows), "text": text})
            self._tokens += len(self._task.tokenizer.ids(text))
        return rows

    def clock(self, commits: list[tuple[float, int]]) -> tuple[float, int]:
        ready = self._model / _READY
        since = ready.stat().st_mtime
        ready.unlink()
        return since, 0

    def sample(self) -> Sample:
        sample = super().sample()
        sample.tokens = self._tokens
        return sample


def _free_model(checkpoint: Checkpoint, documents: list[Document]) -> Extractor:
    """Narrow, and with no layers. It learns the labels, so that it asks and finds as much."""
    torch.manual_seed(0)
    PairVectors.forward = _free_pairs
    task = checkpoint.task()
    examples = [
        example for document in documents for example in task.training_document(document).examples
    ]
    config = stored_config(checkpoint.file(ENCODER_CONFIG))
    config.update({"hidden_size": 8, "num_hidden_layers": 0, "num_attention_heads": 1})
    network = task.network(Encoder(config))
    optimizer = torch.optim.Adam(network.parameters(), 0.02)
    for step in range(200):
        some = random.Random(step).sample(examples, min(len(examples), 32))
        optimizer.zero_grad()
        batch = network.collator.collate([example.input for example in some])
        network.loss(network(batch), network.collator.targets(some)).backward()
        optimizer.step()
    return Extractor(task, network, Hardware.choose("cpu"))


def _free_pairs(_: PairVectors, tokens: Tensor, real: Tensor, pairs: Pairs) -> Tensor:
    """In place of the pairs' attention, which costs as much however narrow the model is."""
    arguments = pairs.mentioned.float() @ tokens / pairs.mentioned.sum(-1, True).clamp(min=1)
    return rows_of(arguments, pairs.subjects) * rows_of(arguments, pairs.objects).roll(1, -1)


def _free_replica(run: RunContext, workers: Workers) -> Replica:
    PairVectors.forward = _free_pairs
    replica = Replica(run, workers)
    _ready(run).write(b"")
    return replica


def _waiting_reader(run: RunContext) -> UnitReader:
    reader = UnitReader(run)
    while not _ready(run).exists():
        time.sleep(0.05)
    return reader


def _ready(run: RunContext) -> Location:
    return next(iter(run.models.values())) / _READY


if __name__ == "__main__":
    pipeline.UnitReader, pipeline.Replica = _waiting_reader, _free_replica
    main()
