"""What a backend is documented to do with floats, beyond rounding each op to its type."""

from dataclasses import dataclass, replace

from xladiff.base.values.types import Element


@dataclass(frozen=True)
class FloatModel:
    """Every model allows FMA, a skipped rounding, and any order of a sum."""

    flushes: bool = True  # takes subnormals of bf16, f32 and f64 as zero
    factor_digits: int | None = None  # to which an f32 product below HIGHEST precision rounds its factors
    narrow_accumulator: bool = False  # adds up a product of f16 or bf16 in that type, and not in f32
    truncates_sums: bool = False  # as matrix units do with their accumulators
    rounds_products: bool = False  # of a dot with a vector, to the result's type, before it adds them
    partial_sums: int = 1  # devices that each round their part of a sum to the result's type
    longest_narrow_chain: int | None = None  # of terms that a reduction under 32 bits adds one after another
    is_declared: bool = True  # False where the backend says nothing, and the fields above are a guess
    accumulator: Element | None = None  # in which any sum may be kept, whatever type the program gives it
    factor_bits: int | None = None  # of the narrowest input, which a product may take without widening it
    ignores_precision: bool = False  # rounds factors to `factor_digits` even at HIGHEST precision

    @property
    def leniency(self) -> tuple[int, ...]:
        """Orders models by how much they allow."""
        return -(self.factor_digits or 99), self.narrow_accumulator, self.partial_sums, self.flushes

    def with_coarser_factors(self) -> list["FloatModel"]:
        """What a backend that declares nothing may turn out to do, the finer first."""
        return [
            replace(self, factor_digits=digits, truncates_sums=True, is_declared=True)
            for digits in (TF32_DIGITS, BF16_DIGITS)
        ]

    @property
    def undeclared_reason(self) -> str:
        return f"it needs factors rounded to {self.factor_format}, which the backend does not declare"

    @property
    def factor_format(self) -> str:
        return "TF32" if self.factor_digits == TF32_DIGITS else "bf16"


TF32_DIGITS, BF16_DIGITS = 11, 8
