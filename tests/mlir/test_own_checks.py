"""Files that check themselves: the check dialect, parts, and several tests in one file."""

import shlex

import pytest

from tests.support import write, xladiff

TWO = "%two = stablehlo.constant dense<2> : tensor<i32>"
PARTS = """// RUN: stablehlo-translate --interpret -split-input-file %s

// -----

func.func @sum() {
  %0 = stablehlo.constant dense<[1, 2]> : tensor<2xi4>
  %1 = stablehlo.add %0, %0 : tensor<2xi4>
  check.expect_eq_const %1, dense<[2, // twice one
                                   4]> : tensor<2xi4>
  // check.expect_eq_const %1, dense<0> : tensor<2xi4>
  func.return
}

// -----

func.func @sum() {
  %0 = stablehlo.constant dense<(1.0, 2.0)> : tensor<complex<f32>>
  check.expect_almost_eq_const %0,
      dense<(1.00005, 2.0)> : tensor<complex<f32>>
  %1 = stablehlo.add %0, %0 : tensor<complex<f32>>
  check.expect_almost_eq_const %1, dense<(2.0005, 4.0)> : tensor<complex<f32>>
  func.return
}

// -----

func.func @broken() { stablehlo.nonsense }

// -----

module @shaped {
  func.func @main() {
    %size = stablehlo.constant dense<[2]> : tensor<1xi64>
    %0 = stablehlo.dynamic_iota %size, dim = 0 : (tensor<1xi64>) -> tensor<2xi32>
    check.expect_eq_const %0, dense<[0, 1]> : tensor<2xi32>
    func.return
  }
}

// -----

func.func @unchecked() { func.return }

// -----

func.func @probed() {
  %0 = stablehlo.constant dense<1> : tensor<i32>
  %1 = interpreter.probe %0, probe_id = "p" : tensor<i32>
  check.expect_serialized_eq %1, probe_id = "p", iter = 0 : tensor<i32>
  func.return
}
"""


def function(name, *lines, arguments=""):
    return "\n".join([f"func.func @{name}({arguments}) {{", TWO, *lines, "return", "}\n"])


def expect(value, number):
    return f"check.expect_eq_const {value}, dense<{number}> : tensor<i32>"


