"""The live parts, after a sequence of entries."""

from collections import defaultdict
from collections.abc import Iterator

from ray_jobs.ledger.entries import Entry, Part, Slice


class State:
    def __init__(self) -> None:
        self.entries = 0
        self.root: str | None = None
        self.parts: dict[str, Part] = {}
        self._by_input: dict[str, dict[str, list[Slice]]] = defaultdict(dict)

    def apply(self, entry: Entry) -> None:
        self.entries += 1
        self.root = self.root or entry.root
        for name in entry.retired:
            for file in {piece.file for piece in self.parts.pop(name).slices}:
                del self._by_input[file][name]
        for part in entry.added:
            self.parts[part.name] = part
            for piece in part.slices:
                self._by_input[piece.file].setdefault(part.name, []).append(piece)

    def inputs(self) -> list[str]:
        """The input files that have results."""
        return [file for file, parts in self._by_input.items() if parts]

    def results_of(self, file: str) -> Iterator[tuple[Part, Slice]]:
        for name, slices in self._by_input.get(file, {}).items():
            yield from ((self.parts[name], piece) for piece in slices)

    def result_files(self) -> set[str]:
        return {file for part in self.parts.values() for file in part.files}
