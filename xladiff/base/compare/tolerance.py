"""The tolerance that a user can ask for."""

from dataclasses import dataclass
from enum import StrEnum

from xladiff.base.errors import BadInput, clip

NAN_PAYLOAD = "nan-payload"
SIGNED_ZERO = "signed-zero"
ROUNDING = "rounding"
CALL = "call:"  # the prefix for the name of a custom call whose results are taken as given


class Rounding(StrEnum):
    """Whether rounding explains a result."""

    WITHIN = "within"
    BEYOND = "beyond"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Tolerance:
    ulp: int = 0
    atol: float = 0.0
    rtol: float = 0.0
    allow: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if isinstance(self.ulp, bool) or not isinstance(self.ulp, int) or not 0 <= self.ulp < 2**63:
            raise BadInput(f"ulp must be a whole number from 0 to 2^63 - 1, not {clip(repr(self.ulp))}")
        for name, value in (("atol", self.atol), ("rtol", self.rtol)):
            if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 2**1023:
                raise BadInput(f"{name} must be a finite number, zero or more, not {clip(repr(value))}")
        for word in self.allow:
            if word not in (ROUNDING, NAN_PAYLOAD, SIGNED_ZERO) and not str(word).startswith(CALL):
                words = f"{ROUNDING}, {NAN_PAYLOAD}, {SIGNED_ZERO} and {CALL}NAME"
                raise BadInput(f"allow takes {words}, not {clip(repr(word))}")

    @property
    def accepted_calls(self) -> frozenset[str]:
        """The custom calls whose results are taken as given, in lower case."""
        return frozenset(word.removeprefix(CALL).lower() for word in self.allow if word.startswith(CALL))

    def __bool__(self) -> bool:
        """Whether an unequal element can pass by comparison alone. Allowing `rounding` does not count."""
        return bool(self.ulp or self.atol or self.rtol or {NAN_PAYLOAD, SIGNED_ZERO} & set(self.allow))

    def __or__(self, other: "Tolerance") -> "Tolerance":
        """The looser of the two in each field."""
        allow = tuple(sorted({*self.allow, *other.allow}))
        return Tolerance(
            max(self.ulp, other.ulp), max(self.atol, other.atol), max(self.rtol, other.rtol), allow
        )

    def as_arguments(self) -> list[str]:
        """The command-line options that ask for this tolerance."""
        fields = {"ulp": self.ulp, "atol": self.atol, "rtol": self.rtol, "allow": ",".join(self.allow)}
        return [word for name, value in fields.items() if value for word in (f"--{name}", str(value))]


EXACT = Tolerance()
ANY_NAN = Tolerance(allow=(NAN_PAYLOAD,))
ANY_NAN_OR_ZERO = Tolerance(allow=(NAN_PAYLOAD, SIGNED_ZERO))
