"""A captured call that need not give the same bits twice, run again by the compiler that made it."""

from collections.abc import Sequence
from dataclasses import replace

from xladiff.base import ROUNDING, Array, TensorType, Tolerance, XladiffError
from xladiff.checking.preparing import Prepared
from xladiff.checking.witnesses import witnesses_of
from xladiff.model import BackendSpec, Status, Verdict
from xladiff.runtime import Session

_REPLAYS = 4


def is_free_to_vary(session: Session, prepared: Prepared, backend: BackendSpec) -> bool:
    if not _unit(prepared) or prepared.case.ignore_tolerances or backend.options or backend.eager:
        return False
    identity, witness = session.identity(backend), next(witnesses_of(prepared.case), None)
    if witness is None or (str(witness.backend), witness.version) != (backend.name, identity.version):
        return False
    return witness.device in (identity.device, backend.name)  # jax calls any processor cpu


def with_variation(
    session: Session, prepared: Prepared, backend: BackendSpec, actual: Sequence[Array], verdict: Verdict
) -> Verdict:
    """The verdict of a plain comparison, as a pass if the difference is usual for the call."""
    from xladiff.oracle import is_usual_variation  # imported late, as a plain `check` needs no oracle

    expected = prepared.expected or ()
    if list(map(TensorType.of, actual)) != list(map(TensorType.of, expected)):
        return verdict
    unequal = [output.index for output in verdict.outputs if not output.passed]
    if not is_usual_variation(
        actual, expected, unequal, _unit(prepared), lambda: _replays(session, prepared, backend)
    ):
        return verdict
    message = "it need not give the same bits twice, and differs no more than its runs do"
    outputs = tuple(
        replace(output, mismatches=0, tolerated=output.tolerated + output.mismatches)
        for output in verdict.outputs
    )
    return replace(verdict, status=Status.WITHIN_TOLERANCE, message=message, outputs=outputs, pictures=())


def allowing_rounding(prepared: Prepared) -> Prepared:
    """Other bits are no evidence against a compiler that is free to give them."""
    tolerance = prepared.case.tolerance | Tolerance(allow=(ROUNDING,))
    return replace(prepared, case=replace(prepared.case, tolerance=tolerance))


def _unit(prepared: Prepared) -> float:
    """The roundoff of the coarsest type whose roundings may vary, as the capture noted it, or else 0."""
    captured = prepared.case.provenance.get("captured")
    unit = captured.get("variation") if isinstance(captured, dict) else None
    return unit if isinstance(unit, float) and 0 < unit <= 2**-7 else 0.0


def _replays(session: Session, prepared: Prepared, backend: BackendSpec) -> list[Sequence[Array]]:
    """The outputs of a few more runs. The last has kernels that were not chosen by timing."""
    backends = [*[backend] * _REPLAYS, backend.with_options(*session.profile(backend).deterministic_options)]
    try:
        return [session.run(prepared.program, each, prepared.inputs).outputs for each in backends]
    except XladiffError:
        return []
