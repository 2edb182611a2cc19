"""What an extractor gives back. In a notebook, it shows as the marked text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ecre_models.data.records import Document
from ecre_models.tasks.base import Finding, TableRow

_MOST_SHOWN = 25


@dataclass(frozen=True)
class Result:
    """The findings of a model in one document, or the reason why it was skipped or rejected."""

    findings: list[Finding]
    status: Literal["ok", "skipped", "rejected"] = "ok"
    reason: str | None = None
    document: Document | None = field(default=None, repr=False, compare=False)
    other_rows: Sequence[TableRow] = field(default=(), repr=False)
    """The rows for the task's further tables, if it has any."""

    def rows(self, row_type: type[TableRow]) -> list[dict[str, Any]]:
        """Return the document's rows in one of the task's tables, as dictionaries."""
        rows = (*self.findings, *self.other_rows)
        return [row.model_dump() for row in rows if row.table == row_type.table]

    def _repr_html_(self) -> str:
        return Results([self])._repr_html_()


class Results(list[Result]):
    """A list of results, which a notebook shows as marked texts."""

    def _repr_html_(self) -> str:
        from ecre_models.render import templates
        from ecre_models.render.cards import card_of

        cards = [
            card_of(
                f"{n}: {result.status}",
                result.document,
                [finding.link() for finding in result.findings],
                result.reason or "",
                as_graph=any(finding.joins_names for finding in result.findings),
            )
            for n, result in enumerate(self[:_MOST_SHOWN])
        ]
        page = templates().get_template("notebook.html")
        # Each `$` and `\` gets an element of its own, or a notebook would take two for a formula.
        html = page.render(cards=cards, others=len(self) - len(cards))
        return re.sub(r"[$\\](?![^<]*</text>)", r"<span>\g<0></span>", html)
