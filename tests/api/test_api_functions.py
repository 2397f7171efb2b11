"""What runs is the function that the caller has, with the caller's arguments."""

import functools
import html
import sys
from collections import OrderedDict

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AbstractMesh, NamedSharding, PartitionSpec

import xladiff

X = np.arange(4, dtype=np.int32)
TENTHS = np.arange(64, dtype=np.float32)
OFFSET = 1


def test_backends_may_come_from_an_iterator():
    with pytest.raises(AssertionError, match="unavailable"):
        xladiff.assert_exact(lambda a: a, X, expected=X, backends=iter(["cuda:99"]))
    assert not xladiff.diff(lambda a: a, X, backends=iter(["cpu", "interpreter", "cuda:99"]))
    zero = np.float32([0])
    assert xladiff.check(lambda a: -a, zero, expected=zero, allow=iter(["signed-zero"]))


def test_a_jitted_function_keeps_its_compiler_options():
    def tenth(a):
        return a / 10

    strict = jax.jit(tenth, compiler_options={"xla_disable_hlo_passes": "algsimp"})
    assert not xladiff.check(tenth, TENTHS, expected=TENTHS / 10)
    assert xladiff.check(strict, TENTHS, expected=TENTHS / 10)
    assert xladiff.check(strict.lower(TENTHS), TENTHS, expected=TENTHS / 10)


def test_a_function_whose_global_changed_is_traced_again(monkeypatch):
    def shifted(a):
        return a + OFFSET

    assert xladiff.check(shifted, X, expected=X + 1)
    monkeypatch.setattr(sys.modules[__name__], "OFFSET", 2)
    assert xladiff.check(shifted, X, expected=X + 2)


@pytest.mark.parametrize("stage", [lambda f: f.lower, jax.export.export], ids=["lowered", "exported"])
def test_inputs_are_matched_by_key(stage):
    staged = stage(jax.jit(lambda tree, *, by: (tree["a"] - tree["b"]) * by))({"a": X, "b": X}, by=X)
    backwards = OrderedDict(b=X, a=3 * X)
    assert xladiff.check(staged, backwards, kwargs={"by": X}, expected=2 * X * X)
    assert xladiff.check(staged, 3 * X, X, X, expected=2 * X * X)
    for tree, keywords in [({"x": X, "y": X}, {"by": X}), (backwards, {"times": X})]:
        with pytest.raises(xladiff.BadInput, match=r"keys .* it lacks (0\.a|by)"):
            xladiff.check(staged, tree, kwargs=keywords, expected=X)


def test_static_and_keyword_arguments_and_prints():
    @functools.partial(jax.jit, static_argnames=("mode", "times"))
    def model(mode, a, *, times, bias):
        jax.debug.print("{}", a)
        jax.debug.print("{}", a, ordered=True)
        return {"y": jnp.tile(a, times) * (-1 if mode == "negate" else 1) + bias}

    options = {"kwargs": {"times": 2, "bias": 7}}
    assert xladiff.check(model, "negate", X, expected={"y": 7 - np.tile(X, 2)}, **options)
    assert "output 0 (y)" in xladiff.check(model, "negate", X, expected=np.tile(X, 2), **options).message
    verdict = xladiff.check(lambda a: jax.pure_callback(np.negative, a, a), X, expected=-X)
    assert verdict.status is xladiff.Status.INVALID


def test_a_plain_function_needs_no_list_of_its_static_arguments():
    def model(layer, a, mode, *, train, times=1):
        y = layer["activation"](a * layer["w"]).astype(layer["type"])
        return jnp.tile(-y if train and mode == "negate" else y, times)

    layer = {"activation": jnp.square, "w": X, "type": np.int8}
    verdict = xladiff.check(model, layer, X, "negate", kwargs={"train": True, "times": 2}, expected=model)
    assert verdict and verdict.outputs[0].type == "8xi8" and "taken as static" in str(verdict)
    assert not xladiff.check(model, layer, X, "negate", kwargs={"train": False}, expected=-(X**4))
    assert "static" not in str(xladiff.check(lambda a, by, _: a * by, X, 3, "unused", expected=3 * X))
    with pytest.raises(xladiff.BadInput, match="spellings"):
        xladiff.check(lambda a: a, "4xi32=1", expected=X)


def test_a_model_that_is_a_pytree_is_compared_with_its_own_run():
    model = jax.tree_util.Partial(jnp.add, X)
    assert xladiff.check(model, X, expected=model)


def test_a_64_bit_input_is_narrowed_as_the_callers_jax_does():
    def square(ids):
        return ids * ids // 7

    ids = np.array([100_000, 3], np.int64)
    for program in (square, jax.jit(square).lower(ids)):
        assert not xladiff.check(program, ids, expected=square(ids))
        narrow = xladiff.check(program, ids, expected=jax.jit(square)(ids))
        assert narrow and "x64=True keeps them" in str(narrow)
    wide = xladiff.check(square, ids, expected=square(ids), x64=True)
    assert wide and "64-bit types on, unlike in your jax" in str(wide)


