"""The public Python surface, and the pytest plugin."""

import os
from collections import OrderedDict

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import xladiff
from tests.support import CASES, ROOT, add_case, binary, python, write

X = np.arange(4, dtype=np.int32)
BOTH = ["cpu", "interpreter"]


def subtract(a, b):
    return a - b


@pytest.mark.slow
def test_the_public_names():
    names = "BadInput CompileError Diff Status Unsupported Verdict Verification XladiffError assert_exact"
    names += " audit capture check diff explain kernel record reduce verify"
    assert xladiff.__all__ == names.split()
    assert all(hasattr(xladiff, name) for name in xladiff.__all__)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["path", "str", "text", "function", "jit", "lowered", "exported"])
def test_each_kind_of_program(form, tmp_path):
    path = write(tmp_path / "m.mlir", binary("subtract"))
    program = {
        "path": lambda: path,
        "str": lambda: str(path),
        "text": path.read_text,
        "function": lambda: subtract,
        "jit": lambda: jax.jit(subtract),
        "lowered": lambda: jax.jit(subtract).lower(X, X),
        "exported": lambda: jax.export.export(jax.jit(subtract))(X, X),
    }[form]()
    assert xladiff.check(program, 3 * X, jnp.asarray(X), expected=2 * X).status is xladiff.Status.EXACT
    verdict = xladiff.check(program, 3 * X, X, expected=X)
    assert not verdict and verdict.outputs[0].mismatches == 3
    assert xladiff.diff(program, 3 * X, X, backends=BOTH)


@pytest.mark.slow
def test_a_case_folder():
    assert xladiff.check(CASES / "forms" / "int8-mlp")
    assert not xladiff.diff(CASES / "bugs" / "subnormal-add", backends=BOTH)


@pytest.mark.slow
def test_pytrees_scalars_closures_keys_and_unused_arguments():
    weights = jnp.arange(4, dtype=jnp.int32) * 5

    def model(unused, tree, scale, key):
        return {"b": tree["x"] * scale + weights, "a": jax.random.bits(key, (2,), jnp.uint32)}

    arguments = (np.ones(9, np.float32), {"x": X}, 3, jax.random.key(1))
    xladiff.assert_exact(model, *arguments, expected=model(*arguments), backends=BOTH)


def test_64_bits_are_kept_and_no_setting_changes():
    before = dict(jax.config.values), dict(os.environ)
    wide = np.array([2**53 + 1], np.int64)
    xladiff.assert_exact(lambda a: a + 1, wide, expected=wide + 1, backends="cpu", x64=True)
    assert (dict(jax.config.values), dict(os.environ)) == before


@pytest.mark.slow
def test_assert_exact_compares_the_backends_with_each_other():
    xladiff.assert_exact(subtract, X, X)
    with pytest.raises(AssertionError, match="groups of identical bits"):
        xladiff.assert_exact(lambda a: a / 10, np.arange(64, dtype=np.float32), backends=BOTH)


@pytest.mark.parametrize(
    "options", [{"backends": "cpu"}, {"backends": ["cpu", "cuda:99"], "expected": 0 * X}, {"expected": X}]
)
def test_assert_exact_does_not_pass_without_a_pass(options):
    with pytest.raises(AssertionError):
        xladiff.assert_exact(subtract, X, X, **options)


def test_bad_input_is_told_from_a_difference():
    assert xladiff.check(binary("add"), X, expected=X).status is xladiff.Status.INVALID
    assert xladiff.check(binary("add"), X, X).status is xladiff.Status.INVALID
    for program, inputs, expected in [(binary("add"), [X], X), (3, [], X), (subtract, [X, X], [])]:
        with pytest.raises(xladiff.BadInput):
            xladiff.assert_exact(program, *inputs, expected=expected, backends="cpu")


@pytest.mark.slow
@pytest.mark.parametrize("from_stdin", [False, True])
def test_a_script_needs_no_main_guard(from_stdin, tmp_path):
    script = """print("once")
import asyncio, numpy as np, xladiff
async def cell():
    xladiff.assert_exact(lambda a: a + a, np.int32([1]), expected=np.int32([2]), backends="cpu")
asyncio.run(cell())"""
    options = {"env": os.environ | {"PYTHONPATH": str(ROOT)}, "input": script}
    outcome = python("-" if from_stdin else write(tmp_path / "script.py", script), **options)
    assert (outcome.status, outcome.out) == (0, "once\n"), outcome.err


def run_pytest(folder, *options):
    plugins = ("-p", "xladiff.pytest_plugin", "-p", "no:cacheprovider", *options)
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": str(ROOT)}
    return python("-m", "pytest", "-q", *plugins, cwd=folder, env=environment)


@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("-p", "xdist.plugin", "-n2")], ids=["alone", "xdist"])
def test_the_plugin_collects_cases_as_tests(options, tmp_path):
    pytest.importorskip("xdist") if options else None
    add_case(tmp_path / "good")
    add_case(tmp_path / "bad", wrong=True)
    add_case(tmp_path / "broken", extra="tagz = 1")
    add_case(tmp_path / "known", wrong=True, extra='[xfail]\ncpu = "why"')
    add_case(tmp_path / "fixed", extra='[xfail]\ncpu = "why"')
    outcome = run_pytest(tmp_path, "--xladiff-backend", "cpu", *options)
    assert outcome.status == 1
    assert "3 failed, 1 passed, 1 xfailed" in outcome.out
    assert "xladiff sweep bad -b cpu" in outcome.out


def test_without_its_option_the_plugin_does_nothing(tmp_path):
    add_case(tmp_path / "bad", wrong=True)
    write(
        tmp_path / "test_light.py",
        "import sys\ndef test():\n    assert not {'numpy', 'jax', 'click'} & set(sys.modules)",
    )
    assert run_pytest(tmp_path).out.splitlines()[-1].startswith("1 passed")


@pytest.mark.slow
def test_a_backend_that_skips_every_case_fails_the_session():
    assert (
        run_pytest(CASES / "forms" / "lapack-cholesky", ".", "--xladiff-backend", "interpreter").status == 1
    )


def test_expected_values_are_matched_by_key():
    def function(a):
        return OrderedDict(b=a, a=a + 1)

    assert xladiff.check(function, X, expected={"a": X + 1, "b": X})
    assert not xladiff.check(function, X, expected={"a": X, "b": X + 1})
    with pytest.raises(xladiff.BadInput, match="keys"):
        xladiff.check(function, X, expected={"x": X, "y": X + 1})


@pytest.mark.parametrize(
    ("inputs", "options"),
    [
        ((X, "4xi32=1"), {}),
        ((X, jax.ShapeDtypeStruct(X.shape, X.dtype)), {}),
        ((X, X), {"function": "other"}),
        ((X, X), {"backend": ["cpu"]}),
    ],
)
def test_arguments_that_make_no_sense(inputs, options):
    with pytest.raises(xladiff.BadInput):
        xladiff.check(subtract, *inputs, expected=X, **options)
