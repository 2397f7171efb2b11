"""Probes of the numerical algorithms, and of random bits."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from xladiff.base.values.types import Array, TensorType, element_named
from xladiff.conform.probe import Probe
from xladiff.conform.probes.building import Maker, generates
from xladiff.conform.samples import Shape

_EPSILON = "0.25 : f32"


@generates("batch_norm_inference batch_norm_training batch_norm_grad")
def batch_norm(make: Maker) -> Iterator[Probe]:
    for label, shape, axis in (("features last", (2, 2, 35), 2), ("features first", (3, 7), 0)):
        results: list[Shape]
        row = (shape[axis],)
        values, scale, offset, mean = (make.terms(each, 1) for each in (shape, row, row, row))
        variance = make.given(0.75 + make.uniform(*row))
        if make.traits.kind == "batch_norm_inference":
            operands, results = [values, scale, offset, mean, variance], [shape]
        elif make.traits.kind == "batch_norm_training":
            operands, results = [values, scale, offset], [shape, row, row]
        else:
            operands, results = [values, scale, mean, variance, make.terms(shape, 1)], [shape, row, row]
        yield make.probe(label, operands, *results, epsilon=_EPSILON, feature_index=axis)


def _triangle(make: Maker, shape: Shape) -> Array:
    """Well conditioned and lower triangular, in a wide type."""
    wide = make.of(element_named("complex<f64>" if make.element.kind == "complex" else "f64"))
    return np.tril(wide.terms(shape, 1), -1) / shape[-1] + (1 + wide.uniform(*shape)) * np.eye(shape[-1])


@generates("cholesky")
def cholesky(make: Maker) -> Iterator[Probe]:
    for label, shape, lower in (("lower", (7, 7), True), ("upper, batched", (2, 3, 3), False)):
        factor = _triangle(make, shape)
        square = factor @ factor.conj().mT
        yield make.probe(label, [make.given((square + square.conj().mT) / 2)], shape, lower=lower)


@generates("triangular_solve")
def triangular_solve(make: Maker) -> Iterator[Probe]:
    for label, square, shape, plain, transpose in (
        ("lower, on the left", (7, 7), (7, 3), True, "NO_TRANSPOSE"),
        ("upper and adjoint, on the right, with a unit diagonal", (2, 3, 3), (2, 5, 3), False, "ADJOINT"),
    ):
        triangle = _triangle(make, square)
        yield make.probe(
            label,
            [make.given(triangle if plain else triangle.mT), make.terms(shape, 2)],
            shape,
            left_side=plain,
            lower=plain,
            unit_diagonal=not plain,
            transpose_a=f"#stablehlo<transpose {transpose}>",
        )


@generates("fft")
def fft(make: Maker) -> Iterator[Probe]:
    def probe(kind: str, operand: Array, result: TensorType, lengths: list[int]) -> Probe:
        label = f"{kind} of {' by '.join(map(str, lengths))}"
        return make.probe(
            label, [operand], result, fft_type=f"#stablehlo<fft_type {kind}>", fft_length=lengths
        )

    element = make.element
    if element.kind == "complex":
        for kind, shape, lengths in (("FFT", (3, 64), [64]), ("IFFT", (5, 7), [5, 7])):
            yield probe(kind, make.ordinary(*shape), TensorType(shape, element), lengths)
        return
    spectral = element_named(f"complex<{element}>")
    yield probe("RFFT", make.ordinary(3, 64), TensorType((3, 33), spectral), [64])
    spectrum = np.fft.rfft2(make.ordinary(5, 7)).astype(spectral.dtype)
    yield probe("IRFFT", spectrum, TensorType((5, 7), element), [5, 7])


@generates("rng_bit_generator")
def rng_bit_generator(make: Maker) -> Iterator[Probe]:
    for algorithm, words, shape in (("THREE_FRY", 2, (3, 7)), ("PHILOX", 3, (67,))):
        state = make.noise(words)
        named = f"#stablehlo<rng_algorithm {algorithm}>"
        probe = make.probe(algorithm, [state], TensorType.of(state), shape, rng_algorithm=named)
        yield replace(probe, is_open=True)  # the reference has XLA's variants, and the spec allows any


@generates("rng")
def rng(make: Maker) -> Iterator[Probe]:
    """Distributions with one value, which is all that can be judged."""
    is_float = make.element.kind == "float"
    name, bounds = ("NORMAL", (1, 0)) if is_float else ("UNIFORM", (0, 1))
    operands = [*map(make.given, bounds), np.array([3, 7], np.int64)]
    distribution = f"#stablehlo<rng_distribution {name}>"
    probe = make.probe(name, operands, (3, 7), constants=[2], rng_distribution=distribution)
    yield replace(probe, known=(np.full((3, 7), operands[0]),))
