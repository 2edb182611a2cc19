"""Label Studio's JSON export, as labelled rows."""

import json
import logging
from collections import Counter
from typing import Any

from ecre_models.errors import InputError, Rejected
from ecre_models.links import Arrow, End
from ecre_models.task import AnyTask
from ray_jobs.inputs.formats import RawRow
from ray_jobs.storage import Location

log = logging.getLogger(__name__)


def is_export(file: Location) -> bool:
    """It is one JSON list, where JSON Lines has objects."""
    if not file.name.lower().endswith(".json"):
        return False
    with file.open() as stream:
        return stream.read(256).decode("utf-8-sig", "ignore").lstrip().startswith("[")


def read_export(file: Location, task: type[AnyTask]) -> dict[str, RawRow]:
    """By the name of each of its tasks. One that has not been annotated says nothing."""
    rows: dict[str, RawRow] = {}
    remarks: Counter[str] = Counter()
    try:
        for n, item in enumerate(json.loads(file.read())):
            done = [one for one in item["annotations"] if not one.get("was_cancelled")]
            remarks["with no annotation, and left out"] += not done
            remarks["with several: the ground truth counts, or else the last"] += len(done) > 1
            if done:
                chosen = sorted(done, key=lambda one: bool(one.get("ground_truth")))[-1]
                rows[f"task {item.get('id', n)}"] = _row(item["data"], chosen["result"], task)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{file} is neither JSON Lines nor Label Studio's export ({error!r}); export it as "
            "JSON, and not as JSON-MIN, or write one object on each line"
        ) from None
    for remark, count in (+remarks).items():
        log.warning("%s: %d tasks %s", file, count, remark)
    return rows


def _row(data: dict[str, Any], results: list[dict[str, Any]], task: type[AnyTask]) -> RawRow:
    marked = [result for result in results if result["type"] == "labels"]
    texts = [value for value in data.values() if isinstance(value, str)]
    names = [name for name in [*(r["to_name"] for r in marked), "text"] if name in data]
    if not names and len(texts) != 1:
        return Rejected("its `data` has no `text`; give the text that key")
    text = data[names[0]] if names else texts[0]
    try:
        regions = {result["id"]: _region(text, result["value"]) for result in marked}
        arrows = [
            Arrow(regions[tail], regions[head], result.get("labels") or [])
            for result in results
            if result["type"] == "relation"
            for tail, head in _ways(result)
        ]
        return {"text": text, **task.columns_for(list(regions.values()), arrows)}
    except Rejected as problem:
        return problem


def _ways(relation: dict[str, Any]) -> list[tuple[str, str]]:
    forth = relation["from_id"], relation["to_id"]
    return {"left": [forth[::-1]], "bi": [forth, forth[::-1]]}.get(relation["direction"], [forth])


def _region(text: str, value: dict[str, Any]) -> End:
    start, end = value["start"], value["end"]
    words = text[start:end]
    # The export writes a line's end as the two characters \\n.
    if not words.strip() or value.get("text", words) not in (words, words.replace("\n", r"\n")):
        raise Rejected(f"the text does not hold a region's words at {start, end}; mark it again")
    start += len(words) - len(words.lstrip())
    return End(value["labels"][0], words.strip(), (start, start + len(words.strip())))
