"""Options of XLA that a case brings with it."""

import pytest

from tests.support import add_case, write, xladiff

NAN_MAXIMUM = """func.func @main(%a: tensor<2xf32>, %b: tensor<2xf32>) -> tensor<2xi1> {
  %0 = stablehlo.maximum %a, %b : tensor<2xf32>
  %1 = stablehlo.compare NE, %0, %0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>
  return %1 : tensor<2xi1>
}"""


def nan_case(folder, options=""):
    write(folder / "model.mlir", NAN_MAXIMUM)
    values = 'inputs = ["2xf32=nan 1", "2xf32=1 nan"]\nexpected = ["2xi1=1 1"]\n'
    write(folder / "case.toml", f"{values}[compile_options]\n{options}\n")
    return folder


@pytest.mark.parametrize("how", [[], ["--pack", "4"]])
def test_they_reach_xla_alone_and_the_backend_has_the_last_word(tmp_path, how):
    nan_case(tmp_path / "fast", "xla_cpu_enable_fast_min_max = true")
    nan_case(tmp_path / "plain")
    backends = ["cpu", "cpu+eager", "cpu+xla_cpu_enable_fast_min_max=false", "interpreter"]
    outcome = xladiff("sweep", tmp_path, *(f"-b{name}" for name in backends), "-j1", "--json", *how)
    assert outcome.statuses == ["differs", "differs"] + ["exact"] * 6


@pytest.mark.parametrize(
    "option",
    [
        'xla_dump_to = "out"',
        "xla_dump_hlo_as_text = true",
        'xla_backend_extra_options = "-info-output-file=out"',
        'xla_gpu_ptx_file = "kernel.ptx"',
        'xla_gpu_load_autotune_results_from = "results"',
        'xla_gpu_per_fusion_autotune_cache_dir = "out"',
        'xla_some_later_option = "../out"',
        "xla_cpu_ftz = [1]",
    ],
)
def test_a_case_cannot_reach_files(tmp_path, option):
    result = xladiff("sweep", add_case(tmp_path, extra=f"[compile_options]\n{option}"), "--json").result
    assert result["status"] == "invalid" and option.split()[0] in result["message"]
