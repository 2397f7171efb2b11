"""The conformance table: what it finds, what it only notes, and what it writes."""

import json
import re
import shlex

import pytest
from jaxlib.mlir.dialects import chlo, stablehlo

from tests.support import ROOT, binary, needs_iree, needs_old_jax, table_of, takes_long, write, xladiff
from xladiff.conform import ops_named
from xladiff.ops import collective_names

pytestmark = pytest.mark.usefixtures("_faulty_backend")


def conform(backend, ops, types, *options):
    return xladiff("conform", "-b", backend, "--op", ops, "--type", types, "--json", *options)


def cell(backend, op, type):
    (only,) = conform(backend, op, type).json["cells"]
    return only


@pytest.mark.slow
@takes_long
def test_every_cell_is_a_valid_program():
    """The backend compiles nothing, and a module that MLIR does not verify would be `invalid`."""
    outcome = xladiff("conform", "-b", "mutant+fault=absent", "--json")
    assert len(outcome.json["cells"]) > 3000
    assert [
        cell for cell in outcome.json["cells"] if cell["status"] not in ("unavailable", "unsupported")
    ] == []


def test_the_manual_names_each_op_that_the_table_lacks():
    dialects = [
        getattr(each, "OPERATION_NAME", "") for module in (stablehlo, chlo) for each in vars(module).values()
    ]
    lacking = set(dialects) - {"", *(definition.name for definition in ops_named([]))}
    manual = (ROOT / "docs" / "conformance.md").read_text().partition("The table lacks")[2].partition("##")[0]
    assert (
        lacking and [name for name in lacking if f"`{name.removeprefix('stablehlo.')}`" not in manual] == []
    )


@pytest.mark.slow
def test_one_wrong_element_fails_every_op():
    cells = xladiff("conform", "--type", "ui32,f32", "-b", "mutant+fault=every-op", "--json").json["cells"]
    assert len(cells) > 200
    for each in cells:
        other = "within-tolerance" if each["op"] == "stablehlo.rng_bit_generator" else "differs"
        assert each["status"] == ("unsupported" if each["op"] in collective_names() else other), each


def test_the_page_shows_distinct_operands_and_a_module_that_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (found,) = conform("mutant+fault=every-op", "add", "i1", "--html", "page.html").json["cells"]
    operands = [tuple(each["operands"]) for each in found["first"]]
    assert len(set(operands)) == len(operands) > 0
    data = re.search(r'id="data"[^>]*>(.*?)</script>', (tmp_path / "page.html").read_text(), re.DOTALL)
    module = json.loads(data[1])["rows"][0][1]["i1"][0]["module"]
    write(tmp_path / "model.mlir", module)
    words = shlex.split(module.splitlines()[-1].removeprefix("// xladiff "))
    assert xladiff(*words).status == 1
    assert xladiff(*(word.replace("mutant+fault=every-op", "cpu") for word in words)).status == 0


@pytest.mark.slow
def test_the_reference_passes_every_op_that_computes_in_f64():
    """Its bounds and its own results come from different precisions, which must not disagree."""
    newer = {"fma"}  # than the oldest jaxlib
    ops = ",".join(op.name for op in ops_named([]) if op.rounds and not op.ulps and op.kind not in newer)
    found = {each["status"] for each in conform("reference", ops, "f64").json["cells"]}
    assert found == {"exact", "unsupported"}


def test_a_collective_is_judged_only_where_the_backend_gets_it():
    found = [
        cell(backend, "all_reduce", "i32")["status"] for backend in ("cpu", "cpu+unsharded", "interpreter")
    ]
    assert found == ["exact", "unsupported", "unsupported"]


def test_xla_is_exact_on_integers_and_its_flushing_is_only_noted():
    outcome = conform("cpu", "multiply,stablehlo.transpose", "i32,F32")
    found = [(each["op"], each["type"], each["status"], each["max_ulp"]) for each in outcome.json["cells"]]
    assert outcome.status == 0 and found == [
        ("stablehlo.multiply", "i32", "exact", 0),
        ("stablehlo.multiply", "f32", "within-tolerance", 0),
        ("stablehlo.transpose", "i32", "exact", 0),
        ("stablehlo.transpose", "f32", "exact", 0),
    ]
    assert "subnormal-flush" in outcome.json["cells"][1]["notes"]
    assert all(each["packed"] for each in outcome.json["cells"])


@needs_old_jax
def test_it_finds_that_log_plus_one_is_128_ulp_off():
    found = cell("cpu", "log_plus_one", "f64")
    assert found["status"] == "differs" and 126 <= found["max_ulp"] <= 130
    assert float(found["accuracy"]["worst"]["operands"][0]) == pytest.approx(-0.4142, abs=1e-3)


@needs_iree
def test_it_finds_irees_boolean_add():
    found = cell("iree", "add", "i1")
    assert found["status"] == "differs" and "for true, true it gives false" in found["message"]


