"""The `verify` command and pytest's collection, on a file of kernels."""

from xml.etree import ElementTree

import pytest

from tests.support import ROOT, python, write, xladiff

pytestmark = pytest.mark.slow

KERNELS = """
import ctypes, time
import xladiff

print("importing")
register = lambda op, **more: xladiff.kernel(
    reference=lambda x, y: x * 2, op=op, library="numpy", **{"inputs": {"x": "Nxf32", "y": "1xi8"}, **more}
)

@register("scale.plain", inputs={"x": "NxT", "y": "1xi8"}, types={"T": ["f16", "f32"]}, sizes={"N": [5, 64]},
          configs=[{"way": "add"}, {"way": "multiply"}, {"way": "<wrong>"}])
def scale(x, y, way="add"):
    return {"add": x + x, "multiply": x * 2}.get(way, x)

@register("faulty.both", sizes={"N": [1, 3, 99]})
def faulty(x, y):
    if len(x) == 1:
        ctypes.string_at(0)
    if len(x) == 3 and x.flags.c_contiguous and not pathlib.Path(__file__ + ".hung").exists():
        pathlib.Path(__file__ + ".hung").touch()
        time.sleep(999)
    return x * 2

import pathlib
"""


@pytest.fixture
def kernels(tmp_path):
    return write(tmp_path / "mes kernels é.py", KERNELS)


def test_a_crash_and_a_hang_each_cost_one_trial(kernels):
    outcome = xladiff("verify", kernels, "--op", "faulty", "--timeout", 2, "--json")
    failures = {each["kind"]: each for each in outcome.result["failures"]}
    assert outcome.status == 1 and outcome.result["trials"] > 10
    assert "SIGSEGV" in failures["crash"]["message"] and failures["crash"]["sizes"] == {"N": 1}
    assert failures["hang"]["sizes"] == {"N": 3}


def test_configs_are_timed_and_failures_kept(kernels, tmp_path):
    reports = ["--junit", tmp_path / "r.xml", "--html", tmp_path / "r.html", "-o", tmp_path / "kept"]
    filters = ["scale", "--dtype", "f16", "--dtype-role", "x", "--shapes", '{"N": 64}']
    outcome = xladiff("verify", kernels, *filters, "--bench", "--json", *reports)
    *right, wrong = outcome.json["results"]
    assert outcome.status == 1 and outcome.statuses == ["exact", "exact", "differs"]
    assert sum(each["fastest"] for each in right) == 1 and not wrong["fastest"]
    assert all(each["median_latency_us"] > 0 and each["shape_params"] == {"N": 64} for each in right)
    assert wrong["same_bits"] == [[{"way": "add"}, {"way": "multiply"}]]
    assert ElementTree.parse(tmp_path / "r.xml").getroot().get("failures") == "1"
    page = (tmp_path / "r.html").read_text()
    assert "<svg" in page and "&lt;wrong&gt;" in page and "<wrong>" not in page
    assert xladiff("sweep", "-b", "reference", wrong["failures"][0]["case"]).status == 0


@pytest.mark.parametrize(
    "fault, kind",
    [
        ("assert len(x) != 256", "raises"),
        ("assert next(calls) < 4", "raises"),
        ("next(calls) < 4 or ctypes.string_at(0)", "crash"),
    ],
)
def test_a_failure_on_the_way_to_a_timing_counts(tmp_path, fault, kind):
    kernel = f"""
import ctypes, itertools, xladiff

calls = itertools.count()

@xladiff.kernel(reference=lambda x: x * 2, inputs=["Nxf32"], library="numpy")
def doubled(x):
    {fault}
    return x * 2
"""
    path = write(tmp_path / "kernels.py", kernel)
    outcome = xladiff("verify", path, "--trial", "N=5,values=normal", "--bench", "--json")
    (failure,) = outcome.result["failures"]
    assert (outcome.status, failure["kind"], failure["sizes"]) == (1, kind, {"N": 256})


def test_the_registry_is_exported(kernels):
    (scale,) = xladiff("verify", kernels, "--op", "scale.plain", "--list", "--json").json["kernels"]
    assert (scale["name"], scale["types"], scale["sizes"]) == ("scale", {"T": ["f16", "f32"]}, {"N": [5, 64]})


@pytest.mark.parametrize(
    "text, words, message",
    [
        (KERNELS, ["--dtype", "bf16"], "no kernel takes bf16"),
        ("import xladiff\n\n1 / 0", [], "raised at line 3 ZeroDivisionError"),
    ],
    ids=["filter", "import"],
)
def test_bad_input(tmp_path, text, words, message):
    outcome = xladiff("verify", write(tmp_path / "kernels.py", text), *words)
    assert outcome.status == 2 and message in outcome.err


def test_pytest_collects_each_kernel_and_type(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    path = write(tmp_path / "kernels.py", KERNELS)
    outcome = python("-m", "pytest", "-p", "xladiff.pytest_plugin", path, "-k", "f32", cwd=tmp_path)
    assert outcome.status == 1 and "kernels.py::scale[f32]" in outcome.out and "2 deselected" in outcome.out
