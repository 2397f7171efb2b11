"""A program that is nested almost up to the limit gets a verdict from every command."""

import pytest

from tests.support import write, xladiff

DEPTH = 240  # of two brackets each
F32 = "tensor<f32>"


@pytest.fixture
def deep(tmp_path):
    opening = [f'%r{level} = "stablehlo.if"(%p) ({{' for level in range(DEPTH)]
    closing = [
        f"stablehlo.return %r{level} : {F32} }}, {{ stablehlo.return %a : {F32} }}) : (tensor<i1>) -> {F32}"
        for level in range(DEPTH, 0, -1)
    ]
    lines = [
        f"func.func @main(%a: {F32}, %p: tensor<i1>) -> {F32} {{",
        *opening,
        f"%r{DEPTH} = stablehlo.multiply %a, %a : {F32}",
        *closing,
        f"return %r0 : {F32} }}",
    ]
    return write(tmp_path / "deep.mlir", "\n".join(lines)), "main", "f32=3", "i1=1"


def test_it_is_evaluated(deep):
    assert xladiff("check", "reference", *deep, "--", "f32=9").status == 0


@pytest.mark.slow
@pytest.mark.parametrize(("command", "status"), [("explain", 1), ("audit", 0)])
def test_it_is_looked_into(command, status, deep):
    assert xladiff(command, *deep, "-b", "interpreter", "--", "f32=10").status == status
