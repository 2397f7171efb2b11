"""What the rule for an op sees of the evaluation around it."""

import enum
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from xladiff.graph.ir import Block, Op
from xladiff.values.types import Array


class Liberty(enum.Enum):
    """A reason why a correct compiler may give other bits, for these very values."""

    WRAPPING = "an integer overflows"
    OPEN = "the spec leaves the result open"
    ROUNDING = "a float result is rounded"
    ORDER = "a float sum or product depends on its order or on the width it is computed in"
    APPROXIMATE = "a library function need not be correctly rounded"
    SUBNORMAL = "a subnormal is computed with"
    NAN = "a NaN is computed with"
    SIGNED_ZERO = "a negative zero is computed with"


class Step(Protocol):
    """One evaluation of one op."""

    op: Op

    def take(self, liberty: Liberty) -> None: ...

    def run(self, region: Block, arguments: Sequence[Array]) -> list[Array]: ...

    def call(self, name: str, arguments: Sequence[Array]) -> list[Array]: ...

    def each(self, region: Block, arguments: Sequence[Array]) -> list[Array]:
        """Run a region of scalars at every index of arrays of one shape."""

    def probe(self, region: Block, arguments: Sequence[Array]) -> list[Array]:
        """Like `each`, for a question about the region: nothing is recorded or intercepted."""


# Called with a step and the operands. Gives an array, a NumPy scalar, or a list of arrays.
Rule = Callable[..., Any]
