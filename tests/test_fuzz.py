"""The generator's programs have one right answer, and campaigns report real faults once."""

import signal

import pytest

from tests.support import ROOT, needs_old_jax, started, table_of, wait_for, xladiff
from xladiff.compare.outputs import identical
from xladiff.errors import XladiffError
from xladiff.execution.session import Session
from xladiff.fuzz.generator import OP_KINDS, Steering, generate
from xladiff.graph.editing import count_ops
from xladiff.graph.printing import to_text
from xladiff.model.backend import CPU, BackendSpec
from xladiff.model.program import Source
from xladiff.reference import Liberty, evaluate
from xladiff.values.types import element_named


@pytest.fixture(scope="module")
def samples():
    return [generate(7, index) for index in range(400)]


def test_the_same_seed_gives_the_same_programs(samples):
    texts = [to_text(sample.graph) for sample in samples]
    assert [to_text(generate(7, index).graph) for index in (30, 3)] == [texts[30], texts[3]]
    assert identical(generate(7, 3).inputs, samples[3].inputs)
    assert to_text(generate(8, 3).graph) != texts[3]
    assert len(set(texts)) == len(texts)


def test_programs_have_about_twenty_ops_of_many_kinds(samples):
    assert 15 <= sum(count_ops(sample.graph) for sample in samples) / len(samples) <= 30
    assert len(OP_KINDS) >= 70


@pytest.mark.parametrize("kind", sorted(OP_KINDS))
def test_each_op_of_the_table_makes_a_valid_program(kind):
    sample = generate(0, 0, Steering(ops=frozenset([kind])))
    assert kind in {op.kind for op in sample.graph.walk()}
    with Session() as session:
        assert len(session.load(Source.of_text(to_text(sample.graph))).outputs) == len(sample.expected)


def test_nothing_is_rounded_overflows_or_is_left_open(samples):
    for sample in samples:
        evaluation = evaluate(sample.graph, sample.inputs)
        assert not evaluation.liberties and identical(evaluation.outputs, sample.expected)


def test_only_wrapping_lets_integers_overflow():
    wrapping = (generate(0, index, Steering(wrapping=True)) for index in range(60))
    taken = {
        liberty
        for each in wrapping
        for found in evaluate(each.graph, each.inputs).liberties.values()
        for liberty in found
    }
    assert taken == {Liberty.WRAPPING}


def test_a_real_compiler_gives_the_expected_answer(samples):
    """Either may have a fault of its own, but not both in one program."""
    with Session() as session:

        def agrees(sample, backend):
            try:
                program = session.load(Source.of_text(to_text(sample.graph)))
                return identical(session.run(program, backend, sample.inputs).outputs, sample.expected)
            except XladiffError:
                return False

        doubted = [sample for sample in samples if not agrees(sample, BackendSpec.parse("interpreter"))]
        assert len(doubted) < len(samples) / 4
        assert all(agrees(sample, CPU) or agrees(sample, CPU.as_eager()) for sample in doubted)


def test_dtype_steers_it():
    bf16 = element_named("bf16")
    assert all(
        "bf16" in to_text(generate(0, index, Steering(elements=frozenset([bf16]))).graph)
        for index in range(20)
    )


@needs_old_jax
def test_a_finding_is_a_reduced_case_and_is_not_reported_twice(tmp_path):
    words = ("fuzz", "--op", "scatter", "--count", 120, "--seed", 1, "-o", tmp_path, "--json")
    first = xladiff(*words)
    assert (first.status, first.json["programs"], first.json["invalid"]) == (1, 120, 0)
    for finding in first.json["findings"]:
        status = {"miscompile": ["differs"], "crash": ["crash", "compile-error"]}[finding["cause"]]
        assert xladiff("sweep", finding["case"], "--json").statuses[0] in status
        assert table_of(tmp_path / finding["case"])["tags"] == [f"cause:{finding['cause']}"]
    second = xladiff(*words)
    assert (second.status, second.json["findings"]) == (0, [])
    assert second.json["duplicates"] >= len(first.json["findings"])


def test_it_mutates_a_corpus(tmp_path):
    words = ("fuzz", "--from", ROOT / "corpora" / "dynamic", "--count", 24, "-o", tmp_path, "--json")
    assert [xladiff(*words).json[key] for key in ("programs", "invalid")] == [24, 0]


@pytest.mark.parametrize(("options", "status"), [("--op nonsense", 2), ("--dtype f33", 2), ("-b cuda:99", 3)])
def test_a_campaign_that_cannot_start(options, status, tmp_path):
    assert xladiff("fuzz", "--count", 1, "-o", tmp_path, *options.split()).status == status


@needs_old_jax
def test_ctrl_c_keeps_the_findings(tmp_path):
    with started("fuzz", "--op", "scatter", "--seed", 1, "--seconds", 200, "-o", tmp_path) as fuzzer:
        wait_for(lambda: list(tmp_path.glob("cpu-*/case.toml")), 200)
        fuzzer.send_signal(signal.SIGINT)
        assert str(tmp_path) in fuzzer.communicate(timeout=60)[0]
        assert fuzzer.returncode == 1
    assert "invalid" not in xladiff("sweep", tmp_path, "--json").statuses
