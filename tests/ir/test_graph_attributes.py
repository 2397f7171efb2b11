"""What a module has beside its ops survives being read, edited and printed."""

from dataclasses import replace

import numpy as np

from tests.support import CASES, cases_in, table_of
from xladiff.ir import Mesh, Sharding, inlined, to_text
from xladiff.mlir import as_graph, as_text, load
from xladiff.model import Source, Testcase

MODULE = """
module attributes {mhlo.num_partitions = 2 : i32} {
  sdy.mesh @mesh = <["d"=2]>
  func.func @main(%a: tensor<4xi32> {tf.aliasing_output = 0 : i32},
      %b: tensor<4xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"d"}]>, tf.aliasing_output = 1 : i32})
      -> (tensor<4xi32>, tensor<4xi32> {sdy.sharding = #sdy.sharding<@mesh, [{}]>}) {
    %0 = stablehlo.add %a, %b : tensor<4xi32>
    %1 = call @negate(%b) : (tensor<4xi32>) -> tensor<4xi32>
    return %0, %1 : tensor<4xi32>, tensor<4xi32>
  }
  func.func private @negate(%a: tensor<4xi32>)
      -> (tensor<4xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"d"}]>}) {
    %0 = stablehlo.negate %a : tensor<4xi32>
    return %0 : tensor<4xi32>
  }
}"""
SPLIT, WHOLE = {"sdy.sharding": Sharding((("d",),)).attribute}, {"sdy.sharding": Sharding.whole(1).attribute}


def read(text):
    return as_graph(load(Source.of_text(text), "cpu"))


def test_partitioned_modules_print_back_as_they_were():
    for name in cases_in("sharded"):
        folder = CASES / "sharded" / name
        program = load(Source.of_file(folder / "model.mlir", table_of(folder)["function"]), "cpu")
        again = load(Source.of_text(to_text(as_graph(program))), "cpu")
        before, after = (as_text(each).partition("attributes")[2] for each in (program, again))
        assert "func.func" in before and after == before


def test_attributes_follow_their_values():
    graph = read(MODULE)
    testcase, main = Testcase(graph, (np.zeros(4, np.int32),) * 2), graph.main
    second = read(testcase.rebuilt(main.ops, main.returns[1:], {}).text)
    assert second.partitions == 2 and second.meshes == {"mesh": Mesh((("d", 2),))}
    assert second.signature.argument_attributes == (SPLIT | {"tf.aliasing_output": "0 : i32"},)
    assert second.signature.result_attributes == (WHOLE,)
    first = replace(graph, main=replace(main, returns=main.returns[:1]))
    assert first.signature.argument_attributes[1] == SPLIT | {"jax.buffer_donor": "true"}
    flat = read(to_text(inlined(graph)))
    assert flat.main.ops[-1].attributes == {"sharding": SPLIT["sdy.sharding"]}
    assert flat.signature.result_attributes == ({}, WHOLE)


def test_shardings_and_meshes_are_data():
    text = '<@"a mesh", [{"a", "b":(2)2, ?}, {}], replicated={"b":(1)2}>'
    (sharding,) = Sharding.parse_all(text)
    assert sharding == Sharding((("a", "b:(2)2"), ()), "a mesh", (0,), ("b:(1)2",)) and str(sharding) == text
    mesh = Mesh.parse('#sdy.mesh<["a"=2, "b"=4]>')
    assert mesh.positions(sharding.dimensions[0]).tolist() == [0, 1, 0, 1, 2, 3, 2, 3]
    assert mesh.groups(["b:(1)2", "a"]).tolist() == [[0, 4, 2, 6], [1, 5, 3, 7]]
