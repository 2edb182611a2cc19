"""SemEval-2010 task 8: the relation between two nouns of a sentence."""

import re

from ray_jobs.commands.prepare.benchmark import (
    SENTENCES,
    Benchmark,
    BenchmarkFiles,
    BenchmarkRow,
    Selection,
    pair_with_offsets,
)
from ray_jobs.commands.prepare.repository import Repository

_TRAIN = "corpus/SemEval2010_task8_training/TRAIN_FILE.TXT"
_TEST = "corpus/SemEval2010_task8_testing_keys/TEST_FILE_FULL.TXT"


def _parts(files: BenchmarkFiles, selection: Selection) -> dict[str, list[BenchmarkRow]]:
    """Return the parts. Every tenth training row validates, since SemEval has no such part."""
    train = files.rows(_TRAIN, _rows)
    valid = train[9::10]
    del train[9::10]
    return {"train": train, "valid": valid, "test": files.rows(_TEST, _rows)}


def _rows(content: bytes) -> list[BenchmarkRow]:
    """Parse a file in which each sentence is followed by its label, a comment and a blank line."""
    lines = content.decode("utf-8-sig").rstrip().splitlines()
    return [_row(sentence, label) for sentence, label in zip(lines[::4], lines[1::4], strict=True)]


def _row(sentence: str, label: str) -> BenchmarkRow:
    """Return a row that lists both directions. `Cause-Effect(e2,e1)` has e2 for its subject."""
    name, quoted = sentence.split("\t")
    before, first, between, second, after = re.split("</?e[12]>", quoted[1:-1])
    text = before + first + between + second + after
    one = len(before), len(before + first)
    other = len(text) - len(second + after), len(text) - len(after)
    pairs = [pair_with_offsets(text, one, other), pair_with_offsets(text, other, one)]
    relation, _, order = label.partition("(")
    related = pairs[1] if order == "e2,e1)" else pairs[0]
    labelled = related | {"labels": [relation] if order else []}
    return {"id": name, "text": text, "entity_pairs": pairs, "relations": [labelled]}


SEMEVAL = Benchmark(
    "relations",
    Repository(
        "sahitya0000/Relation-Classification",
        "8eebbf2727013aaaa5ecd18b1f4732bd848e1e1c",
        "semeval.sha256",
    ),
    "SemEval-2010 task 8 was labelled by Hendrickx et al. (2010). It is under CC BY 3.0.",
    _parts,
    SENTENCES,
    advice="Train with `--set method.sentences=true`; its official score is `--measure macro`.",
)
