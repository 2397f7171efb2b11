"""Whatever our parsers get, they answer with a value or with BadInput, in little memory."""

import contextlib
import io
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xladiff.base import BadInput, read_npy, read_spec
from xladiff.cases import parse_shapes, parse_shard, read_case
from xladiff.model import BackendSpec
from xladiff.runtime import parse_size

many = settings(max_examples=300)
CASE = b"""format = 1
inputs = ["4xi32=1", "b.npy"]
tags = ["a"]
[tolerance]
ulp = 3
atol = 0.5
allow = ["signed-zero"]
[xfail]
"cpu<0.12" = "why"
iree = { reason = "why", strict = false }
"""


def soup(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=12).map("".join)


@st.composite
def damaged(draw, data, pieces):
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(data)))
        data = (
            data[:at]
            + draw(st.sampled_from(pieces) | st.binary(max_size=2))
            + data[at + draw(st.integers(0, 4)) :]
        )
    return data


@contextlib.contextmanager
def answering():
    tracemalloc.start()
    try:
        yield
    except BadInput as error:
        assert error.message
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 20 << 20


def saved(save, *arrays):
    buffer = io.BytesIO()
    save(buffer, *arrays)
    return buffer.getvalue()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("parsers")


@pytest.mark.slow
@many
@given(
    soup("2x", "0x", "999999999x", "?x", "9" * 40 + "x"),
    st.sampled_from(["f32", "i4", "cf64", "i1", "f8E8M0FNU", "bf16", "ui64", "f4E2M1FN", "x"]),
    soup(
        "1", " ", "-", "e", "999999999", "nan", "inf", "0x", "p", "j", "+", "@", ".", "[", "true", "\0", "_"
    ),
)
def test_value_specs(folder, shape, element, body):
    with answering():
        read_spec(f"{shape}{element}={body}", folder, golden=True)


@pytest.mark.slow
@many
@given(soup("a", ".npy", ".npz", ".safetensors", ":", "@", "/", "\0", "=", "x" * 300))
def test_value_paths(folder, path):
    with answering():
        read_spec("missing" + path, folder, golden=True)


@many
@given(soup("cpu", "cuda", ":", "1", "+", "eager", "=", "@", "xla_a", ",", " ", "9" * 5000))
def test_backend_spellings(spelling):
    with answering():
        spec = BackendSpec.parse(spelling)
        assert BackendSpec.parse(str(spec.bare)).name == spec.name


@pytest.mark.slow
@many
@given(
    damaged(
        saved(np.save, np.ones((2, 3), "f4")), [b"999999999999", b"-", b"(", b"'O'", b"V2", b",", b"\xff" * 4]
    )
)
def test_npy_files(data):
    with answering():
        assert read_npy(io.BytesIO(data), len(data), "a.npy").array.nbytes <= len(data)


@pytest.mark.slow
@many
@given(
    damaged(saved(np.savez_compressed, np.ones(3), np.ones(2)), [b"\xff" * 4, b"\0" * 4, b"\x0c", b"\x0e"])
)
def test_npz_files(folder, data):
    (folder / "a.npz").write_bytes(data)
    with answering():
        read_spec("a.npz", folder, golden=False)


@pytest.mark.slow
@many
@given(
    damaged(
        CASE,
        [b"[", b"]", b'"', b"=", b"\n", b"nan", b"true", b"{}", b"-", b"9" * 5000, b"\\u0000", b"1979-05-27"],
    )
)
def test_case_files(folder, data):
    (folder / "case.toml").write_bytes(data)
    with answering():
        read_case(folder)


@pytest.mark.parametrize(
    "text", ["a = " + "[" * 100_000, "a." * 100_000 + "a = 1", "a = " + "{a = " * 100_000]
)
def test_deep_case_files(folder, text):
    (folder / "case.toml").write_text(text)
    with pytest.raises(BadInput, match="nested too deeply"):
        read_case(folder)


@given(
    soup("{", "}", '"b"', ":", "1", "[", "]", ",", "/", "G", ".", "-", "9" * 5000),
    st.sampled_from([parse_shapes, parse_shard, parse_size]),
)
def test_small_options(text, parse):
    with answering():
        parse(text)
