"""Label Studio's JSON export, as labelled rows."""

import json
import logging
import re
from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

from ecre_models.data.links import End, LabelStudioRelation
from ecre_models.errors import InputError, Rejected
from ecre_models.tasks.abilities import ImportsLabels
from ecre_models.tasks.base import AnyTask
from ray_jobs.io.formats import RawRow
from ray_jobs.io.label_studio.regions import Region, RegionLocator, regions_in
from ray_jobs.io.storage import Location
from ray_jobs.wording import counted

log = logging.getLogger(__name__)
_MALFORMED = LookupError, TypeError, AttributeError, ValueError, OverflowError
_URL = re.compile(r"(\w+://|/data/|/tasks/|/storage-data/)(\S*|.*\.txt)|\S+\.txt")
"""What a task's `data` holds in place of the text where a project has `valueType="url"`."""


class _AnnotatedTask(NamedTuple):
    """One task of an export, with the annotation that counts."""

    name: str
    data: dict[str, Any]
    results: list[Any]
    regions: list[Region]
    problem: Rejected | None
    """Why its regions cannot be read, if they cannot."""


def is_export(file: Location) -> bool:
    """Return whether a file is a JSON array with the keys that Label Studio writes.

    It looks only for the keys, so that `read_export` can say what is wrong with a damaged export.
    """
    if not file.name.lower().endswith(".json"):
        return False
    content = file.read().decode("ascii", "ignore").replace("\0", "")  # UTF-16 has the zeros.
    keys = set(re.findall(r'"(data|annotations|annotation_id|annotator)"\s*:', content))
    is_full, is_json_min = keys >= {"data", "annotations"}, keys >= {"annotation_id", "annotator"}
    return content.lstrip().startswith("[") and (is_full or is_json_min)


def read_export(file: Location, task: type[AnyTask]) -> list[tuple[str, RawRow]]:
    """Return the name and the labelled row of each annotated task in an export."""
    annotated = _annotated_tasks(file)
    field = _text_field(file, annotated)
    with_text = [one for one in annotated if isinstance(one.data.get(field), str)]
    if 2 * sum(_has_url(one, field) for one in with_text) > len(with_text):
        raise InputError(
            f'{file} has URLs under `data.{field}`, and not the texts (valueType="url"); '
            "replace each URL with the text of its file"
        )
    locator = RegionLocator((one.data[field], one.regions) for one in with_text)
    rows: list[tuple[str, RawRow]] = []
    for one in annotated:
        try:
            rows.append((one.name, _row(one, field, locator, task)))
        except Rejected as problem:
            rows.append((one.name, problem))
    return rows


def _annotated_tasks(file: Location) -> list[_AnnotatedTask]:
    try:
        items = json.loads(file.read())
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8; save it as UTF-8") from None
    except ValueError as error:
        raise InputError(f"{file} is not valid JSON ({error}); export it again") from None
    annotated, with_several = [], 0
    try:
        for number, item in enumerate(items):
            annotations = [one for one in item["annotations"] if not one.get("was_cancelled")]
            if annotations:
                with_several += len(annotations) > 1
                chosen = max(annotations[::-1], key=lambda one: bool(one.get("ground_truth")))
                name = f"task {item.get('id', number)}"
                annotated.append(_annotated_task(name, dict(item["data"]), list(chosen["result"])))
    except _MALFORMED as error:
        raise InputError(
            f"{file} is not Label Studio's full export ({type(error).__name__}: {error}); "
            "export it as JSON, and not as JSON-MIN"
        ) from None
    if left_out := len(items) - len(annotated):
        log.warning("%s: leaving out %s with no annotation", file, counted(left_out, "task"))
    if with_several:
        tasks, rule = counted(with_several, "task"), "the ground truth counts, or else the last"
        log.warning("%s: %s with several annotations; %s", file, tasks, rule)
    return annotated


def _annotated_task(name: str, data: dict[str, Any], results: list[Any]) -> _AnnotatedTask:
    try:
        return _AnnotatedTask(name, data, results, regions_in(results), None)
    except Rejected as problem:
        return _AnnotatedTask(name, data, results, [], problem)
    except _MALFORMED:
        incomplete = Rejected("a region is incomplete; mark it again")
        return _AnnotatedTask(name, data, results, [], incomplete)


def _text_field(file: Location, annotated: Sequence[_AnnotatedTask]) -> str:
    """Return the field of `data` that was labelled, which an export does not state.

    It is the field that holds the regions' words. Where the regions quote no words, it is the one
    named like the project's `Text` tag, or else the only one that could have held them.
    """
    quoted: Counter[str] = Counter()
    named: Counter[str] = Counter()
    long_enough: Counter[str] = Counter()
    for one in annotated:
        for field, text in one.data.items():
            if not isinstance(text, str):
                continue
            quoted[field] += sum(region.is_quoted_from(text) for region in one.regions)
            named[field] += sum(region.text_tag == field for region in one.regions)
            is_url = bool(_URL.fullmatch(text))
            long_enough[field] += sum(is_url or region.end <= len(text) for region in one.regions)
    ranks = {f: (quoted[f], named[f], long_enough[f], f == "text") for f in quoted}
    highest = max(ranks.values(), default=None)
    best = [field for field, rank in ranks.items() if rank == highest] or ["text"]
    if len(best) > 1 and not quoted[best[0]] and not any(one.problem for one in annotated):
        raise InputError(
            f"{file} does not show whether `data.{best[0]}` or `data.{best[1]}` was labelled; "
            "rename the right one to `text`"
        )
    return best[0]


def _has_url(annotated: _AnnotatedTask, field: str) -> bool:
    text = annotated.data[field]
    was_labelled = any(region.is_quoted_from(text) for region in annotated.regions)
    return bool(_URL.fullmatch(text)) and not was_labelled


def _row(
    annotated: _AnnotatedTask, field: str, locator: RegionLocator, task: type[AnyTask]
) -> dict[str, Any]:
    if annotated.problem:
        raise annotated.problem
    if not isinstance(text := annotated.data.get(field), str):
        raise Rejected(f"its `data` has no text under `{field}`")
    if annotated.regions and _has_url(annotated, field):
        raise Rejected(f"`data.{field}` is a URL; replace it with the text of its file")
    ends = locator.locate(text, annotated.regions)
    try:
        relations = [
            relation
            for result in annotated.results
            if result["type"] == "relation"
            for relation in _directed_relations(result, ends)
        ]
    except _MALFORMED:
        raise Rejected("a relation has lost an end; draw it again") from None
    if not issubclass(task, ImportsLabels):
        raise InputError(f"{task.name} cannot learn from Label Studio's export")
    columns = task.label_columns([end for own in ends.values() for end in own], relations)
    return {"id": annotated.data.get("id"), "text": text, **columns}


def _directed_relations(
    relation: dict[str, Any], ends: dict[str, list[End]]
) -> list[LabelStudioRelation]:
    """Return a relation once for each of its directions, and for each tag of its two regions."""
    forward = list(product(ends[relation["from_id"]], ends[relation["to_id"]]))
    backward = [(head, tail) for tail, head in forward]
    pairs = {"left": backward, "bi": forward + backward}.get(relation.get("direction", ""), forward)
    labels = relation.get("labels") or []
    if not isinstance(labels, list | tuple) or not all(isinstance(one, str) for one in labels):
        raise Rejected("a relation's `labels` is not a list of names")
    return [LabelStudioRelation(tail, head, list(labels)) for tail, head in pairs]
