"""Verdicts: against goldens, between backends, and over a corpus."""

from typing import TYPE_CHECKING

from xladiff.base.front_door import on_first_use

if TYPE_CHECKING:
    from xladiff.checking.backend_outputs import references_for, with_stand_in
    from xladiff.checking.baselines.stored_runs import (
        ResultKey,
        is_status_worse,
        key_of_result,
        key_of_verdict,
        stored_run,
    )
    from xladiff.checking.baselines.sweep_changes import (
        Baseline,
        Changes,
        Regression,
        Scope,
        changes_since,
        read_baseline,
    )
    from xladiff.checking.command_lines import command_for
    from xladiff.checking.devices import Device, list_devices
    from xladiff.checking.diffs.against import check_against_recording, diff_against
    from xladiff.checking.diffs.diff import diff
    from xladiff.checking.golden import (
        check_case,
        failed,
        guarded,
        judge,
        needs_own_worker,
        unstable,
        with_expectation,
    )
    from xladiff.checking.preparing import Generation, Prepared, at_shapes, prepare, shapes_for
    from xladiff.checking.record import seek_agreement
    from xladiff.checking.releases.environments import Release, parse_range, spelled
    from xladiff.checking.releases.history import ReleaseHistory, bisect_releases, refuse_backend
    from xladiff.checking.reruns.lifecycle import CaptureOutcome, CaptureRequest, capturing, choice_of
    from xladiff.checking.rounding.by_audit import hint_for
    from xladiff.checking.rounding.by_envelope import Effort, assess
    from xladiff.checking.rounding.golden import against_golden
    from xladiff.checking.rounding.golden_origin import MOST_OPS_FOR_EAGER
    from xladiff.checking.rounding.verdicts import is_comparable
    from xladiff.checking.sweeps.journal import Journal, default_journal
    from xladiff.checking.sweeps.packing import DIFFERED_IN_PACK, Pack, packed_runs, run_packs
    from xladiff.checking.sweeps.sweep import Sweep, SweepInterrupted, exit_status, idle_backends
else:
    __getattr__ = on_first_use(__name__)
