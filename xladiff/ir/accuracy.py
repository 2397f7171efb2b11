"""The attributes with which an op asks for more accuracy, or allows less."""

import re
from dataclasses import dataclass

from xladiff.ir.attributes import real
from xladiff.ir.graph import Op, computed_once


def _settings(op: Op, name: str) -> dict[str, str]:
    return dict(re.findall(r"(\w+) = ([\w.+-]+)", op.attributes.get(name, "")))


@dataclass(frozen=True)
class ResultAccuracy:
    """A function's result is right if it meets any one of these tolerances."""

    atol: float
    rtol: float
    ulps: int

    @staticmethod
    @computed_once
    def of(op: Op) -> "ResultAccuracy | None":
        """None unless the op states tolerances."""
        if "TOLERANCE" not in op.attributes.get("result_accuracy", ""):
            return None
        found = _settings(op, "result_accuracy")
        atol, rtol = (real(found.get(name, "0"), 64) for name in ("atol", "rtol"))
        return ResultAccuracy(atol, rtol, int(found.get("ulps", 0)))


@dataclass(frozen=True)
class DotAlgorithm:
    factor_types: tuple[str, str]  # to which the operands are rounded; "tf32" is no element type
    accumulation_type: str
    passes: int  # with several, each operand is split into parts of its factor type
    is_imprecise: bool  # whether some steps of the sum may be done in less precision

    @staticmethod
    @computed_once
    def of(op: Op) -> "DotAlgorithm | None":
        found = _settings(op, "algorithm")
        if not found:
            return None
        return DotAlgorithm(
            (found["lhs_precision_type"], found["rhs_precision_type"]),
            found["accumulation_type"],
            int(found["num_primitive_operations"]),
            found.get("allow_imprecise_accumulation") == "true",
        )
