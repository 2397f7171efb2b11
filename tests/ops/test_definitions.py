"""The types that the definitions give, and what the builder refuses."""

import pickle
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from tests.ops.support import graph_of, parsed_graph
from tests.support import ROOT
from xladiff.base import TensorType, Unsupported, element_named
from xladiff.ir import (
    Block,
    ConvolutionDimensions,
    DotDimensions,
    DotSide,
    Graph,
    IndexDimensions,
    Value,
    to_text,
    uses,
)
from xladiff.ops import Builder, IllTyped, as_stated, definition, definitions
from xladiff.oracle import evaluate

IMAGE = np.random.default_rng(0).normal(size=(2, 4, 9, 7)).astype("f4")


def many_ops(x):
    def loss(x):
        y = lax.conv_general_dilated(x, x[:, :2, :3, :2], (2, 1), ((1, -1), (0, 2)), (1, 2), (2, 1), None, 2)
        y = lax.reduce_window(y, -np.inf, lax.max, (1, 1, 2, 3), (1, 1, 1, 2), "SAME")
        rows = jax.vmap(lambda row, at: row[at])(y, jnp.argmax(y, 1)[:, 0, :2])
        return jnp.einsum(
            "abcd,aecd->abe", jnp.cumsum(rows, 2), jnp.pad(rows, 1)[1:-1, :, ::-1][:, :, 2:, 2:]
        ).sum()

    moved = lax.fori_loop(0, 2, lambda i, y: lax.cond(i > 0, lambda: y.at[i].set(x[0]), lambda: y / 2), x)
    filtered = jnp.fft.irfft(jnp.fft.rfft(lax.dynamic_slice_in_dim(x, jnp.argmax(x), 2, 2)), 7)
    return jax.grad(loss)(moved), lax.top_k(jnp.concatenate([jnp.sort(x), x], 1), 2), x.view("u1").T, filtered


@pytest.fixture(scope="module")
def graph():
    return graph_of(many_ops, IMAGE)


def test_each_definition_gives_the_types_that_jax_does(graph):
    kinds = {op.kind for op in graph.walk()}
    assert {"convolution", "dot_general", "gather", "scatter", "select_and_scatter", "while", "pad"} <= kinds
    assert {"fft", "dynamic_slice", "iota", "sort"} <= kinds
    for op in graph.walk():
        assert list(definition(op).types(op)) == [value.type for value in op.results], op.name


def with_one_operand_changed(op):
    """The op on new values, one of which has another rank, size or element type."""
    for at, value in enumerate(op.operands):
        shape, element = value.type.shape, value.type.element
        other = element_named("i32" if element.is_inexact else "f32")
        for type in (((*shape, 2), element), (tuple(size + 1 for size in shape), element), (shape, other)):
            operands = [Value(operand.type) for operand in op.operands]
            operands[at] = Value(TensorType(*type))
            yield replace(op, operands=tuple(operands))


def test_a_type_rule_refuses_what_mlir_does():
    modules = (path.read_bytes() for path in sorted(ROOT.glob("corpora/ops/*/model.mlir")))
    one_of_each = {op.kind: op for text in modules for op in parsed_graph(text).main.ops}
    accepted = refused = 0
    for op in one_of_each.values():
        if definition(op).types is as_stated:
            continue
        for changed in with_one_operand_changed(op):
            try:
                changed = replace(changed, results=tuple(map(Value, definition(op).types(changed))))
            except (IllTyped, Unsupported):
                refused += 1
                continue
            accepted += 1
            parsed_graph(to_text(Graph(Block(tuple(uses(changed)), (changed,), changed.results))).encode())
    assert len(one_of_each) > 60 and accepted > 50 and refused > 200


def test_dimensions_are_spelled_as_they_were_read(graph):
    for op in graph.walk():
        if op.kind in ("gather", "scatter"):
            read = IndexDimensions.of(op)
            assert IndexDimensions.of(replace(op, attributes=read.attributes(op.kind))) == read
        elif op.kind == "convolution":
            spelled = ConvolutionDimensions.of(op).attributes
            assert Builder().emit(op.kind, op.operands, spelled).type == op.result.type
        elif op.kind == "dot_general":
            assert (
                Builder().emit(op.kind, op.operands, DotDimensions.of(op).attributes).type == op.result.type
            )


def test_a_graph_that_was_evaluated_is_sent_without_what_was_computed_for_it(graph):
    before = len(pickle.dumps(graph))
    outputs = evaluate(graph, [IMAGE]).outputs
    assert len(pickle.dumps(graph)) == before
    again = evaluate(pickle.loads(pickle.dumps(graph)), [IMAGE]).outputs
    assert all(np.array_equal(*pair) for pair in zip(outputs, again, strict=True))


@pytest.mark.parametrize(
    ("kind", "types", "attributes", "shape"),
    [
        ("add", "2xf32 3xf32", {}, None),
        ("add", "2xf32 2xi32", {}, None),
        ("add", "2xf32 2xf32", {}, (3,)),
        ("popcnt", "2xf32", {}, None),
        ("chlo.broadcast_add", "2x3xf32 2xf32", {}, None),
        ("transpose", "2x3xf32", {"permutation": [0, 0]}, None),
        ("dynamic_reshape", "2x3xf32 2xi64", {}, (6,)),
        ("reduce_scatter", "3xf32", {"scatter_dimension": 0, "replica_groups": np.array([[0, 1]])}, None),
        ("negate", "2xf32 2xf32", {}, None),
        ("select", "2xi32 2xf32 2xf32", {}, None),
        ("reshape", "2x3xf32", {}, (5,)),
        ("broadcast_in_dim", "2xf32", {"broadcast_dimensions": [0]}, (3, 2)),
        ("slice", "4xf32", {"start_indices": [1], "limit_indices": [5], "strides": [1]}, None),
        ("concatenate", "2x3xf32 2x4xf32", {"dimension": 0}, None),
        ("dynamic_update_slice", "2xf32 3xf32 i32", {}, None),
        (
            "dot_general",
            "2x3xf32 4x2xf32",
            DotDimensions(DotSide((), [1]), DotSide((), [0])).attributes,
            None,
        ),
    ],
)
def test_the_builder_refuses_operands_that_do_not_fit(kind, types, attributes, shape):
    operands = [Value(TensorType.parse(each)) for each in types.split()]
    with pytest.raises(IllTyped, match=kind):
        Builder().emit(kind, operands, attributes, shape=shape)


def test_only_control_flow_and_collectives_have_neither_a_value_nor_an_expansion():
    lacking = [each for each in definitions().values() if not (each.value or each.expansion)]
    assert lacking and all(each.is_control or each.is_collective for each in lacking)


def test_only_calls_have_no_type_rule():
    unchecked = {kind for kind, found in definitions().items() if found.types is as_stated}
    assert {kind for kind in unchecked if not kind.startswith("@")} == {"func.call", "composite"}
