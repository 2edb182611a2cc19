"""One optimizer step on one batch of documents, shared among the workers."""

import io
import math
import random
import time
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch import distributed
from torch.nn.parallel import DistributedDataParallel
from transformers import get_linear_schedule_with_warmup

from ecre_models.config import TrainingSettings
from ecre_models.extractor import Extractor
from ecre_models.nn.batches import to_device
from ecre_models.nn.inputs import count_tokens, pack
from ecre_models.nn.network import Network
from ecre_models.tasks.base import Example, TrainingDocument

_BASE_RATE, _BASE_SIZE = 5e-5, 12 * 768**2
_MAX_RATE = 3e-4


class Stepper:
    """The optimizer of a network, which steps alone or with the others in torch's process group."""

    def __init__(self, extractor: Extractor, settings: TrainingSettings, steps: int) -> None:
        self._network, self._hardware = extractor.network, extractor.hardware
        if settings.frozen_layers is not None:
            self._network.encoder.freeze_layers(settings.frozen_layers)
        self._rank, self._world_size = 0, 1
        if distributed.is_initialized():
            self._rank, self._world_size = distributed.get_rank(), distributed.get_world_size()
        self._parallel: DistributedDataParallel | None = None
        if self._world_size > 1:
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
        self.taken = self.tokens = self._recent_steps = self._recent_tokens = 0
        self.seconds = self._recent_seconds = 0.0

    def step(self, documents: Sequence[TrainingDocument]) -> None:
        """Take one step. Every worker gets all the documents, and works on its share of them."""
        started = time.perf_counter()
        # Seeding by the step makes a resumed run draw what an unbroken one would have.
        torch.manual_seed(hash((self._seed, self._rank, self.taken)))
        share = range(self._rank, len(documents), self._world_size)
        examples = [example for index in share for example in self._draw(documents, index)]
        if examples:
            # DDP averages over the workers, so the gradient is the same for any number of them.
            self._accumulate(examples, weight=self._world_size / len(documents))
        else:  # A worker with no share must still take part in the exchange of gradients.
            self._accumulate(documents[0].examples[:1], weight=0.0)
        self._scaler.unscale_(self._optimizer)
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0, foreach=True)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._schedule.step()
        self._optimizer.zero_grad()
        self.taken += 1
        self._recent_steps += 1
        tokens = count_tokens(example.input for example in examples)
        seconds = time.perf_counter() - started
        self.tokens += tokens
        self.seconds += seconds
        self._recent_tokens += tokens
        self._recent_seconds += seconds

    def _draw(self, documents: Sequence[TrainingDocument], index: int) -> list[Example]:
        """Return a document's examples. Its negatives do not depend on the worker that gets it."""
        return documents[index].draw(random.Random(hash((self._seed, self.taken, index))))

    def _accumulate(self, examples: Sequence[Example], weight: float) -> None:
        """Add the examples' gradients, in batches. Workers exchange them after the last batch."""
        network, parallel, device = self._network, self._parallel, self._hardware.device
        batches = pack([example.input for example in examples], self._hardware.batch_tokens)
        for indexes in batches:
            batch_examples = [examples[index] for index in indexes]
            batch = to_device(
                network.collator.collate([example.input for example in batch_examples]), device
            )
            targets = to_device(network.collator.targets(batch_examples), device)
            is_last = indexes is batches[-1]
            exchange = nullcontext() if parallel is None or is_last else parallel.no_sync()
            with exchange, self._hardware.matmul_precision():
                logits = network(batch) if parallel is None else parallel(batch)
                loss = weight * network.loss(logits, targets)
                self._scaler.scale(loss).backward()
            self._loss += loss.detach()

    def recent_metrics(self) -> dict[str, float]:
        """Return this worker's loss for a document, and its speed, since the last call."""
        if not self._recent_steps:
            return {}
        metrics = {
            "loss": self._loss.item() / self._recent_steps,
            "tokens_per_second": self._recent_tokens / self._recent_seconds,
        }
        self._loss.zero_()
        self._recent_steps, self._recent_tokens, self._recent_seconds = 0, 0, 0.0
        return metrics

    def state(self) -> bytes:
        """Return the state of training, for `restore`.

        It refuses weights that have overflowed, so that no run is ever resumed from them.
        """
        if not all(weights.isfinite().all() for weights in self._network.parameters()):
            raise FloatingPointError("the weights overflowed; lower `training.learning_rate`")
        stream = io.BytesIO()
        torch.save({name: part.state_dict() for name, part in self._parts().items()}, stream)
        return stream.getvalue()

    def restore(self, state: bytes) -> None:
        """Go on from a state that `state` returned."""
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
    head_rate = settings.head_learning_rate or rate
    groups: dict[tuple[float, float], list[torch.nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        decay = settings.weight_decay if parameter.ndim > 1 else 0.0
        lr = rate if name.startswith("encoder.") else head_rate
        groups.setdefault((lr, decay), []).append(parameter)
    return torch.optim.AdamW(
        [
            {"params": group, "lr": lr, "weight_decay": decay}
            for (lr, decay), group in groups.items()
        ],
        fused=True,
    )
