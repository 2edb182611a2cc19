"""`ecre predict`: apply a model to one text, with no Ray."""

import io
import sys
from contextlib import suppress
from typing import Any

from ecre_models.errors import InputError
from ecre_models.extractor import Extractor
from ecre_models.tasks.abilities import Explains
from ecre_models.text.segments import Segment
from ray_jobs.io.storage import Location, open_model
from ray_jobs.runtime.resources.compute import Compute


def predict(model: Location, text: str, compute: Compute, *, explain: bool) -> dict[str, Any]:
    """Return a model's findings in a text, as JSON data. The text `-` is standard input."""
    checkpoint = open_model(model)
    if explain and not issubclass(checkpoint.task_type, Explains):
        raise InputError(f"--explain does not apply to {checkpoint.manifest.task}; leave it out")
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
    answer["segments"] = list(map(_describe_segment, task.segments(result.document)))
    if result.status == "ok":
        answer["queries"] = [
            {"query": query, "answers": [{"answer": a, "probability": p} for a, p in answers]}
            for query, answers in task.explain(task.read(result.document), extractor.infer)
        ]
    return answer


def _describe_segment(segment: Segment) -> dict[str, Any]:
    """Describe a segment by its words, without the speaker's label and the space around them."""
    words = segment.words()
    text = words.text.strip()
    start = (words.start or 0) + words.text.index(text)
    return {"text": text, "speaker": segment.speaker, "start": start, "end": start + len(text)}


def _standard_input() -> str:
    with suppress(UnicodeDecodeError):
        text = io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig").read()
        if "\0" not in text:  # UTF-16 has zero bytes, and can be valid UTF-8.
            return text
    raise InputError("standard input is not UTF-8 text; save it as UTF-8")
