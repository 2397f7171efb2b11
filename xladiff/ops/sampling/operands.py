"""Finding an op's other operands, by preference among the values that the program already has."""

from xladiff.base import Element, TensorType, element_named
from xladiff.ir import Axes, Value, padded_shape
from xladiff.ops.sampling import data
from xladiff.ops.sampling.sampler import Rejected, Sampler

BOOL = element_named("i1")


def partner(s: Sampler, x: Value) -> Value:
    """Another operand of the type of `x`. It is often an ancestor of `x`, to trigger compilers' rewrites."""
    relatives = [value for value in _ancestors(s, x) if value.type == x.type]
    if relatives and s.rng.chance(0.35):
        return s.rng.choice(relatives)
    return x if s.rng.chance(0.06) else some(s, x.type, besides=x)


def _ancestors(s: Sampler, x: Value) -> list[Value]:
    """The parents and grandparents of `x`. Parents are listed twice, so that they are chosen more often."""
    producers = s.producers
    parents = producers[x].operands if x in producers else ()
    grandparents = [
        value for parent in parents if parent in producers for value in producers[parent].operands
    ]
    return [*parents, *parents, *grandparents]


def some(s: Sampler, type: TensorType, besides: Value | None = None) -> Value:
    """A value of this type: one of the program, one that is converted or reshaped to fit, or new data."""
    same = [value for value in s.pool if value.type == type and value is not besides]
    if same and s.rng.chance(0.6):
        return s.rng.choice(same)
    near = [value for value in s.pool if value.type != type and _is_near(value.type, type)]
    if near and s.rng.chance(0.55):
        for value in s.attempt(lambda: fit(s, s.rng.choice(near), type)):
            s.pool.insert(0, value)
            return value
    return s.fresh(type)


def _is_near(have: TensorType, want: TensorType) -> bool:
    """Whether a single op can turn a value of the first type into one of the second."""
    if have.element is not want.element:
        return have.shape == want.shape
    return have.size == want.size or len(have.shape) in (0, len(want.shape))


def fit(s: Sampler, x: Value, type: TensorType) -> Value:
    """Turn any value into one of the given type."""
    x, have, want = s.convert(x, type.element), x.type.shape, type.shape
    if have == want:
        return x
    if x.type.size == type.size:
        return s.reshape(x, want)
    if len(have) not in (0, len(want)):
        flat = fit(s, x, TensorType((x.type.size,), type.element))
        return fit(s, fit(s, flat, TensorType((type.size,), type.element)), type)
    if all(size in (1, wanted) for size, wanted in zip(have, want, strict=False)):
        return s.broadcast(x, want, range(len(have)))
    spare = [size - wanted for size, wanted in zip(have, want, strict=True)]
    low = [s.rng.choice((0, room, s.rng.between(min(room, 0), max(room, 0)))) for room in spare]
    if min(spare) >= 0:
        return s.slice(x, *(range(start, start + size) for start, size in zip(low, want, strict=True)))
    high = [start - room for start, room in zip(low, spare, strict=True)]
    return padded(s, x, [-start for start in low], high, [0] * len(want))


def padded(s: Sampler, x: Value, low: Axes, high: Axes, interior: Axes, kind: str = "pad") -> Value:
    if min(padded_shape(x.type.shape, low, high, interior), default=0) < 0:
        raise Rejected
    element = x.type.element
    fill = s.constant(data.scalar(0, element)) if s.rng.chance(0.3) else some(s, TensorType((), element))
    amounts = {"edge_padding_low": low, "edge_padding_high": high, "interior_padding": interior}
    return s.emit_sized(kind, [x, fill], amounts)


def companion(s: Sampler, x: Value) -> Value:
    """Another operand for a variadic op: of the same shape, and of any type."""
    if s.rng.chance(0.5):
        return partner(s, x)
    return some(s, TensorType(x.type.shape, s.rng.choice(s.style.elements)))


def positions(s: Sampler, x: Value, axis: int) -> Value:
    """An iota of the shape of `x`, along the axis."""
    return s.emit("iota", [], {"iota_dimension": axis}, shape=x.type.shape, element=element_named("i32"))


def any_direction(s: Sampler, element: Element) -> str:
    orderings = () if element.kind == "complex" else ("LT", "LE", "GT", "GE")
    return s.rng.choice(("EQ", "NE", *orderings, *orderings))


def predicate(s: Sampler, shape: tuple[int, ...]) -> Value:
    """Booleans of this shape, by preference from a comparison of recent values."""
    comparable = [value for value in s.pool if value.type.shape == shape and value.type.element is not BOOL]
    if not comparable or s.rng.chance(0.35):
        return some(s, TensorType(shape, BOOL))
    x = s.rng.choice(comparable[-3:])
    s.pool.insert(0, s.compare(any_direction(s, x.type.element), x, partner(s, x)))
    return s.pool[0]


def start_index(s: Sampler, last: int) -> Value:
    """A scalar start index, often one that the program already has. The valid range is 0 to `last`."""
    if s.indices and s.rng.chance(0.6 if s.depth else 0.25):
        value = s.rng.choice(s.indices)
        if s.rng.chance(0.75):
            return value
        kind = s.rng.choice(("add", "subtract", "multiply", "minimum", "maximum"))
        return s.emit(kind, [value, s.filled(s.rng.between(1, 3), value)])
    s.indices.append(s.leaf(data.starts(s.rng, s.style, TensorType((), s.style.index_element), last)))
    return s.indices[-1]
