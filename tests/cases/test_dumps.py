"""XLA's dump folders as corpora. Each is dumped here, by the jax that is under test."""

import os
import re
import shutil
import struct

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import python, table_of, write, xladiff
from xladiff.base import BadInput, identical, read_spec

KINDS = {
    "optimized": {"xla_dump_hlo_snapshots": True, "xla_dump_hlo_as_proto": True},
    "unoptimized": {"xla_dump_hlo_unoptimized_snapshots": True},
    "delimited": {"xla_dump_hlo_unoptimized_snapshots": True, "xla_dump_hlo_as_proto": True},
}
TYPES = (
    "int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64 complex128 bfloat16"
)
TYPES += (
    " float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz float8_e4m3b11fnuz float8_e3m4 float8_e8m0fnu"
)
WEIGHTS = np.arange(600, dtype=np.int32).reshape(20, 30)  # which HLO text leaves out


def dump(folder, options, function, *calls, **jit):
    with jax.enable_x64():
        compiled = jax.jit(function, compiler_options={"xla_dump_to": str(folder), **options}, **jit)
        for arguments in calls:
            jax.block_until_ready(compiled(*arguments))
    return sorted(folder.glob("*snapshot*"))


@pytest.fixture(scope="module")
def dumps(tmp_path_factory):
    root, x = tmp_path_factory.mktemp("dumps"), np.arange(80, dtype=np.int32).reshape(4, 20)

    def layer(x, p):
        return {"y": x @ WEIGHTS + p["b"], "t": x.T, "x": x * 2}

    for kind, options in KINDS.items():
        calls = [(jnp.array(x + step), {"b": np.int32(step)}) for step in range(2)]
        dump(root / kind, options, layer, *calls)
    return root


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_each_call_is_a_case_with_its_real_arguments(kind, dumps, tmp_path):
    results = xladiff("sweep", dumps / kind, "--json").json["results"]
    assert [result["status"] for result in results] == ["exact", "exact"]
    assert all((result["reference"] is None) == (kind == "optimized") for result in results)
    totals = set()
    for number, result in enumerate(results):
        case = tmp_path / str(number)
        assert xladiff("record", result["case"], "-o", case, "-bcpu", "-binterpreter").status == 0
        totals.add(int(np.fromfile(case / "want1.bin", "<i4").sum()))
        assert xladiff("sweep", case).status == 0 and len(table_of(case)["expected"]) == 3
    assert totals == {2 * sum(range(80)), 2 * sum(range(1, 81))}


@pytest.mark.parametrize("kind", KINDS)
def test_every_type_keeps_its_bits(kind, tmp_path):
    random = np.random.default_rng(0)
    types = [np.dtype(getattr(ml_dtypes, name, name)) for name in TYPES.split()]
    arrays = [np.frombuffer(random.bytes(6 * type.itemsize), type).reshape(2, 3) for type in types]
    arrays += [np.array([1, 0, 1, 1, 0, 0, 0, 0, 1], bool), np.uint32([0x7F800001]).view(np.float32)]
    arrays += [
        np.array([1, -2, 0], type) for type in (ml_dtypes.int4, ml_dtypes.int2, ml_dtypes.float4_e2m1fn)
    ]
    arrays += [np.zeros((0, 2), np.float32), np.array(7, np.int16)]
    (snapshot,) = dump(tmp_path, KINDS[kind], lambda *arrays: arrays, arrays, keep_unused=True)
    for golden in {False, kind == "optimized"}:
        assert identical([given.array for given in read_spec(snapshot.name, tmp_path, golden=golden)], arrays)


@pytest.mark.slow
def test_the_flags_that_a_message_names_give_a_corpus(tmp_path):
    script = """import jax, numpy as np
x = np.arange(6, dtype=np.int32)
jax.jit(lambda a: a + np.arange(600).reshape(100, 6))(x).block_until_ready()
jax.jit(lambda a: a * 2, donate_argnums=0)(jax.device_put(x)).block_until_ready()"""
    write(tmp_path / "bare/module_0001.jit_f.before_optimizations.txt", "HloModule jit_f")
    hint = xladiff("sweep", tmp_path / "bare", "--json").result["hint"]
    shutil.rmtree(tmp_path / "bare")
    flags = re.search('XLA_FLAGS="(.*?)"', hint)[1].replace("DIR", str(tmp_path))
    assert python("-c", script, env=os.environ | {"XLA_FLAGS": flags, "JAX_PLATFORMS": "cpu"}).status == 0
    outcome = xladiff("sweep", tmp_path, "--json")
    assert (outcome.status, outcome.statuses) == (0, ["exact", "exact"])
    # Some releases of XLA leave out the result of the call that donates, but none that of the first.
    assert outcome.json["results"][0]["reference"] is None


