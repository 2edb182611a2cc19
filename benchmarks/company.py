"""Does a relation model lean on which pairs are listed, or on what the speakers are called?

    python benchmarks/company.py MODEL VALID TEST

The rows have `turns` by `Speaker N`, `entity_pairs` and `relations`, as DialogRE's do.
"""

import random
import re
import sys
from collections.abc import Iterable, Sequence

import ecre_models
from ecre_models.data.records import Document
from ecre_models.evaluation.metrics import Score
from ecre_models.extractor import Extractor
from ecre_models.tasks.relations.candidates import labelled_names
from ecre_models.tasks.relations.labels.gold import gold_triples
from ray_jobs.io.labelled import Labelled
from ray_jobs.io.storage import Location

ROLES = ["Project Manager", "CHAIR", "user_42", "Head of Sales", "主持人", "Caller", "Q", "Host"]
SPEAKER = re.compile(r"Speaker \d+")
Triples = set[tuple[str, str, str]]


def triples(model: Extractor, rows: Sequence[Document], threshold: float | None) -> list[Triples]:
    results = model.extract(rows, threshold)
    return [{(f.subject, f.object, f.relation) for f in result.findings} for result in results]


def report(name: str, found: Iterable[Triples], gold: Iterable[Triples]) -> None:
    score = sum(map(Score.of, found, gold), Score())
    print(f"{name:56}{score.precision:7.2f}{score.recall:7.2f}{score.f1:7.2f}", flush=True)


def new_names(document: Document) -> dict[str, str]:
    """The name that a speaker is called by in the dialogue, if any, and otherwise a role."""
    names = {}
    for subject, other, label in sorted(gold_triples(document)):
        is_name = label == "per:alternate_names" and other.istitle() and other.isalpha()
        if is_name and SPEAKER.fullmatch(subject) and other not in names.values():
            names.setdefault(subject, other)
    speakers = dict.fromkeys(SPEAKER.findall(document.content))
    roles = (f"{role}{suffix}" for suffix in ("", " B") for role in ROLES)
    return {speaker: names.get(speaker) or next(roles) for speaker in speakers}


def transcript(document: Document, names: dict[str, str]) -> Document:
    lines = [
        f"[10:{n % 60:02}] " + SPEAKER.sub(lambda match: names[match.group()], turn.text)
        for n, turn in enumerate(document.turns or [])
    ]
    return Document(text="\n".join(lines))


def renamed(found: Triples, names: dict[str, str]) -> Triples:
    """Without the relation of a speaker to what is now their own name."""
    every = {(names.get(s, s), names.get(o, o), label) for s, o, label in found}
    return {triple for triple in every if triple[0] != triple[1]}


def main(folder: str, valid: str, test: str) -> None:
    model, rng = ecre_models.load(folder), random.Random(0)
    task = model.task
    tuning, rows = (Labelled.read(Location.parse(p), type(task)).documents for p in (valid, test))
    gold = list(map(gold_triples, rows))

    lowest = [result.findings for result in model.extract(tuning, task.thresholds.lowest)]
    tuned, _ = task.thresholds.choose(task.thresholds.sweep(task.score, tuning, lowest), "given")
    print(f"{f'threshold {tuned}, tuned for given pairs':56}      P      R     F1")
    report("pairs as given", triples(model, rows, tuned), gold)
    shuffled = [
        row.model_copy(update={"entity_pairs": rng.sample(row.entity_pairs, len(row.entity_pairs))})
        for row in rows
    ]
    report("shuffled", triples(model, shuffled, tuned), gold)
    singles = [[r.model_copy(update={"entity_pairs": [p]}) for p in r.entity_pairs] for r in rows]
    report("each alone", (set().union(*triples(model, s, tuned)) for s in singles), gold)

    print(f"threshold {task.manifest.threshold}, the model's own")
    named = [Document(turns=row.turns, entities=labelled_names(row)) for row in rows]
    report("the labels' arguments as `entities`, and found", triples(model, named, None), gold)
    names = list(map(new_names, rows))
    gold = list(map(renamed, gold, names))
    before = triples(model, [Document(turns=row.turns) for row in rows], None)
    report("found, by Speaker N, renamed afterwards", map(renamed, before, names), gold)
    after = triples(model, list(map(transcript, rows, names)), None)
    report("found, in a transcript with names and timestamps", after, gold)


if __name__ == "__main__":
    main(*sys.argv[1:])
