"""Each op of a program, judged on the operands that the backend itself gave it."""

from typing import TYPE_CHECKING

from xladiff.base.front_door import on_first_use

if TYPE_CHECKING:
    from xladiff.auditing.exposing.segments import flattened, with_weights_as_arguments
    from xladiff.auditing.findings import Finding, Findings, Nonfinite, Place, preview
    from xladiff.auditing.nonfinite import is_finite
    from xladiff.auditing.op_findings import examine
    from xladiff.auditing.program import audit_testcase
    from xladiff.auditing.runner import OutOfTime, Runner
else:
    __getattr__ = on_first_use(__name__)
