"""From "differs" to a cause, a place and a small case."""

from typing import TYPE_CHECKING

from xladiff.base.front_door import on_first_use

if TYPE_CHECKING:
    from xladiff.triage.audit_verdict import Audit, audit_case
    from xladiff.triage.explanation import Explanation, explain_case
    from xladiff.triage.failing_run import first_run
    from xladiff.triage.module_excerpts import Excerpt, excerpt, gather_excerpts
    from xladiff.triage.observations import observe, signature_of
    from xladiff.triage.partitioning import Partitioning, Replication
    from xladiff.triage.reduction import Reduction, failure_of, reduce_failure
    from xladiff.triage.stability.findings import Remedy, Stability, UnstableOp
    from xladiff.triage.workarounds import as_xla_flags
else:
    __getattr__ = on_first_use(__name__)
