"""The demo's findings, as text."""

import textwrap
from collections import defaultdict
from collections.abc import Mapping

from ray_jobs import parquet
from ray_jobs.storage import Location

_LINES = {
    "pairs": "felt: “{emotion_text}”  why: “{cause_text}”  ({score:.2f})",
    "relations": "{subject} → {relation} → {object}  ({score:.2f})",
}
_DOCUMENTS_FOR_EACH_TABLE = 4


def describe(output: Location, texts: Mapping[str, str]) -> str:
    """The first few documents that have findings in each table."""
    sections = []
    for table, line in _LINES.items():
        findings = defaultdict(list)
        for name in (output / table).files():
            for row in parquet.read(output / table / name).to_pylist():
                findings[row["doc_id"]].append(line.format(**row))
        found = [doc_id for doc_id in texts if doc_id in findings]
        sections.append(f"== {table}/: findings in {len(found)} of {len(texts)} documents ==")
        for doc_id in found[:_DOCUMENTS_FOR_EACH_TABLE]:
            quoted = textwrap.indent(texts[doc_id], "  | ")
            sections.append("\n".join([doc_id, quoted, *(f"  {f}" for f in findings[doc_id])]))
    return "\n\n".join(sections)
