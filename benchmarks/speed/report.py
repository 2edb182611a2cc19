"""The table, its chart, and the targets."""

import subprocess
import sys
import time
from dataclasses import replace
from statistics import median

from benchmarks.speed.ways import Sample
from ecre_models.evaluation.metrics import Score

_RATIOS = [
    # The task, the way, those of which the fastest is its yardstick, and the CPU and GPU targets.
    ("emotion-cause", "ecre", ["authors"], 4, 30),
    ("emotion-cause", "ecre", ["paper"], 2.5, 2.5),
    ("relations", "ecre", ["authors"], 10, 10),
    (None, "ecre", ["peer", "onnx"], 1.2, 1.5),
    (None, "ecre", ["ceiling"], 0.7, 0.5),
    (None, "job", ["ecre"], 0.9, 0.85),
    (None, "training", ["plain-training"], 2.5, 5),
]
_MUST_AGREE = {"peer", "onnx", "ecre", "fp32", "compiled", "job"}
_LEAST_AGREEMENT = 95
"""In F1. Half precision moves a score that is near the threshold across it."""

_MOST_REPLICA_MIB, _LEAST_INPUT_TOKENS, _MOST_HELP_SECONDS = 2e9 / 2**20, 400_000, 0.5
_BAR = 30


def show(samples: dict[str, list[Sample]], task: str, device: str) -> bool:
    """Whether every target that these ways bear on is met."""
    ways = {name: _typical(own) for name, own in samples.items()}
    if "job" in ways and "ecre" in ways:
        ways["job"].tokens = ways["ecre"].tokens
    rates = {name: way.documents / way.seconds for name, way in ways.items()}
    fastest = max((rate for name, rate in rates.items() if name != "free-job"), default=1)
    reference = "authors" if "authors" in ways else next(iter(ways))
    agreement = {
        name: Score.of(way.findings, ways[reference].findings).f1 for name, way in ways.items()
    }

    print(
        f"{'':15}{'documents/s':>12}{'spread':>8}{'tokens/s':>10}{'peak MiB':>9}{'findings':>9}  F1"
    )
    for name, way in ways.items():
        seconds = [sample.seconds for sample in samples[name]]
        compared = (
            f"{agreement[name]:.0f}" if way.findings and name not in ("found", "free-job") else ""
        )
        bar = "█" * round(_BAR * rates[name] / fastest) if name != "free-job" else ""
        print(
            f"{name:15}{rates[name]:12.2f}{(max(seconds) - min(seconds)) / way.seconds:8.0%}"
            f"{way.tokens / way.seconds:10,.0f}{way.peak_mib or '':9}{len(way.findings) or '':9}"
            f"{compared:>4} {bar}"
        )

    met = []
    for only, name, others, *targets in _RATIOS:
        if only in (None, task) and name in rates and (known := rates.keys() & others):
            other = max(known, key=rates.__getitem__)
            met.append(
                _holds(f"{name} / {other}", rates[name] / rates[other], targets[device != "cpu"])
            )
    if compared_ways := ways.keys() & _MUST_AGREE - {reference}:
        least = min(agreement[name] for name in compared_ways)
        met.append(_holds("findings in common, F1", least, _LEAST_AGREEMENT))
    if job := ways.get("job"):
        print(f"seconds for the job to start: {job.start_seconds:.1f}")
        met.append(_holds("a replica's MiB", job.peak_mib, most=_MOST_REPLICA_MIB))
    if free := ways.get("free-job"):
        met.append(_holds("input tokens/s", free.tokens / free.seconds, _LEAST_INPUT_TOKENS))
    return all(met)


def help_is_quick() -> bool:
    seconds = []
    for _ in range(5):
        started = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "ray_jobs", "--help"], capture_output=True, check=True
        )
        seconds.append(time.perf_counter() - started)
    return _holds("seconds for --help", median(seconds), most=_MOST_HELP_SECONDS)


def _typical(samples: list[Sample]) -> Sample:
    return replace(
        samples[-1],
        seconds=median(sample.seconds for sample in samples),
        start_seconds=median(sample.start_seconds for sample in samples),
        peak_mib=max(sample.peak_mib for sample in samples),
    )


def _holds(name: str, value: float, least: float = 0, most: float | None = None) -> bool:
    is_met = value >= least if most is None else 0 < value < most
    target = f"{least:g} or more" if most is None else f"under {most:.4g}"
    print(f"{name}: {value:,.2f} (target: {target}){'' if is_met else ' MISSED'}")
    return is_met
