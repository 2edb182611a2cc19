"""BERT-base's tokens a second, beside the hardware's ceiling and plain transformers."""

import time
from collections.abc import Callable
from random import Random

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import BertConfig, BertModel

from ecre_models.nn.batches import collate_tokens, to_device
from ecre_models.nn.encoder.model import Encoder
from ecre_models.nn.hardware import Hardware
from ecre_models.nn.inputs import SequenceInput

_CPU_LAYERS, _CPU_TOKENS, _CPU_REPEATS = 1, 256, 2
_GPU_LAYERS, _GPU_TOKENS, _GPU_REPEATS = 12, 32_768, 10

Batch = list[SequenceInput]


def show(hardware: Hardware) -> None:
    """Print the table. Each batch has another shape, as in a real run, and is collated anew."""
    layers, tokens, repeats = _CPU_LAYERS, _CPU_TOKENS, _CPU_REPEATS
    if hardware.device.type == "cuda":
        layers, tokens, repeats = _GPU_LAYERS, min(_GPU_TOKENS, hardware.batch_tokens), _GPU_REPEATS
    batches = [_batch(tokens, Random(seed)) for seed in range(1 + repeats)]
    config = BertConfig(num_hidden_layers=layers, attention_probs_dropout_prob=0)
    ceiling = _ceiling(config, batches, hardware)

    plain = BertModel(BertConfig(**config.to_dict()), add_pooling_layer=False).to(hardware.device)
    ours = Encoder(config).to(hardware.device)
    ours.compute_dtype = hardware.dtype

    def run_ours(batch: Batch) -> Tensor:
        return ours(to_device(collate_tokens(batch), hardware.device))

    def run_plain(batch: Batch) -> Tensor:
        ids = pad_sequence([torch.tensor(one.token_ids) for one in batch], batch_first=True)
        ids = ids.to(hardware.device)
        is_mixed = hardware.dtype != plain.dtype
        with torch.autocast(hardware.device.type, hardware.dtype, enabled=is_mixed):
            return plain(ids, attention_mask=ids > 0).last_hidden_state

    training = [_rate(_step(ours, run_ours), batches), _rate(_step(plain, run_plain), batches)]
    ours.eval().optimize_for_inference(hardware)
    plain.eval().to(hardware.dtype)
    with torch.inference_mode():
        inference = [_rate(run_ours, batches), _rate(run_plain, batches)]

    print(f"\nTokens a second of BERT-base with {layers} of 12 layers, in batches of {tokens:,}")
    print(f"{'':10}{'ecre':>12}{'transformers':>14}{'ceiling':>12}{'share':>7}")
    # The backward pass makes two products for each one of the forward pass.
    rows = {"inference": (*inference, ceiling), "training": (*training, ceiling / 3)}
    for name, (own, other, most) in rows.items():
        print(f"{name:10}{own:12,.0f}{other:14,.0f}{most:12,.0f}{own / most:7.0%}")


def _batch(tokens: int, rng: Random) -> Batch:
    """Return sequences of 32 to 512 tokens, which fill most of a budget."""
    batch, longest = [], min(512, tokens // 2)
    while tokens >= longest:
        length = rng.randint(32, longest)
        batch.append(SequenceInput(rng.choices(range(1, 30_000), k=length), length, 0))
        tokens -= length
    return batch


def _step(model: nn.Module, run: Callable[[Batch], Tensor]) -> Callable[[Batch], Tensor]:
    optimizer = torch.optim.AdamW(model.train().parameters(), lr=1e-5, fused=True)

    def step(batch: Batch) -> Tensor:
        loss = run(batch).float().square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    return step


def _rate(run: Callable[[Batch], Tensor], batches: list[Batch]) -> float:
    """Return the tokens a second over all the batches but the first, which warms up."""
    run(batches[0]).sum().item()
    started = time.perf_counter()
    for batch in batches[1:]:
        output = run(batch)
    output.sum().item()  # This waits for a GPU.
    return sum(map(_tokens, batches[1:])) / (time.perf_counter() - started)


def _ceiling(config: BertConfig, batches: list[Batch], hardware: Hardware) -> float:
    """Return the tokens a second of an encoder that runs at the rate of its largest product."""
    width, inner = config.hidden_size, config.intermediate_size
    linear = nn.Linear(width, inner).to(hardware.device, hardware.dtype)
    inputs = torch.randn(max(map(_tokens, batches)), width).to(linear.weight)
    with torch.inference_mode():
        rate = _rate(lambda batch: linear(inputs[: _tokens(batch)]), batches * 10)
    lengths = [len(one.token_ids) for batch in batches for one in batch]
    attention = 2 * width * sum(length**2 for length in lengths) / sum(lengths)
    products = config.num_hidden_layers * (4 * width**2 + 2 * width * inner + attention)
    return rate * width * inner / products


def _tokens(batch: Batch) -> int:
    return sum(len(one.token_ids) for one in batch)
