"""Every spelling and type, in and out, unchanged to the bit."""

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

from tests.support import IREE, binary, identity, write, xladiff
from xladiff.base import ELEMENTS, BadInput, element_named, inline_spec, read_spec

ON_XLA = [element for element in ELEMENTS if not element.name.startswith("f6")]
MATRIX = np.arange(6, dtype=np.int32).reshape(2, 3)


def patterns_of(element):
    """All of them for a narrow type, and else random ones with NaNs of both kinds."""
    part = element.part
    if part.bits <= 16:
        bits = np.arange(1 << part.bits)
    else:
        top = (1 << part.bits) - 1
        nans = [top, top >> 1, (0x7FF << 52 if part.bits == 64 else 0xFF << 23) | 1, 1]
        bits = np.concatenate(
            [np.random.default_rng(0).integers(0, top, 252, np.uint64), np.array(nans, np.uint64)]
        )
    return bits.astype(f"u{part.dtype.itemsize}").view(element.dtype)


def assert_round_trip(backend, element, folder):
    array = patterns_of(element)
    type = f"{array.size}x{element.name}"
    module = write(folder / "same.mlir", identity(type))
    array.tofile(folder / "in.bin")
    assert xladiff("run", backend, module, "main", f"{type}=@{folder}/in.bin", "-o", folder).status == 0
    assert np.load(folder / "out0.npy").tobytes() == array.tobytes()
    np.save(folder / "saved.npy", array)
    assert (
        xladiff("check", backend, module, "main", folder / "saved.npy", "--", folder / "out0.npy").status == 0
    )


@pytest.mark.parametrize("element", ON_XLA, ids=str)
def test_bits_pass_through_xla(element, tmp_path):
    assert_round_trip("cpu", element, tmp_path)


@pytest.mark.parametrize("backend", ["interpreter", IREE])
@pytest.mark.parametrize("name", ["i1", "i4", "ui8", "ui64", "bf16", "f32", "f8E5M2", "cf64"])
def test_bits_pass_through_the_others(backend, name, tmp_path):
    assert_round_trip(backend, element_named(name), tmp_path)


@pytest.mark.parametrize("element", ELEMENTS, ids=str)
def test_an_inline_spelling_reads_back(element, tmp_path):
    array = patterns_of(element)[::-1][:: 1 + (element.bits == 16) * 36].copy()
    assert read_spec(inline_spec(array), tmp_path, golden=False)[0].array.tobytes() == array.tobytes()


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "mes données"
    folder.mkdir()
    np.save(folder / "c.npy", MATRIX)
    np.save(folder / "big.npy", MATRIX.astype(">i4"))
    np.save(folder / "fortran.npy", np.asfortranarray(MATRIX))
    np.save(folder / "unsigned.npy", MATRIX.astype(np.uint32))
    (folder / "UPPER.NPY").write_bytes((folder / "c.npy").read_bytes())
    np.savez_compressed(folder / "all.npz", z=MATRIX, a=MATRIX * 10)
    safetensors.numpy.save_file({"w2": MATRIX, "w10": MATRIX * 10}, folder / "all.safetensors")
    MATRIX.tofile(folder / "raw.bin")
    (MATRIX * 9).astype("<i8").tofile(folder / "golden.bin")
    return folder


@pytest.mark.parametrize(
    "spec",
    [
        "{}/c.npy",
        "@{}/c.npy",
        "{}/big.npy",
        "{}/fortran.npy",
        "{}/unsigned.npy",
        "{}/UPPER.NPY",
        "{}/all.npz:z",
        "{}/all.safetensors:w2",
        "2x3xi32=@{}/raw.bin",
        "2X3XSI32=@{}/raw.bin",
        "2x3xint32=0 1 2 3 4 5",
        "2x3xi32=[[0,1,2],[3,4,5]]",
    ],
)
def test_spellings_of_one_value(spec, folder):
    module = write(folder / "same.mlir", identity("2x3xi32"))
    assert (
        xladiff("check", "cpu", module, "main", spec.format(folder), "--", "2x3xi32=0 1 2 3 4 5").status == 0
    )


@pytest.mark.parametrize("archive", ["all.npz", "all.safetensors"])
def test_an_archive_gives_its_values_in_order(archive, folder):
    module = write(folder / "subtract.mlir", binary("subtract", "2x3xi32"))
    (MATRIX * -9).astype("<i8").tofile(folder / "negative.bin")
    assert (
        xladiff("check", "cpu", module, "main", folder / archive, "--", folder / "negative.bin").status == 0
    )
    assert xladiff("check", "cpu", module, "main", folder / archive, "--", folder / "golden.bin").status == 1


@pytest.mark.parametrize("data", [b"\xf1\x08", b"\x01\x0f\x08", b"\x01\xff\xf8"])
def test_four_bit_buffers(data, tmp_path):
    (tmp_path / "w.bin").write_bytes(data)
    (given,) = read_spec("3xi4=@w.bin", tmp_path, golden=False)
    assert given.array.tobytes() == np.array([1, -1, -8], ml_dtypes.int4).tobytes()


def test_a_decimal_is_rounded_once(tmp_path):
    # Just above a tie of f32, by less than f64 can hold.
    (given,) = read_spec("f32=1.00000005960464477539062500001", tmp_path, golden=False)
    assert given.array == np.nextafter(np.float32(1), np.float32(2))


@pytest.mark.parametrize(
    "spec", ["i8=128", "ui8=-1", "i32=1.5", "f16=70000", "f8E4M3FN=inf", "i1=2", "2xi32=1 2 3"]
)
def test_a_value_that_the_type_cannot_hold(spec, tmp_path):
    with pytest.raises(BadInput, match=r"is not a value of|has 3 values"):
        read_spec(spec, tmp_path, golden=False)
