"""A program that XLA has compiled. It takes and gives whole arrays in row-major order."""

from collections.abc import Callable, Sequence
from typing import Any

from xladiff.backends.protocol import Cost, Executable, UnequalCopies
from xladiff.backends.xla import pjrt
from xladiff.backends.xla.errors import translated
from xladiff.backends.xla.options import compile_options
from xladiff.backends.xla.shards import Placement
from xladiff.base import Array, Crash, TensorType
from xladiff.model import Disagreement, Program


class XlaExecutable(Executable):
    def __init__(self, loaded: Any, devices: Sequence[Any], program: Program) -> None:
        self._loaded, self._devices, self._label = loaded, devices, program.label
        self.donates = program.donates
        self._layouts = loaded.get_parameter_layouts() if program.has_layouts else None
        self._copiers: dict[tuple[TensorType, str, int], Any] = {}
        self._inputs: list[Placement] = []
        self._outputs: list[Placement] = []
        if len(devices) > 1:
            self._inputs = _placements(program, program.inputs, loaded.get_parameter_shardings)
            self._outputs = _placements(program, program.outputs, loaded.get_output_shardings)

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        return self.consume(list(inputs))

    def consume(self, inputs: list[Array]) -> Sequence[Array]:
        with translated(Crash, self._label), pjrt.without_importing_jax():
            buffers = pjrt.execute(self._loaded, self._put(inputs))
            shards = [list(map(pjrt.fetch, output)) for output in buffers]
        return self._join(shards) if self._outputs else [only for (only,) in shards]

    def stage(self, inputs: Sequence[Array]) -> Callable[[], object]:
        with translated(Crash, self._label), pjrt.without_importing_jax():
            arguments = self._put(list(inputs))
        loaded = self._loaded
        return lambda: [
            buffer.block_until_ready() for output in pjrt.execute(loaded, arguments) for buffer in output
        ]

    def cost(self) -> Cost:
        try:
            analysis = self._loaded.cost_analysis() or {}
        except RuntimeError:
            return Cost()
        # XLA counts for one device, and reports a negative number for what it cannot count.
        known = {
            name: value * len(self._devices)
            for name, value in analysis.items()
            if isinstance(value, float) and value > 0
        }
        return Cost(known.get("flops"), known.get("bytes accessed"))

    def serialize(self) -> bytes | None:
        try:
            return bytes(self._devices[0].client.serialize_executable(self._loaded))
        except RuntimeError:
            return None

    def _put(self, inputs: list[Array]) -> list[Any]:
        """Moves the inputs to the devices, and empties the list."""
        arguments = []
        while inputs:
            array = inputs.pop()
            index = len(inputs)
            shards = list(self._inputs[index].split(array)) if self._inputs else [array]
            buffers = [self._put_shard(*pair, index) for pair in zip(shards, self._devices, strict=True)]
            arguments.append(pjrt.as_argument(buffers, shards[0], self._devices))
        return arguments[::-1]

    def _put_shard(self, shard: Array, device: Any, index: int) -> Any:
        """As jax does, copies the shard into the layout that XLA expects, or XLA would misread it."""
        buffer = pjrt.put(shard, device)
        if self._layouts is None or str(buffer._pjrt_layout) == str(self._layouts[index]):
            return buffer
        key = TensorType.of(shard), str(self._layouts[index]), device.id
        if key not in self._copiers:
            self._copiers[key] = _copier(*key[:2], device)
        return pjrt.execute(self._copiers[key], [buffer])[0][0].block_until_ready()

    def _join(self, shards: Sequence[Sequence[Array]]) -> Sequence[Array]:
        pairs = list(zip(self._outputs, shards, strict=True))
        outputs = [placement.join(parts) for placement, parts in pairs]
        for index, (placement, parts) in enumerate(pairs):
            for first, other in placement.unequal_copies(parts):
                numbers = self._devices[first].id, self._devices[other].id
                others = [output.join(copies, preferred=[other]) for output, copies in pairs]
                return UnequalCopies(outputs, others, Disagreement(index, placement.describe(other), numbers))
        return outputs


def _placements(
    program: Program, types: Sequence[TensorType], get_shardings: Callable[[], Any]
) -> list[Placement]:
    shardings = get_shardings() if types and program.partitions > 1 else None
    return [
        Placement.of(type, sharding, program.partitions, program.replicas)
        for type, sharding in zip(types, shardings or [None] * len(types), strict=True)
    ]


def _copier(type: TensorType, layout: str, device: Any) -> Any:
    """Compiles a program that copies its argument into the given layout."""
    result = f'{type.mlir} {{mhlo.layout_mode = "{layout}"}}'
    text = f"func.func @main(%a: {type.mlir}) -> ({result}) {{ return %a : {type.mlir} }}"
    return device.client.compile_and_load(text, [device], compile_options([device], 1, True, {}))
