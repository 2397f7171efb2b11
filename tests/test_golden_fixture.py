"""The pytest fixture for goldens."""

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


def test_a_golden_is_recorded_checked_and_updated_only_on_request(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setattr("sys.dont_write_bytecode", True)

    def run(*options, factor=2, shift=0):
        file = write(tmp_path / "test_it.py", f"FACTOR, SHIFT = {factor}, {shift}\n{TESTS}")
        plugins = ["-p", "xladiff.pytest_plugin", "-p", "no:cacheprovider", "--import-mode=importlib"]
        pytest.main([str(file), "-q", "-s", "--rootdir", str(tmp_path), *plugins, *options])
        monkeypatch.delitem(sys.modules, "test_it")
        return capsys.readouterr().out

    missing = run()
    assert "3 failed" in missing and "--xladiff-record" in missing and not (tmp_path / "goldens").exists()
    assert "3 passed" in run("--xladiff-record") and "3 passed" in run()
    assert len(list(tmp_path.glob("goldens/test_it/*/case.toml"))) == 4
    changed = run("--xladiff-record", factor=3)
    assert "2 failed, 1 passed" in changed and "output 0 (y) differs" in changed
    assert "the inputs have changed" in run(shift=1)
    assert "3 passed" in run("--xladiff-update", factor=3, shift=1) and "3 passed" in run(factor=3, shift=1)
