"""A capture against another run: it passes only if every call is accounted for."""

import json
import sys
import threading

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import xladiff as api
from tests.support import OTHER_PYTHON, ROOT, needs_other_jax, table_of, write, xladiff

X = np.arange(4, dtype=np.int32)
TENTHS = np.arange(64, dtype=np.float32)


def failure_of(folder, calls, **options):
    """The report of a run that must not pass."""
    with pytest.raises(AssertionError) as failure, api.capture(against=folder, **options):
        calls()
    return str(failure.value)


def test_static_arguments_find_their_partners_in_any_order(tmp_path):
    scale = jax.jit(lambda a, by: a * by, static_argnums=1)
    with api.capture(tmp_path):
        scale(X, 2), scale(X, 3), scale(X, 4)
    with api.capture(against=tmp_path) as run:
        scale(X, 3), scale(X, 4), scale(X, 2)
    assert [result.status for result in run.results] == ["exact"] * 3
    assert "no partner" in failure_of(tmp_path, lambda: (scale(X, 3), scale(X, 2)))


def test_only_what_differs_on_equal_inputs_is_blamed(tmp_path):
    def calls(first, last):
        def produce(a):
            return a + first

        def innocent(a):
            return a * 2

        def finish(a):
            return a - last

        jax.jit(finish)(jax.jit(innocent)(jax.jit(produce)(X)))

    with api.capture(tmp_path):
        calls(1, 1)
    report = failure_of(tmp_path, lambda: calls(2, 2))
    assert "differs on equal inputs is step 0 of produce" in report and "the lowering changed" in report
    assert "innocent-0 on cpu: it got other inputs in this run (a); on the recorded ones it is" in report
    assert f"differs: {tmp_path / 'finish-0'}" in report


def test_a_real_change_is_not_taken_for_rounding(tmp_path):
    with api.capture(tmp_path):
        jax.jit(lambda a: a / 10)(TENTHS)
    with api.capture(against=tmp_path, allow="rounding") as run:
        jax.jit(lambda a: a / 5 / 2)(TENTHS)
    assert run.results[0].passed
    report = failure_of(tmp_path, lambda: jax.jit(lambda a: a / 10.001)(TENTHS), allow="rounding")
    assert "beyond rounding" in report
    report = failure_of(tmp_path, lambda: jax.jit(lambda a: jnp.abs(a) / 11)(TENTHS))
    assert "ops: abs 0 -> 1" in report


def test_a_run_that_does_not_repeat_has_no_verdict(tmp_path):
    double = jax.jit(lambda a: a * 2)
    with api.capture(tmp_path):
        double(X), double(X + 1)
    assert "no verdict" in failure_of(tmp_path, lambda: (double(X), double(X + 2)))


def test_rounding_does_not_excuse_other_inputs_that_came_before_it(tmp_path):
    def steps(divide, first):
        step = jax.jit(lambda a: divide(a) + 1)
        step(step(first))

    def otherwise(a):
        return jax.lax.optimization_barrier(a / 3) * 0.3

    with api.capture(tmp_path):
        steps(lambda a: a / 10, TENTHS)
    with api.capture(against=tmp_path, allow="rounding") as run:
        steps(otherwise, TENTHS)
    assert [result.status for result in run.results] == ["within-tolerance"] * 2
    assert "1 call got other inputs" in str(run)
    report = failure_of(tmp_path, lambda: steps(otherwise, TENTHS + 1), allow="rounding")
    assert "no earlier difference explains that" in report


def test_a_function_whose_types_changed_does_not_pass(tmp_path):
    def model(a):
        return a * 2

    with api.capture(tmp_path):
        jax.jit(lambda a: a + 1)(X), jax.jit(model)(X)
    report = failure_of(tmp_path, lambda: (jax.jit(lambda a: a + 1)(X), jax.jit(model)(TENTHS)))
    assert "no verdict: model takes arrays of other types" in report


