"""What a backend is documented to do with floats, beyond rounding each op to its type."""

from dataclasses import dataclass, replace

from xladiff.base import Element

TF32_DIGITS, BF16_DIGITS = 11, 8  # of the significand


@dataclass(frozen=True)
class FloatModel:
    """Every model allows FMA, a skipped rounding, and any order of a sum."""

    flushes: bool = True  # it treats the subnormals of bf16, f32 and f64 as zero
    factor_digits: int | None = None  # the digits that f32 factors keep in a product below HIGHEST precision
    narrow_accumulator: bool = False  # it sums a dot of f16 or bf16 in that type, and not in f32
    truncates_sums: bool = False  # it rounds a dot's partial sums towards zero, as matrix units do
    rounds_products: bool = False  # it rounds each term of a dot with a vector, or of a grouped convolution
    transforms_convolutions: bool = False  # it may convolve by Winograd's algorithm, or by an FFT
    partial_sums: int = 1  # how many devices each round their part of a sum to the result's type
    longest_narrow_chain: int | None = None  # the most terms that it adds in sequence in under 32 bits
    is_declared: bool = True  # False where the backend says nothing, and the fields above are a guess
    accumulator: Element | None = None  # a type in which any sum may be kept, whatever the program says
    factor_bits: int | None = None  # the width of the narrowest input, which a dot may read unwidened
    ignores_precision: bool = False  # it rounds factors to `factor_digits` even at HIGHEST precision

    @property
    def leniency(self) -> tuple[int, ...]:
        """A key that orders models by how much they allow."""
        return -(self.factor_digits or 99), self.narrow_accumulator, self.partial_sums, self.flushes

    def with_coarser_factors(self) -> list["FloatModel"]:
        """This model with TF32 factors, and with bf16 factors. An undeclared backend may use either."""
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
