"""PyTorch's own kernels, which on a GPU are cuBLAS, cuDNN and flash attention. All count as healthy."""

import functools
from dataclasses import replace
from typing import Any

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from benchmarks.kernel_zoo import problems
from benchmarks.kernel_zoo.problems import EPSILON, NARROW, Problem, ZooKernel

# By default cuBLAS may add the parts of a split sum in 16 bits, and cuDNN may use TF32.
_FULL_PRECISION = {
    torch.backends.cuda.matmul: (
        "allow_bf16_reduced_precision_reduction",
        "allow_fp16_reduced_precision_reduction",
    ),
    torch.backends.cudnn: ("allow_tf32",),
}
for _owner, _names in _FULL_PRECISION.items():
    for _name in _names:
        setattr(_owner, _name, False)


def _attention(backend: Any, q: Any, k: Any, v: Any) -> Any:
    with sdpa_kernel(backend):
        return functional.scaled_dot_product_attention(q[None], k[None], v[None], is_causal=True)[0]


def _kernel(
    name: str, problem: Problem, function: Any, types: Any = (*NARROW, "f32"), **options: Any
) -> ZooKernel:
    return ZooKernel(f"torch {name}", problem, function, "torch", types=types, options=options)


_FUSED = replace(problems.ATTENTION, sizes={"D": [32, 64, 128]})
_BACKENDS = {"flash": SDPBackend.FLASH_ATTENTION}
if torch.cuda.is_available():
    _BACKENDS |= {"efficient": SDPBackend.EFFICIENT_ATTENTION, "cudnn": SDPBackend.CUDNN_ATTENTION}

KERNELS = [
    _kernel("matmul", problems.MATMUL, torch.matmul),
    _kernel("conv2d", problems.CONVOLUTION, functools.partial(functional.conv2d, padding=1)),
    _kernel("softmax", problems.SOFTMAX, lambda x: x.softmax(-1), grad=True),
    _kernel("gelu", problems.EXACT_GELU, functional.gelu, grad=True),
    _kernel("sum", problems.ROW_SUM, lambda x: x.sum(-1)),
    _kernel(
        "layer_norm",
        problems.LAYER_NORM,
        lambda x, w: functional.layer_norm(x, w.shape, w, eps=EPSILON),
        grad=True,
    ),
    *(
        _kernel(
            f"{name} attention",
            # cuDNN has no kernel for a single key.
            replace(_FUSED, sizes={**_FUSED.sizes, "S": range(2, 4100)}) if name == "cudnn" else _FUSED,
            functools.partial(_attention, backend),
            NARROW,
            grad=True,
        )
        for name, backend in _BACKENDS.items()
    ),
]
