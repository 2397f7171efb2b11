"""The constants of the oracle that were fitted to measurements, and do not follow from the spec.

Each names the benchmark that sets it, which must still meet its targets after a change.
"""

from dataclasses import dataclass, field
from typing import TypeVar

Number = TypeVar("Number", int, float, tuple[float, ...])


def _set_by(benchmark: str, value: Number) -> Number:
    return field(default=value, metadata={"benchmark": benchmark})


@dataclass(frozen=True)
class Calibration:
    # The envelope's limit for one element, in standard deviations of the noisy runs.
    deviations: float = _set_by("rounding", 6.0)
    # In a large output the limit is this many deviations above the largest that chance is likely to give.
    headroom: float = _set_by("rounding_models", 1.8)
    # The limit is measured, so an error that is past it by less than this factor proves nothing.
    borderline_ratio: float = _set_by("rounding", 1.25)
    # More runs cannot clear an output that is this many times past its limit in this share of its elements.
    far_ratio: float = _set_by("rounding_cost", 10.0)
    far_share: float = _set_by("rounding_cost", 0.2)

    # How many noisy runs are made: at first, when a backend's choices are followed, and before a failure.
    first_runs: int = _set_by("rounding_cost", 6)
    runs_with_forced_choices: int = _set_by("rounding", 14)
    most_runs: int = _set_by("rounding", 32)
    # The noise, as a multiple of rounding, in the runs that flip close choices such as an argmax ("tipping").
    tipping_gains: tuple[float, ...] = _set_by("rounding", (2.5, 2.5, 3.0, 3.0, 4.0, 4.0, 5.0, 6.0))
    # How many such runs tell whether choices matter at all.
    tipping_seeds: int = _set_by("rounding", 4)
    # Past this many different values in those runs, an element may lie anywhere among them.
    most_alternative_values: int = _set_by("rounding", 4)
    # Where errors add up linearly, opposite noise gives opposite errors, to within this many deviations.
    linear_deviations: float = _set_by("rounding", 2.5)
    # XLA adds narrow floats as a tree. A backend is first held to chains of this many terms.
    short_chain: int = _set_by("rounding", 64)

    # A few runs estimate one element's deviation badly, so its row may raise it by up to this factor.
    most_pooling: float = _set_by("rounding_models", 8.0)
    least_pooled_row: int = _set_by("rounding_models", 16)
    # The norm of all errors may be this many times that of the noisiest run. The check is skipped if fewer
    # than `least_elements_for_norm` elements make up the norm.
    norm_limit: float = _set_by("rounding", 2.5)
    least_elements_for_norm: int = _set_by("rounding", 32)

    # An envelope is too wide if this share of the elements deviate by more than this part of their size.
    wide_share: float = _set_by("rounding", 0.2)
    wide_deviation: float = _set_by("rounding", 0.12)
    # An envelope is sharp if this relative error in a typical element would show.
    sharp_error: float = _set_by("rounding", 0.025)
    # Even in a sharp envelope, an element is unproved if this many times `sharp_error` would not show in it.
    blunt_element: float = _set_by("rounding", 4.0)
    # Two backends need no audit to agree if their envelope would show this relative error.
    sharp_between_compilers: float = _set_by("audit_faults", 1e-3)
    # A result may be this many times as far from the nearest lawful run as such runs are from each other.
    # There is one factor for each of the four distances in `nearness.py`.
    lawful_run_margins: tuple[float, ...] = _set_by("audit_healthy", (1.5, 3.0, 3.0, 3.0))
    # Two runs of nondeterministic code may be this many times as far apart as any two of its replays.
    variation_margin: float = _set_by("capture", 4.0)
    # One rounding can flip a choice, such as a tiny gradient's sign in Adam, and replays rarely show that.
    # So this share of the elements may be further apart, in outputs of at least this size.
    variation_outlier_share: float = _set_by("capture", 0.01)
    least_elements_for_outliers: int = _set_by("capture", 16)
    # A value under this share of its deviation counts as an inexact zero: in f64, in f32, and in the rest.
    zero_below: tuple[float, ...] = _set_by("rounding", (1e-2, 1e-6, 1e-3))

    # Errors are one-sided if this share of them, among at least this many, have the same direction.
    one_sided_share: float = _set_by("rounding", 0.98)
    least_errors_for_bias: int = _set_by("rounding", 48)
    # One-sided errors are excused if this share goes one way in a noisy run, as when all share a denominator.
    one_sided_by_chance: float = _set_by("rounding", 0.8)

    # A kernel's mean signed error may be this many ULP, beside what chance and inner roundings give.
    least_mean_bias: float = _set_by("kernels", 0.08)
    # The roundings before the last may all err one way, by this many of their deviations.
    shared_deviations: float = _set_by("kernels", 3.0)
    # Only elements that deviate by less than this many ULP are used to measure such a bias.
    sharp_element_ulps: float = _set_by("kernels", 0.6)
    # A freedom with a wide envelope would explain anything, so it is named only up to this relative error.
    largest_error_of_cause: float = _set_by("kernels", 0.25)
    # In a trial that is too wide to count, this share of an output may be past its limit by chance.
    stray_share: float = _set_by("kernels", 0.02)
    # Truncation is named only where errors towards zero outnumber the others by this factor.
    truncated_odds: float = _set_by("kernels", 3.0)
    # A gradient from values that were saved in f16 may be off by this many of its least subnormals.
    saved_subnormal_steps: float = _set_by("kernels", 8.0)
    # A first look at a kernel's outputs, with few runs, may overstate their error by this factor.
    first_look_ratio: float = _set_by("kernels", 2.0)
    # A freedom is named as the cause of an f32 kernel's error only if that is this share of what it allows.
    least_ratio_of_cause: float = _set_by("kernels", 0.01)
    # A trial counts only if the reference is finite in this share of each output.
    least_finite_share: float = _set_by("kernels", 0.1)
    # A reference takes -inf as a mask if this share of each output stays finite.
    least_unmasked_share: float = _set_by("kernels", 0.6)

    # The last rounding of an op, in ULP. It is a little over a half, since it may go by way of f32.
    last_rounding: float = _set_by("conform", 0.5 + 2.0**-12)
    # Independent errors in the terms of a sum may move it by this many of their deviations.
    slack_deviations: float = _set_by("audit_healthy", 4.0)
    # An op that passes only together with the ops that feed it is suspect if it errs by this many roundoffs.
    suspicious_roundings: float = _set_by("audit_healthy", 128.0)
    # A library function past its limit is only inaccurate up to this many ULP. Past that it is wrong.
    most_inaccurate_ulps: float = _set_by("audit_faults", 512.0)

    # A value has lost its digits if less than this share of its type's digits are right.
    least_right_share: float = _set_by("stability", 0.4)
    # An output is reported if this share of its elements have lost their digits.
    lost_share: float = _set_by("stability", 0.1)
    # This share is enough if their errors are also large beside a typical element.
    far_off_share: float = _set_by("stability", 0.001)
    # Some elements cancel by chance, but never this share of them.
    plainly_lost_share: float = _set_by("stability_models", 1 / 3)
    # A smaller share must be this many times what chance gives. A single element needs both factors.
    chance_factor: float = _set_by("stability_models", 5.0)
    lone_chance_factor: float = _set_by("stability_models", 40.0)
    # A sum of this many terms may come out small by chance.
    least_terms_for_chance: int = _set_by("stability_models", 16)
    # A small element is not lost if its error is at most this many times what rounding the inputs does.
    input_rounding_factor: float = _set_by("stability", 16.0)
    # A value counts as a zero that was computed inexactly if it is within this factor of its own error.
    zero_margin: float = _set_by("stability", 16.0)
    # An op is named only if it multiplies the relative error by this much.
    least_magnification: float = _set_by("stability_models", 8.0)
    # A remedy must leave this many times as many right digits as a value needs in order not to count as lost.
    remedy_power: float = _set_by("stability", 4 / 3)
    # A wider type counts as a remedy if at most this share of the lost elements stay lost.
    most_unmended_share: float = _set_by("stability", 1 / 4)
    # Fewer lost elements than this may be a large share of a small value by chance.
    least_plainly_lost: int = _set_by("stability", 4)
    # An op is not named beside another that loses this many times as many bits of the same outputs.
    overshadowing_factor: float = _set_by("stability", 4.0)
    # A sum cancels if its terms are together this many times as large as it is.
    least_cancellation: float = _set_by("stability", 4.0)
    # An addition absorbs a term that is less than this share of the other.
    most_absorbed_share: float = _set_by("stability", 1 / 16)


CALIBRATION = Calibration()
