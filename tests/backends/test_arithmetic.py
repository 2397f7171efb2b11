"""What a backend declares of its arithmetic is what its results, and its goldens, are held to."""

import sys

import numpy as np
import pytest

from tests.support import python, table_of, write, xladiff
from xladiff.backends import parse_arithmetic, profile_of, reported_profile
from xladiff.model import BackendSpec

DOT = """func.func @main(%a: tensor<16x16xf32>, %b: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0]
    : (tensor<16x16xf32>, tensor<16x16xf32>) -> tensor<16x16xf32>
  return %0 : tensor<16x16xf32>
}"""
TF32 = """
import sys
import numpy as np

def product(inputs):
    a, b = (((x.view("u4") + 0x1000) & 0xFFFFE000).view("f4") for x in inputs)
    return a @ b

class Declared:
    arithmetic = "tf32"

    def compile(self, module, options):
        return lambda inputs: [product(inputs)]

if __name__ == "__main__":
    np.save(f"{sys.argv[3]}/out0.npy", product([np.load(f"{sys.argv[2]}/in{i}.npy") for i in (0, 1)]))
"""


@pytest.fixture
def dot(tmp_path, monkeypatch):
    """The words for a product with its inputs, in a folder that has a command and a plugin with TF32."""
    write(tmp_path / "tensor_core.py", f"#!{sys.executable}{TF32}").chmod(0o755)
    write(tmp_path / "t-1.dist-info/METADATA", "Name: t\nVersion: 1\n")
    write(tmp_path / "t-1.dist-info/entry_points.txt", "[xladiff.backends]\nCores = tensor_core:Declared\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    a, b = np.random.default_rng(0).normal(size=(2, 16, 16)).astype("f4")
    for name, array in {"a": a, "b": b, "golden": a @ b}.items():
        np.save(name, array)
    return write(tmp_path / "dot.mlir", DOT), "main", "a.npy", "b.npy"


@pytest.mark.slow
def test_a_backend_is_held_to_what_it_declares(dot):
    def status(backend):
        return xladiff("check", "--allow", "rounding", backend, *dot, "--", "golden.npy").status

    assert status("command+arithmetic=cuda@./tensor_core.py") == status("Cores") == 0
    assert status("command+arithmetic=flush@./tensor_core.py") == status("cores+arithmetic=ieee") == 1
    misspelled = xladiff("check", "cores+arithmetic=tf23", *dot, "--", "golden.npy")
    assert misspelled.status == 2 and "did you mean tf32" in misspelled.out + misspelled.err


@pytest.mark.slow
def test_a_golden_keeps_the_arithmetic_of_the_plugin_that_made_it(dot, tmp_path):
    assert xladiff("record", *dot, "-b", "cores", "--trust", "cores", "-o", "case").status == 0
    assert table_of(tmp_path / "case")["provenance"]["backends"][0]["arithmetic"] == "tf32"
    assert xladiff("sweep", "case", "--allow", "rounding").status == 0
    file = tmp_path / "case/case.toml"
    write(file, file.read_text().replace('"tf32"', '"ieee"'))
    assert xladiff("sweep", "case", "--allow", "rounding").status == 1


def test_only_a_backend_that_says_nothing_is_undeclared():
    names = ["cpu", "cuda", "tpu", "interpreter", "iree", "reference", "command", "pjrt", "plugin"]
    models = {name: parse_arithmetic(profile_of(BackendSpec.parse(name)).arithmetic) for name in names}
    assert [name for name in names if not models[name].is_declared] == ["command", "pjrt", "plugin"]
    assert parse_arithmetic("cuda,bf16").factor_format == "bf16" and not parse_arithmetic("ieee").flushes


def test_a_library_has_the_profile_of_the_platform_that_it_reports():
    assert (
        reported_profile("cuda") == profile_of(BackendSpec.parse("cuda"))
        and not reported_profile("cuda").repeats
    )
    assert not reported_profile("cpu").has_virtual_devices and not reported_profile("rocm").arithmetic


def test_profiles_load_without_jaxlib():
    code = "import sys, xladiff.backends.arithmetic; sys.exit('jaxlib' in sys.modules)"
    assert python("-c", code).status == 0
