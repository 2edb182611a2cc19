"""Choose the validation rows when the user gives no `--valid`."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Sequence

from ecre_models.errors import InputError, Skipped
from ray_jobs.io.labelled import Labelled

log = logging.getLogger(__name__)
_SHARE = 0.1


def hold_out(
    data: Labelled, gold: Sequence[Sequence[object] | Skipped]
) -> tuple[Labelled, Labelled]:
    """Split labelled rows into nine tenths for training and one tenth for validation.

    `gold` holds each row's labels. Documents with a label and those without each give a tenth, so
    both parts have some labels. Rows with the same id or the same words stay together, and the
    order of the rows plays no part.
    """
    has_label = [bool(labels) and not isinstance(labels, Skipped) for labels in gold]
    groups = _groups_of_copies(data)
    groups.sort(key=lambda group: min(_digest(data.rows[n].words) for n in group))
    positive = [group for group in groups if any(has_label[n] for n in group)]
    negative = [group for group in groups if not any(has_label[n] for n in group)]
    if len(positive) < 2:
        raise InputError(
            f"{data.location} has under two documents with a label, so none can be held out; "
            "add some, or give --valid"
        )
    held_groups = positive[: max(round(_SHARE * len(positive)), 1)]
    held_groups += negative[: round(_SHARE * len(negative))]
    held = {n for group in held_groups for n in group}
    log.info("Holding out %d of %d rows for validation", len(held), len(data.rows))
    return data.only(set(range(len(data.rows))) - held), data.only(held)


def _groups_of_copies(data: Labelled) -> list[list[int]]:
    """Group the numbers of the rows that share an id or their words, by union-find."""
    parents = list(range(len(data.rows)))

    def root(n: int) -> int:
        while parents[n] != n:
            parents[n] = parents[parents[n]]
            n = parents[n]
        return n

    first_row_with: dict[tuple[str, str], int] = {}
    for n, row in enumerate(data.rows):
        keys = [("words", row.words)]
        if row.doc_id is not None:
            keys.append(("id", row.doc_id))
        for key in keys:
            parents[root(n)] = root(first_row_with.setdefault(key, n))
    groups = defaultdict(list)
    for n in range(len(parents)):
        groups[root(n)].append(n)
    return list(groups.values())


def _digest(words: str) -> bytes:
    return hashlib.sha256(words.encode()).digest()
