"""PyTorch programs in the API, through the real torch-mlir and XLA."""

import copy
import importlib.util
import subprocess
import sys

import jax.numpy as jnp
import pytest

import xladiff
from tests.cases.pytorch import skip_without_pytorch

skip_without_pytorch()

import torch  # noqa: E402
import torch.nn.functional as F  # noqa: E402
from torch import nn  # noqa: E402

pytestmark = pytest.mark.slow


def normal(*shape, dtype=torch.float32, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed)).to(dtype)


def line_of(text):
    with open(__file__) as file:
        return next(number for number, line in enumerate(file, 1) if line.rstrip().endswith(f"# {text}"))


class Root(nn.Module):
    def forward(self, x):
        return torch.sqrt(x)  # the root


class Model(nn.Module):
    def __init__(self, last=nn.GELU):
        super().__init__()
        torch.manual_seed(0)
        self.layers = nn.Sequential(nn.Linear(8, 8), nn.LayerNorm(8), last())
        self.register_buffer("offset", torch.arange(8.0), persistent=False)

    def forward(self, x, scale=1):
        hidden = self.layers(x)
        return {"logits": hidden * scale + self.offset, "hidden": hidden}


def within_rounding(program, *inputs):
    verdict = xladiff.check(program, *inputs, expected=program, allow="rounding")
    assert verdict, verdict


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_a_module_is_held_to_its_eager_run(dtype):
    model, x = Model().to(dtype), normal(4, 8, dtype=dtype)
    verdict = xladiff.check(model, x, kwargs={"scale": 3}, expected=model, allow="rounding")
    assert verdict, verdict
    assert [output.name for output in verdict.outputs] == ["logits", "hidden"]


def test_a_deep_bf16_model_passes_against_its_own_run_only():
    torch.manual_seed(0)
    model, x = nn.LSTM(8, 16, 2).to(torch.bfloat16), normal(4, 2, 8, dtype=torch.bfloat16)
    own = xladiff.check(model, x, expected=model, allow="rounding")
    assert own, own
    given = xladiff.check(model, x, expected=model(x), allow="rounding")
    # Without oneDNN's kernel for bf16, PyTorch computes step by step and gives XLA's very bits.
    assert given.status is (own.status if own.status is xladiff.Status.EXACT else xladiff.Status.UNKNOWN)


def test_a_wrong_golden_differs_and_goldens_go_by_key():
    model, x = Model(), normal(4, 8)
    golden = dict(reversed(model(x).items()))
    assert xladiff.check(model, x, expected=golden, allow="rounding")
    verdict = xladiff.check(model, x, expected=Model(lambda: nn.GELU("tanh")), allow="rounding")
    assert verdict.exit_status == 1
    with pytest.raises(xladiff.BadInput, match="lacks hidden, and it has other"):
        xladiff.check(model, x, expected={"logits": x, "other": x})


def test_a_16_bit_op_rounds_once():
    x, weight = normal(4, 64, dtype=torch.bfloat16), normal(64, dtype=torch.bfloat16, seed=1)

    def norm(x, weight):
        return F.silu(F.layer_norm(x, (64,), weight))

    xladiff.assert_exact(norm, x, weight, expected=norm, backends="reference")


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2])
def test_tensors_are_values_in_types_that_numpy_lacks(dtype):
    x = normal(3, 5, dtype=dtype)
    xladiff.assert_exact(lambda a: a.T, x, expected=x.T, backends="cpu")
    xladiff.assert_exact(lambda a: jnp.transpose(a), x, expected=x.T, backends="cpu")


def test_fused_attention_forward_and_backward():
    def attend(query, key, value, upstream):
        output = F.scaled_dot_product_attention(query, key, value, is_causal=True, enable_gqa=True)
        return output, *torch.autograd.grad(output, (query, key, value), upstream)

    inputs = [
        normal(1, heads, 40, 16, dtype=torch.bfloat16, seed=at) for at, heads in enumerate((4, 2, 2, 4))
    ]
    within_rounding(attend, *(each.requires_grad_() for each in inputs))


def test_a_bilinear_upsample_is_no_false_alarm():
    within_rounding(lambda x: F.interpolate(x, scale_factor=2, mode="bilinear"), normal(2, 3, 16, 16))
    within_rounding(lambda x: F.interpolate(x, size=(23, 9), mode="bilinear"), normal(2, 3, 16, 16))


@pytest.mark.parametrize("exported", [False, True])
def test_an_audit_names_the_line_and_the_module_where_a_nan_is_born(exported):
    model, x = Model(Root), normal(4, 8)
    audit = xladiff.audit(torch.export.export(model, (x,)) if exported else model, x)
    assert f"test_programs.py:{line_of('the root')}" in audit.first_nonfinite["location"]
    assert audit.first_nonfinite["scope"] == "layers.2"


