"""A checksum depends on an array's elements and their places, and on nothing else."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from xladiff.hook.checksums import arrays as checksums

TYPES = "bool int4 uint8 float4_e2m1fn float8_e4m3fn bfloat16 float32 int64 float64 complex64 complex128"


def summed(arrays):
    return checksums.Summer(arrays).start(arrays)


def test_the_device_and_the_host_agree(monkeypatch):
    values = np.random.default_rng(0).uniform(0, 7, (5, 7))
    with jax.enable_x64(True):
        arrays = [jax.device_put(values.astype(jnp.dtype(name))) for name in TYPES.split()]
        arrays += map(jax.device_put, [np.float32([]), np.complex64(1 + 2j), np.float16([1, np.nan])])
    on_host = summed(list(map(np.asarray, arrays)))
    monkeypatch.setattr(checksums, "_COMPILE_SECONDS", -1)
    monkeypatch.setattr(checksums, "_summed", None)
    on_device = summed(arrays)
    assert on_device.texts == on_host.texts
    for each in (on_host, on_device):
        assert [index for index in range(len(arrays)) if each.has_nan_in(index)] == [len(arrays) - 1]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.complex128])
def test_any_bit_and_any_exchange_of_places_shows(dtype):
    array = np.arange(1, 7).astype(dtype)
    flips = np.packbits(np.eye(8 * array.nbytes, dtype=bool), axis=1)
    changed = [*(array.view(np.uint8) ^ flips).view(dtype), array[::-1], np.roll(array, 1), -array]
    assert len(set(summed([array, *changed]).texts)) == len(changed) + 1
