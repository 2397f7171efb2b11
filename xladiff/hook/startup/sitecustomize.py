"""Starts the hook once jax is imported. Every captured Python finds this file on PYTHONPATH."""

import importlib
import importlib.util
import json
import os
import re
import shlex
import sys
from typing import Any

_HERE = os.path.dirname(os.path.abspath(__file__))
_PACKAGE = "_xladiff_hook"
_PLAN = os.environ.get("XLADIFF_CAPTURE", "")
_PYTHON = re.compile(r"python[0-9.t]*")
_RESETS_PATH = re.compile(r"-i$|PYTHONPATH=(?!.*\$)")  # as in `env -i python` or `PYTHONPATH=src python`


class _AfterJax:
    """An import finder. Importing jax at once would be too early for a script that sets XLA_FLAGS."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "jax":
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is not None and spec.origin is not None:
            execute = spec.loader.exec_module

            def execute_and_hook(module: Any) -> None:
                execute(module)
                if module.__name__ == name and _PACKAGE not in sys.modules:
                    _start_hook()

            spec.loader.exec_module = execute_and_hook
        return spec


def _start_hook() -> None:
    try:
        source = os.path.join(os.path.dirname(_HERE), "__init__.py")
        spec: Any = importlib.util.spec_from_file_location(_PACKAGE, source)
        sys.modules[_PACKAGE] = importlib.util.module_from_spec(spec)
        importlib.import_module(_PACKAGE + ".recorder").start(_PLAN)
    except Exception as error:  # the command must go on, even if it cannot be captured
        version = getattr(sys.modules["jax"], "__version__", "")
        _note_gap(f"the calls of jax {version} could not be watched: {error!r}")


def _watch_children(event: str, arguments: Any) -> None:
    """An audit hook, which notes a gap if the command starts a Python that would not load this file."""
    if event not in ("subprocess.Popen", "os.system"):
        return
    try:
        if event == "os.system":
            command, environment = ["sh", "-c", arguments[0]], None
        else:
            _, command, _, environment = arguments
        words = [os.fsdecode(word) for word in ([command] if isinstance(command, (str, bytes)) else command)]
        if os.path.basename(words[0]) in ("sh", "bash") and words[1:2] == ["-c"]:
            words = shlex.split(words[2])
        environment = os.environ if environment is None else environment
        for at, word in enumerate(words):
            if _PYTHON.fullmatch(os.path.basename(word)) and (at == 0 or words[at + 1 :]):
                is_reset = any(map(_RESETS_PATH.match, words[:at]))
                if cause := _why_unseen(words[at + 1 :], {} if is_reset else environment):
                    _note_gap(f"the command started a Python {cause}: {' '.join(words)[:100]}")
    except Exception:  # subprocess itself will say what is wrong with its arguments
        return


def _why_unseen(words: "list[str]", environment: Any) -> str:
    for word in words:
        if not word.startswith("-") or word.startswith(("-c", "-m")):
            break
        if re.fullmatch("-[bBdiOPqsuvx]*[IES][a-zA-Z]*", word):
            return f"with {word}"
    has_path = _HERE in map(os.path.abspath, environment.get("PYTHONPATH", "").split(os.pathsep))
    return "" if has_path and environment.get("XLADIFF_CAPTURE") else "with an environment of its own"


def _note_gap(what: str) -> None:
    try:
        with open(os.path.join(json.loads(_PLAN)["folder"], "calls.jsonl"), "a", encoding="utf-8") as log:
            log.write(json.dumps({"gap": what}) + "\n")
    except OSError:
        sys.stderr.write(f"xladiff: {what}\n")


def _import_shadowed_sitecustomize() -> None:
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _HERE]
    this = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
        sys.modules[__name__] = this


if _PLAN:
    sys.meta_path.insert(0, _AfterJax())
    sys.addaudithook(_watch_children)
_import_shadowed_sitecustomize()
