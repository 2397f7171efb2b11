"""Calls with Python callbacks become cases that need no Python."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import io_callback

import xladiff as api
from tests.support import table_of, xladiff

X = np.arange(4, dtype=np.int32)


def squared(a):
    return jax.pure_callback(np.square, a, a)


def test_a_callback_that_only_checks_is_kept_and_still_raises(tmp_path):
    def refuse(_):
        raise ValueError("negative")

    @jax.jit
    def checked(a):
        return jax.lax.cond((a < 0).any(), lambda: jax.pure_callback(refuse, a, a), lambda: a) * 2

    def calls():
        checked(X)
        with pytest.raises(Exception, match="negative"):
            jax.block_until_ready(checked(-X))

    with api.capture(tmp_path) as run:
        calls()
    assert [case.name for case in run.cases] == ["checked-0"] and not run.not_kept
    assert xladiff("sweep", tmp_path, "-b", "cpu", "-b", "reference", "--json").statuses == ["exact"] * 2
    with api.capture(against=tmp_path):
        calls()


def test_the_answers_of_callbacks_are_inputs_and_their_arguments_are_outputs(tmp_path):
    numbers = iter(range(100))

    @jax.jit
    def asking(a):
        def body(a, odd):
            number = io_callback(lambda: np.int32(next(numbers)), a[0], ordered=True)
            return jax.lax.cond(odd, jax.jit(squared), lambda a: a + 1, a) + number, a

        return jax.lax.scan(body, a, jnp.array([True, False, True]))

    with api.capture(tmp_path):
        asking(X), asking(X)
    table = table_of(tmp_path / "asking-1")
    assert table["input_names"] == ["a", "callback0.result0", "callback1.result0"]
    assert table["output_names"][-1] == "callback1.argument0"
    files = (spec.partition("@")[2] for spec in (table["inputs"][1], table["expected"][-1]))
    counted, arguments = (np.fromfile(tmp_path / "asking-1" / file, np.int32) for file in files)
    assert counted.tolist() == [3, 4, 5] and arguments.tolist() == [0, 1, 2, 3, 8, 9, 12, 17]
    assert xladiff("sweep", tmp_path, "-b", "cpu", "-b", "reference", "--json").statuses == ["exact"] * 4


def test_other_answers_are_a_difference(tmp_path):
    def calls(offset):
        jax.jit(lambda a: jax.pure_callback(lambda b: b + offset, a, a) * 2)(X)

    with api.capture(tmp_path):
        calls(1)
    with pytest.raises(AssertionError, match="values from a Python callback"), api.capture(against=tmp_path):
        calls(2)


def test_a_callback_that_cannot_be_kept_is_named_by_its_line(tmp_path):
    @jax.jit
    def waiting(a):
        return jax.lax.while_loop(lambda a: squared(a).sum() < 99, lambda a: a + 1, a)

    with pytest.warns(RuntimeWarning, match="not whole"), api.capture(tmp_path):
        waiting(X), jax.jit(lambda a: a + 1)(X)
    outcome = xladiff("sweep", tmp_path)
    assert (
        outcome.status == 3 and f"(at test_callbacks.py:{squared.__code__.co_firstlineno + 1})" in outcome.out
    )


def test_a_sweep_misses_the_function_in_which_the_command_died(tmp_path):
    def fatal(a):
        return jax.pure_callback(lambda _: 1 / 0, a, a)

    with pytest.raises(Exception, match="division"), api.capture(tmp_path):
        jax.block_until_ready(jax.jit(fatal)(jax.jit(lambda a: a + 1)(X)))
    outcome = xladiff("sweep", tmp_path)
    assert outcome.status == 3 and "fatal (test_callbacks.py" in outcome.out
