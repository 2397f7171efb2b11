"""What every other part needs: errors, files, element types, value spellings and comparison."""

from typing import TYPE_CHECKING

from xladiff.base.front_door import on_first_use

if TYPE_CHECKING:
    from xladiff.base.blas_threads import one_blas_thread
    from xladiff.base.compare.evidence import AT_THE_EDGE, LEFT_OPEN, ONE_SIDED, TOO_WIDE, Evidence, NamedOp
    from xladiff.base.compare.exact import ExactReal, ulp_distance
    from xladiff.base.compare.outputs import (
        MISMATCHES_SHOWN,
        Mismatch,
        OutputComparison,
        agree,
        compare_output,
        identical,
        mismatch_mask,
    )
    from xladiff.base.compare.picture import Picture, draw
    from xladiff.base.compare.runs import all_within, parse_runs, runs_of
    from xladiff.base.compare.tolerance import (
        ANY_NAN,
        ANY_NAN_OR_ZERO,
        CALL,
        EXACT,
        ROUNDING,
        Rounding,
        Tolerance,
    )
    from xladiff.base.errors import (
        BadInput,
        CompileError,
        Crash,
        InternalError,
        Timeout,
        Unavailable,
        UnequalDevices,
        Unsupported,
        XladiffError,
        clip,
        counted,
        did_you_mean,
        error_line,
        one_line,
        require,
    )
    from xladiff.base.files import (
        MAX_JSON_BYTES,
        SCHEMA,
        Drafts,
        decode_text,
        files_below,
        read_bytes,
        read_json,
        reading,
        refuse_overwrite,
        refuse_unwritable,
        write_file,
        writing_folder,
        writing_together,
    )
    from xladiff.base.progress import listening, report_progress, working_on
    from xladiff.base.values.generated import STYLES, generate_inputs
    from xladiff.base.values.given import Given, as_given, bind_expected, bind_inputs, strip_sign_extension
    from xladiff.base.values.names import label, name_at
    from xladiff.base.values.npy import npy_header, read_npy, write_npy
    from xladiff.base.values.numbers import format_bits, format_number
    from xladiff.base.values.snapshots import (
        is_hlo_proto,
        is_of_optimized_module,
        module_in,
        refuse_shards,
        start_of,
    )
    from xladiff.base.values.specs import file_of, inline_spec, is_raw_int64, read_spec
    from xladiff.base.values.types import (
        ALL_ELEMENTS,
        DYNAMIC,
        ELEMENTS,
        MAX_RANK,
        MAX_VALUE_BYTES,
        Array,
        Element,
        Kind,
        TensorType,
        bits_of,
        bytes_of,
        check_limits,
        element_named,
        element_of,
        find_element,
        from_bytes,
    )
else:
    __getattr__ = on_first_use(__name__)
