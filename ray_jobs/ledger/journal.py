"""The numbered entries in `OUTPUT/_ledger`. Creating the next one is the only way to commit."""

import re
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from ecre_models.errors import InputError
from ray_jobs.errors import RunFailed
from ray_jobs.io.storage import Location, in_parallel
from ray_jobs.ledger import lease
from ray_jobs.ledger.entries import FORMAT_VERSION, Entry
from ray_jobs.ledger.state import State


class Overtaken(RunFailed):
    """The error for a run that can commit no more, because another run has added an entry."""

    def __init__(self, output: Location) -> None:
        super().__init__(f"another run has taken over {output}; run one at a time")


class _Versioned(BaseModel):
    format_version: int


class Journal:
    """The entries of an OUTPUT's ledger, and the state that they add up to."""

    state: State
    first: int
    last: int
    """The entries from `first` to `last` make up the state."""

    def __init__(self, output: Location) -> None:
        self.output = output
        self._folder = output / "_ledger"
        self._load()

    @classmethod
    def when_free(cls, output: Location) -> "Journal":
        """Return the journal as the last run left it, or fail if that run is still going."""
        journal = cls(output)
        while journal.state.run_id:
            lease.check_free(journal.lease_of(journal.state.run_id), output)
            if max(journal._numbers()) == journal.last:
                break
            journal._load()
        return journal

    def written_by(self) -> tuple[str, str]:
        """Return the root of the inputs and the last run's id. Refuse a folder with no ledger."""
        if self.state.root is None or self.state.run_id is None:
            raise InputError(
                f"{self.output} has no ledger; give an OUTPUT that `ecre extract` wrote"
            )
        return self.state.root, self.state.run_id

    def append(self, entry: Entry) -> None:
        """Store the next entry, or raise `Overtaken` if another run has done so first."""
        file, content = self._file(self.last + 1), entry.model_dump_json().encode()
        try:
            file.write(content, exclusive=True)
        except FileExistsError:
            # A write that was retried can lose the race to its own first attempt.
            if file.read() != content:
                raise Overtaken(self.output) from None
        self.last += 1
        # The number may have been free only because a later run has compacted the ledger.
        self.check_is_latest()
        if entry.complete:
            self.first = self.last
            older = [self._file(number) for number in self._numbers() if number < self.last]
            in_parallel(Location.delete, older)
        else:
            self.state.apply(entry)

    def check_is_latest(self) -> None:
        """Raise `Overtaken` if another run has added an entry."""
        if max(self._numbers(), default=0) > self.last:
            raise Overtaken(self.output)

    def lease_of(self, run_id: str) -> Location:
        """Return the location of a run's lease."""
        return self._folder / f"lease-{run_id}.json"

    def leases(self) -> list[Location]:
        """Return the leases that exist, whether their runs are alive or dead."""
        return [self._folder / name for name in self._folder.files() if name.startswith("lease-")]

    def _file(self, number: int) -> Location:
        return self._folder / f"{number:012}.json"

    def _numbers(self) -> list[int]:
        return [int(n[:12]) for n in self._folder.files() if re.fullmatch(r"\d{12}\.json", n)]

    def _load(self) -> None:
        numbers = self._numbers()
        entries = dict(zip(numbers, in_parallel(self._read, numbers), strict=True))
        self.first = max((n for n, entry in entries.items() if entry and entry.complete), default=1)
        self.last, self.state = max(numbers, default=0), State()
        for number in range(self.first, self.last + 1):
            if entry := entries.get(number):
                self.state.apply(entry)
            elif self._numbers() != numbers:  # A run is compacting it right now.
                return self._load()
            else:
                raise InputError(
                    f"{self._file(number)} is missing or damaged; restore it from a backup, "
                    "or give a new OUTPUT"
                )
        return None

    def _read(self, number: int) -> Entry | None:
        with suppress(FileNotFoundError, ValidationError):
            content = self._file(number).read()
            if _Versioned.model_validate_json(content).format_version > FORMAT_VERSION:
                raise InputError(f"{self.output} was written by a newer ecre; upgrade to open it")
            return Entry.model_validate_json(content)
        return None
