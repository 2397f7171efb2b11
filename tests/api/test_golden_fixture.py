"""The pytest fixture for goldens."""

import functools
import sys

import pytest

from tests.support import write

TESTS = """
import numpy as np, pytest

@pytest.mark.parametrize("name", ["a/b", "a:b"])
def test_model(xladiff_golden, name):
    xladiff_golden(lambda x: {"y": x * FACTOR + ord(name[1])}, np.arange(4, dtype="i4") + SHIFT)

def test_twice(xladiff_golden):
    xladiff_golden(lambda x: x + 1, np.int32(1))
    xladiff_golden(lambda x: x + 2, np.int32(1))
"""
TENTH = """
import numpy as np

def test_tenth(xladiff_golden):
    xladiff_golden(lambda x: x / FACTOR, np.arange(64, dtype="f4"), allow=ALLOW)
"""
EDITED = """
import jax.numpy as jnp, numpy as np

X, IS_EDITED = np.linspace(0.1, 2, 600, dtype="f4"), SHIFT

def test_type(xladiff_golden):
    xladiff_golden(lambda x: jnp.floor(x).astype("i1" if IS_EDITED else "f4"), X)

def test_key(xladiff_golden):
    xladiff_golden(lambda x: {"new" if IS_EDITED else "old": x}, X)

def test_calls(xladiff_golden):
    for _ in range(2 - IS_EDITED):
        xladiff_golden(lambda x: -x, X)

def test_precision(xladiff_golden):
    type = "bfloat16" if IS_EDITED else "f4"
    xladiff_golden(lambda x: jnp.tanh(x.astype(type)).astype("f4"), X, allow="rounding")

def test_weights(xladiff_golden):
    weights = jnp.asarray(X) + IS_EDITED
    xladiff_golden(lambda x: x * weights, X, allow="rounding")

def test_same_in_other_words(xladiff_golden):
    xladiff_golden(lambda x: (x + 1) * 3 if IS_EDITED else x * 3 + 3, X, allow="rounding")
"""


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setattr("sys.dont_write_bytecode", True)

    def run(*options, factor=2, shift=0, allow=(), tests=TESTS):
        file = write(tmp_path / "test_it.py", f"FACTOR, SHIFT, ALLOW = {factor, shift, allow}\n{tests}")
        plugins = ["-p", "xladiff.pytest_plugin", "-p", "no:cacheprovider", "--import-mode=importlib"]
        pytest.main([str(file), "-q", "-s", "--rootdir", str(tmp_path), *plugins, *options])
        del sys.modules["test_it"]
        return capsys.readouterr().out

    return run


@pytest.mark.slow
def test_a_golden_is_recorded_checked_and_updated_only_on_request(run, tmp_path):
    missing = run()
    assert "3 failed" in missing and "--xladiff-record" in missing and not (tmp_path / "goldens").exists()
    assert "3 passed" in run("--xladiff-record") and "3 passed" in run()
    assert len(list(tmp_path.glob("goldens/test_it/*/case.toml"))) == 4
    changed = run("--xladiff-record", factor=3)
    assert "2 failed, 1 passed" in changed and "output 0 (y) differs" in changed
    assert "the inputs have changed" in run(shift=1)
    assert "3 passed" in run("--xladiff-update", factor=3, shift=1) and "3 passed" in run(factor=3, shift=1)


@pytest.mark.slow
def test_an_edit_fails_unless_it_only_rounds_otherwise(run):
    assert "6 passed" in run("--xladiff-record", tests=EDITED)
    edited = run("-rp", shift=1, tests=EDITED)
    assert "5 failed, 1 passed" in edited and "::test_same_in_other_words" in edited
    assert (
        "is 600xi8, but 600xf32" in edited and "key new, but old" in edited and "~2 was not checked" in edited
    )
    assert "6 passed" in run("--xladiff-update", shift=1, tests=EDITED) and "6 passed" in run(
        shift=1, tests=EDITED
    )


@pytest.mark.slow
def test_rounding_is_allowed_only_on_request(run, tmp_path):
    tenth = functools.partial(run, factor=10, tests=TENTH)
    assert "1 passed" in tenth("--xladiff-record", "--xladiff-backend", "interpreter")
    assert "1 failed" in tenth()
    assert "1 passed" in tenth("--xladiff-allow", "rounding") and "1 passed" in tenth(allow="rounding")
    # A golden is an ordinary case too.
    as_case = (str(tmp_path / "goldens"), "--xladiff-backend", "cpu")
    assert "2 failed" in tenth(*as_case) and "2 passed" in tenth(*as_case, "--xladiff-allow", "rounding")
    assert "beyond" in tenth("--xladiff-allow", "rounding", factor=10.001)
    assert "1 failed" in tenth("--xladiff-exact", allow="rounding")
