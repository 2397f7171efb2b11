"""Partitioned programs: editing their shardings, and rewriting them for one device."""

from typing import TYPE_CHECKING

from xladiff.base.front_door import on_first_use

if TYPE_CHECKING:
    from xladiff.sharding.gspmd_regions import with_regions_as_calls
    from xladiff.sharding.manual_regions import ManualRegion
    from xladiff.sharding.resharding import (
        Placement,
        constrained,
        is_split,
        pinned,
        replicated,
        resharded,
        sharding_weight,
        shardings_in,
        tilings_in,
        uses_gspmd,
        with_tilings,
    )
    from xladiff.sharding.tilings import counts_in, retiled
    from xladiff.sharding.unsharding import Unsharding, checked_unsharding, on_stacks, unsharded
    from xladiff.sharding.unsharding.batching import batched
    from xladiff.sharding.unsharding.stack_builder import StackBuilder
    from xladiff.sharding.unsharding.stacks import Stack, stacked_value
else:
    __getattr__ = on_first_use(__name__)
