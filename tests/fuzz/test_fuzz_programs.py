"""The programs of each mode are valid, and have the answer that the generator says."""

import contextlib

import pytest

from tests.fuzz.support import generate, has_condition
from xladiff.base import BadInput, XladiffError, element_named, identical
from xladiff.fuzz import Mode, Programs, Steering, kinds_named
from xladiff.ir import count_ops, to_text
from xladiff.model import CPU, BackendSpec, Source
from xladiff.ops import SpecFreedom, definitions
from xladiff.oracle import evaluate
from xladiff.runtime import Session
from xladiff.sharding import unsharded


def kinds_of(mode):
    """The ops that `--op` takes in this mode."""
    kinds = set()
    for kind in definitions():
        with contextlib.suppress(BadInput):
            kinds |= kinds_named([kind], [mode])
    return kinds


OP_KINDS = kinds_of(Mode.EXACT)
COLLECTIVE_KINDS = kinds_of(Mode.SHARDED) - OP_KINDS


@pytest.fixture(scope="module")
def samples():
    return [generate(7, index) for index in range(200)]


def test_the_same_seed_gives_the_same_programs(samples):
    texts = [to_text(sample.graph) for sample in samples]
    assert [to_text(generate(7, index).graph) for index in (30, 3)] == [texts[30], texts[3]]
    assert identical(generate(7, 3).inputs, samples[3].inputs)
    assert to_text(generate(8, 3).graph) != texts[3]
    assert len(set(texts)) == len(texts)


def test_programs_have_about_twenty_ops_of_many_kinds(samples):
    assert 15 <= sum(count_ops(sample.graph) for sample in samples) / len(samples) <= 30
    assert len(OP_KINDS) >= 70 and len(COLLECTIVE_KINDS) == 6


@pytest.mark.parametrize("kind", sorted(OP_KINDS))
def test_each_op_of_the_table_makes_a_valid_program(kind):
    sample = generate(0, 0, Steering(ops=frozenset([kind])))
    assert kind in {op.kind for op in sample.graph.walk()}
    with Session() as session:
        assert len(session.load(Source.of_text(to_text(sample.graph))).outputs) == len(sample.expected)


def test_a_huge_factor_is_refused_before_its_values_are_drawn():
    programs = Programs(3, Steering(frozenset(["dot_general"]), frozenset([element_named("ui8")])))
    assert all(x.size < 10**7 for draw in range(30) for x in programs.make(Mode.EXACT, 20, draw).inputs)


def test_nothing_is_rounded_overflows_or_is_left_open(samples):
    for sample in samples:
        evaluation = evaluate(sample.graph, sample.inputs)
        assert not evaluation.freedoms and identical(evaluation.outputs, sample.expected)


def test_only_wrapping_lets_integers_overflow():
    wrapping = (generate(0, index, Steering(wrapping=True)) for index in range(60))
    taken = {
        freedom
        for each in wrapping
        for found in evaluate(each.graph, each.inputs).freedoms.values()
        for freedom in found
    }
    assert taken == {SpecFreedom.WRAPPING}


@pytest.mark.slow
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


def test_products_widen_unsigned_values_past_the_signed_range():
    """Only those tell zero extension from sign extension."""
    steering, results = Steering(frozenset(["dot_general"]), frozenset([element_named("ui8")])), set()
    for sample in (generate(0, index, steering) for index in range(40)):
        values = evaluate(sample.graph, sample.inputs).values
        for op in (op for op in sample.graph.main.ops if op.kind == "dot_general"):
            if any(x.type.element.name == "ui8" and (values[x] > 127).any() for x in op.operands):
                results.add(op.result.type.element.name)
    assert {"i32", "ui32"} <= results


def test_exact_programs_donate_and_have_layouts(samples):
    assert sum(has_condition(sample, "donated") for sample in samples) > 10
    assert sum(has_condition(sample, "layout") for sample in samples) > 10


@pytest.mark.slow
def test_sharded_programs_have_the_answer_of_their_unsharded_form():
    samples = [generate(0, index, mode=Mode.SHARDED) for index in range(300)]
    for sample in samples:
        evaluation = evaluate(unsharded(sample.graph), sample.inputs)
        assert not evaluation.freedoms and identical(evaluation.outputs, sample.expected)
    assert {op.kind for sample in samples for op in sample.graph.walk()} >= COLLECTIVE_KINDS
    assert sum(has_condition(sample, "uneven") for sample in samples) > 150
    assert any('{"a", "b"}' in sample.text for sample in samples)


@pytest.mark.parametrize("kind", sorted(COLLECTIVE_KINDS))
def test_real_devices_give_the_expected_answer_of_a_collective(kind):
    sample = generate(0, 0, Steering(frozenset([kind])), Mode.SHARDED)
    with Session() as session:
        program = session.load(Source.of_text(sample.text))
        assert program.partitions > 1 and identical(
            session.run(program, CPU, sample.inputs).outputs, sample.expected
        )


@pytest.mark.slow
def test_float_programs_put_each_common_function_after_each_common_op():
    pairs = set()
    for sample in (generate(5, index, mode=Mode.FLOAT) for index in range(0, 360, 2)):
        makers = {value: op.kind for op in sample.graph.main.ops for value in op.results}
        pairs |= {(makers.get(x), op.kind) for op in sample.graph.main.ops for x in op.operands}
    before = ("add", "multiply", "divide", "dot_general", "transpose", "reduce", "convert", "select", "tanh")
    assert {(op, function) for op in before for function in ("exponential", "log", "rsqrt", "sine")} <= pairs


def test_float_layers_reach_the_sizes_of_gpu_kernels():
    samples = [generate(0, index, Steering(large=True), Mode.FLOAT) for index in range(1, 40, 2)]
    products = [op for sample in samples for op in sample.graph.walk() if op.kind == "dot_general"]
    assert any(min(op.operands[1].type.shape[-2:]) >= 128 for op in products)
    with Session() as session:
        assert all(session.load(Source.of_text(sample.text)).outputs for sample in samples)
