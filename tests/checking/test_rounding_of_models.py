"""`--allow rounding` on whole models: healthy runs pass, and planted bugs do not."""

import pytest

from benchmarks.models import FAMILIES, minilm
from benchmarks.models.checkpoints import DownloadFailed
from benchmarks.models.model import TYPES, Bug
from benchmarks.models.writing import write_cases
from tests.support import takes_long, xladiff


def assert_told_apart(model, folder, bugs):
    list(write_cases(model, folder, ["float64"], bugs))
    results = xladiff("sweep", folder, "--allow", "rounding", "--json").by_name
    found = {name: (result["status"], result["rounding"]) for name, result in results.items()}
    planted = {str(bug): ("differs", "beyond") for bug in bugs}
    assert found == {"float64": ("within-tolerance", "within"), **planted}


@pytest.mark.slow
@takes_long
@pytest.mark.parametrize(
    ("family", "type", "sizes", "error"),
    [
        ("convnet", "f32", {}, 1e-4),
        ("lstm", "bf16", {"steps": 8}, 0.3),
        ("greedy-decode", "f16", {"steps": 4}, 0.1),
    ],
)
def test_a_family(family, type, sizes, error, tmp_path):
    assert_told_apart(FAMILIES[family](TYPES[type], **sizes), tmp_path, [Bug("scale", error)])


@pytest.mark.slow
@takes_long
def test_minilm_with_its_real_weights(tmp_path):
    try:
        model = minilm(tokens=10, layers=1)
    except DownloadFailed as error:
        pytest.skip(str(error))
    assert_told_apart(model, tmp_path, [Bug("other-gelu")])
