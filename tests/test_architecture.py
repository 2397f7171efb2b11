"""Rules of the design that no one module can keep alone."""

import ast
import importlib
from collections import defaultdict
from dataclasses import fields

import pytest
from importlinter.cli import lint_imports

from benchmarks.__main__ import NAMES
from tests.support import ROOT
from xladiff.oracle import CALIBRATION


def parsed(folder):
    return {path.relative_to(ROOT): ast.parse(path.read_bytes()) for path in (ROOT / folder).rglob("*.py")}


TREES = parsed("xladiff")
BACKENDS = {"xla", "cpu", "cuda", "tpu", "pjrt", "interpreter", "iree", "reference", "command"}
DOORS = {path.parts[1]: tree for path, tree in TREES.items() if path.parts[2:] == ("__init__.py",)}
# The hook may import no other part, and the reports are used as modules.
del DOORS["hook"], DOORS["report"]


@pytest.mark.slow
def test_imports_follow_the_layers_and_form_no_circle_at_any_depth():
    assert lint_imports(str(ROOT / "pyproject.toml"), no_cache=True) == 0


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for path, tree in TREES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(str(path))
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def compares_a_backends_name(node):
    """As in `backend.name == "cuda"` or `identity.family in ("xla", "iree")`."""
    parts = list(ast.walk(node)) if isinstance(node, ast.Compare) else []
    attributes = {part.attr for part in parts if isinstance(part, ast.Attribute)}
    words = {part.value for part in parts if isinstance(part, ast.Constant)}
    return bool(attributes & {"name", "family"} and words & BACKENDS)


def test_only_the_backends_test_a_backends_name():
    outside = {path: tree for path, tree in TREES.items() if path.parts[1] != "backends"}
    found = [
        f"{path}:{node.lineno}"
        for path, tree in outside.items()
        for node in ast.walk(tree)
        if compares_a_backends_name(node)
    ]
    assert found == [] and compares_a_backends_name(ast.parse("backend.name != 'cpu'").body[0].value)


def imports_from_other_parts(trees):
    """The file, the part, the module below that, and the name."""
    for path, tree in trees.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("xladiff."):
                _, part, *module = node.module.split(".")
                if part in DOORS and path.parts[:2] != ("xladiff", part) and path.name != "__init__.py":
                    yield from ((str(path), part, module, alias.name) for alias in node.names)


@pytest.fixture(scope="module")
def imports():
    return list(imports_from_other_parts(TREES))


def test_other_parts_and_tests_use_only_front_doors(imports):
    found = [*imports, *imports_from_other_parts(parsed("tests"))]
    assert len(found) > 1000 and [(path, name) for path, _, module, name in found if module] == []


@pytest.mark.parametrize("part", sorted(DOORS))
def test_a_front_door_lists_only_what_another_part_uses(part, imports):
    (listing,) = (node for node in DOORS[part].body if isinstance(node, ast.If))
    listed = {alias.name for node in listing.body for alias in node.names}
    used = {name for _, source, _, name in imports if source == part}
    # Python would put a module of the same name in the place of the listed one.
    modules = {path.stem for path in (ROOT / "xladiff" / part).iterdir()}
    assert listed == used - modules and not listed & modules
    with pytest.raises(AttributeError, match="no attribute 'unlisted'"):
        _ = importlib.import_module(f"xladiff.{part}").unlisted


def test_each_fitted_constant_names_a_benchmark_that_exists():
    assert {field.metadata["benchmark"] for field in fields(CALIBRATION)} <= set(NAMES)