def statuses(path, *options):
    return {name: each["status"] for name, each in xladiff("sweep", path, "--json", *options).by_name.items()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_each_part_is_a_case_and_a_broken_one_spoils_no_other(encoding, tmp_path):
    (tmp_path / "t.mlir").write_bytes(PARTS.replace("\n", "\r\n").encode(encoding))
    assert statuses(tmp_path, "-b", "interpreter") == {
        "t.mlir::sum": "exact",
        "t.mlir::sum~2": "differs",
        "t.mlir::broken": "invalid",
        "t.mlir::shaped": "exact",
        "t.mlir::unchecked": "unsupported",
        "t.mlir::probed": "unsupported",
    }


def test_a_name_repeats_one_part_with_its_true_lines(tmp_path):
    file = write(tmp_path / "t.mlir", PARTS)
    assert f"{file}:27:" in xladiff("sweep", f"{file}::broken", "--json").result["message"]
    assert statuses(file, "-k", "::shaped", "-b", "interpreter") == {"t.mlir::shaped": "exact"}
    shown = xladiff("sweep", f"{file}::sum~2")
    assert shown.status == 1 and shlex.quote(f"{file}::sum~2") in shown.out
    assert "did you mean shaped?" in xladiff("explain", f"{file}::shape").err
    whole = xladiff("explain", file)
    assert whole.status == 2 and f"{file}::sum" in whole.err


def test_constants_reach_the_compiler_as_arguments(tmp_path):
    module = xladiff(
        "rewrite",
        write(tmp_path / "t.mlir", function("f", "%x = stablehlo.abs %two : tensor<i32>", expect("%x", 2))),
        "f",
    ).out
    assert "@main(%arg0: tensor<i32>" in module and "constant" not in module


def test_every_function_with_checks_is_judged(tmp_path):
    helper = function("helper", expect("%x", 2), arguments="%x: tensor<i32>")
    calls = ["%four = stablehlo.add %two, %two : tensor<i32>"]
    calls += [f"call @helper({value}) : (tensor<i32>) -> ()" for value in ("%two", "%four")]
    branch = f'"stablehlo.case"(%two) ({{ {expect("%two", 3)}\nstablehlo.return }}) : (tensor<i32>) -> ()'
    text = helper + function("main", *calls[:2]) + function("second", *calls) + function("branching", branch)
    text += function("uncalled", expect("%x", 2), arguments="%x: tensor<i32>")
    assert statuses(write(tmp_path / "t.mlir", text)) == {
        "t.mlir::main": "exact",
        "t.mlir::second": "differs",
        "t.mlir::branching": "unsupported",
        "t.mlir::uncalled": "invalid",
    }


def test_a_test_that_the_text_does_not_show_is_not_passed_over(tmp_path):
    hidden = f'"func.func"() ({{ {TWO}\n{expect("%two", 3)}\n"func.return"() : () -> () }})'
    hidden += ' {sym_name = "second", function_type = () -> ()} : () -> ()'
    file = write(tmp_path / "t.mlir", function("main", expect("%two", 2)) + hidden)
    assert "has checks in @second too" in xladiff("sweep", file, "--json").result["message"]


def test_the_forms_of_a_check(tmp_path):
    type = "tensor<f32>"
    one, near = f"dense<1.0> : {type}", f"dense<0x3F800002> : {type}"
    forms = {
        f"check.expect_eq %x, %near : {type}": "differs",
        f"check.expect_almost_eq %x, %near : {type}": "within-tolerance",
        f"check.expect_almost_eq_const %x, {near}, tolerance = 1.0e-9": "differs",
        f"check.expect_almost_eq_const %x, dense<1.5> : {type} {{tolerance = 1.0 : f64}}": "within-tolerance",
        f"check.expect_close %x, %near, max_ulp_difference = 2 : {type}, {type}": "within-tolerance",
        f"check.expect_close %x, %near, max_ulp_difference = 1 : {type}, {type}": "differs",
        f"check.expect_close %x, %near, min_ulp_difference = 3 : {type}, {type}": "unsupported",
        f'"check.expect_eq_const"(%x) <{{value = {one}}}> : ({type}) -> ()': "exact",
        f'"check.expect_eq"(%x, %near) : ({type}, {type}) -> ()': "differs",
        f"check.expect_eq %x, %x : {type}": "unsupported",
        f"check.expect_more %x, %near : {type}": "invalid",
        f"check.expect_true(%x) : {type}": "invalid",
    }
    start = f"%one = stablehlo.constant {one}\n%near = stablehlo.constant {near}"
    start += f"\n%x = stablehlo.abs %one : {type}"
    file = write(tmp_path / "t.mlir", "// -----\n".join(function("f", start, form) for form in forms))
    assert list(statuses(file, "-b", "interpreter").values()) == list(forms.values())


def test_a_test_can_be_recorded_as_a_case(tmp_path):
    test = f"{write(tmp_path / 't.mlir', PARTS)}::sum"
    assert xladiff("record", test, "-b", "cpu", "-b", "interpreter", "-o", tmp_path / "case").status == 0
    assert statuses(tmp_path / "case") == {"case": "exact"}


def test_processes_that_run_in_parallel_are_replicas(tmp_path):
    def part(programs, second):
        return """func.func @own(%x: tensor<ui32>) -> tensor<ui32> {
          %id = stablehlo.replica_id : tensor<ui32>
          %sum = stablehlo.add %x, %id : tensor<ui32>
          return %sum : tensor<ui32>
        }
        func.func @main() {
          %a = stablehlo.constant dense<10> : tensor<ui32>
          %b = stablehlo.constant dense<20> : tensor<ui32>
          %r:2 = "interpreter.run_parallel"(%a, %b) {programs = PROGRAMS}
            : (tensor<ui32>, tensor<ui32>) -> (tensor<ui32>, tensor<ui32>)
          check.expect_eq_const %r#1, dense<SECOND> : tensor<ui32>
          check.expect_eq_const %r#0, dense<10> : tensor<ui32>
          return
        }
        """.replace("PROGRAMS", programs).replace("SECOND", second)

    parts = [part("[[@own], [@own]]", "21"), part("[[@own], [@own]]", "20"), part("[[@own, @own]]", "20")]
    file = write(tmp_path / "t.mlir", "// -----\n".join(parts))
    assert list(statuses(file).values()) == ["exact", "differs", "unsupported"]
