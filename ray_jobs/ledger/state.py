"""The live parts, after a sequence of entries."""

from collections import defaultdict
from collections.abc import Sequence

from ray_jobs.ledger.entries import Entry, Part, Slice


class State:
    def __init__(self) -> None:
        self.root: str | None = None
        self.run_id: str | None = None
        """Of the run that has claimed the OUTPUT last."""

        self.parts: dict[str, Part] = {}
        self.forgotten: dict[str, set[str]] = defaultdict(set)
        self.checked_files: set[str] = set()
        self._by_input: dict[str, list[tuple[Part, Slice]]] = defaultdict(list)

    def apply(self, entry: Entry) -> None:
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

    def inputs(self) -> list[str]:
        """The input files that have results."""
        return [file for file, results in self._by_input.items() if results]

    def results_of(self, file: str) -> Sequence[tuple[Part, Slice]]:
        return self._by_input.get(file, ())

    def result_files(self) -> set[str]:
        return {file for part in self.parts.values() for file in part.files}
