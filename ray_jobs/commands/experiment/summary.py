"""The table: each metric's mean and spread, beside the published one."""

import json
from collections.abc import Mapping, Sequence
from statistics import fmean, stdev

from ray_jobs.commands.experiment.plan import ExperimentRun, selections_and_seeds
from ray_jobs.commands.experiment.table import ExperimentRow, ExperimentTable


def summary(
    table: ExperimentTable, rows: Mapping[str, ExperimentRow], runs: Sequence[ExperimentRun]
) -> str:
    """Return the results as a Markdown table, and say if they are no reproduction."""
    header = ["row", "runs"]
    for metric in table.figures:
        header += [f"{metric} F1", "published"]
    cells = [[*header, "minutes an epoch"]]
    reasons: list[str] = []
    known_metrics: dict[str, None] = {}
    for name, row in rows.items():
        done = [json.loads(r.scores.read()) for r in runs if r.row == name and r.scores.exists()]
        planned = len(selections_and_seeds(row))
        if len(done) < planned:
            reasons.append("some runs are left out")
        if any(row.documents not in (None, result["documents"]) for result in done):
            reasons.append("the data is not whole")
        known_metrics |= dict.fromkeys(metric for result in done for metric in result["scores"])
        line = [name, f"{len(done)} of {planned}"]
        for metric in table.figures:
            f1 = [result["scores"][metric]["f1"] for result in done if metric in result["scores"]]
            line += [_mean_and_deviation(f1), str(row.published.get(metric, ""))]
        minutes = [result["epoch_seconds"] / 60 for result in done if result["epoch_seconds"]]
        cells.append([*line, _mean_and_deviation(minutes)])

    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = [table.title, ""]
    lines += [f"| {' | '.join(map(str.ljust, line, widths))} |" for line in cells]
    reasons += [f"{key}={value}" for run in runs for key, value in run.changes.items()]
    if why := ", ".join(dict.fromkeys(reasons)):
        lines += ["", f"This is no reproduction of the published figures: {why}."]
    unknown = [metric for metric in table.figures if metric not in known_metrics]
    if known_metrics and unknown:
        lines += ["", f"There is no figure {unknown[0]!r}; choose from {', '.join(known_metrics)}."]
    return "\n".join(lines)


def _mean_and_deviation(values: Sequence[float]) -> str:
    if len(values) < 2:
        return "".join(f"{value:.2f}" for value in values)
    return f"{fmean(values):.2f} ± {stdev(values):.2f}"
