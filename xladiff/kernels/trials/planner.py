"""The trials of one kernel and type, the most telling first. Few sizes are used, since each may compile."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xladiff.base import BadInput
from xladiff.kernels.libraries.layouts import CONTIGUOUS, LAYOUTS, STRIDED
from xladiff.kernels.spec.inputs import ExampleInput
from xladiff.kernels.spec.specification import KernelSpec, Sizes, Types
from xladiff.kernels.trials.trial import UPSTREAM, KernelTrial, array_names
from xladiff.kernels.trials.values import (
    FAMILIES,
    GIVEN,
    INTEGERS,
    MASKED,
    NORMAL,
    ONES,
    POSITIVE,
    UNUSED,
    WIDE,
)

# The named sizes take a pool's values in turn. The values differ, as equal sizes would hide swapped axes.
_ODD, _SMALL, _SHORT = (67, 75, 37, 19, 11), (3, 5, 2, 7), (5, 17, 3, 9)
_EDGES = ((128, 64, 256, 32), (129, 33, 65, 17), (31, 127, 63, 15), (48, 96, 16, 24))
_BATCHES = (3, 2, 4)
_SEVERAL_TILES, _LONG, _LONGER, _LONGEST = 261, 1031, 4099, 70_001
_MOST_PRODUCT, _MOST_INPUT, _MOST_LONG_INPUT = 1 << 21, 1 << 16, 1 << 22
_MOST_LISTED = 12  # each value of a list up to this long gets a trial
# The most elements in an input. On an accelerator it is past 2**31, so that 32-bit offsets overflow.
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
        self._spec, self._types, self._spellings = spec, types, spec.arguments.spellings
        self._layouts = list(LAYOUTS) if has_layouts else []
        self._is_accelerator = is_accelerator
        self._seeds = itertools.count(spec.seed * _SEEDS_PER_RUN)
        # The names that have more than one value: those of batches, and those that a kernel may tile.
        self.free_names = [name for name, domain in spec.sizes.items() if len(domain.values) > 1]
        self._batches = [name for name in self.free_names if self._is_batch(name)]
        self._tiled = [name for name in self.free_names if name not in self._batches]
        # Ids and masks keep their values, so with no other input each family would repeat the same trial.
        self._has_fixed_values = not spec.grad and all(
            isinstance(each, ExampleInput) and each.keeps_values for each in spec.inputs
        )
        odd = self._sizes_near(_ODD if len(self._tiled) > 1 else (131,))
        if odd is None:
            spelled = ", ".join(each.text for each in self._spellings)
            raise BadInput(f"no sizes were found that fit {spelled}", "list some that do in sizes")
        self.odd = odd  # the sizes of most trials, which fill no tile

    def planned(self) -> list[PlannedTrial]:
        """The distinct trials in their order, each with a seed of its own."""
        plan: dict[str, PlannedTrial] = {}
        asked_for = [*self._stated(), self._largest()]
        for is_essential, trials in ((True, self._essential()), (False, self._optional())):
            for trial in trials:
                if self._has_fixed_values and trial.values != GIVEN:
                    continue
                seed = next(self._seeds)
                # Trials of layouts and repeats share their inputs, so the reference is evaluated once.
                if trial.layout != CONTIGUOUS or trial.repeats > 1:
                    seed = self._spec.seed * _SEEDS_PER_RUN
                planned = PlannedTrial(replace(trial, seed=seed), is_essential, trial.sizes in asked_for)
                plan.setdefault(str(trial), planned)
        return list(plan.values())

    def further(self) -> Iterator[KernelTrial]:
        """Random trials without end, a few at each size."""
        rng = np.random.default_rng(self._spec.seed)
        families = [name for name in FAMILIES if name not in (GIVEN, WIDE)]
        while True:
            tiles = 2 ** rng.integers(0, 9, 6) * rng.integers(1, 5, 6)
            sizes = self._sizes_near(np.maximum(tiles + rng.integers(-1, 2, 6), 1).tolist()) or self.odd
            for values in (NORMAL, *rng.choice(families, 5).tolist()):
                name = str(rng.choice(self._spec.arguments.names))
                only = name if values == MASKED or rng.random() < 0.4 else ""
                layout = str(rng.choice([*self._layouts, *[CONTIGUOUS] * 12]))
                yield KernelTrial(sizes, self._types, values, only, next(self._seeds), layout=layout)

    def for_timing(self) -> list[KernelTrial]:
        """Trials at round sizes, the larger first. Only `sizes` can make them those of a real model."""
        large = dict.fromkeys(self._tiled, 1024 if self._is_accelerator else 256)
        points = self._sizes_near(_EDGES[0], fixed=large), self._sizes_near(_EDGES[0]), self.odd
        return [KernelTrial(each, self._types, seed=self._spec.seed) for each in points if each is not None]

    def _essential(self) -> Iterator[KernelTrial]:
        odd, several = [self.odd], self._each_at(_SEVERAL_TILES)
        if any(isinstance(each, ExampleInput) and each.values is not None for each in self._spec.inputs):
            yield from self._trials(odd, GIVEN)
        yield from self._trials([self.odd, self._sizes_near((1,), (1,))], NORMAL)
        yield from self._trials(odd, "offset", UNUSED)
        yield from self._trials([self._sizes_near(_SMALL), *several], NORMAL)
        yield from self._trials(odd, "tiny", "opposed", MASKED, "huge", POSITIVE, "negative")
        if not self._spec.grad:
            # A finite mask shows only in short rows. Among long ones they are few enough to pass as noise.
            yield from self._trials(self._each_at(_ODD[0], _SMALL), "huge")
        yield from self._trials([*map(self._sizes_near, _EDGES[:2]), *self._stated()], NORMAL)
        yield from self._trials(odd, INTEGERS, "large", "short")
        plain = KernelTrial(self.odd, self._types, GIVEN if self._has_fixed_values else NORMAL)
        yield from (replace(plain, layout=layout) for layout in self._layouts if layout != CONTIGUOUS)
        # A kernel may refuse the strides of one input, and ignore those of another.
        if self._layouts and len(names := array_names(self._spec)) > 1:
            chosen = [name for at, name in enumerate(names) if at < _MOST_LISTED or name == UPSTREAM]
            yield from (replace(plain, layout=STRIDED, layout_of=name) for name in chosen)
        yield replace(plain, repeats=_REPEATS)
        yield from self._trials(self._each_at(_LONG), POSITIVE)
        yield from self._trials([self._sizes_near(_ODD, fixed={name: 1}) for name in self.free_names], NORMAL)
        yield from self._trials(several, MASKED, UNUSED)
        yield from self._trials([self._largest()], NORMAL)
        drawn = [each.element(self._types) for each in self._spec.inputs if not each.keeps_values]
        if any(each and not each.is_inexact and each.bits >= 32 for each in drawn):
            yield from self._trials(odd, WIDE)

    def _optional(self) -> Iterator[KernelTrial]:
        # Many short rows also show a bias that long ones dilute.
        yield from self._trials(self._each_at(_LONGER, _SMALL), POSITIVE)
        yield from self._trials(map(self._sizes_near, _EDGES[2:]), NORMAL)
        yield from self._trials([self.odd], "zeros", "mixed", "minute", ONES)
        yield from self._trials(self._each_at(_SEVERAL_TILES), "opposed", "large", "offset")
        yield from self._trials([self._sizes_near(_EDGES[0])], "large", INTEGERS, UNUSED)
        yield from self._trials(self._each_at(_LONG), NORMAL)
        if len(self.free_names) == 1:
            yield from self._trials(self._each_at(_LONGEST), NORMAL)

    def _trials(self, points: Iterable[Sizes | None], *families: str) -> Iterator[KernelTrial]:
        """A trial for each family at each of the sizes that exist. Masks go into one input at a time."""
        for sizes, family in itertools.product(points, families):
            if sizes is not None and family == MASKED:
                yield from (KernelTrial(sizes, self._types, MASKED, x) for x in self._spec.arguments.names)
            elif sizes is not None:
                yield KernelTrial(sizes, self._types, family)

    def _is_batch(self, name: str) -> bool:
        """Whether kernels do not tile this axis, judging by its place or its customary letter."""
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

    def _sizes_near(
        self, pool: Sequence[int], batches: Sequence[int] = _BATCHES, fixed: Mapping[str, int] = {}
    ) -> Sizes | None:
        """The supported sizes that are nearest to those of the pools, or to `fixed` ones by name.

        While they cost too much, the largest is halved. None if no such sizes fit the inputs.
        """
        domains, free = self._spec.sizes, self.free_names
        wanted = dict(zip(self._tiled, itertools.cycle(pool)))
        wanted |= dict(zip(self._batches, itertools.cycle(batches)))
        sizes = {name: each.nearest(fixed.get(name) or wanted.get(name, 1)) for name, each in domains.items()}
        while math.prod(sizes[name] for name in free) > _MOST_PRODUCT or self._elements(sizes) > _MOST_INPUT:
            # An odd size stays odd.
            halved = {name: domains[name].nearest(sizes[name] // 2 | sizes[name] % 2 or 1) for name in free}
            reducible = [name for name in free if name not in fixed and 8 <= halved[name] < sizes[name]]
            if not reducible:
                break
            name = max(reducible, key=sizes.__getitem__)
            sizes[name] = halved[name]
        return self._fitted(sizes)

    def _fitted(self, sizes: Sizes) -> Sizes | None:
        """These sizes, with one raised if need be, so that they fit axes such as `K/G` or `N-2`."""
        if self._spec.admits(sizes):
            return sizes
        for name, step in itertools.product(sizes, range(1, 1024)):
            tried = sizes | {name: self._spec.sizes[name].nearest(sizes[name] + step)}
            if self._spec.admits(tried):
                return tried
        return None

    def _elements(self, sizes: Sizes) -> int:
        """The number of elements in the largest input."""
        return max((math.prod(each.shape(sizes) or ()) for each in self._spellings), default=0)

    def _each_at(self, size: int, others: Sequence[int] = _SHORT) -> list[Sizes | None]:
        """For each free name, sizes in which that one has this size and the others are small."""
        names = [name for name in self.free_names if size <= _SEVERAL_TILES or name not in self._batches]
        points = [self._sizes_near(others, (2, 1), {name: size}) for name in reversed(names)]
        return [each for each in points if each and self._elements(each) <= _MOST_LONG_INPUT]

    def listed_sizes(self) -> list[tuple[str, int]]:
        """Each name and value of the user's short lists of sizes that the plan has a trial for."""
        short = [name for name, each in self._spec.sizes.items() if len(each.values) <= _MOST_LISTED]
        return [(name, sizes[name]) for sizes in self._stated() if sizes for name in short]

    def _stated(self) -> list[Sizes | None]:
        """Sizes that together cover each value of a short list, and the least of a long one."""
        domains = {name: each.values for name, each in self._spec.sizes.items() if each.is_stated}
        listed = {
            name: values if len(values) <= _MOST_LISTED else values[:1] for name, values in domains.items()
        }
        return [
            self._sizes_near(
                _ODD, fixed={name: values[turn % len(values)] for name, values in listed.items()}
            )
            for turn in range(max(map(len, listed.values()), default=0))
        ]

    def _largest(self) -> Sizes | None:
        """The stated sizes at their largest. A kernel that states none need not go that far."""
        domains = {name: each for name, each in self._spec.sizes.items() if each.is_stated}
        wanted = {name: domain.values[-1] for name, domain in domains.items()}
        ranges = [name for name, domain in domains.items() if len(domain.values) > _MOST_LISTED]
        most = _LARGEST_ON_DEVICE if self._is_accelerator else _LARGEST_ON_CPU
        while (sizes := self._sizes_near(_SHORT, (2, 1), wanted)) and self._elements(sizes) > most:
            if not ranges or max(wanted[name] for name in ranges) < 64:
                break
            name = max(ranges, key=wanted.__getitem__)
            wanted[name] = wanted[name] * 31 // 32
        return sizes
