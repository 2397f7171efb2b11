"""The recipe for a new backend, in a copy of the package: one file, and one line of the registry."""

import os
import shutil

import pytest

from tests.support import ROOT, python, write

BACKEND = """
from xladiff.backends.protocol import Backend, FunctionExecutable, host_identity

class Toy(Backend):
    def __init__(self, spec, profile, slot):
        self.identity = host_identity(profile, "1.0", "no files")

    def compile(self, program, spec):
        return FunctionExecutable(lambda inputs: inputs[:1])
"""
LINE = 'STANDALONE = (BackendProfile("toy", "xladiff.backends.toy:Toy"), '


@pytest.mark.slow
def test_it_is_run_and_gets_a_bug_report_whose_script_works(add, tmp_path):
    package = shutil.copytree(ROOT / "xladiff", tmp_path / "xladiff")
    write(package / "backends/toy.py", BACKEND)
    registry = package / "backends/registry.py"
    write(registry, registry.read_text().replace("STANDALONE = (", LINE))
    place = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    words = "reduce", "-b", "toy", add, "main", "4xi32=1", "4xi32=2", "-o", "report"
    reduced = python("-m", "xladiff", *words, **place)
    assert reduced.status == 0 and "toy gives a wrong result for add" in reduced.out
    repro = python("report/repro.py", **place)
    assert (repro.status, repro.err) == (1, "") and "differ" in repro.out
