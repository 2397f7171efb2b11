"""Two programs against each other, and sharded runs within rounding."""

import jax
import ml_dtypes
import numpy as np
import pytest
from jax import lax
from jax.sharding import PartitionSpec as P

import xladiff as api
from benchmarks.models import parallel
from tests.per_device import X, lowered, mapped
from tests.support import CASES, binary, takes_long, write, xladiff


@pytest.mark.slow
def test_two_modules_on_the_command_line(tmp_path):
    add, both = (
        write(tmp_path / "add.mlir", binary("add")),
        write(tmp_path / "b c.mlir", binary("or", name="f") + binary("add", "3xi32", "g")),
    )
    disjoint = ["4xi32=1 2 4 8", "4xi32=16"]
    assert xladiff("diff", add, "main", *disjoint, "--against", both, "f", "--json").statuses == ["exact"]
    generated = xladiff(
        "diff",
        add,
        "main",
        "--against",
        both,
        "f",
        "-b",
        "cpu",
        "-b",
        "reference",
        "--allow",
        "rounding",
        "--json",
    )
    assert (generated.status, generated.statuses, generated.json["suspects"]) == (1, ["differs"] * 2, [])
    assert generated.json["reason"] == "the two programs compute different things"
    assert f"--against '{both}' f" in generated.json["command"]
    for function, words in (("g", "3xi32"), ("h", "no function @h")):
        refused = xladiff("diff", add, "main", *disjoint, "--against", both, function)
        assert refused.status == 2 and "to compare with" in refused.err and words in refused.err


@pytest.mark.slow
def test_functions_within_rounding():
    x = np.random.default_rng(0).normal(size=(16, 64)).astype(np.float32)

    def mean(x, scale=1.0):
        return (x[:, :32].sum(1) + x[:, 32:].sum(1)) * (scale / 64), x.argmax(1)

    def plain(x):
        return (x / 3).mean(1) * 3, x.argmax(1)

    exactly = api.diff(mean, x, against=plain)
    assert (exactly.exit_status, exactly.results[0].rounding, exactly.suspects) == (1, "within", ())
    assert api.diff(mean, x, against=plain, allow="rounding").results[0].status == "within-tolerance"
    off = api.diff(lambda x: mean(x, 1.0001), x, against=plain, allow="rounding")
    assert (off.exit_status, off.results[0].rounding, off.suspects) == (1, "beyond", ())


def test_unused_arguments_are_not_mixed_up():
    first, second = (lambda x, y: x + 1), (lambda x, y: y + 1)
    assert not api.diff(first, X, X + 1, against=second)
    shape = jax.ShapeDtypeStruct(X.shape, X.dtype)
    assert api.diff(first, shape, shape, against=second).exit_status == 2


@pytest.mark.slow
@takes_long
@pytest.mark.parametrize(("dtype", "right"), [(np.float32, "annotated"), (ml_dtypes.bfloat16, "manual")])
def test_a_parallel_training_step(dtype, right):
    inputs = parallel.draw_inputs(dtype, width=16, tokens=4)
    plain = parallel.module(inputs, "plain")
    for how in (right, "missing"):
        outcome = api.diff(parallel.module(inputs, how), inputs, against=plain, allow="rounding")
        wanted = ("differs", "beyond") if how == "missing" else ("within-tolerance", "within")
        assert (outcome.results[0].status, outcome.results[0].rounding) == wanted, outcome
        assert not outcome.suspects


def test_partial_sums_are_only_rounding():
    case = CASES / "sharded" / "dot-order"
    outcome = xladiff("diff", case, "-b", "cpu", "-b", "cpu+unsharded", "--allow", "rounding", "--json")
    assert (outcome.status, outcome.statuses) == (0, ["within-tolerance", "exact"])


def test_diff_suspects_the_partitioned_run_but_not_for_a_missing_psum():
    outcome = xladiff("diff", CASES / "sharded" / "slice-1", "--json")
    statuses = {result["backend"]: result["status"] for result in outcome.json["results"]}
    assert statuses["cpu+unsharded"] == "exact"
    assert outcome.json["suspects"] == ["cpu"] * (statuses["cpu"] == "differs")
    text = lowered(mapped(lambda x: lax.psum(x, "a"), P("a", "b"), P()), X).as_text()
    forgetful = api.diff(text, X, backends=["cpu", "cpu+unsharded"])
    assert (forgetful.exit_status, forgetful.suspects) == (1, ()) and "program itself" in forgetful.reason
