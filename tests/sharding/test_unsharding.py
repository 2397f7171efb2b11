"""`+unsharded` against XLA's own devices, and against results worked out with NumPy."""

import jax
import numpy as np
import pytest
from jax import lax
from jax.sharding import AbstractMesh, AxisType
from jax.sharding import PartitionSpec as P

import xladiff as api
from tests import per_device
from tests.per_device import X, lowered, mapped
from tests.support import CASES, needs_iree, xladiff
from xladiff.ir import count_ops
from xladiff.mlir import as_graph, load
from xladiff.model import Source
from xladiff.sharding import unsharded


def graph_of(text):
    return as_graph(load(Source.of_text(text), "cpu", with_lines=True))


def assert_gives(text, inputs, expected, backends=("cpu+unsharded", "reference")):
    for backend in backends:
        verdict = api.check(text, *inputs, expected=expected, backend=backend)
        assert verdict.status == "exact", verdict


@pytest.mark.slow
def test_every_stored_case_is_right_without_its_partitioning():
    outcome = xladiff("sweep", CASES / "sharded", "-b", "cpu+unsharded", "-b", "reference", "--json")
    assert set(outcome.statuses) == {"exact"} and len(outcome.statuses) == 40


@pytest.mark.slow
@pytest.mark.parametrize("function", per_device.PROGRAMS)
def test_manual_regions_give_what_the_devices_give(function):
    outcome = api.diff(lowered(function, X).as_text(), X, backends=["cpu", "cpu+unsharded", "reference"])
    assert [result.status for result in outcome.results] == ["exact"] * 3, outcome


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["interpreter", "cpu+eager", pytest.param("iree", marks=needs_iree)])
def test_every_backend_is_a_witness(backend):
    assert xladiff(
        "sweep", CASES / "sharded" / "healthy-psum-ppermute", "-b", backend, "--json"
    ).statuses == ["exact"]


@pytest.mark.slow
def test_the_program_does_not_grow_with_the_mesh():
    def text_for(count):
        def body(x):
            at = lax.axis_index("d")
            picked = lax.dynamic_slice(x, (0, at % 3), (1, 1))
            passed = lax.ppermute(picked, "d", [(i, (i + 1) % count) for i in range(count)])
            return passed + lax.psum(picked, "d") + lax.pmax(picked, "d")

        mesh = AbstractMesh((count,), ("d",), (AxisType.Auto,))
        return lowered(mapped(body, P("d"), P("d"), mesh), x[:count], mesh=mesh).as_text()

    x = np.arange(512 * 3, dtype=np.int32).reshape(512, 3) * 7 % 101
    picked = x[np.arange(512), np.arange(512) % 3][:, None]
    assert_gives(text_for(512), [x], [(np.roll(picked, 1) + picked.sum() + picked.max()).astype(np.int32)])
    few, many = (count_ops(unsharded(graph_of(text_for(count)))) for count in (32, 512))
    assert many < 1.5 * few


def test_ops_keep_their_lines():
    graph = graph_of((CASES / "sharded" / "healthy-all-reduce" / "model.mlir").read_text())
    assert [op.line for op in unsharded(graph).main.ops if op.kind == "reduce"] == [5]


SUM = """({
    ^bb0(%p: tensor<i32>, %q: tensor<i32>):
      %r = stablehlo.add %p, %q : tensor<i32>
      stablehlo.return %r : tensor<i32>
    })"""
CHANNEL = "channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>"
REPLICAS = f"""
module attributes {{mhlo.num_replicas = 3 : i32}} {{
  func.func @main(%x: tensor<2xi32>) -> (tensor<2xi32>, tensor<6xi32>, tensor<2xi32>, tensor<ui32>) {{
    %0 = "stablehlo.all_reduce"(%x) {SUM} {{replica_groups = dense<[[0, 2], [1, -1]]> : tensor<2x2xi64>}}
      : (tensor<2xi32>) -> tensor<2xi32>
    %1 = "stablehlo.all_gather"(%x)
      {{all_gather_dim = 0, replica_groups = dense<[[2, 0, 1]]> : tensor<1x3xi64>}}
      : (tensor<2xi32>) -> tensor<6xi32>
    %2 = "stablehlo.collective_broadcast"(%x) {{replica_groups = dense<[[2, 1]]> : tensor<1x2xi64>}}
      : (tensor<2xi32>) -> tensor<2xi32>
    %3 = stablehlo.replica_id : tensor<ui32>
    return %0, %1, %2, %3 : tensor<2xi32>, tensor<6xi32>, tensor<2xi32>, tensor<ui32>
  }}
}}"""


def test_replicas_have_a_leading_axis():
    x = np.array([[1, 2], [30, 40], [500, 600]], np.int32)
    expected = [
        np.stack([x[0] + x[2], x[1], x[0] + x[2]]),
        np.tile(x[[2, 0, 1]].reshape(-1), (3, 1)),
        np.stack([0 * x[0], x[2], x[2]]),
        np.arange(3, dtype=np.uint32),
    ]
    assert_gives(REPLICAS, [x], expected)
    beyond = api.check(REPLICAS.replace("[[2, 1]]", "[[3, 1]]"), x, expected=expected, backend="reference")
    assert beyond.status == "invalid" and "ids go from 0 to 2" in beyond.message


