"""Cases: finding, reading, selecting and writing them, and making them from dumps, functions and captures."""

from typing import TYPE_CHECKING

from xladiff.base.front_door import on_first_use

if TYPE_CHECKING:
    from xladiff.cases.captures import folder
    from xladiff.cases.captures.command import refuse_missing_program, run_command
    from xladiff.cases.captures.reader import Captured, read_capture
    from xladiff.cases.case_file import CASE_FILE, case_file_in, read_case
    from xladiff.cases.case_writer import files_of_case, format_table, write_found_case, write_values
    from xladiff.cases.discovery import Discovery, Found, discover, may_hold_cases, search
    from xladiff.cases.functions.programs import Subject, case_of
    from xladiff.cases.functions.pytrees import leaves_of, values_of
    from xladiff.cases.provenance import CLOSED_OVER, golden_was_edited, hash_values, refuse_stale, stale
    from xladiff.cases.pytorch.lowering import Lowerer
    from xladiff.cases.pytorch.recognition import (
        callable_of,
        can_lower,
        is_pytorch_program,
        is_tensor,
        libraries_named_by,
        positional_names,
        require_lowering,
        variables_of,
    )
    from xladiff.cases.pytorch.tensors import as_array, as_tensor, has_torch_dtype, named_tensors, torch_dtype
    from xladiff.cases.pytorch.tracing import AtenTrace, FlatFunction, Tensors, trace
    from xladiff.cases.pytorch.user_state import modules_in, state_kept, tensor_names
    from xladiff.cases.recorded_cases import Recording, update_case, write_new_case
    from xladiff.cases.selection import Role, Selection, elements_named, parse_shard
    from xladiff.cases.self_checking import file_of
    from xladiff.cases.shapes import Shapes, checked_shapes, parse_shapes, static_inputs
else:
    __getattr__ = on_first_use(__name__)
