"""Ops whose lowering takes more than torch-mlir, against PyTorch's own kernels."""

import pytest

import xladiff
from tests.cases.pytorch import skip_without_pytorch

skip_without_pytorch()

import torch  # noqa: E402
import torch.nn.functional as F  # noqa: E402

pytestmark = pytest.mark.slow
IMAGE = (2, 4, 7, 9)


def normal(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(len(shape)))


def delayed(x):
    x = x.clone()
    x[1:] = x[:-1].clone()
    x[:, ::2] *= 2
    return x


WITH_GRADIENTS = {
    "average pool": lambda x: F.avg_pool2d(x, 3, 2, 1, ceil_mode=True, count_include_pad=False),
    "adaptive pool": lambda x: F.adaptive_avg_pool2d(x, (3, 4)),
    "max pool": lambda x: F.max_pool2d(x, 3, 2, 1, dilation=(1, 2), ceil_mode=True),
    "bilinear": lambda x: F.interpolate(x, size=(11, 5), mode="bilinear", align_corners=True),
    "nearest": lambda x: F.interpolate(x, scale_factor=2),
    "replicated edges": lambda x: F.pad(x, (1, 2, 0, 1), mode="replicate"),
    "convolution": lambda x: F.conv2d(x, x[:, :2, :3, :2], x[0, :2, 0, 0], (2, 1), 1, (1, 2), groups=2),
    "transposed convolution": lambda x: F.conv_transpose2d(x[:, :2], x[:, :3, :3, :2], None, 2, 1, 1),
    "group norm": lambda x: F.group_norm(x, 2, x[0, :, 0, 0], x[1, :, 0, 0]),
    "gelu": lambda x: F.gelu(x * 3),
    "writes to slices": delayed,
    "diagonal": lambda x: x.diagonal(1, 2, 3),
    "indices from the end": lambda x: x[:, torch.tensor([-1, 0, -1])],
}
BF16 = torch.bfloat16
FORWARD = {
    "batch norm far from 0": lambda x: F.batch_norm(x + 100, x[0, :, 0, 0] + 100, x[1, :, 0, 0].exp()),
    "a number added to bf16": lambda x: (x * 0.1).to(BF16) - 0.1,
    "log softmax in bf16": lambda x: (x * 8).to(BF16).log_softmax(-1),
    "remainders": lambda x: (x % 0.75, (x * 9).long() % 4),
    "lists of tensors": lambda x: torch._foreach_add([x, x[0]], [x.flip(0), x[1]], alpha=3),
    "bilinear form": lambda x: F.bilinear(x[0, 0], x[0, 1], x[1, :, :1].expand(4, 9, 9)),
    "unpacking": lambda x: (x.abs() * 60).to(torch.uint8) >> 4,
    "numbers in bf16": lambda x: (
        x.to(BF16).add(x.flip(0).to(BF16), alpha=0.37),
        x.to(BF16).abs() ** 1.7,
        x.to(BF16).masked_fill(x > 0, 0.1),
    ),
    "a number in f64": lambda x: 0.3 - x.double(),
    "fold in bf16": lambda x: F.fold(x.to(BF16).reshape(2, 4, 63), (8, 10), 2),
    "unsigned order": lambda x: ((x > 0) == (x > 1), x.abs().byte().amax(1), (x.abs() * 60).byte() > 100),
    "finding NaNs": lambda x: x.log().isfinite(),
    "stable sort": lambda x: (x.abs().round()).flatten().sort(stable=True, descending=True),
    "distributions": lambda x: torch.distributions.Normal(x, x.exp()).log_prob(x * 2),
    "special functions": lambda x: (torch.sinh(x), torch.cosh(x), torch.erfc(x), torch.atan2(x, x + 1)),
}


@pytest.mark.parametrize("name", [*WITH_GRADIENTS, *FORWARD])
def test_an_op_is_lowered_as_its_kernel_computes(name):
    def with_gradient(x):
        output = WITH_GRADIENTS[name](x)
        return output, *torch.autograd.grad(output, x, output.detach().cos())

    program, x = FORWARD.get(name, with_gradient), normal(*IMAGE).requires_grad_(name in WITH_GRADIENTS)
    verdict = xladiff.check(program, x, expected=program, allow="rounding", backend="reference")
    assert verdict, verdict


def test_an_open_order_of_equal_values_is_no_wrong_lowering():
    def program(x):
        return x.topk(9)

    verdict = xladiff.check(program, normal(99).abs().round(), expected=program, allow="rounding")
    assert verdict or verdict.status == "unknown", verdict


def test_an_op_that_torch_mlir_lacks_is_named():
    verdict = xladiff.diff(lambda x: torch.cummax(x + 1, 0).values, normal(5))
    assert verdict.exit_status == 3 and "aten.cummax at" in verdict.reason and __file__ in verdict.reason


def test_a_frozen_encoder_keeps_its_padded_positions_in_the_eager_run():
    layer = torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
    encoder = torch.nn.TransformerEncoder(layer, 1).eval().requires_grad_(False)
    padding = torch.arange(5) >= torch.tensor([[5], [3]])

    def program(x):
        return encoder(x, src_key_padding_mask=padding)

    verdict = xladiff.check(program, normal(2, 5, 16), expected=program, allow="rounding")
    assert verdict and encoder.use_nested_tensor, verdict