@pytest.mark.parametrize(
    ("fault", "op", "type", "status", "notes"),
    [
        ("saturates", "add", "i8", "differs", []),
        ("flushes", "add", "f32", "within-tolerance", ["subnormal-flush"]),
        ("flushes", "add", "f16", "differs", []),
        ("reads-zero", "compare", "f32", "within-tolerance", ["subnormal-flush"]),
        ("reads-zero", "compare", "f16", "differs", []),
        ("ties-away", "add", "f32", "differs", []),
        ("below-one", "floor", "f32", "differs", []),
        ("loses-zero-sign", "negate", "f32", "differs", []),
        ("loses-zero-sign", "sine", "f32", "within-tolerance", ["signed-zero"]),
        ("one-step", "add", "f32", "differs", []),
        ("one-step", "exponential", "f32", "within-tolerance", []),
        ("one-input", "tanh", "f16", "differs", []),
        ("no-empty", "negate", "i8", "exact", ["unsupported: no elements"]),
    ],
)
def test_only_an_unlawful_result_differs(fault, op, type, status, notes):
    found = cell(f"mutant+fault={fault}", op, type)
    assert (found["status"], [note for note in found["notes"] if note != "nan-payload"]) == (status, notes)


def test_a_subnormal_operand_excuses_only_the_result_for_a_zero():
    found = cell("mutant+fault=spoils-subnormals", "cbrt", "f32")
    assert found["status"] == "differs" and "each with a subnormal operand" in found["message"]


def test_xla_is_not_blamed_for_a_branch_cut_or_for_rounding_a_subnormal_by_its_bits():
    assert conform("cpu", "atan2,sqrt", "complex<f32>").status == 0
    assert conform("cpu", "reduce_precision,exponential_minus_one", "f16").status == 0


@pytest.mark.parametrize("type", ["f32", "f64"])
def test_the_search_climbs_to_a_narrow_peak_of_error(type):
    profile = cell("mutant+fault=bump", "sine", type)["accuracy"]
    assert 195 < profile["max_ulp"] < 202 and not profile["exhaustive"]
    special = {each["operands"][0] for each in profile["special_values"]}
    assert special == {"0.0", "-0.0", "inf", "-inf", "nan"}


def test_exhaustive_finds_the_one_wrong_input_that_a_search_misses(monkeypatch):
    """On f16, with the limits lowered, since all of f32 takes minutes."""
    for name, value in {
        "_BITS_AT_ONCE": 8,
        "_CHUNK_BITS": 14,
        "_FIRST_SAMPLE": 8,
        "SEARCH_ROUNDS": 0,
    }.items():
        monkeypatch.setattr(f"xladiff.conform.accuracy.{name}", value)
    assert cell("mutant+fault=one-input", "tanh", "f16")["status"] == "exact"
    (found,) = conform("mutant+fault=one-input", "tanh", "f16", "--exhaustive").json["cells"]
    assert (found["status"], found["mismatches"]) == ("differs", 1)
    assert (found["accuracy"]["exhaustive"], found["accuracy"]["inputs"]) == (True, 65536)
    assert found["accuracy"]["worst"]["operands"] == ["1.234"]


@pytest.mark.parametrize(
    ("op", "type"),
    [
        ("reduce_precision", "f8E3M4"),
        ("multiply", "f8E8M0FNU"),
        ("logistic", "f8E4M3FNUZ"),
        ("chlo.lgamma", "f8E4M3FNUZ"),
    ],
)
def test_xla_is_not_blamed_for_the_least_values_of_a_narrow_float(op, type):
    assert cell("cpu", op, type)["status"] in ("exact", "within-tolerance")


@pytest.mark.parametrize(
    ("backend", "ops"),
    [("cpu", "chlo.acos,chlo.asin,chlo.acosh"), pytest.param("iree", "rsqrt", marks=needs_iree)],
)
def test_a_function_that_is_built_from_narrow_ops_is_not_blamed_for_their_roundings(backend, ops):
    outcome = conform(backend, ops, "f16")
    assert outcome.status == 0
    assert 1 < max(each["accuracy"]["max_ulp"] for each in outcome.json["cells"]) < 2


def test_a_packed_failure_is_rerun_alone():
    outcome = conform("mutant+fault=no-i16", "not", "i8,i16,i32,i64")
    assert [each["status"] for each in outcome.json["cells"]] == ["exact", "compile-error", "exact", "exact"]
    assert outcome.status == 3
    for each in conform("mutant+fault=in-company", "not", "i8,i32").json["cells"]:
        assert (each["status"], each["packed"]) == ("exact", False) and "packed" in each["notes"][0]


