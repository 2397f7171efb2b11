"""What only a CUDA device shows."""

import numpy as np
import pytest

from tests.base.test_values import ON_XLA, assert_round_trip
from tests.support import CASES, HAS_GPU, ROOT, add_case, gate_words, python, write, xladiff

pytestmark = pytest.mark.skipif(not HAS_GPU, reason="needs a CUDA device and the extra cuda")

SCATTER = """
func.func @main(%to: tensor<4xf32>, %at: tensor<65536x1xi32>, %x: tensor<65536xf32>) -> tensor<4xf32> {
  %0 = "stablehlo.scatter"(%to, %at, %x) ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %sum = stablehlo.add %a, %b : tensor<f32>
      stablehlo.return %sum : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<
    inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>
  } : (tensor<4xf32>, tensor<65536x1xi32>, tensor<65536xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}"""
MATMUL = """func.func @main(%a: tensor<SIZExSIZExf32>, %b: tensor<SIZExSIZExf32>) -> tensor<SIZExSIZExf32> {
  %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0]
    : (tensor<SIZExSIZExf32>, tensor<SIZExSIZExf32>) -> tensor<SIZExSIZExf32>
  return %0 : tensor<SIZExSIZExf32>
}"""


def test_the_gate():
    *words, golden = gate_words(CASES / "forms" / "int8-mlp")
    statuses = [
        python("-I", ROOT / "xla_run.py", "cuda", *words, last).status for last in (golden, "4xi64=-1")
    ]
    assert statuses == [0, 1]


def test_devices_finds_the_architecture():
    assert xladiff("devices", "-b", "cuda:0", "--json").json["backends"][0]["architecture"].startswith("sm_")


@pytest.mark.parametrize("element", ON_XLA, ids=str)
def test_bits_pass_through(element, tmp_path):
    assert_round_trip("cuda", element, tmp_path)


@pytest.mark.parametrize("options", [(), ("--pack", 16)], ids=["alone", "packed"])
def test_the_forms_and_the_corpus_pass(options):
    forms = [path for path in (CASES / "forms").iterdir() if path.name != "several-devices"]
    # A sharded case needs several GPUs.
    corpus = [path for path in ROOT.glob("corpora/*/*") if not path.name.startswith("sharded-")]
    outcome = xladiff("sweep", *forms, *corpus, "-b", "cuda", *options)
    assert outcome.status == 0, outcome.out


def test_scatter_add_changes_from_run_to_run_unless_told_not_to(tmp_path):
    chance = np.random.default_rng(0)
    np.savez(
        tmp_path / "in.npz",
        chance.integers(0, 4, (65536, 1), np.int32),
        chance.normal(size=65536).astype("f4"),
    )
    words = (write(tmp_path / "m.mlir", SCATTER), "main", "4xf32=0", tmp_path / "in.npz")
    steady = "cuda+xla_gpu_deterministic_ops=true"
    assert xladiff("run", steady, *words, "-o", tmp_path).status == 0
    words = (*words, "--json", "--", tmp_path / "out0.npy")
    assert xladiff("check", "--repeat", 10, "cuda", *words).statuses == ["nondeterministic"]
    assert xladiff("check", "--repeat", 10, steady, *words).statuses == ["exact"]
    assert xladiff("explain", "-b", "cuda", *words).result["cause"] == "nondeterminism"


def test_a_default_matmul_is_reduced_precision_with_a_workaround(tmp_path):
    """Sums of these are exact in f32 in any order, but TF32 cannot hold the left factors."""
    chance = np.random.default_rng(0)
    a, b = (chance.integers(-most, most, (256, 256)).astype("f4") for most in (8000, 4))
    np.savez(tmp_path / "in.npz", a, b)
    np.save(tmp_path / "want.npy", a @ b)
    words = (write(tmp_path / "m.mlir", MATMUL.replace("SIZE", "256")), "main", tmp_path / "in.npz")
    result = xladiff("explain", "-b", "cuda", "--json", *words, "--", tmp_path / "want.npy").result
    assert (result["cause"], result["workaround"]) == ("reduced-precision", "cuda+precision=highest")


def test_a_matmul_of_ordinary_values_is_reduced_precision_too(tmp_path):
    module = write(tmp_path / "m.mlir", MATMUL.replace("SIZE", "128"))
    assert (
        xladiff("explain", module, "-b", "cuda", "--seed", 1, "--json").result["cause"] == "reduced-precision"
    )


def test_bench_and_tune(tmp_path):
    case = add_case(tmp_path, size=1 << 20)
    result = xladiff("bench", case, "-b", "cuda", "--json").result
    assert result["numerics_passed"] and result["platform_arch"].startswith("sm_")
    tuning = xladiff("tune", case, "-b", "cuda", "--iterations", 9, "--json")
    assert tuning.status == 0 and len(tuning.statuses) > 4
