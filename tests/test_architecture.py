"""Rules of the design that no one module can keep alone."""

import ast
from collections import defaultdict

import pytest
from importlinter.cli import lint_imports

from tests.support import ROOT
from xladiff.backends.registry import BUILT_IN

TREES = {path.relative_to(ROOT): ast.parse(path.read_bytes()) for path in (ROOT / "xladiff").rglob("*.py")}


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
    return bool(attributes & {"name", "family"} and words & {"xla", *BUILT_IN})


def test_only_the_backends_test_a_backends_name():
    outside = {path: tree for path, tree in TREES.items() if path.parts[1] != "backends"}
    found = [
        f"{path}:{node.lineno}"
        for path, tree in outside.items()
        for node in ast.walk(tree)
        if compares_a_backends_name(node)
    ]
    assert found == [] and compares_a_backends_name(ast.parse("backend.name != 'cpu'").body[0].value)
