"""With no `--valid`, a tenth of the documents validate."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Callable

from ecre_models.data.records import Document
from ecre_models.errors import InputError
from ray_jobs.io.labelled import Labelled

log = logging.getLogger(__name__)
_SHARE = 0.1


def hold_out(data: Labelled, has_label: Callable[[Document], bool]) -> tuple[Labelled, Labelled]:
    """Rows with one id or the same words stay together. The order of the rows plays no part.

    Documents with a label and those without each give a tenth, so both parts have some labels.
    """
    kinds: dict[bool, list[list[int]]] = {True: [], False: []}
    for group in _documents(data):
        kinds[any(has_label(data.rows[n].checked) for n in group)].append(group)
    if len(kinds[True]) < 2:
        raise InputError(
            f"{data.location} has under two documents with a label, so none can be held out; "
            "add some, or give --valid"
        )
    held: set[int] = set()
    for is_labelled, groups in kinds.items():
        groups.sort(key=lambda group: min(_digest(data.rows[n].words) for n in group))
        held.update(*groups[: max(round(_SHARE * len(groups)), is_labelled)])
    log.info("Holding out %d of %d rows for validation", len(held), len(data.rows))
    return data.only(set(range(len(data.rows))) - held), data.only(held)


def _documents(data: Labelled) -> list[list[int]]:
    """The rows that ids and words connect."""
    parents = list(range(len(data.rows)))

    def root(n: int) -> int:
        while parents[n] != n:
            parents[n] = n = parents[parents[n]]
        return n

    firsts: dict[tuple[str, str | None], int] = {}
    for n, row in enumerate(data.rows):
        for key in [("words", row.words), *[("id", row.doc_id)] * (row.doc_id is not None)]:
            parents[root(n)] = root(firsts.setdefault(key, n))
    groups = defaultdict(list)
    for n in range(len(parents)):
        groups[root(n)].append(n)
    return list(groups.values())


def _digest(words: str) -> bytes:
    return hashlib.sha256(words.encode()).digest()
