"""The table: each figure's mean and spread, beside the published one."""

import json
from collections.abc import Mapping, Sequence
from statistics import fmean, stdev

from ray_jobs.commands.experiment.plan import Run, choices
from ray_jobs.commands.experiment.table import Row, Table


def summary(table: Table, rows: Mapping[str, Row], runs: Sequence[Run]) -> str:
    """In Markdown."""
    heads = [head for figure in table.figures for head in (f"{figure} F1", "published")]
    cells, reasons = [["row", "runs", *heads, "minutes an epoch"]], list[str]()
    names: dict[str, None] = {}
    for name, row in rows.items():
        done = [json.loads(r.scores.read()) for r in runs if r.row == name and r.scores.exists()]
        reasons += ["some runs are left out"] * (len(done) < len(choices(row)))
        reasons += [
            "the data is not whole" for one in done if row.documents not in (None, one["documents"])
        ]
        names |= dict.fromkeys(figure for one in done for figure in one["scores"])
        cells.append([name, f"{len(done)} of {len(choices(row))}"])
        for figure in table.figures:
            scores = [one["scores"][figure]["f1"] for one in done if figure in one["scores"]]
            cells[-1] += [_spread(scores), str(row.published.get(figure, ""))]
        cells[-1].append(_spread([s / 60 for one in done if (s := one["epoch_seconds"])]))

    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = [table.title, ""]
    lines += [f"| {' | '.join(map(str.ljust, line, widths))} |" for line in cells]
    reasons += [f"{key}={value}" for run in runs for key, value in run.changes.items()]
    if why := ", ".join(dict.fromkeys(reasons)):
        lines += ["", f"This is no reproduction of the published figures: {why}."]
    if names and (unknown := [figure for figure in table.figures if figure not in names]):
        lines += ["", f"There is no figure {unknown[0]!r}; choose from {', '.join(names)}."]
    return "\n".join(lines)


def _spread(values: Sequence[float]) -> str:
    if len(values) < 2:
        return "".join(f"{value:.2f}" for value in values)
    return f"{fmean(values):.2f} ± {stdev(values):.2f}"
