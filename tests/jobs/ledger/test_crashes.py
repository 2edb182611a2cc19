"""Any history of the corpus, with runs that die after any storage call, ends in exact tables."""

import json
from collections import Counter
from contextlib import suppress
from functools import partialmethod
from itertools import count
from unittest.mock import patch

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from ecre_models.errors import InputError
from ecre_models.results import Result
from ecre_models.tasks.emotion_cause.task import EmotionCausePair
from ray_jobs.commands.forget import forget
from ray_jobs.extraction.config import ExtractSettings
from ray_jobs.extraction.job import extract
from ray_jobs.io import parquet, storage
from ray_jobs.io.storage import Location, open_model
from ray_jobs.ledger import lease, writer
from ray_jobs.ledger.files import layout
from ray_jobs.ledger.files.staging import row_positions
from ray_jobs.ledger.journal import Journal
from tests import tiny
from tests.jobs.inline import InlinePipeline

FILES = st.sampled_from(["a.jsonl", "b.jsonl", "day=1/c.jsonl", "_day=1/d.jsonl"])
LETTERS = st.sampled_from(["x.txt", "y.txt", "_day=1/z.txt"])
CRASHES = st.sampled_from([None, *range(50)])


class Crash(BaseException):
    pass


class Store(MemoryFileSystem):
    """An object store: versions go by content, and a move is a copy and a delete."""

    protocol, store, pseudo_dirs, changes_left = "crashing", {}, [""], None

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.removeprefix("crashing://"))

    def _change(self, name, *arguments, **options):
        """A crash after a read leaves what one after the last change does. The dead do no more."""
        if self.changes_left == 0:
            raise Crash
        self.changes_left = self.changes_left and self.changes_left - 1
        return getattr(MemoryFileSystem, name)(self, *arguments, **options)

    pipe_file, cp_file, rm_file = (
        partialmethod(_change, "pipe_file"),
        partialmethod(_change, "cp_file"),
        partialmethod(_change, "rm_file"),
    )

    def info(self, path, **options):
        info = super().info(path, **options)
        return info | {"ETag": hash(self.cat_file(path))} if info["type"] == "file" else info

    def find(self, path, **options):
        return {name: self.info(name) for name in super().find(path, **options)}

    def open(self, path, *arguments, **options):
        stream = super().open(path, *arguments, **options)
        stream.details = self.info(path) if arguments == ("rb",) else None
        return stream


class TwoFindingsForEachRow:
    def __init__(self, run, workers):
        pass

    def __call__(self, work, isolator):
        result = Result([EmotionCausePair.model_construct()] * 2, "ok", None)
        work.results = {task: [result] * len(work.origins) for task in work.unit.tasks}


