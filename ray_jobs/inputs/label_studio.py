"""Label Studio's JSON export, as labelled rows."""

import json
import logging
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import product
from typing import Any

from ecre_models.errors import InputError, Rejected
from ecre_models.links import Arrow, End
from ecre_models.task import AnyTask
from ray_jobs.inputs.formats import RawRow
from ray_jobs.listings import counted
from ray_jobs.storage import Location

log = logging.getLogger(__name__)
_MALFORMED = LookupError, TypeError, AttributeError


def is_export(file: Location) -> bool:
    """It is one JSON list, where JSON Lines has objects."""
    if not file.name.lower().endswith(".json"):
        return False
    with file.open() as stream:
        return stream.read(256).decode("utf-8-sig", "ignore").lstrip().startswith("[")


def read_export(file: Location, task: type[AnyTask]) -> list[tuple[str, RawRow]]:
    """Each of its tasks, with its name. One that has not been annotated says nothing."""
    try:
        items = json.loads(file.read().decode("utf-8-sig"))
        done = [[a for a in item["annotations"] if not a.get("was_cancelled")] for item in items]
        chosen = [
            (
                f"task {item.get('id', n)}",
                dict(item["data"]),
                list(max(own[::-1], key=_is_truth)["result"]),
            )
            for n, (item, own) in enumerate(zip(items, done, strict=True))
            if own
        ]
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8; save it as UTF-8") from None
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{file} is neither JSON Lines nor Label Studio's export ({type(error).__name__}: "
            f"{error}); export it as JSON, and not as JSON-MIN, or write one object on each line"
        ) from None
    if undone := len(items) - len(chosen):
        log.warning("%s: leaving out %s with no annotation", file, counted(undone, "task"))
    if several := sum(len(own) > 1 for own in done):
        rule = "the ground truth counts, or else the last"
        log.warning("%s: %s with several annotations; %s", file, counted(several, "task"), rule)
    key = _text_key((data, results) for _, data, results in chosen)
    return [(name, _row(data, key, results, task)) for name, data, results in chosen]


def _is_truth(annotation: dict[str, Any]) -> bool:
    return bool(annotation.get("ground_truth"))


def _text_key(tasks: Iterable[tuple[dict[str, Any], list[Any]]]) -> str:
    """The export does not say which field was shown. It is the one that holds the regions."""
    votes: Counter[str] = Counter()
    for data, results in tasks:
        for result, (key, text) in product(results, data.items()):
            with suppress(Rejected, *_MALFORMED):
                _region(text, result["value"])
                votes[key] += 1 + (key == result["to_name"]) / 2
    return max(votes, key=votes.__getitem__, default="text")


def _row(data: dict[str, Any], key: str, results: list[Any], task: type[AnyTask]) -> RawRow:
    if not isinstance(text := data.get(key), str):
        return Rejected(f"its `data` has no text under `{key}`")
    try:
        regions = {r["id"]: _region(text, r["value"]) for r in results if r["type"] == "labels"}
        arrows = [
            Arrow(regions[tail], regions[head], result.get("labels") or [])
            for result in results
            if result["type"] == "relation"
            for tail, head in _ways(result)
        ]
        columns = task.columns_for(list(regions.values()), arrows)
    except Rejected as problem:
        return problem
    except _MALFORMED:
        return Rejected("a region is incomplete, or a relation has lost an end; mark it again")
    return {"id": data.get("id"), "text": text, **columns}


def _ways(relation: dict[str, Any]) -> list[tuple[str, str]]:
    forth = relation["from_id"], relation["to_id"]
    return {"left": [forth[::-1]], "bi": [forth, forth[::-1]]}.get(
        relation.get("direction", ""), [forth]
    )


def _region(text: str, value: dict[str, Any]) -> End:
    start, end = value["start"], value["end"]
    words = text[start:end]
    # The export writes a line's end as the two characters \\n.
    if not words.strip() or value.get("text", words) not in (words, words.replace("\n", r"\n")):
        raise Rejected(f"the text does not hold a region's words at {start, end}; mark it again")
    if len(value["labels"]) != 1:
        raise Rejected(f"the region at {start, end} has to have exactly one tag")
    start += len(words) - len(words.lstrip())
    return End(value["labels"][0], words.strip(), (start, start + len(words.strip())))
