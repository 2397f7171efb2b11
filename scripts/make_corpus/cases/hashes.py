"""Hashes and a generator. Each golden must agree with the standard library or a published test vector."""

import hashlib
import math
import struct
import zlib
from collections.abc import Iterator

from ..graph import Case, Graph, Value
from ..ops.control import repeat
from ..ops.elementwise import convert
from ..ops.indexing import dynamic_slice
from ..ops.layout import broadcast, concatenate, iota, reshape, sliced

_PRIMES = [n for n in range(2, 312) if all(n % divisor for divisor in range(2, n))]
_THREEFRY_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
# Random123's answer for a zero key and a zero counter.
_THREEFRY_OF_ZEROS = [0x6B200159, 0x99BA4EFE]


def _require(name: str, agrees: bool) -> None:
    if not agrees:
        raise ValueError(f"the {name} program disagrees with its reference")


def _rotate_right(x: Value, by: int) -> Value:
    return (x >> by) | (x << 32 - by)


def _word(x: Value, index: int) -> Value:
    return sliced(x, (index, index + 1))


def _threefry(g: Graph, key: Value, count: int) -> Value:
    k0, k1 = (broadcast(_word(key, index), (count,), (0,)) for index in range(2))
    keys = [k0, k1, k0 ^ k1 ^ 0x1BD11BDA]
    x, y = iota(g, f"{count}xui32", 0) + k0, k1
    for block in range(1, 6):
        for rotation in _THREEFRY_ROTATIONS[(block - 1) % 2]:
            x = x + y
            y = _rotate_right(y, 32 - rotation) ^ x
        x, y = x + keys[block % 3], y + keys[(block + 1) % 3] + block
    return concatenate([x, y], 0)


def _threefry_case() -> Case:
    g = Graph("threefry2x32", lossy=True)
    (known,) = g.evaluate(lambda key: [_threefry(g, key, 1)], g.store([0, 0], "ui32"))
    _require("threefry", known.tolist() == _THREEFRY_OF_ZEROS)
    out = _threefry(g, g.drawn("2xui32"), 33)
    return g.finish("Twenty unrolled rounds of Threefry-2x32 over 33 counters.", out, tags=["wrapping"])


def _cube_root(number: int) -> int:
    root = 0
    for bit in reversed(range(number.bit_length() // 3 + 1)):
        if (root | 1 << bit) ** 3 <= number:
            root |= 1 << bit
    return root


def _big_sigma(x: Value, a: int, b: int, c: int) -> Value:
    return _rotate_right(x, a) ^ _rotate_right(x, b) ^ _rotate_right(x, c)


def _small_sigma(x: Value, a: int, b: int, c: int) -> Value:
    return _rotate_right(x, a) ^ _rotate_right(x, b) ^ (x >> c)


def _sha256_round(count: Value, state: Value, words: Value) -> list[Value]:
    constants = count.graph.constant([_cube_root(prime << 96) for prime in _PRIMES], "ui32")
    a, b, c, d, e, f, g, h = (_word(state, index) for index in range(8))
    w0, w1, w9, w14 = (_word(words, index) for index in (0, 1, 9, 14))
    choice, majority = (e & f) ^ (e.apply("not") & g), (a & b) ^ (a & c) ^ (b & c)
    mixed = h + _big_sigma(e, 6, 11, 25) + choice + dynamic_slice(constants, [count], (1,)) + w0
    new_a = mixed + _big_sigma(a, 2, 13, 22) + majority
    new_word = w0 + _small_sigma(w1, 7, 18, 3) + w9 + _small_sigma(w14, 17, 19, 10)
    return [
        concatenate([new_a, a, b, c, d + mixed, e, f, g], 0),
        concatenate([sliced(words, (1, 16)), new_word], 0),
    ]


def _sha256() -> Case:
    g = Graph("sha256-block", lossy=True)
    message = b"Every compiler owes this block the same bits."
    block = (message + b"\x80").ljust(56, b"\0") + struct.pack(">Q", 8 * len(message))
    start = g.constant([math.isqrt(prime << 64) for prime in _PRIMES[:8]], "ui32")
    state, _ = repeat(64, _sha256_round, [start, g.given(struct.unpack(">16I", block), "ui32")])
    out = start + state
    _require("SHA-256", struct.pack(">8I", *out.wide) == hashlib.sha256(message).digest())
    return g.finish("The SHA-256 digest of one block, as a loop of 64 rounds.", out, tags=["wrapping"])


def _crc32() -> Case:
    g = Graph("crc32")
    message = g.drawn("37xui8")

    def absorb_byte(count: Value, crc: Value) -> list[Value]:
        byte = convert(reshape(dynamic_slice(message, [count], (1,)), ()), "ui32")
        return repeat(8, lambda _, x: [(x >> 1) ^ ((x & 1) * 0xEDB88320)], [crc ^ byte])

    out = repeat(37, absorb_byte, [g.constant(0xFFFFFFFF, "ui32")])[0].apply("not")
    _require("CRC-32", out.wide.item() == zlib.crc32(message.data.tobytes()))
    return g.finish("The CRC-32 of 37 bytes, a bit at a time in nested loops.", out)


def cases() -> Iterator[Case]:
    yield from (_threefry_case(), _sha256(), _crc32())
