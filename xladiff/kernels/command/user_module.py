"""Importing the one file or module that the user names, for the kernels that it registers."""

import importlib
import importlib.machinery
import importlib.util
import os
import sys
import traceback
from collections import Counter
from dataclasses import replace
from pathlib import Path

from xladiff.base import BadInput, clip, error_line
from xladiff.kernels.registry import REGISTERED, Registration


def registered_by(target: str) -> list[Registration]:
    """Import the target, and return its kernels. A second one of the same name becomes `name.2`."""
    try:
        _import(target)
    except BadInput:
        raise
    except (Exception, SystemExit) as error:
        frames = [each for each in traceback.extract_tb(error.__traceback__) if each.name == "<module>"]
        place = f" at line {frames[0].lineno}" if frames else ""
        raise BadInput(f"importing {target} raised{place} {error_line(error)}") from None
    if not REGISTERED:
        raise BadInput(
            f"{target} registers no kernel", "put @xladiff.kernel(reference=..., inputs=...) on one"
        )
    kernels, counts = [], Counter[str]()
    for each in REGISTERED:
        counts[each.name] += 1
        kernels.append(
            each if counts[each.name] == 1 else replace(each, name=f"{each.name}.{counts[each.name]}")
        )
    return kernels


def _import(target: str) -> None:
    path = Path(target)
    if path.is_file():
        _import_file(path.resolve())
    elif not target.lower().endswith(".py") and all(part.isidentifier() for part in target.split(".")):
        sys.path.insert(0, os.getcwd())
        try:
            importlib.import_module(target)
        except ModuleNotFoundError as error:
            if not f"{target}.".startswith(f"{error.name}."):
                raise
            raise BadInput(f"there is no file or module {target}") from None
    elif path.is_dir():
        raise BadInput(f"{target} is a folder", "name the Python file that registers the kernels")
    else:
        raise BadInput(f"there is no file {clip(target, 200)}")


def _import_file(path: Path) -> None:
    """Import it as Python runs a script, with its folder on the path, or within its package if any."""
    parts = [] if path.stem == "__init__" else [path.stem]
    root = path.parent
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        parts, root = [root.name, *parts], root.parent
    sys.path.insert(0, str(root))
    if root != path.parent and path.suffix == ".py" and path.stem.isidentifier():
        importlib.import_module(".".join(parts))
        return
    name = path.stem if path.stem.isidentifier() and path.stem not in sys.modules else "__kernels__"
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_loader(name, loader)
    assert spec is not None
    sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(sys.modules[name])
