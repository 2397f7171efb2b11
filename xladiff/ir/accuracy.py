"""The attributes with which an op asks for more accuracy, or allows less, as typed records."""

import re
from dataclasses import dataclass

from xladiff.base import element_named
from xladiff.ir.attributes import HIGHEST, with_attributes
from xladiff.ir.graph import Op, computed_once
from xladiff.ir.literals import parse_scalar


def _settings(op: Op, name: str) -> dict[str, str]:
    """The `key = value` pairs within one attribute."""
    return dict(re.findall(r"(\w+) = ([\w.+-]+)", op.attributes.get(name, "")))


@computed_once
def precisions_of(op: Op) -> tuple[str, ...]:
    """DEFAULT, HIGH or HIGHEST for each operand of a contraction. It is empty if the op states none."""
    return tuple(re.findall(r"DEFAULT|HIGHEST|HIGH", op.attributes.get("precision_config", "")))


def at_highest_precision(op: Op) -> Op:
    """The contraction at HIGHEST precision. An op that names an algorithm may state no precision."""
    return op if DotAlgorithm.of(op) else with_attributes(op, {"precision_config": HIGHEST})


@dataclass(frozen=True)
class ResultAccuracy:
    """A function's result is right if it meets any one of these tolerances."""

    atol: float
    rtol: float
    ulps: int

    @staticmethod
    @computed_once
    def of(op: Op) -> "ResultAccuracy | None":
        """The tolerances that the op states, or None."""
        if "TOLERANCE" not in op.attributes.get("result_accuracy", ""):
            return None
        found = _settings(op, "result_accuracy")
        atol, rtol = (
            float(parse_scalar(found.get(name, "0"), element_named("f64"))) for name in ("atol", "rtol")
        )
        return ResultAccuracy(atol, rtol, int(found.get("ulps", 0)))


@dataclass(frozen=True)
class DotAlgorithm:
    """The `algorithm` attribute of a `dot_general`."""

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
