"""Modules with partitions and replicas, on XLA's virtual devices."""

import numpy as np
import pytest

from tests import sharded_programs
from tests.support import (
    CASES,
    JAXLIB,
    OTHER_PYTHON,
    ROOT,
    add_case,
    cases_in,
    forget_executables,
    is_gone,
    needs_other_jax,
    python,
    started,
    table_of,
    wait_for,
    write,
    xladiff,
)

SHARDED = CASES / "sharded"
ADD = """({
^bb0(%p: tensor<i32>, %q: tensor<i32>):
  %t = stablehlo.add %p, %q : tensor<i32>
  stablehlo.return %t : tensor<i32>
})"""


def shard_map(body, outputs="[{}]", devices=4, result=2):
    """Each device has two elements. `body` makes %r of %x."""
    whole, out = f"tensor<{2 * devices}xi32>", f"tensor<{result}xi32>"
    return f"""module attributes {{mhlo.num_partitions = {devices} : i32}} {{
  sdy.mesh @mesh = <["a"=2, "b"={devices // 2}]>
  func.func @main(%a: {whole}) -> ({out} {{sdy.sharding = #sdy.sharding<@mesh, {outputs}>}}) {{
    %0 = sdy.manual_computation(%a) in_shardings=[<@mesh, [{{"a", "b"}}]>] out_shardings=[<@mesh, {outputs}>]
        manual_axes={{"a", "b"}} (%x: tensor<2xi32>) {{
      {body}
      sdy.return %r : tensor<2xi32>
    }} : ({whole}) -> {out}
    return %0 : {out}
  }}
}}"""


def psum(devices=4):
    groups = f"replica_groups = dense<[{list(range(devices))}]> : tensor<1x{devices}xi64>"
    channel = "channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, use_global_device_ids"
    return (
        f'%r = "stablehlo.all_reduce"(%x) <{{{groups}, {channel}}}> {ADD} : (tensor<2xi32>) -> tensor<2xi32>'
    )


NO_PSUM = "%r = stablehlo.abs %x : tensor<2xi32>"


@pytest.fixture(scope="module")
def forms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")
    assert (made := python("-m", "tests.sharded_programs", folder, cwd=ROOT)).status == 0, made.err
    x, y = sharded_programs.X, sharded_programs.X.T - 5
    for name, arrays in {"in": [x, y], "all": [x, x, y], "out": sharded_programs.expected(x, y)}.items():
        np.savez(folder / f"{name}.npz", *arrays)
    return folder


def check_form(forms, name, backend="cpu", *options):
    inputs = forms / ("all.npz" if name.endswith("export") else "in.npz")
    return xladiff(
        "check", backend, forms / name, "main", inputs, *options, "--json", "--", forms / "out.npz"
    )


@pytest.mark.slow
@pytest.mark.parametrize("form", ["text", "bytecode", "artifact", "hlo", "export"])
@pytest.mark.parametrize("partitioner", ["shardy", "gspmd"])
def test_every_form_runs_on_its_devices(forms, partitioner, form):
    name = f"{partitioner}.{form}"
    assert check_form(forms, name, "cpu", "--repeat", "2").statuses == ["exact"]
    rewritten = xladiff("rewrite", forms / name, "main").out
    assert "mhlo.num_partitions = 4" in rewritten
    assert "jax.buffer_donor" in rewritten or "tf.aliasing_output" in rewritten
    assert rewritten.partition("@main(")[2].partition("\n")[0].count(".sharding = ") == 5
    assert "4 partitions" in xladiff("inspect", forms / name).out


@pytest.mark.slow
def test_hlo_with_a_sharding_rule_on_a_call_of_several_results(forms):
    assert (
        xladiff("check", "cpu", forms / "lapack.hlo", "main", "2x1x1xf32=4 9", "--", "2x1x1xf32=2 3").status
        == 0
    )


@needs_other_jax
@pytest.mark.parametrize("name", ["shardy.text", "gspmd.text"])
def test_another_jaxlib_runs_it(forms, name):
    assert check_form(forms, name, f"cpu@{OTHER_PYTHON}").statuses == ["exact"]


