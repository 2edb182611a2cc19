"""What an emotion-cause model loses by splitting the text itself, and gains by known emotions.

    python benchmarks/splitting.py MODEL DATA

DATA has Chinese `clauses` and `pairs`. They are joined back into prose with seeded punctuation.
"""

import random
import sys

import ecre_models
from ecre_models.data.records import Document
from ecre_models.evaluation.metrics import score_all
from ecre_models.text.segments import clauses_of
from ray_jobs.io.labelled import Labelled
from ray_jobs.io.storage import Location


def as_prose(document: Document, rng: random.Random) -> tuple[Document, list[tuple[int, int]]]:
    """The document as `text` with span labels, and its clauses' spans."""
    text, spans = "", []
    for clause in document.clauses or []:
        spans.append((len(text), len(text) + len(clause)))
        text += clause + rng.choice(
            ["，"] * 6 + ["。"] * 3 + ["！", "？", "；", "：“", "。”", "……"]
        )
    keys = ["emotion_start", "emotion_end", "cause_start", "cause_end"]
    pairs = [
        dict(zip(keys, spans[pair.emotion] + spans[pair.cause], strict=True))
        for pair in document.pairs or []
    ]
    return Document.from_row({"text": text, "pairs": pairs}), spans


def main(folder: str, data: str) -> None:
    model, rng = ecre_models.load(folder), random.Random(0)
    task = model.task
    given = Labelled.read(Location.parse(data), type(task)).documents
    prose, spans = zip(*(as_prose(document, rng) for document in given), strict=True)

    recovered = sum(
        len(set(wanted) & {(c.start, c.end) for c in clauses_of(document, task.method.splitter)})
        for document, wanted in zip(prose, spans, strict=True)
    )
    print(f"clauses recovered: {recovered} of {sum(map(len, spans))}")
    known = [d.model_copy(update={"emotions": [p.emotion for p in d.pairs]}) for d in given]
    for name, documents in {"clauses": given, "prose": prose, "known emotions": known}.items():
        findings = [result.findings for result in model.extract(documents)]
        print(f"pair F1 from {name}: {score_all(task.score, documents, findings)[0].model.f1:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
