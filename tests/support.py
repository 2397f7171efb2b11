"""What the tests share: running commands, and making small cases."""

import contextlib
import glob
import importlib.util
import io
import json
import os
import subprocess
import sys
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path

import jaxlib.version
import psutil
import pytest

from xladiff.cli import invoke

ROOT = Path(__file__).resolve().parents[1]
CASES = ROOT / "tests" / "cases"
PLUGINS = ROOT / "tests" / "plugins"
JAXLIB = jaxlib.version.__version__
OTHER_PYTHON = os.environ.get("XLADIFF_OTHER_PYTHON")


def needs(present, what):
    is_demanded = bool(os.environ.get("XLADIFF_TEST_EVERYTHING"))
    return pytest.mark.skipif(not present and not is_demanded, reason=f"needs {what}")


needs_iree = needs(importlib.util.find_spec("iree"), "IREE")
needs_dask = needs(importlib.util.find_spec("distributed"), "Dask")
needs_other_jax = needs(OTHER_PYTHON, "XLADIFF_OTHER_PYTHON, the Python of an environment with another jax")
needs_old_jax = pytest.mark.skipif(JAXLIB != "0.10.2", reason="needs a fault of jax 0.10.2")
takes_long = needs(False, "XLADIFF_TEST_EVERYTHING=1, since it takes long")
HAS_GPU = bool(glob.glob("/dev/nvidia[0-9]*") and importlib.util.find_spec("jax_plugins"))
IREE = pytest.param("iree", marks=needs_iree)


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))

    @property
    def statuses(self):
        return [result["status"] for result in self.json["results"]]

    @property
    def by_name(self):
        return {Path(result["case"]).name: result for result in self.json["results"]}

    @property
    def result(self):
        (only,) = self.json["results"]
        return only


def xladiff(*words, may_fail_inside=False):
    """In this process, whose workers stay warm."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = invoke(list(map(str, words)))
    printed = out.getvalue() + err.getvalue()
    assert may_fail_inside or "internal error" not in printed, printed
    return Outcome(status, out.getvalue(), err.getvalue())


def forget_executables(folder, *options):
    """A warm worker keeps its last few executables, and would not ask the cache for them."""
    for size in range(101, 105):
        add_case(folder / str(size), size)
    assert xladiff("sweep", folder, "-j1", "--no-cache", *options).status == 0


def python(*words, timeout=280, **options):
    done = subprocess.run(
        [sys.executable, *map(str, words)], capture_output=True, text=True, timeout=timeout, **options
    )
    return Outcome(done.returncode, done.stdout, done.stderr)


@contextlib.contextmanager
def started(*words):
    command = [sys.executable, "-m", "xladiff", *map(str, words)]
    with psutil.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, cwd=ROOT
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def cases_in(group):
    return sorted(path.name for path in (CASES / group).iterdir())


def table_of(folder):
    return tomllib.loads((folder / "case.toml").read_text())


def gate_words(folder):
    """MODULE FN INPUT... -- EXPECTED... for a case."""
    table = table_of(folder)
    inputs, expected = (
        [spec.replace("@", f"@{folder}/") for spec in table.get(key, [])] for key in ("inputs", "expected")
    )
    return [
        folder / table.get("module", "model.mlir"),
        table.get("function", "main"),
        *inputs,
        "--",
        *expected,
    ]


def binary(op, type="4xi32", name="main"):
    tensor = f"tensor<{type}>"
    body = f"  %0 = stablehlo.{op} %a, %b : {tensor}\n  return %0 : {tensor}\n"
    return f"func.func @{name}(%a: {tensor}, %b: {tensor}) -> {tensor} {{\n{body}}}\n"


def identity(type):
    return f"func.func @main(%a: tensor<{type}>) -> tensor<{type}> {{\n  return %a : tensor<{type}>\n}}\n"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def add_case(folder, size=4, wrong=False, extra=""):
    """1 + 2 in each element. Each size is another program."""
    type = f"{size}xi32"
    write(folder / "model.mlir", binary("add", type))
    write(
        folder / "case.toml",
        f'inputs = ["{type}=1", "{type}=2"]\nexpected = ["{type}={3 + wrong}"]\n{extra}\n',
    )
    return folder