class Nights(RuleBasedStateMachine):
    def __init__(self, models):
        super().__init__()
        Store.store.clear()
        self.corpus, self.output = Location.parse("crashing://in"), Location.parse("crashing://out")
        self.store, self.models, self.numbers = self.output.fs, list(models), count()
        self.files, self.history, self.forgotten = {}, [], set()
        self.letters = {}
        self.put("fixed.jsonl", ["fixed"])
        self.run(None)

    def put(self, name, ids):
        self.files[name] = ids
        self.history.append((name, ids))
        lines = [json.dumps({"id": doc_id, "text": "tea"}) for doc_id in ids]
        (self.corpus / name).write("\n".join(lines).encode())

    def completes(self, changes, job):
        self.store.changes_left = changes
        try:
            with suppress(Crash):
                job()
                return True
            return False
        finally:
            self.store.changes_left = None

    def rows(self, files):
        return Counter(
            (row["doc_id"], row["source_file"], row["source_row"], row["model"])
            for file in files
            for row in parquet.read(self.output / file).to_pylist()
        )

    def table(self, name):
        return self.rows(f"{name}/{file}" for file in (self.output / name).files())

    @rule(name=FILES, rows=st.integers(0, 5))
    def add_or_change(self, name, rows):
        self.put(name, [str(next(self.numbers)) for _ in range(rows)])

    @rule(name=LETTERS, text=st.sampled_from(["one", "two"]))
    def add_a_letter(self, name, text):
        """A document with no id, which may be a copy of another."""
        if name not in self.letters:
            self.letters[name], self.files[name] = text, [f"{name}:0"]
            (self.corpus / name).write(text.encode())

    @rule(name=LETTERS, changes=CRASHES)
    def forget_a_letter(self, name, changes):
        self.forgets(f"{name}:0", changes)

    @rule(name=FILES)
    def delete(self, name):
        self.files.pop(name, None)
        (self.corpus / name).delete()

    @rule(back=st.integers(1, 4))
    def restore(self, back):
        self.put(*self.history[-back:][0])

    @rule()
    def switch_models(self):
        self.models.reverse()

    @rule(number=st.integers(0, 9), changes=CRASHES)
    def forget(self, number, changes):
        self.forgets(str(number), changes)

    def forgets(self, doc_id, changes):
        before = Journal(self.output).state.forgotten
        self.completes(changes, lambda: forget(self.output, {doc_id}))
        if Journal(self.output).state.forgotten != before:
            self.forgotten.add(doc_id)

    def copies(self):
        """The ids of the letters that have the text of a forgotten one."""
        texts = {text for name, text in self.letters.items() if f"{name}:0" in self.forgotten}
        return {f"{name}:0" for name, text in self.letters.items() if text in texts}

    @rule(changes=CRASHES)
    def run_into_hidden_folders(self, changes):
        """As before format 4, so that the next run has files to move."""
        with patch.object(layout, "visible", lambda file: file):
            self.run(changes)

    @rule(changes=CRASHES, unit_rows=st.integers(1, 6), limit=st.sampled_from([None, None, 3]))
    def run(self, changes, unit_rows=4, limit=None):
        options = ExtractSettings(missing="drop", replace=True, unit_rows=unit_rows, limit=limit)
        # The table may also have files that were never committed, which any run sweeps away.
        parts = Journal(self.output).state.parts.values()
        model, before = self.models[0], self.rows(part.documents_file for part in parts)
        is_done = self.completes(
            changes, lambda: extract([self.corpus], self.output, [model], options)
        )
        now, planned = self.table("documents"), open_model(model).hash
        wanted = Counter(
            (doc_id, name, row, planned)
            for name, ids in self.files.items()
            for row, doc_id in enumerate(ids)
            if doc_id not in self.forgotten | self.copies()
        )
        # No result goes before its replacement is stored.
        for _, name, *_ in () if limit else before - now:
            assert {row for row in wanted if row[1] == name} <= now.keys()
        assert not is_done or self.is_nothing_doubled()
        if is_done and not limit:
            assert (now, self.table("pairs")) == (wanted, wanted + wanted)
            stored = {name for name in self.output.files() if not name.startswith("_ledger/0")}
            assert stored == Journal(self.output).state.result_files()
            assert all(layout.visible(name) == name for name in stored)

    @rule(changes=CRASHES)
    def run_on_one_file(self, changes):
        corpus, options = [self.corpus / "fixed.jsonl"], ExtractSettings()
        with suppress(InputError):  # The tables hold another model's rows.
            if self.completes(
                changes, lambda: extract(corpus, self.output, self.models[:1], options)
            ):
                assert self.is_nothing_doubled()

    def is_nothing_doubled(self):
        places = [(name, row) for _, name, row, _ in self.table("documents").elements()]
        return len(places) == len(set(places))

    @invariant()
    def the_ledger_lists_whole_files_with_no_forgotten_row(self):
        parts = Journal(self.output).state.parts.values()
        listed = self.rows(file for part in parts for file in part.table_files)
        for part in parts:
            documents, digests = (parquet.read(self.output / file) for file in part.files[1:])
            assert row_positions(documents) == row_positions(digests)
        assert not {row[0] for row in listed} & self.forgotten

    def teardown(self):
        self.run(None)


@pytest.fixture
def models(units, emotion_model, encoder, tmp_path, monkeypatch):
    fsspec.register_implementation(Store.protocol, Store)
    monkeypatch.setattr(InlinePipeline, "replica", TwoFindingsForEachRow)
    monkeypatch.setattr(storage, "REQUESTS_AT_ONCE", 1)  # So that a history can be repeated.
    monkeypatch.setattr(writer, "MAX_ENTRIES", 5)
    monkeypatch.setattr(lease, "_is_running", lambda pid: False)
    other = tiny.save(tiny.talkative("emotion-cause", encoder, seed=1), tmp_path / "other")
    return [Location.parse(emotion_model), Location.parse(other)]


def test_a_half_redone_file_that_the_next_run_does_not_list_stays_whole_and_single(models):
    for changes in range(30):
        nights = Nights(models)
        nights.put("a.jsonl", ["old"] * 3)
        nights.run(None)
        nights.put("a.jsonl", ["new"] * 3)
        nights.run(changes, unit_rows=2)
        nights.run_on_one_file(None)
        ids = sorted(doc_id for doc_id, *_ in nights.table("documents"))
        assert ids in (["fixed", *["old"] * 3], ["fixed", *["new"] * 3])


@pytest.mark.slow
def test_any_history(models):
    effort = settings(max_examples=60, stateful_step_count=25)
    run_state_machine_as_test(lambda: Nights(models), settings=effort)


@pytest.mark.parametrize("afterwards", ["nothing", "a restored file", "the old model"])
@pytest.mark.slow
def test_a_replacement_that_dies_after_each_call_in_turn(models, afterwards):
    for changes in count():
        nights = Nights(models)
        for name in ("a.jsonl", "b.jsonl"):
            nights.add_or_change(name, 2)
        nights.run(None)
        nights.add_or_change("b.jsonl", 5)
        nights.switch_models()
        nights.run(changes)
        was_finished = changes > 1 and not Journal(nights.output).leases()
        if afterwards == "a restored file":
            nights.restore(2)
        elif afterwards == "the old model":
            nights.switch_models()
        nights.run(None)
        if was_finished:
            break
    assert changes > 20
