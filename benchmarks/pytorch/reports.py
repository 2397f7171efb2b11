"""Programs after reports of silent wrong results from `torch.compile`, by their number at pytorch/pytorch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch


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


def _negated_twice_over(small: torch.Tensor) -> torch.Tensor:
    negated = small.abs().neg()
    return torch.cat((negated, negated)).sum()


REPORTS = {
    191499: Miscompile(lambda x: torch.amin(x), ((50,),), torch.int8, provoke=lambda x: x + 1),
    197829: Miscompile(_delayed_by_a_row, ((6, 20),)),
    198270: Miscompile(_scaled_then_mirrored, ((6, 20),)),
    198033: Miscompile(_mirrored_by_foreach, ((8, 8),)),
    198096: Miscompile(_scattered_then_cleared, ((6, 20), (2, 20))),
    187018: Miscompile(_negated_twice_over, ((2,),), torch.uint8),
    197895: Miscompile(lambda x: torch.floor_divide(x, 0.1), ((64,),), provoke=torch.ones_like),
    198183: Miscompile(lambda x: torch.erf(x), ((64,),), provoke=lambda x: x * 1e-6, gain=1e6),
    190533: Miscompile(lambda x: torch.expm1(x), ((64,),), provoke=lambda x: x * 1e-6, gain=1e6),
    185337: Miscompile(lambda x: (y := x.half().float(), y.sum(1))[1], ((4, 5),)),
    186799: Miscompile(lambda y, x: torch.atan2(y, x).amin(-1), ((64, 3),) * 2, grad=True),
}
