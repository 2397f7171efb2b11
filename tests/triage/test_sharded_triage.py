"""explain and reduce, where the partitioner is at fault and where the program is."""

import re

import numpy as np
import pytest
from jax import lax
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

from tests import per_device
from tests.per_device import MESH, X, lowered
from tests.support import CASES, python, write, xladiff

GSPMD = """module attributes {mhlo.num_partitions = 16 : i32} {
  func.func @main(%x: tensor<8x4xi32> {mhlo.sharding = "{devices=[8,2]<=[2,8]T(1,0)}"},
                  %u: tensor<1x4xi32>, %i: tensor<i32>)
      -> (tensor<8x4xi32> {mhlo.sharding = "{devices=[8,2]<=[2,8]T(1,0)}"}) {
    %y = stablehlo.add %x, %x : tensor<8x4xi32>
    %0 = stablehlo.dynamic_update_slice %y, %u, %i, %i
      : (tensor<8x4xi32>, tensor<1x4xi32>, tensor<i32>, tensor<i32>) -> tensor<8x4xi32>
    return %0 : tensor<8x4xi32>
  }
}"""


def operands(tmp_path, function):
    np.save(tmp_path / "x.npy", X)
    return write(tmp_path / "model.mlir", lowered(function, X).as_text()), "main", tmp_path / "x.npy"


def reduced(tmp_path, *words):
    """The module, and its number of devices."""
    outcome = xladiff("reduce", *words, "-b", "cpu", "-o", tmp_path / "small", "--json")
    assert outcome.status == 0 and outcome.json["ops"] <= 8, outcome
    text = (tmp_path / "small" / "model.mlir").read_text()
    return text, int(re.search(r"num_partitions = (\d+)", text)[1])


@pytest.mark.slow
def test_the_op_its_shardings_and_a_value_to_replicate():
    (result,) = xladiff("explain", CASES / "sharded" / "slice-1", "-b", "cpu", "--json").json["results"]
    found = result["partitioning"]
    assert (result["cause"], result["op"]["name"], result["workaround"]) == (
        "miscompile",
        "stablehlo.slice",
        "cpu+unsharded",
    )
    assert (found["needed"], found["operands"], found["replicate"]["op"]["line"]) == (
        True,
        ['2xi32 [{"b"}]'],
        5,
    )


@pytest.mark.slow
def test_a_fault_in_a_partly_manual_region_is_taken_out_of_it(tmp_path):
    text, devices = reduced(tmp_path, *operands(tmp_path, per_device.misread_inside))
    assert re.findall(r"stablehlo\.\w+ %|manual", text) == ["stablehlo.slice %"] and devices < 8
    assert python(tmp_path / "small" / "repro.py").status == 1


@pytest.mark.slow
def test_gspmd_is_reduced_to_fewer_devices(tmp_path):
    module = write(tmp_path / "model.mlir", GSPMD)
    text, devices = reduced(tmp_path, module, "main", "8x4xi32=1", "1x4xi32=7", "i32=11")
    assert devices == 2 and "stablehlo.add" not in text


@pytest.mark.slow
def test_a_loop_gives_way_to_a_trip_that_keeps_its_shardings(tmp_path):
    def function(x):
        rows = lax.with_sharding_constraint(x, NamedSharding(MESH, P("b")))
        return lax.fori_loop(0, 12, lambda i, y: lax.dynamic_update_slice(y, x[:1] + i, (i, 0)), rows)

    text, devices = reduced(tmp_path, *operands(tmp_path, function))
    assert "while" not in text and "dynamic_update_slice" in text and devices == 2


def test_a_missing_psum_is_not_blamed_on_the_compiler(tmp_path):
    np.save(tmp_path / "sum.npy", (X * 2).sum(0))
    words = *operands(tmp_path, per_device.forgets_a_psum), "-b", "cpu", "--json", "--", tmp_path / "sum.npy"
    for command in ("explain", "audit"):
        (result,) = xladiff(command, *words).json["results"]
        assert (result["status"], result.get("cause")) == ("differs", None)
        assert "declared replicated, but device 1 holds other values" in result["message"]
    refused = xladiff("reduce", "-o", tmp_path / "small", *words)
    assert refused.status and "program is at fault" in refused.err and not (tmp_path / "small").exists()


@pytest.mark.slow
def test_a_partitioned_program_is_explained_by_its_own_ops(tmp_path):
    summing = per_device.mapped(lambda y: lax.psum(y.astype(np.float32) * 0.37, ("a", "b")), outs=P())
    words = *operands(tmp_path, summing), "-b", "cpu", "--reference", "reference", "--json"
    (result,) = xladiff("explain", *words).json["results"]
    assert (result["cause"], result["op"]["name"]) == ("reassociation", "stablehlo.all_reduce")
