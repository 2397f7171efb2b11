"""Inputs and outputs go by their pytree paths."""

import jax
import numpy as np

from tests.support import add_case, write, xladiff
from xladiff.model import Source
from xladiff.runtime import Session


def test_a_module_of_jax_brings_its_own_names(tmp_path):
    def step(params, x):
        return {"params": {"w2": params["w"] * x}, "loss": (x, x + 1)}

    x = np.ones(2, np.int32)
    module = write(tmp_path / "m.mlir", jax.jit(step).lower({"w": x}, x).as_text(debug_info=True))
    with Session() as session:
        for with_lines in (False, True):
            program = session.load(Source.of_file(module), with_lines=with_lines)
            assert program.input_names == ("params.w", "x")
            assert program.output_names == ("loss[0]", "loss[1]", "params.w2")
    words = ("check", "cpu", module, "main", "2xi32=2", "2xi32=3")
    goldens = ("--", "2xi32=3", "2xi32=4", "2xi32=7")
    assert "output 2 (params.w2) differs in 2 of 2" in xladiff(*words, *goldens).out
    assert xladiff(*words, "--json", *goldens).result["outputs"][2]["name"] == "params.w2"


def test_a_case_can_give_names(tmp_path):
    case = add_case(tmp_path, wrong=True, extra='input_names = ["a", "b"]\noutput_names = ["sum"]')
    assert "output 0 (sum) differs" in xladiff("sweep", case).out