@pytest.mark.slow
def test_each_case_gets_the_verdict_of_its_tags():
    results = xladiff("sweep", SHARDED, "-j1", "--json").by_name
    assert sorted(results) == cases_in("sharded")
    for name, result in results.items():
        tags = table_of(SHARDED / name)["tags"]
        if f"wrong-on:xla-{JAXLIB}" in tags:
            assert result["status"] == "differs", name
        elif f"crash-on:xla-{JAXLIB}" in tags:
            assert result["status"] in ("crash", "compile-error"), name
        elif JAXLIB in ("0.10.2", "0.12.1") or "healthy" in tags:
            assert result["status"] == "exact", name
        else:
            assert result["status"] in ("exact", "differs", "crash", "compile-error"), name


def test_a_sweep_mixes_counts_packs_the_rest_and_caches_all(tmp_path):
    for devices in (2, 6):
        write(tmp_path / f"c/on{devices}/model.mlir", shard_map(psum(devices), devices=devices))
        table = f'inputs = ["{2 * devices}xi32=1"]\nexpected = ["2xi32={devices}"]'
        write(tmp_path / f"c/on{devices}/case.toml", table)
        add_case(tmp_path / f"c/plain{devices}", devices)
    words = "sweep", tmp_path / "c", "--pack", "8", "-j1", "--cache-dir", tmp_path / "cache", "--json"
    first = xladiff(*words)
    forget_executables(tmp_path / "evicting")
    second = xladiff(*words)
    assert first.statuses == second.statuses == ["exact"] * 4
    assert [result["packed"] for result in first.json["results"]] == [False, False, True, True]
    assert second.by_name["on6"]["cached"] and not first.by_name["on6"]["cached"]


@pytest.mark.slow
def test_the_limit_on_virtual_devices(tmp_path):
    module = write(tmp_path / "many.mlir", shard_map(psum(512), devices=512))
    assert xladiff("check", "cpu", module, "main", "1024xi32=1", "--", "2xi32=512").status == 0
    write(module, shard_map(NO_PSUM, devices=1026))
    result = xladiff("check", "cpu", module, "main", "2052xi32=1", "--json", "--", "2xi32=1").result
    assert result["status"] == "unsupported" and "1,024" in result["message"]


@pytest.mark.slow
def test_every_copy_of_an_output_is_checked(tmp_path):
    module = write(tmp_path / "model.mlir", shard_map(NO_PSUM, '[{"a"}]', result=4))
    subject = module, "main", "8xi32=1 2 1 2 3 4 3 5"
    where = "device 3 disagrees with device 2 on the shard [2:4]"
    checked = xladiff("check", "cpu", *subject, "--atol", "9", "--json", "--", "4xi32=1 2 3 4")
    assert (checked.status, checked.statuses) == (1, ["differs"]) and where in checked.result["message"]
    assert checked.result["outputs"][0]["first"][0]["index"] == [3]
    compared = xladiff("diff", *subject, "-b", "cpu", "-b", "cpu+xla_cpu_ftz=false", "--json")
    assert compared.status == 1 and where in compared.json["results"][0]["message"]
    for words in (["record", "--trust", "cpu"], ["run", "cpu"]):
        refused = xladiff(*words, *subject, "-o", tmp_path / "out")
        assert refused.status == 1 and where in refused.out + refused.err
        assert not (tmp_path / "out").exists()
    assert xladiff("check", "cpu", module, "main", "8xi32=1 2 1 2 3 4 3 4", "--", "4xi32=1 2 3 4").status == 0


@pytest.mark.parametrize("partitions", [1, 2])
def test_replicas_have_a_leading_axis(tmp_path, partitions):
    sharding = '{mhlo.sharding = "{devices=[2]<=[2]}"}' * (partitions > 1)
    module = write(
        tmp_path / "model.mlir",
        f"""module attributes {{mhlo.num_replicas = 3 : i32, mhlo.num_partitions = {partitions} : i32}} {{
  func.func @main(%x: tensor<2xi32> {sharding}, %s: tensor<i32>) -> (tensor<2xi32> {sharding}, tensor<i32>) {{
    %r = "stablehlo.all_reduce"(%x) <{{replica_groups = dense<[[0, 1, 2]]> : tensor<1x3xi64>}}> {ADD}
      : (tensor<2xi32>) -> tensor<2xi32>
    %n = stablehlo.negate %s : tensor<i32>
    return %r, %n : tensor<2xi32>, tensor<i32>
  }}
}}""",
    )
    values = "3x2xi32=1 2 10 20 100 200", "3xi32=1 2 3", "--", "3x2xi32=" + "111 222 " * 3, "3xi32=-1 -2 -3"
    assert xladiff("check", "cpu", module, "main", *values).status == 0
    assert "3x2xi32" in xladiff("inspect", module).out


