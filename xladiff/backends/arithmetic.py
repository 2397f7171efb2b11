"""The words in which a backend declares what it does with floats, and the `FloatModel` that they mean."""

from typing import Any

from xladiff.backends.registry import BUILT_IN
from xladiff.base import BadInput, clip, did_you_mean
from xladiff.model import BackendSpec
from xladiff.ops import BF16_DIGITS, TF32_DIGITS, FloatModel

# The fields of `FloatModel` that each word sets.
_WORDS: dict[str, dict[str, Any]] = {
    "ieee": {},
    "flush": {"flushes": True},
    "tf32": {"factor_digits": TF32_DIGITS},
    "bf16": {"factor_digits": BF16_DIGITS},
    "narrow-sums": {"narrow_accumulator": True},
    "truncated-sums": {"truncates_sums": True},
    "rounded-products": {"rounds_products": True},
    "winograd": {"transforms_convolutions": True},
}


def parse_arithmetic(declared: str) -> FloatModel:
    """Parses comma-separated words; a later word wins. A backend's name stands for the words it declares.

    An empty declaration gives the model of XLA's CPU, marked as undeclared.
    """
    if not declared:
        return FloatModel(is_declared=False)
    fields: dict[str, Any] = {"flushes": False}
    for word in declared.lower().split(","):
        for meant in _expanded(word.strip()):
            fields |= _WORDS[meant]
    return FloatModel(**fields)


def _expanded(word: str) -> list[str]:
    named = {name: profile.arithmetic for name, profile in BUILT_IN.items() if profile.arithmetic}
    if word not in (*_WORDS, *named):
        known = f"the words are {', '.join(_WORDS)}, and the names {', '.join(named)}"
        raise BadInput(
            f"{clip(word)!r} declares no arithmetic: {known}", did_you_mean(word, [*_WORDS, *named])
        )
    return named.get(word, word).split(",")


def declaration_hint(backend: BackendSpec, factors: str) -> str:
    """Returns the hint for a backend that declares no arithmetic, but seems to round its factors."""
    meant, unmeant = backend.with_arithmetic(f"flush,{factors.lower()}"), backend.with_arithmetic("flush")
    return (
        f"{backend} declares no arithmetic, and this result is right only if it rounds the factors of an "
        f"f32 product to {factors}; if it is meant to, spell it {meant}, and if not, {unmeant}"
    )
