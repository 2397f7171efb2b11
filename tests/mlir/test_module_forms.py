"""Modules that a plain import would run as something else than they say."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.support import identity, write, xladiff

CHECK = "stablehlo.custom_call @check.expect_eq(%a, %two) : (tensor<i32>, tensor<i32>) -> ()"
TWO = "%two = stablehlo.constant dense<2> : tensor<i32>"


def unary(body, result="tensor<i32>", name="main"):
    return f"func.func @{name}(%a: tensor<i32>) -> {result} {{\n{body}\nreturn %r : {result}\n}}\n"


def check(folder, text, *values):
    return xladiff("check", "--json", "cpu", write(folder / "module", text), "main", *values)


def test_mlir_bytecode(tmp_path):
    """It is written here, since one release of jaxlib need not read another's."""
    with (tmp_path / "m.mlirbc").open("wb") as file:
        jax.jit(jnp.negative).lower(np.int32(0)).compiler_ir().operation.write_bytecode(file)
    words = "check", "cpu", tmp_path / "m.mlirbc", "main", "i32=1", "--"
    assert [xladiff(*words, golden).status for golden in ("i32=-1", "i32=1")] == [0, 1]


def test_main_is_the_entry_of_hlo_even_if_a_helper_has_that_name(tmp_path):
    text = """HloModule m
    main { a = s32[] parameter(0) ROOT r = s32[] negate(a) }
    ENTRY e { p = s32[] parameter(0) /* ... */ c = s32[] call(p), to_apply=main ROOT s = s32[] add(c, c) }"""
    assert [check(tmp_path, text, "i32=1", "--", golden).status for golden in ("i32=-2", "i32=-1")] == [0, 1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("HloModule m ENTRY e { ROOT c = s32[4] constant({1,2,...}) }", "elided"),
        ("HloModule m ENTRY e { ROOT c = s32[4] constant({ /*x*/ ... }) }", "elided"),
        ("HloModule m, replica_count=2 ENTRY e { ROOT p = s32[] parameter(0) }", "takes 2xi32"),
        ("HloModule m, is_scheduled=true ENTRY e { ROOT p = s32[2,2]{0,1} parameter(0) }", "optimized"),
        ("HloModule m ENTRY e { p = s32[] parameter(0) ROOT b = s32[1] bitcast(p) }", "before_optimizations"),
        (
            f"module attributes {{mhlo.num_replicas = 2 : i32}} {{ module {{ {identity('i32')} }} }}",
            "takes 2xi32",
        ),
        (unary("%r = call @main(%a) : (tensor<i32>) -> tensor<i32>"), "recursive"),
        (unary("%r = stablehlo.custom_call @my_kernel(%a) : (tensor<i32>) -> tensor<i32>"), "my_kernel"),
    ],
)
def test_it_is_refused(text, words, tmp_path):
    outcome = check(tmp_path, text, "i32=1", "--", "i32=1")
    assert outcome.status == 2 and words in outcome.err


def test_an_output_of_a_bounded_size_is_not_compared_with_its_padding(tmp_path):
    type = "tensor<?xi32, #stablehlo.bounds<4>>"
    body = f"""%c = stablehlo.constant dense<7> : tensor<4xi32>
    %r = stablehlo.set_dimension_size %c, %a, dim = 0 : (tensor<4xi32>, tensor<i32>) -> {type}"""
    assert check(tmp_path, unary(body, type), "i32=2", "--", "2xi32=7").statuses == ["unsupported"]


def test_a_complex_resource(tmp_path):
    type = "tensor<1xcomplex<f32>>"
    text = unary(f"%r = stablehlo.constant dense_resource<r> : {type}", type)
    text += '{-#\n dialect_resources: { builtin: { r: "0x080000000000803F00000040" } }\n#-}'
    assert check(tmp_path, text, "i32=0", "--", "1xcf64=1+2j").status == 0


def test_a_check_in_a_helper_is_never_passed_over(tmp_path):
    helper = unary(f"{TWO}\n{CHECK}\n%r = stablehlo.abs %a : tensor<i32>", name="helper")
    main = f"""func.func @main() {{\n{TWO}\n%a = stablehlo.add %two, %two : tensor<i32>
    %b = call @helper(%a) : (tensor<i32>) -> tensor<i32>\n{CHECK.replace("%a", "%two")}\nreturn\n}}"""
    assert xladiff("sweep", write(tmp_path / "t.mlir", helper + main), "--json").statuses == ["differs"]


def test_given_values_are_for_the_function_and_not_for_its_checks(tmp_path):
    text = unary(f"{TWO}\n{CHECK}\n%r = stablehlo.add %a, %a : tensor<i32>")
    assert [check(tmp_path, text, "i32=2", "--", golden).status for golden in ("i32=4", "i32=2")] == [0, 1]
    assert xladiff("sweep", tmp_path / "module", "--json").statuses == ["invalid"]


def exported(folder, function, *arguments):
    (folder / "f.export").write_bytes(
        jax.export.export(jax.jit(function), platforms=["cpu"])(*arguments).serialize()
    )
    return folder / "f.export"


def test_a_dropped_array_of_keys_keeps_its_shape(tmp_path):
    module = exported(tmp_path, lambda keys, x: x + 1, jax.random.split(jax.random.key(0), 3), np.int32(0))
    assert xladiff("check", "cpu", module, "main", "3x2xui32=0", "i32=1", "--", "i32=2").status == 0


@pytest.mark.parametrize(
    ("symbols", "shapes", "type"),
    [
        ("b, b^2", '{"b": 3}', "3x9xi32"),
        ("b, floordiv(b, 2) + 1", '{"b": 7}', "7x4xi32"),
        ("in, out", '{"in": 4, "out": 2}', "4x2xi32"),
        ("in0, in1", '{"in0": 4, "in1": 2}', "4x2xi32"),
        ("a, b", '{"arg0": [5, 6]}', "5x6xi32"),
    ],
)
def test_symbolic_dimensions(symbols, shapes, type, tmp_path):
    module = exported(
        tmp_path, jnp.negative, jax.ShapeDtypeStruct(jax.export.symbolic_shape(symbols), np.int32)
    )
    assert xladiff("rewrite", module, "main", "--shapes", shapes, "--json").json["inputs"] == [type]
    assert xladiff("rewrite", module, "main", "--shapes", '{"arg7": 5}').status == 2


@pytest.mark.parametrize("function", [jnp.linalg.inv, jax.lax.linalg.schur])
def test_a_custom_call_is_not_checked_against_itself(function, tmp_path):
    """A matrix has one inverse. It has many Schur forms, so that one is judged by its residual."""
    matrix = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, n"), np.float32)
    words = exported(tmp_path, function, matrix), "--shapes", '{"n": 3}', "--allow", "rounding", "--json"
    result = xladiff("sweep", *words).result
    assert (result["reference"], result["rounding"]) == ("reference", "within")
