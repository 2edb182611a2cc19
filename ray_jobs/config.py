"""Settings from a recipe, then a YAML file, then `--set key.sub=value`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from ecre_models.config import Settings
from ecre_models.errors import InputError, first_problem
from ray_jobs.io.storage import Location

S = TypeVar("S", bound=Settings)


class Layer(NamedTuple):
    """Nested settings from one source, such as a file. Error messages name that source."""

    source: str
    values: Mapping[str, Any]


def user_layers(
    file: str | None, assignments: Sequence[str], options: Mapping[str, Any]
) -> list[Layer]:
    """Return the layers of a command: its config file, each `--set`, and then its options.

    `options` has dotted keys, and None for an option that was not given.
    """
    layers = [read_file(Location.parse(file))] if file else []
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment}: write it as key.sub=value")
        # pydantic makes numbers and booleans of strings, and leaves text such as `no` as it is.
        layers.append(Layer("--set", _nest(key.strip(), None if value == "null" else value)))
    given = {key: value for key, value in options.items() if value is not None}
    return layers + dotted_layers("an option", given)


def dotted_layers(source: str, values: Mapping[str, Any]) -> list[Layer]:
    """Return one layer for each value, whose key may be dotted, as in `training.epochs`."""
    return [Layer(source, _nest(key, value)) for key, value in values.items()]


def resolve(model: type[S], layers: Sequence[Layer]) -> S:
    """Merge layers into validated settings. Later layers override earlier ones."""
    values: dict[str, Any] = {}
    for layer in layers:
        values = _merge(values, layer.values)
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InputError(_explain(model, layers, error)) from None


def read_file(location: Location) -> Layer:
    """Return the layer that a YAML file holds."""
    try:
        values = yaml.safe_load(location.read())
    except (FileNotFoundError, IsADirectoryError):
        raise InputError(f"there is no file {location}; check the path") from None
    except yaml.YAMLError as error:
        raise InputError(f"{location} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(values, dict | None):
        raise InputError(f"{location} must hold `key: value` lines")
    return Layer(str(location), values or {})


def check_choices(task: str, option: str, chosen: Sequence[str], known: Collection[str]) -> None:
    """Raise an `InputError` if an option has a value that the task does not know."""
    for name in chosen:
        if name not in known:
            cure = f"choose from {', '.join(known)}" if known else "leave it out"
            raise InputError(f"{option} {name} does not apply to {task}; {cure}")


def _nest(key: str, value: Any) -> dict[str, Any]:
    head, _, rest = key.partition(".")
    return {head: _nest(rest, value) if rest else value}


def _merge(base: Mapping[str, Any], other: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in other.items():
        both_nested = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = _merge(merged[key], value) if both_nested else value
    return merged


def _explain(model: type[BaseModel], layers: Sequence[Layer], error: ValidationError) -> str:
    """Describe a validation error with its source, and suggest a setting for an unknown key."""
    problem = error.errors()[0]
    key = ".".join(str(part) for part in problem["loc"])
    source, written = next(
        (
            (layer.source, leaf)
            for layer in reversed(layers)
            for leaf in _leaves(layer.values)
            if f"{leaf}.".startswith(f"{key}.")
        ),
        ("settings", key),
    )
    if problem["type"] != "extra_forbidden":
        return f"{source}: {first_problem(error)}"
    known = list(_keys(model))
    same_name = [name for name in known if name.endswith("." + written.rpartition(".")[2])]
    if nearest := same_name or get_close_matches(written, known, n=1):
        return f"{source}: there is no setting `{written}`; did you mean `{nearest[0]}`?"
    sections = ", ".join(f"`{name}`" for name in model.model_fields)
    return f"{source}: this command has no setting `{written}`; it has {sections}"


def _leaves(values: Mapping[str, Any]) -> Iterator[str]:
    """Yield the dotted key of each value in some nested settings."""
    for key, value in values.items():
        below = list(_leaves(value)) if isinstance(value, Mapping) else []
        yield from [f"{key}.{leaf}" for leaf in below] or [str(key)]


def _keys(model: type[BaseModel]) -> Iterator[str]:
    """Yield the dotted key of every setting that exists."""
    for name, field in model.model_fields.items():
        types = get_args(field.annotation) or (field.annotation,)
        nested = [t for t in types if isinstance(t, type) and issubclass(t, BaseModel)]
        yield from [f"{name}.{key}" for t in nested for key in _keys(t)] or [name]
