"""What each op means. Each has one `OpDef`, in the `OPS` of a module in one of the folders here."""

from typing import TYPE_CHECKING

from xladiff.base.front_door import on_first_use

if TYPE_CHECKING:
    from xladiff.ops.annotations import (
        FULL_TO_SHARD,
        SHARD_TO_FULL,
        communication_in,
        computing_ops,
        is_annotation,
        is_boundary_call,
        is_per_device,
        without_shardings,
    )
    from xladiff.ops.builder import AttributeValues, Builder, make_op, scalars
    from xladiff.ops.combining.accumulation import magnitudes
    from xladiff.ops.combining.combiners import differing, keeps_second, may_round, monoids, region_may_round
    from xladiff.ops.combining.reductions import terms_of
    from xladiff.ops.combining.scatter import scatter_targets
    from xladiff.ops.combining.sorting import sort_order, top_order
    from xladiff.ops.combining.windows import scatter_selected, selected_places, window_at
    from xladiff.ops.cost import estimate_work
    from xladiff.ops.elementwise.conversions import is_quantizing
    from xladiff.ops.equivalents import canonical_op, expansion
    from xladiff.ops.float_model import BF16_DIGITS, TF32_DIGITS, FloatModel
    from xladiff.ops.freedoms import NONE, Mask, SpecFreedom, compact, freedoms_in, joined, marked, union
    from xladiff.ops.library_calls import (
        backend_setting,
        has_vectors,
        is_lower,
        routine_of,
        spectral_roundoffs,
    )
    from xladiff.ops.linalg.contractions import grouped, matrices_of
    from xladiff.ops.linalg.dots import contract_together
    from xladiff.ops.linalg.factorizations import (
        adjoint,
        hermitian,
        householder_product,
        lu_factors,
        permutation,
        pivot_sizes,
    )
    from xladiff.ops.linalg.lapack import triangular_system
    from xladiff.ops.linalg.products import factor_digits, rounds_products
    from xladiff.ops.op_def import INTEGER, IllTyped, OpDef, Role, as_stated
    from xladiff.ops.precision import (
        at_least_single,
        flushed,
        format_of,
        fused_multiply_add,
        has_no_value_for,
        in_common_dtype,
        is_flushable,
        is_long_double,
        lowest_bits,
        narrow,
        quantum,
        shortened,
        spacing,
        widen,
    )
    from xladiff.ops.registry import collective_names, definition, definitions
    from xladiff.ops.sampling import data
    from xladiff.ops.sampling.data import cast
    from xladiff.ops.sampling.operands import BOOL, fit, partner, positions
    from xladiff.ops.sampling.regions import combiner, free_values, identity
    from xladiff.ops.sampling.rng import Rng
    from xladiff.ops.sampling.sampler import Rejected, Sampler
    from xladiff.ops.sampling.style import Style, any_element
    from xladiff.ops.step import Step, as_double
else:
    __getattr__ = on_first_use(__name__)
