"""A checksum depends on an array's elements and their places, and on nothing else."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import xladiff as api

TYPES = "bool int4 uint8 float4_e2m1fn float8_e4m3fn bfloat16 float32 int64 float64 complex64 complex128"


def logged_calls(folder, argument_lists):
    """The lines of a capture's log for calls of a function that returns its arguments."""
    with jax.enable_x64(True), api.capture(folder, calls=1):
        same = jax.jit(lambda *arrays: arrays)
        for arguments in argument_lists:
            same(*arguments)
    lines = map(json.loads, (folder / "calls.jsonl").read_text().splitlines())
    return [line for line in lines if "call" in line]


@pytest.mark.slow
def test_the_device_and_the_host_agree(tmp_path, monkeypatch):
    values = np.random.default_rng(0).uniform(0, 7, (5, 7))
    arrays = [values.astype(jnp.dtype(name)) for name in TYPES.split()] + [
        np.float32([]),
        np.complex64(1 + 2j),
    ]
    calls = [[*arrays, np.float16([1, last])] for last in (2, np.nan)]
    on_host = logged_calls(tmp_path / "host", calls)
    # Arrays this small would stay on the host for thousands of calls.
    monkeypatch.setattr("xladiff.hook.checksums.arrays._COMPILE_SECONDS", -1)
    monkeypatch.setattr("xladiff.hook.checksums.arrays._sum_on_host", None)
    on_device = logged_calls(tmp_path / "device", calls[:1]) + logged_calls(tmp_path / "nan", calls[1:])
    for lines in (on_host, on_device):
        assert [line["outputs"] for line in lines] == [line["inputs"] for line in on_host]
        assert [line.get("has_nan", False) for line in lines] == [False, True]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.complex128])
def test_any_bit_and_any_exchange_of_places_shows(dtype, tmp_path):
    array = np.arange(1, 7).astype(dtype)
    flips = np.packbits(np.eye(8 * array.nbytes, dtype=bool), axis=1)
    arrays = [array, *(array.view(np.uint8) ^ flips).view(dtype), array[::-1], np.roll(array, 1), -array]
    lines = logged_calls(tmp_path, [[each] for each in arrays])
    assert len({line["inputs"] for line in lines}) == len({line["outputs"] for line in lines}) == len(arrays)