def train(rates, update=lambda w, rate, _: w - w * rate / 10):
    def step(w, rate, number):
        return update(w, rate, number)

    w, jitted = TENTHS, jax.jit(step, donate_argnums=0, keep_unused=True)
    for number, rate in enumerate(rates):
        w = jitted(w, np.float32(rate), number)
    return w


def rounded_otherwise(w, rate, _):
    return w - jax.lax.optimization_barrier(w * rate / 3) * 0.3


def test_every_call_counts(tmp_path):
    with api.capture(tmp_path):
        -train([1] * 8)
    with api.capture(against=tmp_path) as run:
        -train([1] * 8)
    assert "compared only by checksums: 6 of 9 calls" in str(run)
    late = failure_of(tmp_path, lambda: -train([1] * 8, lambda w, rate, n: w - w * rate / 10 + (n == 5)))
    assert "step 5 of step" in late and "other checksums" in late and "with --step 5" in late
    for calls, words in [
        (lambda: -train([1] * 5 + [9] * 3), "step (step 5) got other inputs in this run (rate)"),
        (lambda: train([1] * 8), "the capture calls negative, and this run does not"),
        (
            lambda: (-train([1] * 8), train([1])),
            "this run has 1 more call of step than the capture, from step 8",
        ),
        (lambda: abs(-train([1] * 8)), "this run calls abs"),
    ]:
        assert f"no verdict: {words}" in failure_of(tmp_path, calls)


def test_data_in_another_order_is_other_data_unless_threads_decide_the_order(tmp_path):
    double = jax.jit(lambda a: a * 2)

    def in_threads(*arrays):
        for array in arrays:
            thread = threading.Thread(target=double, args=[array])
            thread.start(), thread.join()

    with api.capture(tmp_path / "main"):
        double(X), double(X + 1)
    assert "other inputs" in failure_of(tmp_path / "main", lambda: (double(X + 1), double(X)))
    with api.capture(against=tmp_path / "main"):
        in_threads(X + 1, X)
    assert "other inputs" in failure_of(tmp_path / "main", lambda: in_threads(X + 2, X))


@pytest.mark.slow
def test_after_a_tolerated_difference_later_calls_are_judged_and_outside_data_is_exact(tmp_path):
    def wrong_at_4(w, rate, number):
        return rounded_otherwise(w, rate, number) * jnp.where(number == 4, 1.01, 1)

    with api.capture(tmp_path):
        jnp.sum(train([1] * 6))
    with api.capture(against=tmp_path, allow="rounding") as run:
        jnp.sum(train([1] * 6, rounded_otherwise))
    assert run.results[0].status == "within-tolerance"
    report = failure_of(tmp_path, lambda: jnp.sum(train([1] * 6, wrong_at_4)), allow="rounding")
    assert "differs: step (step 4)" in report
    nudged = [1] * 5 + [np.nextafter(np.float32(1), 2)]
    report = failure_of(tmp_path, lambda: jnp.sum(train(nudged, rounded_otherwise)), allow="rounding")
    assert "step (step 5) got other inputs in this run (rate)" in report


def test_calls_that_are_too_many_to_judge_pass_only_if_they_were_not_asked_about(tmp_path):
    with api.capture(tmp_path, calls=1):
        train([0.1] * 110)
    report = failure_of(
        tmp_path, lambda: train([0.1] * 110, lambda w, rate, _: w - w * rate * 0.100001), rtol=1e-4
    )
    assert "could not be judged" in report
    with api.capture(against=tmp_path, calls=1, rtol=1e-4) as run:
        train([0.1] * 110, lambda w, rate, _: w - w * rate * 0.100001)
    assert "109 calls gave other results, and were not among the steps to judge" in str(run)


def test_a_baseline_that_did_not_end_well_is_no_baseline(tmp_path):
    with pytest.raises(ZeroDivisionError), api.capture(tmp_path):
        train([1]), 1 / 0
    assert "exited with status 1" in failure_of(tmp_path, lambda: train([1]))
    document = json.loads((tmp_path / "capture.json").read_text())
    write(tmp_path / "capture.json", json.dumps(document | {"command_status": None}))
    assert "was cut short" in failure_of(tmp_path, lambda: train([1]))


