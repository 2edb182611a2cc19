"""`ecre predict`: one text, with no Ray."""

import io
import sys
from typing import Any

from ecre_models.errors import InputError
from ecre_models.extractor import Extractor
from ecre_models.tasks.abilities import Explains
from ecre_models.text.segments import Segment
from ray_jobs.io.storage import Location, open_model
from ray_jobs.runtime.resources.compute import Compute


def predict(model: Location, text: str, compute: Compute, *, explain: bool) -> dict[str, Any]:
    checkpoint = open_model(model)
    extractor = Extractor.load(checkpoint, compute.claim())
    [result] = extractor.extract([_standard_input() if text == "-" else text])
    if result.status == "rejected":
        raise InputError(f"the text is refused: {result.reason}")
    task = extractor.task
    answer: dict[str, Any] = {
        "model": checkpoint.hash,
        "status": result.status,
        "reason": result.reason,
    }
    for row_type in (task.finding_type, *task.other_row_types):
        answer[row_type.table] = result.rows(row_type)
    if not (explain and result.document and isinstance(task, Explains)):
        return answer
    answer["segments"] = list(map(_shown, task.segments(result.document)))
    if result.status == "ok":
        answer["queries"] = [
            {"query": query, "answers": [{"answer": a, "probability": p} for a, p in answers]}
            for query, answers in task.explain(task.read(result.document), extractor.infer)
        ]
    return answer


def _shown(segment: Segment) -> dict[str, Any]:
    """Describe a segment by its words, without the speaker's label and the space around them."""
    words = segment.words()
    text = words.text.strip()
    start = (words.start or 0) + words.text.index(text)
    return {"text": text, "speaker": segment.speaker, "start": start, "end": start + len(text)}


def _standard_input() -> str:
    try:
        text = io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig").read()
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError("standard input is not UTF-8 text; save it as UTF-8")
    return text
