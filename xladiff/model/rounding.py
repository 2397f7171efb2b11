"""The details of an answer to whether rounding explains a difference."""

from dataclasses import dataclass

from xladiff.base.compare.evidence import Evidence, NamedOp


@dataclass(frozen=True)
class RoundingDetail:
    """A ratio is the largest error from a precise evaluation, over what rounding allows."""

    ratio: float | None = None  # of the backend's outputs
    other_ratio: float | None = None  # of what they were compared with
    other: str = ""  # "the golden", or a backend
    far: str | None = None  # the side that is beyond: "output", "other" or "both"
    output: int | None = None  # in which the worst element is, or one that cannot be judged
    element: tuple[int, ...] | None = None
    sharpness: float | None = None  # the relative error that would have shown in the bluntest output
    needs: str | None = None  # "TF32", if it is within only as products round their factors to that
    reason: str | None = None  # why it is unknown
    evidence: Evidence | None = None  # the weakest that a side rests on
    ops: tuple[NamedOp, ...] = ()  # those that are beyond, or else those that were not judged
