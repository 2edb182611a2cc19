"""Run a network on model inputs, in packed batches."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor

from ecre_models.nn.batches import to_device
from ecre_models.nn.hardware import Hardware, is_out_of_memory
from ecre_models.nn.inputs import (
    Answer,
    EncodingCache,
    ModelInput,
    TokenSequence,
    distinct_sequences,
    pack,
    pack_sequences,
)
from ecre_models.nn.network import Network


class Inference:
    """A function from model inputs to their probabilities, which also counts its work."""

    def __init__(self, network: Network, hardware: Hardware) -> None:
        self._network, self._hardware = network, hardware
        self.batch_tokens = hardware.batch_tokens
        """The token budget of a batch. Running out of memory halves it, for later calls too."""

        self.tokens: Counter[str] = Counter()
        """The number of tokens that the encoder has read, by `ModelInput.turn`."""

        self.seconds: dict[str, float] = defaultdict(float)
        """The time that inference has taken, by `ModelInput.turn`."""

    @torch.inference_mode()
    def __call__(
        self, inputs: Sequence[ModelInput], cache: EncodingCache | None = None
    ) -> list[Answer]:
        """Return each input's probabilities. No sequence in the `cache` is encoded again."""
        if not inputs:
            return []
        started = time.perf_counter()
        # The longest go first, so a batch's sequences are alike and memory runs out early, if ever.
        order = sorted(range(len(inputs)), key=lambda n: -len(inputs[n].sequences[0].token_ids))
        with self._hardware.matmul_precision():
            logits = self._logits([inputs[n] for n in order], cache)
        logits = logits.cpu()  # This is the one place where the host waits for a GPU.
        if not logits.isfinite().all():
            raise FloatingPointError(f"the network overflowed on {self._hardware}; try fp32")
        flat = logits.sigmoid().double().numpy()
        ends = accumulate(inputs[n].outputs for n in order)
        answers = {
            n: flat[end - inputs[n].outputs : end] for n, end in zip(order, ends, strict=True)
        }
        self.seconds[inputs[0].turn] += time.perf_counter() - started
        return [answers[n] for n in range(len(inputs))]

    def _logits(self, inputs: Sequence[ModelInput], cache: EncodingCache | None) -> Tensor:
        while True:
            try:
                return torch.cat(list(self._score_batches(inputs, cache)))
            except (MemoryError, RuntimeError) as error:
                shortest = min(len(one.token_ids) for one in distinct_sequences(inputs))
                is_smallest = len(inputs) == 1 or self.batch_tokens <= shortest
                if not is_out_of_memory(error) or is_smallest:
                    raise
                self.batch_tokens //= 2

    def _score_batches(
        self, inputs: Sequence[ModelInput], cache: EncodingCache | None
    ) -> Iterator[Tensor]:
        collator, turn = self._network.collator, inputs[0].turn
        if cache is not None:
            self._fill(cache, distinct_sequences(inputs), turn)
        for indexes in pack(inputs, self.batch_tokens):
            batch = [inputs[n] for n in indexes]
            sequences = distinct_sequences(batch)
            if cache is None:
                vectors = self._encode(sequences, turn)
            else:
                vectors = torch.cat([cache[sequence] for sequence in sequences])
            questions = collator.questions(batch, collator.first_rows(sequences))
            yield self._network.score(vectors, self._on_device(questions))

    def _fill(self, cache: EncodingCache, sequences: Sequence[TokenSequence], turn: str) -> None:
        new = [sequence for sequence in sequences if sequence not in cache]
        for batch in pack_sequences(new, self.batch_tokens):
            counts = [self._network.collator.vector_count(sequence) for sequence in batch]
            for sequence, vectors in zip(
                batch, self._encode(batch, turn).split(counts), strict=True
            ):
                cache[sequence] = vectors

    def _encode(self, sequences: Sequence[TokenSequence], turn: str) -> Tensor:
        vectors = self._network.encode(self._on_device(self._network.collator.text(sequences)))
        self.tokens[turn] += sum(len(sequence.token_ids) for sequence in sequences)
        return vectors

    def _on_device(self, batch: Any) -> Any:
        return to_device(batch, self._hardware.device)