def branching(x):
    return x if x.sum() > 0 else -x  # the branch


def selecting(x):
    return x[x > 0]  # the selection


@torch.library.custom_op("xladiff_tests::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return x * 2


twice.register_fake(torch.empty_like)


def calling_a_kernel(x):
    return twice(x) + 1  # the kernel


@pytest.mark.parametrize(
    ("program", "words", "mark"),
    [
        (branching, "depends on a tensor's values", "the branch"),
        (selecting, "aten.index", "the selection"),
        (calling_a_kernel, "custom op xladiff_tests.twice", "the kernel"),
    ],
)
def test_what_cannot_be_lowered_has_no_verdict(program, words, mark):
    verdict = xladiff.check(program, normal(4), expected=program)
    assert verdict.exit_status == 3
    assert words in verdict.message and f"test_programs.py:{line_of(mark)}" in verdict.message


def test_every_function_gives_a_refusal_as_its_answer(tmp_path):
    x = normal(4)
    answers = [ask(selecting, x) for ask in (xladiff.diff, xladiff.audit, xladiff.explain)]
    answers += [xladiff.diff(torch.relu, x, against=selecting)]
    assert [answer.exit_status for answer in answers] == [3] * 4
    with pytest.raises(xladiff.Unsupported, match="depends on the data"):
        xladiff.record(selecting, x, output=tmp_path / "case")
    assert not (tmp_path / "case").exists()
    with pytest.raises(AssertionError, match="depends on the data"):
        xladiff.assert_exact(selecting, x)


def test_dropout_in_training_mode_is_named():
    model, x = Model(nn.Dropout), normal(4, 8)
    verdict = xladiff.check(model, x, expected=model)
    assert "dropout in training mode" in verdict.message and "layers.2" in verdict.message
    assert verdict.exit_status == 3 and "model.eval()" in verdict.hint
    within_rounding(model.eval(), x)


def test_an_error_of_the_program_is_raised_as_it_is():
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
        xladiff.diff(Model(), normal(4, 7))


@pytest.mark.parametrize("weight, status", [(1.0, 0), (1.001, 3)])
def test_a_wrong_lowering_accuses_nothing(monkeypatch, weight, status):
    """torch-mlir lacks hypot, so the entry in PyTorch's table of decompositions lowers it."""
    table, op = torch._decomp.decomposition_table, torch.ops.aten.hypot.default
    monkeypatch.setitem(table, op, lambda x, y: (x * x + weight * y * y).sqrt())
    verdict = xladiff.check(torch.hypot, normal(50), normal(50) + 1, expected=torch.hypot, allow="rounding")
    assert verdict.exit_status == status and ("float64" in verdict.message) == (status == 3)


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.cache, self.seen = nn.BatchNorm1d(8), None, []
        self.register_buffer("steps", torch.zeros(()), persistent=False)

    def forward(self, x):
        self.steps += 1
        self.cache = x.relu_()
        self.seen.append(x)
        return self.norm(x) * self.steps


def test_the_module_and_the_inputs_are_left_as_they_were():
    model, x = Stateful(), normal(16, 8)
    before = copy.deepcopy(model.state_dict())
    within_rounding(model, x)
    within_rounding(lambda a: model(a), x)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert (model.training, model.cache, model.seen, model.steps.item()) == (True, None, [], 0)
    assert torch.equal(x, normal(16, 8))


def test_a_compiled_model_is_not_taken_for_its_source():
    with pytest.raises(xladiff.BadInput, match="verify"):
        xladiff.diff(torch.compile(Model()), normal(4, 8))


def test_a_jax_port_is_held_to_the_pytorch_original():
    x = normal(4, 8)
    assert xladiff.check(lambda a: jnp.tanh(a), x.numpy(), expected=nn.Tanh(), allow="rounding")
    assert not xladiff.check(lambda a: jnp.sin(a), x, expected=nn.Tanh(), allow="rounding")


def test_a_recorded_case_runs_without_pytorch(tmp_path):
    assert xladiff.record(Model(), normal(4, 8), output=tmp_path / "case", trust="cpu", backends="cpu")
    script = "import sys, xladiff; sys.modules['torch'] = None; assert xladiff.check(sys.argv[1])"
    subprocess.run([sys.executable, "-c", script, tmp_path / "case"], check=True)


def test_without_torch_mlir_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(xladiff.XladiffError, match=r"pip install '\.\[torch\]'"):
        xladiff.diff(Model(), normal(4, 8))