@pytest.mark.slow
def test_weights_that_a_function_closes_over_are_kept_and_never_generated(tmp_path):
    weights, ones = jnp.arange(600, dtype=np.int32), np.ones(600, np.int32)

    def scaled(x, unused=0):
        return weights * x

    for program in (scaled, jax.jit(scaled).lower(ones), jax.export.export(jax.jit(scaled))(ones)):
        assert xladiff.check(program, ones, expected=weights)
    assert xladiff.check(scaled, ones, 7, expected=weights)
    shape, other = jax.ShapeDtypeStruct(ones.shape, ones.dtype), weights + 1
    assert xladiff.diff(scaled, shape, against=lambda x: (other - 1) * x)
    assert not xladiff.diff(scaled, shape, against=lambda x: other * x)
    assert xladiff.record(scaled, ones, output=tmp_path / "case") and xladiff.check(tmp_path / "case")


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (lambda x: {"a": x.astype("i1"), "b": x}, "(a) is 4xi32, but 4xi8 was expected"),
        (lambda x: {"a": x, "c": x}, "has the key b, but c was expected"),
        (lambda x: {"a": x}, "gives 2 outputs, and not 1"),
    ],
)
def test_two_functions_differ_in_the_types_keys_and_number_of_their_outputs(other, words):
    outcome = xladiff.diff(lambda x: {"a": x, "b": x}, X, against=other, allow="rounding")
    assert outcome.exit_status == 1 and words in str(outcome)


def test_no_source_line_is_xladiffs_own():
    explanation = xladiff.explain(jnp.tanh, TENTHS / 9, reference="reference")
    assert "jax_programs.py" not in str(explanation) and "test_api_functions.py" in str(explanation)


def test_a_function_against_its_real_run_without_jit():
    calls = []

    @jax.jit
    def noted(a):
        calls.append(isinstance(a, jax.core.Tracer))
        return a + calls[-1]

    assert not xladiff.check(noted, X, expected=noted) and calls == [True, False]
    assert xladiff.check(lambda a, b: a * b, X, 3, expected=lambda a, b: a + a + a)


def test_a_function_for_several_devices():
    rows = NamedSharding(AbstractMesh((4,), ("x",)), PartitionSpec("x"))
    lowered = jax.jit(jnp.sum).trace(jax.ShapeDtypeStruct(X.shape, X.dtype, sharding=rows))
    lowered = lowered.lower(lowering_platforms=("cpu",))
    assert "num_partitions = 4" in lowered.as_text()
    assert xladiff.check(lowered, X, expected=np.int32(6))


def test_results_print_as_reports():
    def tenth(a):
        return {"<b>": a / 10}

    verdict = xladiff.check(tenth, TENTHS, expected=TENTHS / 10)
    outcome = xladiff.diff(tenth, TENTHS, backends=["cpu", "interpreter"])
    assert str(verdict).startswith("differs: <tenth> on cpu") and "groups of identical bits" in str(outcome)
    assert isinstance(outcome.results[0], xladiff.Verdict) and repr(outcome) == str(outcome)
    for result in (verdict, outcome):
        assert result._repr_html_().startswith("<iframe sandbox")
        page = html.unescape(result._repr_html_())
        assert "&lt;tenth&gt;" in page and "['<b>']" not in page
    assert xladiff.check(lambda a: a, X, expected=X)._repr_html_().startswith("<pre>exact: &lt;&lt;lambda")


@pytest.mark.slow
def test_explain_and_reduce_take_a_function(tmp_path):
    def model(a, *, by):
        return {"tenth": -(a + by) / 10}

    options = {"kwargs": {"by": np.float32(1)}}
    found = xladiff.explain(model, TENTHS, **options)
    assert not found and (found.cause, found.op["name"]) == ("reciprocal", "stablehlo.divide")
    assert "test_api_functions.py" in str(found) and "reciprocal" in found._repr_html_()
    assert xladiff.check(model, TENTHS, expected=-(TENTHS + 1) / 10, backend=found.workaround, **options)
    reduced = xladiff.reduce(model, TENTHS, output=tmp_path / "small", **options)
    assert reduced.ops < reduced.original_ops and "reduced to" in str(reduced)
    assert xladiff.check(reduced.case).status is xladiff.Status.DIFFERS
    with pytest.raises(xladiff.BadInput, match="nothing to reduce"):
        xladiff.reduce(lambda a: a + 1, X, output=tmp_path / "none")


def test_audit_takes_a_function():
    found = xladiff.audit(lambda a: jnp.sqrt(a - 1) * 2, TENTHS)
    assert found and not found.faults and found.first_nonfinite["name"] == "stablehlo.sqrt"
    assert "first NaN" in repr(found) and "stablehlo.sqrt" in found._repr_html_()


def test_record_takes_a_function_with_its_options_and_names(tmp_path):
    def tenth(a):
        return {"y": a / 10}

    both = {"output": tmp_path / "case", "backends": ["cpu", "interpreter"]}
    refused = xladiff.record(tenth, TENTHS, **both)
    assert not refused and "nothing was recorded" in str(refused) and not (tmp_path / "case").exists()
    strict = jax.jit(tenth, compiler_options={"xla_disable_hlo_passes": "algsimp"})
    assert xladiff.record(strict, TENTHS, **both).case == tmp_path / "case"
    assert xladiff.check(tmp_path / "case").outputs[0].name == "y" and xladiff.check(tmp_path / "case")
    with pytest.raises(xladiff.BadInput, match="exists"):
        xladiff.record(tenth, TENTHS, **both)
    assert xladiff.record(tenth, TENTHS, update=True, allow="rounding", **both)
    assert "compile_options" not in (tmp_path / "case" / "case.toml").read_text()
    assert xladiff.check(tenth, TENTHS, expected=TENTHS / 10, allow="rounding").rounding == "within"
