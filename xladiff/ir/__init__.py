"""A program as plain data, which can be searched, edited and printed without jaxlib."""

from typing import TYPE_CHECKING

from xladiff.base.front_door import on_first_use

if TYPE_CHECKING:
    from xladiff.ir.accuracy import DotAlgorithm, ResultAccuracy, at_highest_precision, precisions_of
    from xladiff.ir.attributes import (
        HIGHEST,
        TOTAL_ORDER,
        Attribute,
        call_target,
        callee,
        dense,
        direction,
        enum,
        flag,
        format_attribute,
        format_struct,
        i1_array,
        integer,
        integers,
        scalar,
        string,
        struct_fields,
        symbol,
        symbols,
        unquote,
        with_attributes,
    )
    from xladiff.ir.control import counted_trips, taken_branch
    from xladiff.ir.dataflow import Dataflow
    from xladiff.ir.dimensions import (
        Axes,
        ConvolutionDimensions,
        DotDimensions,
        DotSide,
        IndexDimensions,
        Padding,
        Shape,
        WindowAxis,
        main_axis,
        padded_shape,
        slice_bounds,
        slice_ranges,
        window_attributes,
        window_counts,
        window_of,
        with_sizes,
    )
    from xladiff.ir.editing import (
        backward_slice,
        captured,
        copied,
        count_ops,
        inlined,
        instantiated,
        producers_in,
        pruned,
        retyped,
        rewritten,
        rewritten_graph,
        single_op_graph,
        substituted,
        uses,
        with_blocks,
        with_op_replaced,
    )
    from xladiff.ir.graph import (
        ALIAS,
        DONOR,
        LAYOUT,
        PARTITIONS,
        REPLICAS,
        Attributes,
        Block,
        Graph,
        Op,
        Signature,
        Value,
        computed_once,
        constant,
    )
    from xladiff.ir.literals import format_dense, is_splat, parse_dense
    from xladiff.ir.meshes import NAME, Mesh, whole_axis
    from xladiff.ir.printing import to_text
    from xladiff.ir.shardings import (
        CONSTRAINT,
        GSPMD_KEY,
        KEY,
        MANUAL,
        SHARDING_TEXT,
        Sharding,
        constraint,
        constraint_of,
        manual_axes_of,
        manual_computation,
        on_mesh,
        per_value,
        shardings_of,
    )
else:
    __getattr__ = on_first_use(__name__)