@pytest.mark.slow
def test_failing_cells_become_cases_that_a_right_backend_passes(tmp_path):
    backend, folder = "mutant+fault=every-op", tmp_path / "cases"
    outcome = conform(backend, "cosine,dot_general,pad", "i8,f32", "-o", folder)
    assert outcome.status == 1 and sorted(folder.iterdir()) == sorted(
        folder / each["case"] for each in outcome.json["cells"]
    )
    assert xladiff("sweep", folder, "-b", backend, "--json").statuses == ["differs"] * 5
    assert xladiff("sweep", folder, "-b", "cpu").status == 0
    assert table_of(next(folder.glob("cosine-f32-*")))["inputs"] == ["1xf32=@in0.bin"]
    assert conform(backend, "cosine", "f32", "-o", folder).status == 2
    notes = write(next(folder.glob("cosine-f32-*")) / "notes" / "in0.bin", "mine")
    assert conform(backend, "cosine", "f32", "-o", folder, "--force").status == 1 and notes.exists()


def test_a_baseline_fails_only_what_got_worse(tmp_path):
    def against(change, backend="mutant+fault=one-step"):
        document = json.loads(json.dumps(saved))
        change(*document["cells"])
        outcome = conform(backend, "add,exponential", "f32", "--baseline", write(path, json.dumps(document)))
        return outcome.status, [each["op"] for each in outcome.json.get("regressions", [])]

    path, saved = tmp_path / "before.json", conform("mutant+fault=one-step", "add,exponential", "f32").json
    assert against(lambda add, exp: None) == (0, [])
    assert against(lambda add, exp: add.update(status="within-tolerance")) == (1, ["stablehlo.add"])
    assert against(lambda add, exp: add.update(mismatches=1)) == (1, ["stablehlo.add"])
    assert against(lambda add, exp: add.update(type="f16")) == (1, ["stablehlo.add"])
    assert against(lambda add, exp: exp.update(max_ulp=0)) == (1, ["stablehlo.exponential"])
    assert against(lambda add, exp: exp.update(status=[])) == (2, [])
    assert against(lambda *cells: None, "reference") == (2, [])
    absent = {"backend": "absent", "status": "unavailable"}
    assert against(lambda *cells: [each.update(absent) for each in cells], "absent")[0] == 3


def test_a_baseline_notices_a_probe_that_is_no_longer_supported(tmp_path):
    saved = conform("mutant+fault=no-empty", "negate", "i8").json
    for notes, status in ((saved["cells"][0]["notes"], 0), ([], 1)):
        saved["cells"][0]["notes"] = notes
        path = write(tmp_path / "before.json", json.dumps(saved))
        assert conform("mutant+fault=no-empty", "negate", "i8", "--baseline", path).status == status


def test_text_and_markdown(tmp_path):
    words = ("conform", "-b", "mutant+fault=no-i16", "--op", "not", "--markdown", tmp_path / "table.md")
    assert "not                  .   E" in xladiff(*words, "--type", "i8,i16").out
    assert "not  .  .  E  .  ." in xladiff(*words).out
    markdown = (tmp_path / "table.md").read_text()
    assert "| not | . | . | E |" in markdown and r"no \<b\>i16\</b\> \| here" in markdown


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("--op", "substract"), "did you mean subtract?"),
        (("--type", "f31"), "unknown element type"),
        (("--op", "popcnt", "--type", "f32"), "popcnt does not take f32"),
    ],
)
def test_a_selection_of_nothing_is_refused(words, said):
    outcome = xladiff("conform", *words)
    assert outcome.status == 2 and said in outcome.err


@pytest.mark.parametrize(("backend", "status"), [("cpu", 0), ("mutant+fault=saturates", 1)])
def test_conform_and_audit_agree_that_a_sum_must_wrap_around(backend, status, tmp_path):
    module = write(tmp_path / "m.mlir", binary("add", "4xi8"))
    audit = xladiff("audit", "-b", backend, module, "main", "4xi8=100", "4xi8=100")
    assert (conform(backend, "add", "i8").status, audit.status) == (status, status)


def test_neither_blames_a_power_that_overflows_by_a_huge_exponent(tmp_path):
    module = write(tmp_path / "m.mlir", binary("power"))
    assert xladiff("audit", module, "main", "4xi32=3", "4xi32=65536").status == 0
    # Older releases are wrong for a base of 0, which does not overflow.
    assert {wrong["operands"][0] for wrong in cell("cpu", "power", "i32")["first"]} <= {"0"}


@pytest.mark.parametrize(
    ("op", "fault"), [("if", "first-branch"), ("case", "first-branch"), ("while", "no-trip")]
)
def test_the_probes_of_control_flow_show_which_path_was_taken(op, fault):
    cells = conform(f"mutant+fault={fault}", op, "i1,i4,i32,f32").json["cells"]
    assert [each["status"] for each in cells] == ["differs"] * 4


def test_a_fault_of_xladiff_is_no_known_failure(tmp_path, monkeypatch):
    monkeypatch.setattr("xladiff.conform.runner.packed_runs", lambda *given, timeout: 1 / 0)
    words = ("conform", "--op", "not", "--type", "i8", "--json")
    baseline = write(tmp_path / "before.json", xladiff(*words, may_fail_inside=True).out)
    outcome = xladiff(*words, "--baseline", baseline, may_fail_inside=True)
    assert (outcome.status, len(outcome.json["regressions"])) == (3, 1)
