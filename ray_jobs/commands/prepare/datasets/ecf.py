"""ECF: emotions and their causes in English conversations."""

import re

import pyarrow as pa

from ray_jobs.commands.prepare.benchmark import (
    FILES,
    PAIRS,
    Benchmark,
    BenchmarkFiles,
    BenchmarkRow,
    Selection,
)
from ray_jobs.commands.prepare.repository import Repository


def _parts(files: BenchmarkFiles, selection: Selection) -> dict[str, list[BenchmarkRow]]:
    return {part: files.rows(f"data/{name}.txt", _rows) for part, name in FILES.items()}


def _rows(content: bytes) -> list[BenchmarkRow]:
    """Parse conversations: each has a header line, a line of pairs, and a line for each turn."""
    lines, rows = content.decode("utf-8-sig").rstrip().splitlines(), []
    while lines:
        name, length = lines[0].split()
        turns = [lines[2 + n].split(" | ") for n in range(int(length))]
        pairs = [(int(e) - 1, int(c) - 1) for e, c in re.findall(r"\((\d+),(\d+)\)", lines[1])]
        rows.append(
            {
                "id": name,
                "turns": [{"speaker": speaker, "text": text} for _, speaker, _, text, _ in turns],
                "pairs": [
                    {"emotion": emotion, "cause": cause, "category": turns[emotion][2]}
                    for emotion, cause in dict.fromkeys(pairs)
                ],
            }
        )
        del lines[: 2 + len(turns)]
    return rows


_TURNS = pa.list_(pa.struct({"speaker": pa.string(), "text": pa.string()}))
ECF = Benchmark(
    "emotion-cause",
    Repository("NUSTM/MECPE", "359c97c74416aecd6b9e62738db10a37b4aa0104", "ecf.sha256"),
    "ECF was labelled by Wang et al. (2022). It is under GPL-3.0, and for research.",
    _parts,
    pa.schema({"id": pa.string(), "turns": _TURNS, "pairs": PAIRS}),
)
