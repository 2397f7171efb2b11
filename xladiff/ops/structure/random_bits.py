"""The counter-based generators of Salmon and others (2011), laid out over arrays as XLA does it."""

import math
from collections.abc import Sequence

import numpy as np

from xladiff.base import Array, TensorType, Unsupported
from xladiff.ir import Op, Value, enum
from xladiff.ops.freedoms import SpecFreedom
from xladiff.ops.op_def import ANY, ORDERED, REAL, OpDef, Role, expect, expect_integers
from xladiff.ops.precision import widen
from xladiff.ops.sampling import data
from xladiff.ops.sampling.sampler import Sampler
from xladiff.ops.step import Step

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_PARITY = 0x1BD11BDA
_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)


def threefry(key0: Array, key1: Array, x0: Array, x1: Array) -> list[Array]:
    """ThreeFry 2x32, of 20 rounds."""
    keys = (key0, key1, key0 ^ key1 ^ np.uint32(_PARITY))
    x0, x1 = x0 + key0, x1 + key1
    for turn in range(1, 6):
        for distance in _ROTATIONS[1 - turn % 2]:
            x0 = x0 + x1
            x1 = (x1 << distance | x1 >> 32 - distance) ^ x0
        x0, x1 = x0 + keys[turn % 3], x1 + keys[(turn + 1) % 3] + np.uint32(turn)
    return [x0, x1]


def _philox(key: list[Array], x: list[Array]) -> list[Array]:
    """Philox 4x32, of 10 rounds."""
    for _ in range(10):
        (low0, high0), (low1, high1) = (_words(x[2 * at] * np.uint64(_MULTIPLIERS[at])) for at in range(2))
        x = [high1 ^ x[1] ^ key[0], low1, high0 ^ x[3] ^ key[1], low0]
        key = [word + np.uint32(step) for word, step in zip(key, _KEY_STEPS, strict=True)]
    return x


def _words(x: Array) -> list[Array]:
    return [x.astype(np.uint32), (x >> 32).astype(np.uint32)]


def _joined(low: Array, high: Array) -> Array:
    return low.astype(np.uint64) | high.astype(np.uint64) << 32


def _threefry_bits(state: Array, shape: tuple[int, ...], bits: int) -> tuple[Array, Array]:
    """The next state and the bits. Narrow values come in pairs along the first even axis, or the largest."""
    sizes = list(shape or (1,))
    axis = next((at for at, size in enumerate(sizes) if size % 2 == 0), int(np.argmax(sizes)))
    if bits < 64:
        sizes[axis] = -(-sizes[axis] // 2)
    counters = state[1] + np.arange(math.prod(sizes), dtype=np.uint64).reshape(sizes)
    low, high = threefry(*_words(state[0]), *_words(counters))
    following = state.copy()
    following[1] += np.uint64(counters.size)
    if bits == 64:
        return following, _joined(low, high)
    sizes[axis] *= 2
    paired = np.stack([low, high], axis + 1).reshape(sizes)
    return following, paired[tuple(map(slice, shape or (1,)))]


def _philox_bits(state: Array, shape: tuple[int, ...], bits: int) -> tuple[Array, Array]:
    """The next state and the bits. A state of two words uses its key as the counter's upper half."""
    count = math.prod(shape)
    blocks = -(-count // (2 if bits == 64 else 4))
    low = state[1] + np.arange(blocks + 1, dtype=np.uint64)
    high = state[2 % len(state)] + (low < state[1])
    words = _philox(_words(state[0]), _words(low[:-1]) + _words(high[:-1]))
    values = [_joined(*words[:2]), _joined(*words[2:])] if bits == 64 else words
    return np.array([state[0], low[-1], high[-1]])[: len(state)], np.stack(values, 1).reshape(-1)[:count]


def _rng_bit_generator(step: Step, state: Array) -> list[Array]:
    algorithm, type = enum(step.op, "rng_algorithm"), step.op.results[1].type
    if state.dtype != np.uint64 or state.shape not in ((2,), (3,)) or type.element.bits < 8:
        raise Unsupported(f"the reference cannot make random bits of {type} from {step.op.operands[0].type}")
    # The spec allows any variant of each algorithm. These are XLA's, whose default is Philox.
    step.mark(SpecFreedom.OPEN)
    generate = _threefry_bits if algorithm == "THREE_FRY" else _philox_bits
    following, values = generate(state, type.shape, type.element.bits)
    return [
        following,
        values.astype(f"u{type.element.bits // 8}").view(type.element.dtype).reshape(type.shape),
    ]


def _rng(step: Step, a: Array, b: Array, shape: Array) -> Array:
    """The spec fixes only the distribution, and so the result only where that has a single value."""
    type, chance = step.op.result.type, np.random.default_rng(0)
    if enum(step.op, "rng_distribution") == "NORMAL":
        step.mark(SpecFreedom.OPEN, widen(b) != 0)
        return step.finish(widen(a) + widen(b) * chance.standard_normal(type.shape))
    if not type.element.is_inexact and int(b) == int(a) + 1:
        return np.broadcast_to(a, type.shape)
    step.mark(SpecFreedom.OPEN)
    drawn = np.asarray(widen(a) + (widen(b) - widen(a)) * chance.random(type.shape))
    drawn = (drawn if type.element.is_inexact else np.asarray(np.floor(drawn))).astype(type.element.dtype)
    return np.where(widen(drawn) < widen(b), drawn, a.astype(drawn.dtype))


def _rng_types(op: Op) -> list[TensorType]:
    a, b = (value.type for value in op.operands[:2])
    shape = op.result.type.shape
    expect(op, a == b and not a.shape, "two scalars of one type")
    expect_integers(op, op.operands[2:], [len(shape)])
    return [TensorType(shape, a.element)]


def _bit_generator_types(op: Op) -> list[TensorType]:
    state = op.operands[0].type
    expect(op, len(state.shape) == 1 and state.element.is_integer, "a vector of integers as its state")
    return [state, op.results[1].type]


def _sample_rng(s: Sampler, kind: str, x: Value) -> Value:
    """A distribution with a single value, since no other result could be judged."""
    element = x.type.element
    name, bounds = ("NORMAL", (1, 0)) if element.kind == "float" else ("UNIFORM", (0, 1))
    operands = [s.argument(data.cast(bound, element)) for bound in bounds]
    shape = s.constant(np.array(x.type.shape, np.int64))
    attributes = {"rng_distribution": f"#stablehlo<rng_distribution {name}>"}
    return s.emit(kind, [*operands, shape], attributes, shape=x.type.shape)


def _sample_bit_generator(s: Sampler, kind: str, x: Value) -> Sequence[Value]:
    algorithm, words = ("PHILOX", 3) if s.unusual() else ("THREE_FRY", 2)
    state = s.leaf(s.rng.words(words))
    attributes = {"rng_algorithm": f"#stablehlo<rng_algorithm {algorithm}>"}
    return s.emit_all(kind, [state], attributes, types=[state.type, x.type])


OPS = [
    OpDef("rng", ORDERED, _rng, role=Role.RANDOM, types=_rng_types, sample=_sample_rng),
    OpDef(
        "rng_bit_generator",
        REAL,
        _rng_bit_generator,
        role=Role.RANDOM,
        types=_bit_generator_types,
        sample=_sample_bit_generator,
    ),
    OpDef("@threefry2x32", ANY, lambda step, *words: threefry(*words), role=Role.OTHER),
]
