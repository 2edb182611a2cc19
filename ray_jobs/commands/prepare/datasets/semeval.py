"""SemEval-2010 task 8: the relation between two nouns of a sentence."""

import re

from ray_jobs.commands.prepare.benchmark import (
    SENTENCES,
    Benchmark,
    Row,
    Selection,
    Source,
    placed_pair,
)
from ray_jobs.commands.prepare.repository import Repository

_TRAIN = "corpus/SemEval2010_task8_training/TRAIN_FILE.TXT"
_TEST = "corpus/SemEval2010_task8_testing_keys/TEST_FILE_FULL.TXT"


def _parts(source: Source, choice: Selection) -> dict[str, list[Row]]:
    """It has no validation rows, so every tenth training row becomes one."""
    train = source.rows(_TRAIN, _rows)
    valid = train[9::10]
    del train[9::10]
    return {"train": train, "valid": valid, "test": source.rows(_TEST, _rows)}


def _rows(content: bytes) -> list[Row]:
    """A sentence takes four lines: itself, its label, a comment and a blank."""
    lines = content.decode("utf-8-sig").rstrip().splitlines()
    return [_row(*both) for both in zip(lines[::4], lines[1::4], strict=True)]


def _row(sentence: str, label: str) -> Row:
    """Both directions are listed, and `Cause-Effect(e2,e1)` has e2 for its subject."""
    name, quoted = sentence.split("\t")
    before, first, between, second, after = re.split("</?e[12]>", quoted[1:-1])
    text = before + first + between + second + after
    one = len(before), len(before + first)
    other = len(text) - len(second + after), len(text) - len(after)
    pairs = [placed_pair(text, one, other), placed_pair(text, other, one)]
    relation, _, order = label.partition("(")
    labelled = pairs[order == "e2,e1)"] | {"labels": [relation] if order else []}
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
