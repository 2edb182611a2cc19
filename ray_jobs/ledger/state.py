"""The live parts, after a sequence of entries."""

from collections import defaultdict
from collections.abc import Sequence

from ray_jobs.ledger.entries import IDENTIFIED, Batches, Entry, Part, Slice, Unaccepted


class State:
    """What an OUTPUT holds once the ledger's entries have been applied in order."""

    def __init__(self) -> None:
        self.root: str | None = None
        self.run_id: str | None = None
        """The id of the run that claimed the OUTPUT last."""

        self.parts: dict[str, Part] = {}
        self.forgotten: dict[str, set[str]] = defaultdict(set)
        self.checked_files: set[str] = set()
        self.search_due = False
        self.batches = Batches()
        self._by_input: dict[str, list[tuple[Part, Slice]]] = defaultdict(list)

    def apply(self, entry: Entry) -> None:
        """Update the state with the next entry."""
        self.root, self.run_id = entry.root, entry.run_id
        retired = [self.parts.pop(name) for name in entry.retired]
        for file in {piece.file for part in retired for piece in part.slices}:
            self._by_input[file] = [r for r in self._by_input[file] if r[0].name in self.parts]
        for part in entry.added:
            self.parts[part.name] = part
            for piece in part.slices:
                self._by_input[piece.file].append((part, piece))
        self.checked_files.update(entry.checked_files)
        for column, digests in entry.forgotten.items():
            self.forgotten[column].update(digests)
        if entry.search_due is not None:
            self.search_due = entry.search_due
        self.batches = entry.batches or self.batches
        if entry.format_version < 4:
            self._infer_forgetting(entry)
            self._infer_batches(entry)

    def inputs(self) -> list[str]:
        """Return the input files that have results."""
        return [file for file, results in self._by_input.items() if results]

    def results_of(self, file: str) -> Sequence[tuple[Part, Slice]]:
        """Return each live part that covers rows of an input file, with the slice it covers."""
        return self._by_input.get(file, ())

    def result_files(self) -> set[str]:
        """Return the paths of all the live parts' files."""
        return {file for part in self.parts.values() for file in part.files}

    def _infer_forgetting(self, entry: Entry) -> None:
        """Fill in what an entry from before format 4 does not say about forgotten documents.

        At that time, `forget` could leave rows behind, and did not link ids to texts.
        """
        digests: dict[str, set[str]] = defaultdict(set)
        for key, found in entry.forgotten.items():
            digests[key.partition(":")[0]].update(found)
        if digests["id"]:
            self.search_due = True
            if len(digests["text"]) >= len(digests["id"]):
                self.forgotten[IDENTIFIED] |= digests["id"]

    def _infer_batches(self, entry: Entry) -> None:
        """Count each task's last run as unaccepted, since no verdict was stored before format 4."""
        if entry.retired:
            return  # Its parts are older rows in new files.
        latest = {one.task: one.batch for one in self.batches.unaccepted}
        for part in entry.added:
            latest[part.task] = max(latest.get(part.task, 0), part.batch_number)
        self.batches = Batches(
            open=max(latest.values(), default=0) + 1,
            unaccepted=tuple(Unaccepted(task=task, batch=batch) for task, batch in latest.items()),
        )
