"""Programs after reports of silent wrong results from `torch.compile`, by their number at pytorch/pytorch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn import functional


@dataclass(frozen=True)
class Miscompile:
    function: Callable[..., Any]
    shapes: tuple[tuple[int, ...], ...]
    dtype: torch.dtype = torch.float32
    grad: bool = False
    # What turns ordinary inputs into those that the report needs.
    provoke: Callable[[torch.Tensor], torch.Tensor] = torch.clone
    gain: float = 1  # on the provoked outputs, where they are too small for an absolute tolerance

    def ordinary_inputs(self) -> list[torch.Tensor]:
        """As a test would draw them, by someone who does not know the report."""
        torch.manual_seed(0)
        if self.dtype.is_floating_point:
            return [torch.randn(shape, dtype=self.dtype) for shape in self.shapes]
        return [
            torch.randint(0, 2 if self.dtype == torch.bool else 100, shape).to(self.dtype)
            for shape in self.shapes
        ]


def _attention_with_permuted_keys(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor
) -> torch.Tensor:
    return (query @ key.permute(0, 2, 3, 1) / 4.0).softmax(-1) @ value


def _delayed_by_a_row(state: torch.Tensor) -> torch.Tensor:
    state[1:] = state[:-1].clone()
    return state


def _scaled_then_mirrored(rows: torch.Tensor) -> torch.Tensor:
    rows[torch.arange(len(rows))] = rows * 3
    return rows.add_(rows.flip(0))


def _mirrored_by_foreach(rows: torch.Tensor) -> torch.Tensor:
    torch._foreach_add_([rows], [rows.flip(0)])
    return rows


def _scattered_then_cleared(buffer: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    result = buffer.slice_scatter(rows, 0, 2, 4)
    buffer.zero_()
    return result


def _padded_product(image: torch.Tensor) -> torch.Tensor:
    active = functional.gelu(image.permute(0, 3, 1, 2))
    right = functional.pad(active.permute(3, 2, 1, 0), (0, 0, 0, 10), value=0.25)
    return functional.pad(active, (0, 0, 0, 0, 0, 10), value=0.25) @ right


def _negated_twice_over(small: torch.Tensor) -> torch.Tensor:
    negated = small.abs().neg()
    return torch.cat((negated, negated)).sum()


REPORTS = {
    195320: Miscompile(_attention_with_permuted_keys, ((2, 8, 8, 16),) * 3),
    191499: Miscompile(lambda x: torch.amin(x), ((50,),), torch.int8, provoke=lambda x: x + 1),
    197829: Miscompile(_delayed_by_a_row, ((6, 20),)),
    198270: Miscompile(_scaled_then_mirrored, ((6, 20),)),
    198033: Miscompile(_mirrored_by_foreach, ((8, 8),)),
    198096: Miscompile(_scattered_then_cleared, ((6, 20), (2, 20))),
    196681: Miscompile(_padded_product, ((1, 18, 18, 8),)),
    187018: Miscompile(_negated_twice_over, ((2,),), torch.uint8),
    197895: Miscompile(lambda x: torch.floor_divide(x, 0.1), ((64,),), provoke=torch.ones_like),
    180956: Miscompile(lambda x: functional.adaptive_avg_pool2d(x, 7).flatten(1).sum(1), ((2, 35, 8, 8),)),
    198183: Miscompile(lambda x: torch.erf(x), ((64,),), provoke=lambda x: x * 1e-6, gain=1e6),
    190533: Miscompile(lambda x: torch.expm1(x), ((64,),), provoke=lambda x: x * 1e-6, gain=1e6),
    191132: Miscompile(lambda x: (x * x).long(), ((),), torch.int32, provoke=lambda x: x + 60_000),
    185337: Miscompile(lambda x: (y := x.half().float(), y.sum(1))[1], ((4, 5),)),
    186799: Miscompile(lambda y, x: torch.atan2(y, x).amin(-1), ((64, 3),) * 2, grad=True),
}
