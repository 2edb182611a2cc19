"""`ecre forget`: erase some documents' rows, and keep those documents out of later runs."""

from collections.abc import Set
from dataclasses import dataclass

from ecre_models.errors import InputError
from ray_jobs.errors import RunFailed
from ray_jobs.extraction.forgetting.erasure import erase
from ray_jobs.extraction.forgetting.forgotten import id_digest
from ray_jobs.io.storage import Location
from ray_jobs.ledger.journal import Journal
from ray_jobs.ledger.writer import claim
from ray_jobs.wording import counted, first_lines

_MOST_IDS = 10


@dataclass(frozen=True)
class ForgetSummary:
    """A summary of what `ecre forget` did."""

    output: Location
    found: int
    absent: int
    """How many of the ids had no rows."""

    others: list[str]
    """The erased documents that were not asked for by their id."""

    notes: list[str]

    def __str__(self) -> str:
        lines = [f"{self.output}: erased {counted(self.found, 'document')}"]
        if self.absent:
            lines[0] += f"; {counted(self.absent, 'other id')} had no rows"
        if self.others:
            others = counted(len(self.others), "document")
            lines.append(f"Also erased {others} with a forgotten text or id:")
            lines += first_lines(_MOST_IDS, self.others, "other")
        return "\n".join(lines + self.notes)


def forget(output: Location, ids: Set[str]) -> ForgetSummary:
    """Erase the documents with these ids from an OUTPUT, and keep them out of later runs."""
    journal = Journal.when_free(output)
    root, _ = journal.written_by()
    if not ids:
        raise InputError("--ids lists no id; write one `doc_id` on each line")
    with claim(journal, root) as writer:
        erasure = erase(writer, ids)

    asked = set(map(id_digest, ids))
    found = asked & set(map(id_digest, erasure.doc_ids))
    others = sorted(doc_id for doc_id in erasure.doc_ids if id_digest(doc_id) not in asked)
    summary = ForgetSummary(
        output, len(found), len(asked - found), others, erasure.unsearched_files()
    )
    if unknown := sorted(doc_id for doc_id in erasure.unidentified if id_digest(doc_id) in asked):
        problem = (
            "The text of these documents is unknown, so their copies may remain. An earlier "
            "release extracted them, and their files have changed or gone since:"
        )
        cure = (
            "Later runs leave out the rows at those positions. Restore the files and repeat this "
            "command. If the rows have moved, extract, and forget them by their new `doc_id`"
        )
        names = first_lines(_MOST_IDS, unknown, "other")
        raise RunFailed("\n".join([str(summary), problem, *names, cure]))
    return summary
