"""The audit of partitioned programs: on whole values, and inside manual regions on what each device held."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.sharding import PartitionSpec as P

from tests import per_device
from tests.backends.test_several_devices import ADD
from tests.per_device import MESH, X, lowered, mapped
from tests.support import CASES, write, xladiff
from xladiff.auditing import Runner, audit_testcase
from xladiff.model import CPU, Source
from xladiff.runtime import Session


def audited(tmp_path, function, x=X, backend="cpu"):
    np.save(tmp_path / "x.npy", x)
    module = write(
        tmp_path / "model.mlir", function if isinstance(function, str) else lowered(function, x).as_text()
    )
    outcome = xladiff("audit", module, "main", tmp_path / "x.npy", "-b", backend, "--json")
    return outcome.status, outcome.json["results"][0]


@pytest.mark.slow
def test_the_op_that_the_partitioner_gets_wrong(tmp_path):
    (result,) = xladiff("audit", CASES / "sharded" / "update-past-end", "-b", "cpu", "--json").json["results"]
    assert ([op["name"] for op in result["faults"]], result["unchecked"]) == (
        ["stablehlo.dynamic_update_slice"],
        [],
    )
    status, result = audited(tmp_path, per_device.misread_inside)
    assert (status, [(op["name"], op["device"]) for op in result["faults"]]) == (1, [("stablehlo.slice", 0)])


@pytest.mark.slow
@pytest.mark.parametrize("function", [per_device.collectives, per_device.control_flow, per_device.nested])
def test_each_op_of_a_manual_region_is_judged(tmp_path, function):
    status, result = audited(tmp_path, function)
    assert (status, result["faults"], result["unchecked"]) == (0, [], []) and result["ops"] > 5


def test_a_nan_is_born_on_one_device_and_not_where_it_arrives(tmp_path):
    x = np.ones((8, 16), np.float32)
    x[5, 9] = -1
    status, result = audited(tmp_path, mapped(lambda y: lax.psum(jnp.log(y), ("a", "b")), outs=P()), x)
    assert (status, result["first_nonfinite"]["name"], result["first_nonfinite"]["device"]) == (
        0,
        "stablehlo.log",
        6,
    )


@pytest.mark.slow
def test_a_lost_nan_that_cannot_be_followed_across_devices_is_no_accusation(tmp_path):
    discarding = mapped(lambda y: jnp.where(y > 0, jnp.inf * (y > 0).astype(y.dtype), y))
    status, result = audited(tmp_path, discarding, np.linspace(-1, 1, X.size, dtype="f4").reshape(X.shape))
    assert (status, result["faults"]) == (3, [])
    assert [op["cause"] for op in result["unchecked"]] == ["nan-handling"]


def test_replicas_and_the_regions_of_gspmd(tmp_path):
    split, manual = '{mhlo.sharding = "{devices=[2]<=[2]}"}', '{mhlo.sharding = "{manual}"}'
    text = f"""module attributes {{mhlo.num_replicas = 2 : i32, mhlo.num_partitions = 2 : i32}} {{
  func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {{
    %n = stablehlo.negate %x : tensor<4xf32>
    %r = "stablehlo.all_reduce"(%n) <{{replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>}}>
      {ADD.replace("i32", "f32")} : (tensor<4xf32>) -> tensor<4xf32>
    %0 = stablehlo.custom_call @Sharding(%r) {split} : (tensor<4xf32>) -> tensor<4xf32>
    %1 = stablehlo.custom_call @SPMDFullToShardShape(%0) {manual} : (tensor<4xf32>) -> tensor<2xf32>
    %2 = stablehlo.reverse %1, dims = [0] : tensor<2xf32>
    %3 = stablehlo.custom_call @Sharding(%2) {manual} : (tensor<2xf32>) -> tensor<2xf32>
    %4 = stablehlo.custom_call @SPMDShardToFullShape(%3) {split} : (tensor<2xf32>) -> tensor<4xf32>
    %s = stablehlo.sqrt %4 : tensor<4xf32>
    return %s : tensor<4xf32>
  }}
}}"""
    status, result = audited(tmp_path, text, np.arange(8, dtype=np.float32).reshape(2, 4) - 4)
    assert (status, result["ops"], result["unchecked"]) == (0, 4, [])
    assert (result["first_nonfinite"]["name"], result["first_nonfinite"]["made_by"]) == (
        "stablehlo.sqrt",
        "program",
    )


class WrongOnOneDevice(Runner):
    """A plugin gets no collectives, so the fault goes into the sums that the exposed program returns."""

    def run_program(self, program, inputs, backend, repeat=1):
        run = super().run_program(program, inputs, backend, repeat)
        whole, sums, *others = map(np.array, run.outputs)
        sums[5] += 1e-3
        return replace(run, outputs=(whole, sums, *others))


@pytest.mark.parametrize(
    ("kind", "expected"),
    [(Runner, ("within", "reassociation")), (WrongOnOneDevice, ("beyond", "miscompile", 5))],
)
def test_a_sum_over_devices_may_be_regrouped_but_not_wrong(kind, expected):
    x = np.random.default_rng(0).normal(size=X.shape).astype(np.float32)
    runner = kind(Session(), CPU)
    program = runner.session.load(Source.of_text(lowered(mapped(lambda y: lax.psum(y, "b")), x).as_text()))
    plain = runner.session.run(program, CPU, [x]).outputs
    findings = audit_testcase(runner, runner.testcase(program, [x]), plain)
    (found,) = (op for op in findings.ops if op.place.name == "stablehlo.all_reduce")
    assert (found.rounding, found.cause, found.device)[: len(expected)] == expected


@pytest.mark.parametrize("manual", ["a", "ab"])
def test_a_sum_over_devices_may_skip_the_rounding_of_its_operand(tmp_path, manual):
    if manual == "a" and jax.__version_info__ < (0, 12):
        pytest.skip("the XLA of jax 0.10 aborts on a bf16 sum in a partly manual region")
    centred = mapped(lambda y: lax.psum(y - lax.pmean(y, "a"), "a"), P("a"), P(), axis_names=set(manual))
    x = np.random.default_rng(0).normal(size=X.shape).astype(np.float32)
    status, result = audited(tmp_path, lambda x: centred(x.astype(jnp.bfloat16)), x)
    assert (status, result["faults"]) == (0, [])


def test_a_sum_in_a_partly_manual_region_has_no_fixed_order(tmp_path):
    summing = jax.shard_map(
        lambda y: lax.psum(y, "b"), mesh=MESH, in_specs=P("b"), out_specs=P(), axis_names={"b"}
    )
    status, result = audited(tmp_path, summing, np.random.default_rng(0).normal(size=X.shape).astype("f4"))
    assert (status, result["allowed"]) == (0, {"reassociation": 1})


def test_on_one_device_a_rounding_may_be_skipped_across_a_collective(tmp_path):
    gathered = mapped(lambda y: lax.all_gather(y * y + y, "a").astype(np.float32), P("a"), P("a"))
    x = np.random.default_rng(0).normal(size=X.shape).astype(np.float32)
    status, result = audited(tmp_path, lambda x: gathered(x.astype(jnp.bfloat16)), x, "cpu+unsharded")
    assert (status, result["faults"]) == (0, [])


def test_a_maximum_over_devices_may_take_subnormals_as_zero(tmp_path):
    status, result = audited(tmp_path, mapped(lambda y: lax.pmax(y, "b")), (X * 1e-40).astype(np.float32))
    assert (status, result["faults"]) == (0, [])


def test_a_long_loop_in_a_manual_region_is_judged_in_several_runs(tmp_path, monkeypatch):
    monkeypatch.setattr("xladiff.auditing.tracer.LEAST_SEGMENT_BYTES", 1 << 14)
    looping = mapped(lambda y: lax.fori_loop(0, 5, lambda i, z: lax.psum(z, "a") + i, y))
    status, result = audited(tmp_path, looping)
    assert (status, result["unchecked"]) == (0, [])


def test_a_multiply_may_be_fused_with_an_add_in_a_manual_region(tmp_path):
    def trip(_, y):
        return mapped(jnp.subtract, P("a"), P("a"))(y * y[::-1], y)

    x = np.random.default_rng(0).normal(size=(8, 64)).astype(np.float32)
    status, result = audited(tmp_path, lambda x: lax.fori_loop(0, 2, trip, x), x)
    assert (status, result["faults"]) == (0, [])
