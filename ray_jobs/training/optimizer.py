"""One optimizer step on one batch of documents, shared among the workers."""

import io
import math
import time
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch.nn.parallel import DistributedDataParallel
from transformers import get_linear_schedule_with_warmup

from ecre_models.extractor import Extractor
from ecre_models.network import Network
from ecre_models.packing import pack
from ecre_models.settings import TrainingSettings
from ecre_models.task import Example

_BASE_RATE, _BASE_SIZE = 5e-5, 12 * 768**2
_MAX_RATE = 3e-4


class Stepper:
    def __init__(self, extractor: Extractor, settings: TrainingSettings, steps: int) -> None:
        self._network, self._hardware = extractor.network, extractor.hardware
        self._rank, self._world = torch.distributed.get_rank(), torch.distributed.get_world_size()
        self._parallel = DistributedDataParallel(self._network, gradient_as_bucket_view=True)
        self._optimizer = _adamw(self._network, settings)
        self._schedule = get_linear_schedule_with_warmup(
            self._optimizer, int(settings.warmup * steps), steps
        )
        self._scaler = torch.GradScaler(
            self._hardware.device.type, enabled=self._hardware.dtype == torch.float16
        )
        self._seed = settings.seed
        self._loss = torch.zeros((), device=self._hardware.device)
        self.taken = self._recent_steps = self._recent_tokens = 0
        self.seconds = self._recent_seconds = 0.0

    def step(self, documents: Sequence[Sequence[Example]]) -> None:
        """Every worker gets all the documents, and the gradient is the same for any number."""
        started = time.perf_counter()
        # Seeded by the step, so that a resumed run drops out what an unbroken one would have.
        torch.manual_seed(hash((self._seed, self._rank, self.taken)))
        examples = [example for document in documents for example in document]
        mine = examples[self._rank :: self._world]
        # DDP averages over the workers. One with no share must still join in, with no weight.
        weight = self._world / len(documents) if mine else 0.0
        mine = mine or examples[:1]
        batches = pack([example.prompt for example in mine], self._hardware.batch_tokens)
        for batch in batches:
            with nullcontext() if batch is batches[-1] else self._parallel.no_sync():
                logits = self._parallel([mine[i].prompt for i in batch])
                targets = [target for i in batch for target in mine[i].targets]
                loss = weight * self._network.loss(logits, targets)
                self._scaler.scale(loss).backward()
            self._loss += loss.detach()
        self._scaler.unscale_(self._optimizer)
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0, foreach=True)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._schedule.step()
        self._optimizer.zero_grad()
        self.taken += 1
        self._recent_steps += 1
        self._recent_tokens += sum(len(example.prompt.token_ids) for example in examples)
        self._recent_seconds += (seconds := time.perf_counter() - started)
        self.seconds += seconds

    def pace(self) -> tuple[float, float]:
        """Since the last call: this worker's loss for a document, and all their tokens a second."""
        pace = self._loss.item() / self._recent_steps, self._recent_tokens / self._recent_seconds
        self._loss.zero_()
        self._recent_steps, self._recent_tokens, self._recent_seconds = 0, 0, 0.0
        return pace

    def state(self) -> bytes:
        """Refuses weights that have overflowed, so that no run is ever resumed from them."""
        if not all(weights.isfinite().all() for weights in self._network.parameters()):
            raise FloatingPointError("the weights overflowed; lower `training.learning_rate`")
        stream = io.BytesIO()
        torch.save({name: part.state_dict() for name, part in self._parts().items()}, stream)
        return stream.getvalue()

    def restore(self, state: bytes) -> None:
        stored = torch.load(io.BytesIO(state), map_location="cpu", weights_only=True)
        for name, part in self._parts().items():
            if stored[name]:  # Only fp16 has a scale.
                part.load_state_dict(stored[name])
        self.taken = self._schedule.last_epoch

    def _parts(self) -> dict[str, Any]:
        return {
            "network": self._network,
            "optimizer": self._optimizer,
            "schedule": self._schedule,
            "scaler": self._scaler,
        }


def _adamw(network: Network, settings: TrainingSettings) -> torch.optim.AdamW:
    size = network.encoder.config.num_hidden_layers * network.encoder.width**2
    rate = settings.learning_rate or min(_BASE_RATE * math.sqrt(_BASE_SIZE / size), _MAX_RATE)
    rates = {True: rate, False: settings.head_learning_rate or rate}
    groups: dict[tuple[float, float], list[torch.nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        decay = settings.weight_decay if parameter.ndim > 1 else 0.0
        groups.setdefault((rates[name.startswith("encoder.")], decay), []).append(parameter)
    return torch.optim.AdamW(
        [
            {"params": group, "lr": lr, "weight_decay": decay}
            for (lr, decay), group in groups.items()
        ],
        fused=True,
    )
