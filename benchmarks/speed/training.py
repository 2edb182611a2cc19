"""Training steps: the same documents, heads and optimizer, around either encoder."""

import os
import time

import torch

from benchmarks.speed.ways import Case, Sample, Way, padded, peak_mib
from ecre_models.hardware import Hardware
from ray_jobs.compute import Compute
from ray_jobs.training.optimizer import Stepper
from ray_jobs.training.settings import train_settings

_STEPS = 3


class Training(Way):
    def __init__(self, case: Case, *, plain: bool) -> None:
        os.environ.update(GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo")
        backend = "nccl" if torch.cuda.is_available() else "gloo"
        store = torch.distributed.HashStore()
        torch.distributed.init_process_group(backend, store=store, rank=0, world_size=1)
        if plain:
            extractor = padded(case, Hardware.choose(precision="fp32", batch_tokens=2**30))
        else:
            extractor = case.load(Compute().claim(), trainable=True)
        extractor.network.train()
        settings = train_settings(type(extractor.task), "default", []).training
        size = settings.batch_size
        self._examples = [extractor.task.examples(one) for one in case.documents[: _STEPS * size]]
        self._steps = [self._examples[n : n + size] for n in range(0, len(self._examples), size)]
        self._stepper = Stepper(extractor, settings, steps=1000)
        self._stepper.step(self._examples[:1])

    def sample(self) -> Sample:
        started = time.perf_counter()
        for step in self._steps:
            self._stepper.step(step)
        self._stepper.pace()  # It waits for a GPU.
        seconds = time.perf_counter() - started
        tokens = sum(len(prompt.token_ids) for own in self._examples for prompt, _ in own)
        return Sample(seconds, len(self._examples), tokens, peak_mib=peak_mib())
