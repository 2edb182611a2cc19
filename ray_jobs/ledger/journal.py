"""The numbered entries in `OUTPUT/_ledger`. Creating the next one is the only way to commit."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

from ecre_models.errors import InputError
from ray_jobs.errors import RunFailed
from ray_jobs.ledger.entries import FORMAT_VERSION, Entry
from ray_jobs.ledger.state import State
from ray_jobs.storage import Location


class Overtaken(RunFailed):
    """Another run has added an entry, so this run never can again."""

    def __init__(self, output: Location) -> None:
        super().__init__(f"another run has taken over {output}; run one at a time")


class Journal:
    def __init__(self, output: Location) -> None:
        self.output = output
        self.state = State()
        self._folder = output / "_ledger"
        count = sum(bool(re.fullmatch(r"\d{12}\.json", name)) for name in self._folder.files())
        with ThreadPoolExecutor(16) as pool:
            for entry in pool.map(self._read, range(1, count + 1)):
                self.state.apply(entry)

    def append(self, entry: Entry) -> None:
        file, content = self._file(self.state.entries + 1), entry.model_dump_json().encode()
        try:
            file.write(content, exclusive=True)
        except FileExistsError:
            # A write that was retried can lose the race to its own first attempt.
            if file.read() != content:
                raise Overtaken(self.output) from None
        self.state.apply(entry)

    def check_is_latest(self) -> None:
        if self._file(self.state.entries + 1).exists():
            raise Overtaken(self.output)

    def _file(self, number: int) -> Location:
        return self._folder / f"{number:012}.json"

    def _read(self, number: int) -> Entry:
        file = self._file(number)
        try:
            stored = json.loads(file.read())
            if stored["format_version"] > FORMAT_VERSION:
                raise InputError(f"{self.output} was written by a newer ecre; upgrade to open it")
            return Entry.model_validate(stored)
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            raise InputError(
                f"{file} is missing or damaged; restore it from a backup, or give a new OUTPUT"
            ) from None
