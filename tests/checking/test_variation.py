"""A call that a capture marked as free to vary, swept on the compiler that made it."""

import hashlib

import jax
import numpy as np
import pytest

import xladiff as api
from tests.support import table_of, write, xladiff

WEIGHTS = np.linspace(1, 2, 4096, dtype=np.float32)


def with_flipped_signs(count):
    return np.concatenate([-WEIGHTS[:count], WEIGHTS[count:]])


@pytest.mark.parametrize(
    ("other_run", "status"),
    [
        (np.nextafter(WEIGHTS, 9), "within-tolerance"),
        (with_flipped_signs(9), "within-tolerance"),
        (with_flipped_signs(400), "differs"),
        (WEIGHTS * np.float32(1.001), "differs"),
        (np.where(WEIGHTS == 1, np.nan, WEIGHTS), "differs"),
    ],
)
def test_only_a_usual_difference_passes(tmp_path, other_run, status):
    with api.capture(tmp_path) as run:
        jax.jit(lambda a: -a)(-WEIGHTS)
    (case,) = run.cases
    table = table_of(case)
    other_run.tofile(case / table["expected"][0].partition("@")[2])
    digest = hashlib.sha256(b"4096xf32\n" + other_run.tobytes()).hexdigest()
    text = (case / "case.toml").read_text().replace(table["provenance"]["outputs_sha256"][0], digest)
    write(case / "case.toml", text.replace("captured = { ", f"captured = {{ variation = {2**-23}, "))
    assert xladiff("sweep", case, "--json").statuses == [status]
    assert xladiff("sweep", case, "-b", "cpu+xla_backend_optimization_level=0", "--json").statuses == [
        "differs"
    ]
