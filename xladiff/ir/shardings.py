"""Shardy's shardings as data, and the ops and graphs that carry them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from xladiff.ir import attributes
from xladiff.ir.graph import PARTITIONS, REPLICAS, Attributes, Block, Graph, Op, Signature, Value
from xladiff.ir.meshes import NAME, Mesh, format_axis, parse_axes

MESH = "mesh"
CONSTRAINT = "sdy.sharding_constraint"
MANUAL = "sdy.manual_computation"
KEY = "sdy.sharding"
GSPMD_KEY = "mhlo.sharding"

_STRING = NAME.replace("(", "(?:", 1)
_AXES = rf'\{{(?:{_STRING}|[^"}}])*\}}'
SHARDING_TEXT = re.compile(
    rf'<(?P<mesh>@(?:{_STRING}|[\w.$-]+)|mesh<(?:{_STRING}|[^">])*>), ?'
    rf"\[(?P<dimensions>(?:{_AXES}(?:p\d+)?(?:, ?)?)*)\]"
    rf"(?:, ?replicated ?= ?(?P<replicated>{_AXES}))?"
    rf"(?:, ?unreduced ?= ?(?P<reduction>\w*)(?P<unreduced>{_AXES}))?>"
)


@dataclass(frozen=True)
class Sharding:
    """`Sharding((("a", "b"), ()))` splits the rows of a matrix over a and b, and leaves its columns whole."""

    dimensions: tuple[tuple[str, ...], ...]
    mesh: str | Mesh = MESH  # the name of one of the graph's meshes, or an inline mesh
    open: tuple[int, ...] = ()  # the dimensions that the compiler may split further
    replicated: tuple[str, ...] = ()  # axes along which the compiler may not split it
    unreduced: tuple[str, ...] = ()  # axes along which the devices hold partial results
    reduction: str = ""  # how those combine: "max" or "min", and else by a sum

    @staticmethod
    def whole(rank: int, mesh: str | Mesh = MESH) -> "Sharding":
        """The sharding in which every device holds all of the value."""
        return Sharding(((),) * rank, mesh)

    @staticmethod
    def parse_all(text: str) -> tuple["Sharding", ...]:
        """Read every sharding in the text of an attribute."""
        return tuple(map(Sharding.of_match, SHARDING_TEXT.finditer(text)))

    @staticmethod
    def of_match(found: re.Match[str]) -> "Sharding":
        dimensions, mesh = re.findall(_AXES, found["dimensions"]), found["mesh"]
        return Sharding(
            tuple(map(parse_axes, dimensions)),
            attributes.unquote(mesh[1:]) if mesh.startswith("@") else Mesh.parse(mesh),
            tuple(index for index, text in enumerate(dimensions) if text.endswith("?}")),
            parse_axes(found["replicated"] or ""),
            parse_axes(found["unreduced"] or ""),
            found["reduction"] or "",
        )

    def __str__(self) -> str:
        mesh = attributes.symbol(self.mesh) if isinstance(self.mesh, str) else f"mesh{self.mesh}"
        parts = [mesh, self.layout]
        if self.replicated:
            parts.append(f"replicated={_braced(self.replicated)}")
        if self.unreduced:
            parts.append(f"unreduced={self.reduction}{_braced(self.unreduced)}")
        return f"<{', '.join(parts)}>"

    @property
    def layout(self) -> str:
        """The axes of each dimension, as in `[{"a", "b"}, {}]`."""
        return f"[{', '.join(_braced(axes, i in self.open) for i, axes in enumerate(self.dimensions))}]"

    @property
    def attribute(self) -> str:
        return f"#sdy.sharding{self}"

    def mesh_in(self, graph: Graph) -> Mesh:
        return graph.meshes[self.mesh] if isinstance(self.mesh, str) else self.mesh


def _braced(axes: Iterable[str], is_open: bool = False) -> str:
    words = list(map(format_axis, axes))
    if is_open:
        words.append("?")
    return f"{{{', '.join(words)}}}"


def per_value(shardings: Iterable[Sharding]) -> str:
    """Write the attribute that holds a sharding for each of several values."""
    return f"#sdy.sharding_per_value<[{', '.join(map(str, shardings))}]>"


def shardings_of(op: Op, name: str = "sharding") -> tuple[Sharding, ...]:
    """The shardings in one attribute of the op: by default, the one of a constraint."""
    return Sharding.parse_all(op.attributes.get(name, ""))


def manual_axes_of(op: Op) -> tuple[str, ...]:
    return parse_axes(op.attributes["manual_axes"])


def constraint(value: Value, sharding: Sharding) -> Op:
    """An op that gives the value this sharding."""
    return Op(CONSTRAINT, (value,), (Value(value.type),), {"sharding": sharding.attribute})


def constraint_of(value: Value, given: Attributes) -> Op | None:
    """An op for the sharding that `given`, the attributes of an argument or a result, state; or None."""
    if KEY in given:
        return Op(CONSTRAINT, (value,), (Value(value.type),), {"sharding": given[KEY]})
    if given.get(GSPMD_KEY, '""') == '""':
        return None
    call = {"call_target_name": '"Sharding"', GSPMD_KEY: given[GSPMD_KEY]}
    return Op("stablehlo.custom_call", (value,), (Value(value.type),), call)


def manual_computation(
    operands: Sequence[Value],
    results: Sequence[Value],
    body: Block,
    shardings: tuple[Sequence[Sharding], Sequence[Sharding]],
    axes: Sequence[str],
) -> Op:
    """A manual region. `shardings` are for its operands and its results. `body` may capture no value."""
    given = {
        "in_shardings": per_value(shardings[0]),
        "out_shardings": per_value(shardings[1]),
        "manual_axes": f"#sdy<manual_axes{_braced(axes)}>",
    }
    return Op(MANUAL, tuple(operands), tuple(results), given, (body,))


def on_mesh(
    graph: Graph,
    mesh: Mesh,
    arguments: Mapping[Value, Sharding] | None = None,
    results: Mapping[Value, Sharding] | None = None,
) -> Graph:
    """Put a graph for one device on a mesh named `MESH`, and shard these arguments and results of main."""

    def listed(values: Iterable[Value], given: Mapping[Value, Sharding]) -> tuple[dict[str, str], ...]:
        return tuple({KEY: given[value].attribute} if value in given else {} for value in values)

    main = graph.main
    signature = Signature(
        main.arguments,
        main.returns,
        listed(main.arguments, arguments or {}),
        listed(main.returns, results or {}),
    )
    return replace(
        graph,
        attributes={**graph.attributes, PARTITIONS: f"{mesh.size} : i32", REPLICAS: "1 : i32"},
        meshes={MESH: mesh},
        signatures={**graph.signatures, "main": signature},
    )
