"""The cases, one module for each family."""

from ..graph import Case
from . import (
    arithmetic,
    control,
    conversions,
    dynamic,
    hashes,
    indexing,
    layout,
    linalg,
    networks,
    reductions,
    regressions,
    sequences,
)

_GROUPS = {
    "ops": (arithmetic, conversions, layout, indexing, reductions, linalg, control),
    "programs": (networks, hashes, sequences),
    "dynamic": (dynamic,),
    "regressions": (regressions,),
}


def build_groups() -> dict[str, list[Case]]:
    return {group: [case for m in modules for case in m.cases()] for group, modules in _GROUPS.items()}
