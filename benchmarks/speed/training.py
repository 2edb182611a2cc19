"""Training steps: the same documents, heads and optimizer, around either encoder."""

import time

from benchmarks.speed.ways import Case, Sample, Way, padded, peak_mib
from ecre_models.nn.hardware import Hardware
from ecre_models.training.stepper import Stepper
from ray_jobs.runtime.resources.compute import Compute
from ray_jobs.training.config import train_settings

_STEPS = 3


class Training(Way):
    def __init__(self, case: Case, *, plain: bool) -> None:
        if plain:
            extractor = padded(case, Hardware.choose(precision="fp32", batch_tokens=2**30))
        else:
            extractor = case.load(Compute().claim(), trainable=True)
        extractor.network.train()
        settings = train_settings(type(extractor.task), "default", []).training
        size = settings.batch_size
        self._examples = [
            extractor.task.training_document(one) for one in case.documents[: _STEPS * size]
        ]
        self._steps = [self._examples[n : n + size] for n in range(0, len(self._examples), size)]
        self._stepper = Stepper(extractor, settings, steps=1000)
        self._stepper.step(self._examples[:1])

    def sample(self) -> Sample:
        started, tokens_before = time.perf_counter(), self._stepper.tokens
        for step in self._steps:
            self._stepper.step(step)
        self._stepper.recent_metrics()  # It waits for a GPU.
        seconds = time.perf_counter() - started
        tokens = self._stepper.tokens - tokens_before
        return Sample(seconds, len(self._examples), tokens, peak_mib=peak_mib())