@pytest.mark.parametrize(
    "sharding", ["devices=[4]<=[4]", "devices=[2,2]3,1,0,2 last_tile_dim_replicate", "maximal device=2"]
)
def test_shards_that_are_uneven_or_on_one_device(tmp_path, sharding):
    placed = f'tensor<5xi32> {{mhlo.sharding = "{{{sharding}}}"}}'
    body = "%0 = stablehlo.reverse %a, dims = [0] : tensor<5xi32> return %0 : tensor<5xi32>"
    main = f"func.func @main(%a: {placed}) -> ({placed}) {{ {body} }}"
    text = f"module attributes {{mhlo.num_partitions = 4 : i32}} {{ {main} }}"
    module = write(tmp_path / "model.mlir", text)
    assert xladiff("check", "cpu", module, "main", "5xi32=1 2 3 4 5", "--", "5xi32=5 4 3 2 1").status == 0


@pytest.mark.parametrize(("count", "words"), [(1, "works on shards"), (8, "a mesh of 4"), (0, "no number")])
def test_a_count_that_does_not_fit_the_mesh(tmp_path, count, words):
    text = shard_map(psum()).replace("partitions = 4", f"partitions = {count}")
    outcome = xladiff("check", "cpu", write(tmp_path / "m.mlir", text), "main", "8xi32=1", "--", "2xi32=4")
    assert outcome.status == 2 and words in outcome.err


# Only the devices whose first element is positive take part.
STUCK = f"""%first = stablehlo.slice %x [0:1] : (tensor<2xi32>) -> tensor<1xi32>
%index = stablehlo.reshape %first : (tensor<1xi32>) -> tensor<i32>
%r = "stablehlo.case"(%index) ({{ stablehlo.return %x : tensor<2xi32> }}, {{
  {psum().replace("%r", "%sum")}
  stablehlo.return %sum : tensor<2xi32>
}}) : (tensor<i32>) -> tensor<2xi32>"""


@pytest.mark.slow
def test_a_collective_that_never_completes(tmp_path):
    module = write(tmp_path / "model.mlir", shard_map(STUCK))
    words = "check", "cpu", module, "main", "--json"
    assert xladiff(*words, "8xi32=1", "--", "2xi32=4").statuses == ["exact"]
    stuck = xladiff(*words, "--timeout", "2", "8xi32=1 1 1 1 0 0 1 1", "--", "2xi32=4")
    assert (stuck.status, stuck.statuses) == (3, ["timeout"]) and "running" in stuck.result["message"]


@pytest.mark.slow
def test_a_collective_that_xla_gives_up_on_leaves_no_process(tmp_path, monkeypatch):
    flag = "--xla_cpu_collective_call_"
    monkeypatch.setenv("XLA_FLAGS", f"{flag}warn_stuck_timeout_seconds=1 {flag}terminate_timeout_seconds=1")
    module = write(tmp_path / "model.mlir", shard_map(STUCK))
    with started("check", "cpu", module, "main", "8xi32=1 1 1 1 0 0 1 1", "--", "2xi32=4") as gate:
        workers = wait_for(gate.children)
        _, said = gate.communicate(timeout=200)
    assert gate.returncode == 3 and "timeout" in said and "not every device reached the all reduce" in said
    assert all(map(is_gone, workers))


@pytest.mark.slow
def test_it_is_timed_and_tuned():
    case = SHARDED / "healthy-psum-ppermute"
    assert xladiff("bench", case, "--iterations", "2").status == 0
    assert xladiff("tune", case, "--iterations", "2", "--option", "xla_cpu_ftz=false").status == 0
