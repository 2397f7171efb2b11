"""PyTorch functions and modules as the reference of `verify`."""

import copy

import pytest

import xladiff
from tests.cases.pytorch import skip_without_pytorch

skip_without_pytorch()

import torch  # noqa: E402
from torch import nn  # noqa: E402

pytestmark = pytest.mark.slow
QUICK = {"seconds": 0.5}


def softmax(x):
    return torch.softmax(x, -1)


def test_a_function_is_a_reference_at_many_sizes():
    def by_hand(x):
        exponentials = (x.float() - x.float().amax(-1, keepdim=True)).exp()
        return (exponentials / exponentials.sum(-1, keepdim=True)).to(x.dtype)

    for sizes in ({"M": 1, "N": 300}, {"M": 9, "N": 17}):
        result = xladiff.verify(by_hand, softmax, "MxNxbf16", sizes=sizes, **QUICK)
        assert result, result
    assert xladiff.verify(lambda x: by_hand(x) * 1.05, softmax, "MxNxbf16", **QUICK).exit_status == 1


def test_a_function_that_names_no_library_follows_the_kernel():
    assert xladiff.verify(torch.relu, lambda x: x.clamp(min=0), "8xf32", **QUICK)


class WrongSlope(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x * 2

    @staticmethod
    def backward(context, upstream):
        return upstream * 2.5


def test_gradients_come_from_autograd():
    x = torch.linspace(-1, 2, 24)
    assert xladiff.verify(WrongSlope.apply, lambda x: x * 2, x, **QUICK)
    result = xladiff.verify(WrongSlope.apply, lambda x: x * 2, x, grad=True, **QUICK)
    assert result.exit_status == 1 and "the gradient of" in str(result)


class Embedder(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.table, self.norm, self.double = nn.Embedding(11, 6), nn.BatchNorm1d(6), lambda x: x * 2

    def forward(self, ids):
        return self.norm(self.double(self.table(ids)).tanh())


def test_the_gradients_of_parameters_are_checked_and_the_model_is_left_as_it_was():
    model, ids = Embedder(), torch.arange(20) % 11
    before = copy.deepcopy(model.state_dict())
    compiled = torch.compile(model, backend="aot_eager")
    result = xladiff.verify(compiled, model, ids, grad=True, **QUICK)
    assert result, result
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert all(parameter.grad is None for parameter in model.parameters())
    twin = copy.deepcopy(model)
    twin.double = WrongSlope.apply
    assert "the gradient of table.weight is wrong" in str(
        xladiff.verify(twin, model, ids, grad=True, **QUICK)
    )


def test_ids_alone_are_not_counted_as_many_kinds_of_values():
    table = nn.Embedding(11, 6)
    result = xladiff.verify(table, table, torch.arange(11), allow="contiguous-only")
    assert result and "values: given;" in str(result), result


def test_a_compiled_kernel_never_falls_back_to_eager():
    compiles = []

    def counting(graph, examples):
        compiles.append(graph)
        return graph

    compiled = torch.compile(lambda x: x + 1, backend=counting, dynamic=False)
    with torch._dynamo.config.patch(recompile_limit=1):
        for size in (64, 65, 100):
            assert xladiff.verify(
                compiled, lambda x: torch.add(x, 1), torch.ones(size), trial="values=normal"
            )
    assert len(compiles) == 3


def test_a_wrong_lowering_gives_no_verdict(monkeypatch):
    """torch-mlir lacks hypot, so the entry in PyTorch's table of decompositions lowers it."""
    monkeypatch.setitem(torch._decomp.decomposition_table, torch.ops.aten.hypot.default, torch.add)
    for kernel in (torch.hypot, torch.add):
        result = xladiff.verify(kernel, torch.hypot, "64xf32", "64xf32", **QUICK)
        assert result.exit_status == 3 and "float64" in str(result)


def test_a_reference_that_cannot_be_lowered_or_raises():
    result = xladiff.verify(torch.relu, lambda x: x[x > 0], torch.ones(8), **QUICK)
    assert result.exit_status == 3 and "aten.index at" in str(result)
    with pytest.raises(xladiff.BadInput, match="the reference raised"):
        xladiff.verify(torch.relu, lambda x: torch.mm(x, x), "2x3xf32", **QUICK)


ONE = {"trial": "values=normal"}


def test_what_the_reference_writes_to_an_input_is_compared():
    def accumulate(x, total):
        total[1:].add_(x)

    def of(kernel):
        return xladiff.verify(kernel, accumulate, torch.ones(3), torch.ones(4), allow="in-place", **ONE)

    def subtract(x, total):
        total[1:].sub_(x)

    assert of(accumulate)
    assert "total after the call is wrong" in str(of(subtract))


def test_no_gradient_of_a_parameter_is_left_out():
    weight, x = nn.Parameter(torch.ones(4)), torch.ones(4)
    result = xladiff.verify(lambda x: x * weight.detach(), lambda x: x * weight, x, grad=True, **ONE)
    assert "the gradient of weight is wrong" in str(result)
    model = nn.PReLU()
    with pytest.raises(xladiff.BadInput, match="the reference's weight"):
        xladiff.verify(copy.deepcopy(model).requires_grad_(False), model, x, grad=True, **ONE)


def test_a_kernel_may_refuse_the_values_that_the_reference_refuses():
    loss = torch.nn.functional.binary_cross_entropy
    result = xladiff.verify(loss, loss, "8xf32", "8xf32", **ONE)
    assert result.exit_status == 3 and "both raise" in str(result)


def test_a_python_number_is_an_output():
    assert xladiff.verify(lambda x: (x.sum().item(), len(x)), lambda x: (torch.sum(x), 8), "8xf32", **ONE)


def layer_norm(x):
    return torch.layer_norm(x, [16], torch.linspace(-2, 2, 16))


@pytest.mark.parametrize(
    "op, spelling, trial",
    [
        (layer_norm, "64x16xf32", "values=offset"),
        (nn.AdaptiveAvgPool2d((4, 3)), "2x4x9x10xf32", "values=normal,seed=16"),
    ],
)
def test_the_gradient_of_pytorchs_own_kernel_passes(op, spelling, trial):
    result = xladiff.verify(op, op, spelling, grad=True, trial=trial)
    assert result, result