UNEVEN_GSPMD = f"""
module attributes {{mhlo.num_partitions = 4 : i32, mhlo.num_replicas = 2 : i32}} {{
  func.func @main(%x: tensor<5xi32>) -> tensor<5xi32> {{
    %0 = stablehlo.custom_call @Sharding(%x)
      {{mhlo.sharding = "{{devices=[2,2]3,1,2,0 last_tile_dim_replicate}}"}}
      : (tensor<5xi32>) -> tensor<5xi32>
    %1 = stablehlo.custom_call @SPMDFullToShardShape(%0) {{mhlo.sharding = "{{manual}}"}}
      : (tensor<5xi32>) -> tensor<3xi32>
    %2 = "stablehlo.all_reduce"(%1) {SUM} {{{CHANNEL}, use_global_device_ids,
      replica_groups = dense<[[0, 4], [1, 5], [2, 6], [3, 7]]> : tensor<4x2xi64>}}
      : (tensor<3xi32>) -> tensor<3xi32>
    %3 = stablehlo.iota dim = 0 : tensor<3xi32>
    %4 = stablehlo.multiply %2, %3 : tensor<3xi32>
    %5 = stablehlo.add %1, %4 : tensor<3xi32>
    %6 = stablehlo.custom_call @Sharding(%5) {{mhlo.sharding = "{{manual}}"}}
      : (tensor<3xi32>) -> tensor<3xi32>
    %7 = stablehlo.custom_call @SPMDShardToFullShape(%6)
      {{mhlo.sharding = "{{devices=[2,2]3,1,2,0 last_tile_dim_replicate}}"}}
      : (tensor<3xi32>) -> tensor<5xi32>
    return %7 : tensor<5xi32>
  }}
}}"""


def test_gspmd_regions_may_be_uneven_and_span_replicas():
    x = np.array([[1, 2, 3, 4, 5], [10, 20, 30, 40, 50]], np.int32)
    assert_gives(UNEVEN_GSPMD, [x], [(x + x.sum(0) * [0, 1, 2, 0, 1]).astype(np.int32)])


@pytest.mark.parametrize("backend", ["cpu+unsharded", "reference"])
def test_a_missing_psum_never_passes(backend):
    """Not even inside a loop, and against the very values of the first device."""
    forgetful = mapped(lambda x: lax.psum(x, "a"), P("a", "b"), P())

    def function(x):
        return lax.fori_loop(0, 2, lambda i, y: lax.cond(i > 0, forgetful, lambda _: y, x), x[:4, :4])

    text, x = lowered(function, X).as_text(), X.copy()
    verdict = api.check(text, x, expected=[x[:4, :4] + x[4:, :4]], backend=backend)
    assert verdict.status == "differs" and "device 1 holds other values than device 0" in verdict.message
    x[:, 4:] = np.tile(x[:, :4], 3)
    assert api.check(text, x, expected=[x[:4, :4] + x[4:, :4]], backend=backend).status == "exact"


def test_a_mesh_may_order_its_devices():
    text = lowered(mapped(lambda x: x * (1 + lax.axis_index(("a", "b")))), X).as_text()
    text = text.replace('"b"=4]>', '"b"=4], device_ids=[3, 1, 0, 2, 7, 6, 4, 5]>')
    assert "device_ids" in text
    outcome = api.diff(text, X, backends=["cpu", "reference"])
    assert [result.status for result in outcome.results] == ["exact"] * 2, outcome


UNREDUCED = """module attributes {mhlo.num_partitions = 2 : i32} {
  sdy.mesh @mesh = <["x"=2]>
  func.func @main(%x: tensor<4xi32>) -> tensor<2xi32> {
    %0 = sdy.manual_computation(%x) in_shardings=[<@mesh, [{"x"}]>]
        out_shardings=[<@mesh, [{}], unreduced=KIND{"x"}>] manual_axes={"x"} (%y: tensor<2xi32>) {
      sdy.return %y : tensor<2xi32>
    } : (tensor<4xi32>) -> tensor<2xi32>
    %1 = sdy.sharding_constraint %0 <@mesh, [{}]> : tensor<2xi32>
    return %1 : tensor<2xi32>
  }
}"""


@pytest.mark.parametrize(("kind", "expected"), [("", [6, 9]), ("max", [5, 7]), ("min", [1, 2])])
def test_an_unreduced_value_is_combined_as_its_sharding_says(kind, expected):
    if kind and not hasattr(jax.sharding, "UnreducedKind"):
        pytest.skip("this jax has only unreduced sums")
    inputs, golden = [np.array([1, 7, 5, 2], np.int32)], [np.array(expected, np.int32)]
    assert_gives(UNREDUCED.replace("KIND", kind), inputs, golden)
