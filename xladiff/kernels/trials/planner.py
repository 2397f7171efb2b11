"""The trials of one kernel and type, the most telling first. Few sizes are used, since each may compile."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from xladiff.base.errors import BadInput
from xladiff.kernels.libraries.layouts import CONTIGUOUS, LAYOUTS, STRIDED
from xladiff.kernels.spec.inputs import ExampleInput, SpelledInput
from xladiff.kernels.spec.specification import KernelSpec, Sizes, Types
from xladiff.kernels.trials.trial import UPSTREAM, KernelTrial
from xladiff.kernels.trials.values import FAMILIES, GIVEN, INTEGERS, MASKED, NORMAL, ONES, POSITIVE, UNUSED

# Each is given to the names in turn. No two names get one size, which would hide a mix-up of axes.
_ODD, _SMALL, _SHORT = (67, 75, 37, 19, 11), (3, 5, 2, 7), (5, 17, 3, 9)
_EDGES = ((128, 64, 256, 32), (129, 33, 65, 17), (31, 127, 63, 15), (48, 96, 16, 24))
_BATCHES = (3, 2, 4)
_SEVERAL_TILES, _LONG, _LONGER, _LONGEST = 261, 1031, 4099, 70_001
_MOST_PRODUCT, _MOST_INPUT, _MOST_LONG_INPUT = 1 << 21, 1 << 16, 1 << 22
_MOST_LISTED = 12
# On an accelerator a stated range is followed past the offsets that 32 bits can hold.
_LARGEST_ON_CPU, _LARGEST_ON_DEVICE = 1 << 24, (1 << 31) + (1 << 27)
_REPEATS = 12
_SEEDS_PER_RUN = 100_000


@dataclass(frozen=True)
class PlannedTrial:
    trial: KernelTrial
    is_essential: bool = False  # a run with the default budget includes it, however slow the machine is
    is_asked_for: bool = False  # whether its sizes are ones that the user listed


class Planner:
    def __init__(self, spec: KernelSpec, types: Types, has_layouts: bool, is_accelerator: bool) -> None:
        self._spec, self._types, self._has_layouts = spec, types, has_layouts
        self._largest_input = _LARGEST_ON_DEVICE if is_accelerator else _LARGEST_ON_CPU
        self._spellings = [each.spelling for each in spec.inputs if isinstance(each, SpelledInput)]
        self._free = [name for name, domain in spec.sizes.items() if len(domain.values) > 1]
        self._batches = [name for name in self._free if self._is_batch(name)]
        self._seeds = itertools.count(spec.seed * _SEEDS_PER_RUN)
        odd = self._point(_ODD if len(self._free) - len(self._batches) > 1 else (131,))
        if odd is None:
            spelled = ", ".join(each.text for each in self._spellings)
            raise BadInput(f"no sizes were found that fit {spelled}", "list some that do in sizes")
        self.odd = odd

    def planned(self) -> list[PlannedTrial]:
        found: dict[str, PlannedTrial] = {}
        listed = [*self._stated(), self._largest()]
        # Ids and masks keep their values, so with no other input each family would repeat the same trial.
        is_fixed = not self._spec.grad and all(
            isinstance(each, ExampleInput) and each.keeps_values for each in self._spec.inputs
        )
        for sizes, changes, is_essential in self._in_order():
            if sizes is not None and not (is_fixed and changes.get("values", GIVEN) != GIVEN):
                trial = replace(KernelTrial(sizes, self._types, GIVEN if is_fixed else NORMAL), **changes)
                found.setdefault(
                    str(trial),
                    PlannedTrial(
                        replace(trial, seed=changes.get("seed", next(self._seeds))),
                        is_essential,
                        sizes in listed,
                    ),
                )
        return list(found.values())

    def further(self) -> Iterator[KernelTrial]:
        """Random trials without end, a few at each size."""
        rng, layouts = np.random.default_rng(self._spec.seed), list(LAYOUTS) if self._has_layouts else []
        families = [name for name in FAMILIES if name != GIVEN]
        while True:
            tiles = 2 ** rng.integers(0, 9, 6) * rng.integers(1, 5, 6)
            sizes = self._point(np.maximum(tiles + rng.integers(-1, 2, 6), 1).tolist()) or self.odd
            for values in (NORMAL, *rng.choice(families, 5).tolist()):
                only = str(rng.choice([each.name for each in self._spec.inputs]))
                yield KernelTrial(
                    *(sizes, self._types, values, only if values == MASKED or rng.random() < 0.4 else ""),
                    seed=next(self._seeds),
                    layout=str(rng.choice([*layouts, *[CONTIGUOUS] * 12])),
                )

    def for_timing(self) -> list[KernelTrial]:
        """Round sizes, the larger first. Only `sizes` can make them those of a real model."""
        large = 1024 if self._largest_input == _LARGEST_ON_DEVICE else 256
        tiled = {name: large for name in self._free if name not in self._batches}
        points = self._point(_EDGES[0], fixed=tiled), self._point(_EDGES[0]), self.odd
        return [
            KernelTrial(sizes, self._types, seed=self._spec.seed) for sizes in points if sizes is not None
        ]

    def _in_order(self) -> Iterator[tuple[Sizes | None, dict[str, Any], bool]]:
        def drawn(
            points: Sequence[Sizes | None], *families: str, is_essential: bool = True
        ) -> Iterator[tuple[Sizes | None, dict[str, Any], bool]]:
            for sizes, family in itertools.product(points, families):
                for only in [each.name for each in self._spec.inputs] if family == MASKED else [""]:
                    yield sizes, {"values": family, "only": only}, is_essential

        odd, edges = [self.odd], [self._point(each) for each in _EDGES]
        several, long = self._each_at(_SEVERAL_TILES), self._each_at(_LONG)
        longer = self._each_at(_LONGER, _SMALL)  # many short rows also show a bias that long ones dilute
        if any(isinstance(each, ExampleInput) and each.values is not None for each in self._spec.inputs):
            yield from drawn(odd, GIVEN)
        yield from drawn([self.odd, self._point((1,), (1,))], NORMAL)
        yield from drawn(odd, "offset", UNUSED)
        yield from drawn([self._point(_SMALL), *several], NORMAL)
        yield from drawn(odd, "tiny", "opposed", MASKED, "huge", POSITIVE, "negative")
        yield from drawn([*edges[:2], *self._stated()], NORMAL)
        yield from drawn(odd, INTEGERS, "large", "short")
        # These share their inputs, so the reference is evaluated once for all.
        shared: dict[str, Any] = {"seed": self._spec.seed * _SEEDS_PER_RUN}
        for layout in list(LAYOUTS)[1:] if self._has_layouts else ():
            yield self.odd, shared | {"layout": layout}, True
        # A kernel may refuse the strides of one input, and ignore those of another.
        names = [each.name for each in self._spec.inputs[:_MOST_LISTED]] + [UPSTREAM] * self._spec.grad
        for name in names if self._has_layouts and len(names) > 1 else ():
            yield self.odd, shared | {"layout": STRIDED, "layout_of": name}, True
        yield self.odd, shared | {"repeats": _REPEATS}, True
        yield from drawn(long, POSITIVE)
        yield from drawn([self._point(_ODD, fixed={name: 1}) for name in self._free], NORMAL)
        yield from drawn(several, MASKED, UNUSED)
        yield from drawn([self._largest()], NORMAL)
        yield from drawn(longer, POSITIVE, is_essential=False)
        yield from drawn(edges[2:], NORMAL, is_essential=False)
        yield from drawn(odd, "zeros", "mixed", "minute", ONES, is_essential=False)
        yield from drawn(several, "opposed", "large", "offset", is_essential=False)
        yield from drawn([edges[0]], "large", INTEGERS, UNUSED, is_essential=False)
        yield from drawn(long, NORMAL, is_essential=False)
        yield from drawn(self._each_at(_LONGEST) if len(self._free) == 1 else [], NORMAL, is_essential=False)

    @property
    def has_free_sizes(self) -> bool:
        return bool(self._free)

    def _is_batch(self, name: str) -> bool:
        """An axis that kernels do not tile, by its place or by its customary letter. It starts small."""
        places = [
            (len(each.axes) - axis, len(each.axes))
            for each in self._spellings
            for axis, names in enumerate(each.names_by_axis())
            if name in names
        ]
        if re.match(r"[bhg]", name, re.IGNORECASE):
            return all(from_end > 1 for from_end, _ in places) and any(rank > 2 for _, rank in places)
        is_sequence = re.match(r"[stlqk]", name, re.IGNORECASE)
        return bool(places) and all(from_end > 2 for from_end, _ in places) and not is_sequence

    def _point(
        self, pool: Sequence[int], batches: Sequence[int] = _BATCHES, fixed: Mapping[str, int] = {}
    ) -> Sizes | None:
        """The supported sizes that are nearest to these. The largest gives way while they are too costly."""
        domains, tiled = self._spec.sizes, [name for name in self._free if name not in self._batches]
        wanted = dict(zip(tiled, itertools.cycle(pool))) | dict(zip(self._batches, itertools.cycle(batches)))
        sizes = {name: each.nearest(fixed.get(name) or wanted.get(name, 1)) for name, each in domains.items()}
        while (
            math.prod(sizes[name] for name in self._free) > _MOST_PRODUCT
            or self._elements(sizes) > _MOST_INPUT
        ):
            halved = {
                name: domains[name].nearest(sizes[name] // 2 | sizes[name] % 2 or 1) for name in self._free
            }
            yielding = [name for name in halved if name not in fixed and 8 <= halved[name] < sizes[name]]
            if not yielding:
                break
            name = max(yielding, key=sizes.__getitem__)
            sizes[name] = halved[name]
        return self._fitted(sizes)

    def _fitted(self, sizes: Sizes) -> Sizes | None:
        """For axes such as `K/G` or `N-2`, which not all sizes fit."""
        if self._spec.admits(sizes):
            return sizes
        for name, wanted in itertools.product(sizes, range(2, 1025)):
            tried = sizes | {name: self._spec.sizes[name].nearest(sizes[name] + wanted - 1)}
            if self._spec.admits(tried):
                return tried
        return None

    def _elements(self, sizes: Sizes) -> int:
        """Of the largest input."""
        return max((math.prod(each.shape(sizes) or ()) for each in self._spellings), default=0)

    def _each_at(self, size: int, others: Sequence[int] = _SHORT) -> list[Sizes | None]:
        names = [name for name in self._free if size <= _SEVERAL_TILES or name not in self._batches]
        points = [self._point(others, (2, 1), {name: size}) for name in reversed(names)]
        return [each for each in points if each and self._elements(each) <= _MOST_LONG_INPUT]

    def listed_sizes(self) -> list[tuple[str, int]]:
        """The values of short lists that the plan has a trial for."""
        short = [name for name, each in self._spec.sizes.items() if len(each.values) <= _MOST_LISTED]
        return [(name, sizes[name]) for sizes in self._stated() if sizes for name in short]

    def _stated(self) -> list[Sizes | None]:
        """So that each value of a short list is tried, and the least of a long one."""
        domains = {name: each.values for name, each in self._spec.sizes.items() if each.is_stated}
        listed = {
            name: values if len(values) <= _MOST_LISTED else values[:1] for name, values in domains.items()
        }
        return [
            self._point(_ODD, fixed={name: values[turn % len(values)] for name, values in listed.items()})
            for turn in range(max(map(len, listed.values()), default=0))
        ]

    def _largest(self) -> Sizes | None:
        """Only stated sizes are tried at their largest. A kernel that states none need not go that far."""
        domains = {name: each for name, each in self._spec.sizes.items() if each.is_stated}
        wanted = {name: domain.values[-1] for name, domain in domains.items()}
        ranges = [name for name, domain in domains.items() if len(domain.values) > _MOST_LISTED]
        while (sizes := self._point(_SHORT, (2, 1), wanted)) and self._elements(sizes) > self._largest_input:
            if not ranges or max(wanted[name] for name in ranges) < 64:
                break
            name = max(ranges, key=wanted.__getitem__)
            wanted[name] = wanted[name] * 31 // 32
        return sizes
