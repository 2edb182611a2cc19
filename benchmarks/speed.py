"""Documents a second: ecre against the authors' way, with the same weights and documents.

    python benchmarks/speed.py MODEL DATA [--documents N] [--repeats N]

The authors' way is plain transformers in fp32, with one query a pass, or one pair a pass for
relations. It exits 1 if ecre is less than 3 times as fast, or if the findings differ.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ecre_models.encoder import Encoder
from ecre_models.extractor import Extractor
from ecre_models.hardware import Hardware
from ecre_models.metrics import Score
from ecre_models.packing import Prompt
from ecre_models.records import Document
from ecre_models.relations.candidates import candidates
from ecre_models.task import Finding
from ecre_models.text.segments import turns_of
from ray_jobs.inputs.labelled import Labelled
from ray_jobs.storage import Location, open_model

TARGET = 3.0
Findings = list[list[Finding]]


class PlainEncoder(Encoder):
    """One sequence through transformers, with its own attention."""

    def forward(self, prompts: Sequence[Prompt], marks: Tensor | None = None) -> Tensor:
        [prompt] = prompts
        types = [int(n >= prompt.first_part) for n in range(len(prompt.token_ids))]
        embeddings = self.model.get_input_embeddings()(self.tensor([prompt.token_ids]))
        embeddings = embeddings if marks is None else embeddings + marks
        return self.model(inputs_embeds=embeddings, token_type_ids=self.tensor([types]))[0][0]


def authors_way(plain: Extractor, documents: Sequence[Document]) -> Findings:
    threshold, findings = plain.task.manifest.threshold, []
    for document in documents:
        alone = [document]
        if plain.task.name == "relations":
            pairs = candidates(document, turns_of(document))
            alone = [document.model_copy(update={"entity_pairs": [pair]}) for pair in pairs]
        # With no threshold, every candidate is rethought, as in the paper.
        found = [finding for result in plain.extract(alone, 0) for finding in result.findings]
        findings.append([finding for finding in found if finding.score > threshold])
    return findings


def count_tokens(extractor: Extractor) -> list[int]:
    """A list that grows by the size of each batch."""
    sizes: list[int] = []
    extractor.network.register_forward_pre_hook(
        lambda _, inputs: sizes.append(sum(len(prompt.token_ids) for prompt in inputs[0]))
    )
    return sizes


def ceiling(extractor: Extractor) -> float:
    """Tokens a second, if the encoder's linear layers ran at this machine's best and alone."""
    config, hardware = extractor.network.encoder.config, extractor.hardware
    width, inner = config.hidden_size, config.intermediate_size
    tokens = torch.randn(max(hardware.batch_tokens, 2048), width).to(
        hardware.device, hardware.dtype
    )
    weight = torch.randn(inner, width).to(tokens)
    seconds = min(timed(lambda: (tokens @ weight.T)[0, 0].item()) for _ in range(30))
    products = config.num_hidden_layers * (4 * width * width + 2 * width * inner)
    return len(tokens) * width * inner / seconds / products


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def identities(findings: Findings) -> set[tuple[object, ...]]:
    return {
        (n, *(value for _, value in finding if isinstance(value, str)))
        for n, found in enumerate(findings)
        for finding in found
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Location.parse)
    parser.add_argument("data", type=Location.parse)
    parser.add_argument("--documents", type=int, default=40)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()

    checkpoint = open_model(arguments.model)
    documents = Labelled.read(arguments.data, checkpoint.task_type).documents[: arguments.documents]
    ecre = Extractor.load(checkpoint, Hardware.choose())
    plain = Extractor.load(checkpoint, Hardware.choose(precision="fp32", batch_tokens=1))
    plain.network.encoder.__class__ = PlainEncoder
    plain.network.encoder.model.set_attn_implementation("sdpa")
    ways = {
        "authors": (plain, lambda rows: authors_way(plain, rows)),
        "ecre": (ecre, lambda rows: [result.findings for result in ecre.extract(rows)]),
    }
    for _, run in ways.values():
        run(documents[:2])
    tokens = {name: count_tokens(extractor) for name, (extractor, _) in ways.items()}
    findings: dict[str, Findings] = {}
    seconds: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(arguments.repeats):
        for name, (_, run) in ways.items():
            started = time.perf_counter()
            findings[name] = run(documents)
            seconds[name].append(time.perf_counter() - started)

    median = {name: statistics.median(times) for name, times in seconds.items()}
    for name, (extractor, _) in ways.items():
        rate = sum(tokens[name]) / arguments.repeats / median[name]
        print(
            f"{name:8}{len(documents) / median[name]:8.2f} documents/s{rate:9.0f} tokens/s"
            f"  of a ceiling of {ceiling(extractor):.0f}, on {extractor.hardware}"
        )
    speedup = median["authors"] / median["ecre"]
    agreement = Score.of(identities(findings["ecre"]), identities(findings["authors"])).f1
    print(f"ecre is {speedup:.2f} times as fast (target: {TARGET:g}); agreement {agreement:.1f} F1")
    # Pairs that are written into one sequence attend to each other, and so need not agree.
    must_agree = getattr(ecre.task.method, "find_arguments", True)
    return int(speedup < TARGET or (must_agree and agreement < 98))


if __name__ == "__main__":
    sys.exit(main())
