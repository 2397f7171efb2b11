"""Donation, layouts, device counts and a PJRT library, on a CUDA device."""

import importlib.util
from pathlib import Path

import pytest

from tests.backends.test_donation_and_layouts import BOTH, HLO, NEGATED, SIX, assert_row_major_in_every_layout
from tests.backends.test_several_devices import psum, shard_map
from tests.support import CASES, HAS_GPU, gate_words, write, xladiff

pytestmark = pytest.mark.skipif(not HAS_GPU, reason="needs a CUDA device and the extra cuda")

FORMS = [
    CASES / "forms" / name for name in ("int8-mlp", "donated-buffers", "layout-mode", "type-i64", "sort")
]


@pytest.fixture
def library():
    roots = importlib.util.find_spec("jax_plugins").submodule_search_locations
    return next(path for root in roots for path in Path(root).glob("xla_cuda*/xla_cuda_plugin.so"))


@pytest.mark.parametrize(("text", "function"), [(BOTH, "f"), (HLO, "main")], ids=["stablehlo", "hlo"])
def test_donation_with_layouts(tmp_path, text, function):
    subject = write(tmp_path / "model", text), function, "i32=7", "i32=8", SIX
    assert xladiff("check", "cuda", *subject, "--repeat", "3", "--", "i32=7", "i32=8", NEGATED).status == 0
    assert xladiff("bench", "-b", "cuda", *subject, "--iterations", "5").status == 0


@pytest.mark.parametrize("name", ["f64", "i1", "bf16"])
def test_values_are_row_major_in_every_layout(name):
    assert_row_major_in_every_layout(name, "cuda")


def test_too_few_devices(tmp_path):
    words = write(tmp_path / "model.mlir", shard_map(psum(64), devices=64)), "main", "128xi32=1", "--json"
    outcome = xladiff("check", "cuda", *words, "--", "2xi32=64")
    assert (outcome.status, outcome.statuses) == (3, ["unavailable"])
    assert "needs 64 devices" in outcome.result["message"]
    assert xladiff("check", "cuda+unsharded", *words, "--", "2xi32=64").statuses == ["exact"]


def test_the_library_of_the_cuda_plugin(library, tmp_path):
    backend = f"pjrt+preallocate=false+visible_devices=[0]+xla_gpu_enable_fast_min_max=false@{library}"
    # The second sweep finds executables in the cache, which jaxlib cannot load without jax's own plugin.
    words = "sweep", *FORMS, "-b", backend, "-j1", "--cache-dir", tmp_path, "--json"
    first, second = xladiff(*words), xladiff(*words)
    assert first.statuses == second.statuses == ["exact"] * len(FORMS), first.err
    assert xladiff("check", backend, *gate_words(FORMS[0])[:-1], "4xi64=-1").status == 1
    assert xladiff("devices", "-b", backend, "--json").json["backends"][0]["architecture"].startswith("sm_")


def test_a_create_option_that_the_library_lacks(library):
    outcome = xladiff("check", f"pjrt+no_such_option=1@{library}", *gate_words(FORMS[0]))
    assert outcome.status == 3 and "no_such_option" in outcome.err
