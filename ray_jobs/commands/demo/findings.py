"""The demo's findings, as text."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Mapping

from ecre_models.data.links import Link
from ecre_models.tasks.base import AnyTask
from ray_jobs.io import parquet
from ray_jobs.io.storage import Location

_DOCUMENTS_FOR_EACH_TABLE = 4


def describe(output: Location, tasks: Iterable[type[AnyTask]], texts: Mapping[str, str]) -> str:
    """Return the first few documents that have findings in each table, as text."""
    sections = []
    for task in tasks:
        findings = defaultdict(list)
        for name in (output / task.finding_type.table).files():
            for row in parquet.read(output / task.finding_type.table / name).to_pylist():
                findings[row["doc_id"]].append(_line(task.finding_type(**row).link()))
        found = [doc_id for doc_id in texts if doc_id in findings]
        sections.append(
            f"== {task.finding_type.table}/: findings in {len(found)} of {len(texts)} documents =="
        )
        for doc_id in found[:_DOCUMENTS_FOR_EACH_TABLE]:
            quoted = textwrap.indent(texts[doc_id], "  | ")
            sections.append("\n".join([doc_id, quoted, *(f"  {f}" for f in findings[doc_id])]))
    return "\n\n".join(sections)


def _line(link: Link) -> str:
    ends = " → ".join(f"{end.role} “{end.words}”" for end in link.ends)
    label = f"{link.label}, " if link.label else ""
    return f"{ends}  ({label}{link.score:.2f})"