@pytest.mark.slow
def test_a_changed_setting_is_named(tmp_path):
    draw, key = jax.jit(lambda key: jax.random.bits(key, (4,))), np.uint32([0, 3])
    with api.capture(tmp_path), jax.threefry_partitionable(False):
        draw(key)
    assert "changed: jax_threefry_partitionable: False -> True" in failure_of(tmp_path, lambda: draw(key))


def test_a_reference_is_followed_through_its_updates(tmp_path):
    def calls(start):
        count = jax.new_ref(jnp.asarray(X))
        add = jax.jit(lambda a: jax.ref.addupdate(count, ..., a))
        for number in range(5):
            add(X * (start if number == 4 else 1))

    with api.capture(tmp_path):
        calls(1)
    with api.capture(against=tmp_path):
        calls(1)
    assert "(step 4) got other inputs" in failure_of(tmp_path, lambda: calls(2))


@pytest.mark.slow
def test_a_call_that_does_not_repeat_is_found_and_not_taken_for_a_change(tmp_path):
    """The CPU has one op that is like a GPU's atomic additions in this."""

    def calls(shift=0):
        def noisy(a):
            return a + shift + jax.lax.rng_uniform(np.float32(0), np.float32(0.01), a.shape)

        a, step = TENTHS, jax.jit(noisy)
        for _ in range(5):
            a = step(a)

    with api.capture(tmp_path) as run:
        calls()
    assert "noisy gave other bits when repeated" in str(run)
    assert table_of(tmp_path / "noisy-0")["tolerance"] == {"allow": ["rounding"]}
    with api.capture(against=tmp_path) as run:
        calls()
    assert [result.status for result in run.results] == ["within-tolerance"]
    # XLA seeds every process alike, so a worker may draw the very numbers of one of the calls.
    statuses = sorted(xladiff("sweep", tmp_path, "--json").statuses)
    assert statuses in ([first, *["within-tolerance"] * 2] for first in ("exact", "within-tolerance"))
    assert xladiff("sweep", tmp_path, "--exact").status == 1
    failure_of(tmp_path, lambda: calls(1))


def test_format_1_says_what_it_cannot_tell():
    def calls(steps):
        @jax.jit
        def step(state):
            return {"w": state["w"] * 3 + 1}

        states = [{"w": X}]
        for _ in range(steps):
            states.append(step(states[-1]))
        jnp.negative(states[2]["w"])

    folder = ROOT / "tests/stored/capture-1"
    with api.capture(against=folder) as run:
        calls(2)
    assert "has format 1, which holds only the chosen calls" in str(run)
    assert "cannot tell whether all calls of step are the same" in failure_of(folder, lambda: calls(5))


def test_a_gradient_with_respect_to_an_integer_is_a_result_like_any_other(tmp_path):
    slopes = jax.jit(jax.grad(lambda a, n: (a * n).sum(), (0, 1), allow_int=True))
    with api.capture(tmp_path) as run:
        slopes(TENTHS[:4], X)
    assert api.check(run.cases[0])
    assert "other inputs" in failure_of(tmp_path, lambda: slopes(TENTHS[:4], X + 1))


@needs_other_jax
@pytest.mark.slow
def test_arrays_that_a_function_closes_over_are_compared_across_releases(tmp_path):
    script = (
        "import jax, numpy as np, sys\nw = np.arange(999) * int(sys.argv[1])\njax.jit(lambda a: a * w)(2)"
    )
    assert xladiff("capture", "-o", tmp_path, "--", OTHER_PYTHON, "-c", script, 1).status == 0
    for factor, status in [(1, 0), (2, 1)]:
        assert (
            xladiff("capture", "--against", tmp_path, "--", sys.executable, "-c", script, factor).status
            == status
        )