@pytest.mark.slow
def test_a_snapshot_without_a_result_is_held_to_another_backend(tmp_path):
    (snapshot,) = dump(tmp_path / "d", KINDS["unoptimized"], lambda x: x / 10, [np.float32([9])])
    outcome = xladiff("sweep", tmp_path, "--json")
    assert (outcome.status, outcome.statuses) == (1, ["differs"]) and "against" in outcome.result["message"]
    assert xladiff("sweep", tmp_path, "--reference", "cpu+xla_cpu_enable_fast_math=false").status == 0
    assert xladiff("sweep", tmp_path, "--reference", "cuda:99").status == 3
    renamed = shutil.copy(snapshot, tmp_path / "from a user.pb")
    assert xladiff("diff", renamed, "-bcpu", "-binterpreter").status == 1
    assert xladiff("explain", renamed, "--json").result["cause"] == "reciprocal"
    assert xladiff("check", "interpreter", renamed, "main", renamed, "--", "1xf32=0.9").status == 0


def test_a_dump_is_replayed_with_its_options_and_held_to_its_result(tmp_path):
    options = KINDS["optimized"] | {"xla_disable_hlo_passes": "algsimp"}
    (snapshot,) = dump(tmp_path, options, lambda x: x / 10, [np.float32([9])])
    before = sorted(tmp_path.rglob("*"))
    assert xladiff("sweep", tmp_path).status == 0 and sorted(tmp_path.rglob("*")) == before
    snapshot.write_bytes(snapshot.read_bytes().replace(struct.pack("<f", 0.9), struct.pack("<f", 2)))
    assert xladiff("sweep", tmp_path, "--json").statuses == ["differs"]


@pytest.mark.parametrize(
    ("lost", "words"),
    [
        ("snapshot", "--xla_dump_hlo_snapshots"),
        ("module.mlir|before_opt", "--xla_dump_hlo_unoptimized_snapshots"),
    ],
)
def test_a_dump_that_lacks_something_says_which_flags_give_it(lost, words, dumps, tmp_path):
    copy = shutil.copytree(
        dumps / "optimized", tmp_path / "d", ignore=lambda _, names: [n for n in names if re.search(lost, n)]
    )
    outcome = xladiff("sweep", copy)
    assert outcome.status == 2 and words in outcome.out


def test_what_a_dump_has_no_case_for_is_named(dumps, tmp_path):
    copy = shutil.copytree(dumps / "optimized", tmp_path / "d")
    write(copy / "module_0099.jit_never.before_optimizations.txt", "HloModule jit_never")
    outcome = xladiff("sweep", copy)
    assert outcome.status == 0 and re.search("1 module with no snapshot: .*jit_never", outcome.err)
    write(copy / "module_0099.jit_never.execution_0000.hlo_unoptimized_snapshot.txt", "hlo_module {")
    outcome = xladiff("sweep", copy)
    assert outcome.status == 2 and "without --xla_dump_hlo_as_text" in outcome.out


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_snapshot_is_invalid(kind, dumps, tmp_path):
    copy = shutil.copytree(dumps / kind, tmp_path / "d")
    for snapshot, keep in zip(sorted(copy.glob("*snapshot*")), (0, -9), strict=True):
        snapshot.write_bytes(snapshot.read_bytes()[:keep])
    assert xladiff("sweep", copy, "--json").statuses == ["invalid", "invalid"]


@pytest.mark.slow
@settings(max_examples=150)
@given(st.sampled_from(list(KINDS)), st.integers(1, 1500), st.binary(max_size=3))
def test_a_damaged_snapshot_is_read_or_refused(dumps, kind, from_end, patch):
    data, damaged = next((dumps / kind).glob("*snapshot*")).read_bytes(), dumps / "damaged.pb"
    damaged.write_bytes(data[:-from_end] + patch + data[-from_end:][1:])
    try:
        assert all(given.array.size <= WEIGHTS.size for given in read_spec(damaged.name, dumps, golden=False))
    except BadInput as error:
        assert "snapshot" in error.message or "limit" in error.message
