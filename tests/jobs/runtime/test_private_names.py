"""Only runtime/private_names.py may use a name that Ray does not publish."""

import ast
from pathlib import Path

import pytest

import ray_jobs

PACKAGE = Path(ray_jobs.__file__).parent
UNPUBLISHED_MODULES = ("ray.data.block", "ray.train.v2", "ray.experimental")


def private_names(source):
    """Return the private names in a module that imports Ray, besides those of its own objects."""
    nodes = list(ast.walk(ast.parse(source)))
    imported = []
    for node in nodes:
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imported += [f"{node.module}.{alias.name}" for alias in node.names]
    used = [name for name in imported if name.split(".")[0] == "ray"]
    if not used:
        return []
    for node in nodes:
        if isinstance(node, ast.Attribute):
            used.append(ast.unparse(node))
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("getattr", "setattr"):
            owner, name = node.args[:2]
            used.append(f"{ast.unparse(owner)}.{getattr(name, 'value', '')}")
    return [name for name in used if is_private(name)]


def is_private(name):
    owner, _, attribute = name.rpartition(".")
    if owner in ("self", "cls") or attribute.endswith("__") or attribute in ("_replace", "_asdict"):
        return False
    in_private_module = name.startswith("ray.") and "._" in name
    return attribute.startswith("_") or in_private_module or name.startswith(UNPUBLISHED_MODULES)


@pytest.mark.parametrize(
    "source",
    [
        "from ray._private import node",
        "from ray.data.block import BlockAccessor",
        "import ray\nray._private.worker.global_worker",
        "import ray.train\ntrainer._register_sigint_handler()",
        "import ray\ngetattr(error, '_base_exc')",
    ],
)
def test_the_search_finds_each_way_to_use_a_private_name(source):
    assert private_names(source)


def test_one_module_has_every_private_name():
    found = {path: private_names(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py")}
    assert found.pop(PACKAGE / "runtime" / "private_names.py")
    assert {path: names for path, names in found.items() if names} == {}
