"""The audit of a whole program: every value exposed, and then fewer, if the plain run asks for it."""

import contextlib
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from xladiff.auditing import fusion
from xladiff.auditing.exact_inputs import retried
from xladiff.auditing.findings import Finding, Findings, Place
from xladiff.auditing.runner import OutOfTime, Runner
from xladiff.auditing.segments import flattened
from xladiff.auditing.tracer import Tracer
from xladiff.base.compare.outputs import identical
from xladiff.base.errors import XladiffError
from xladiff.base.values.types import Array, TensorType
from xladiff.ir.graph import Value
from xladiff.model.testcase import Testcase
from xladiff.oracle import Rounding
from xladiff.oracle.causes import Cause
from xladiff.oracle.op_context import is_narrow

_FEW_OPS = 64  # for which two more compiles cost little, and tell what the plain run did otherwise


def audit_testcase(
    runner: Runner,
    testcase: Testcase,
    plain: Sequence[Array],
    explained: Collection[int] = (),
    rounding: Rounding | None = None,
) -> Findings:
    """`plain` is what the program gave as the user has it, and `rounding` its envelope's answer, if known.

    When the time runs out, the rest is unchecked.
    """
    tracer = Tracer(runner, flattened(testcase), explained)
    exposed = tracer.trace()
    same_bits = None if exposed is None else identical(exposed, plain)
    notes: list[str] = []
    if exposed is not None and not same_bits and not tracer.faults:
        try:
            notes += _with_fewer_exposed(tracer, plain, exposed, rounding)
        except (OutOfTime, XladiffError) as error:
            why = error.message if isinstance(error, XladiffError) else "the time ran out"
            _blame(tracer, plain, exposed, Rounding.UNKNOWN, f"the plain run gives other bits, and {why}")
    with contextlib.suppress(OutOfTime, XladiffError):
        for fault in tracer.faults:
            tracer.found.findings[fault.number] = retried(runner, fault)
    ops = (each for _, each in sorted(tracer.found.findings.items()))
    reach = tracer.reach
    births = tuple(replace(x, op=replace(x.op, outputs=reach[at])) for at, x in tracer.found.births.items())
    return Findings(
        tuple(replace(each, outputs=reach[each.number]) for each in ops), births, same_bits, tuple(notes)
    )


def _with_fewer_exposed(
    tracer: Tracer, plain: Sequence[Array], exposed: Sequence[Array], rounding: Rounding | None
) -> list[str]:
    """Every exposed op is right, but exposing changes what is fused, and the plain run gave other bits."""
    if list(map(TensorType.of, plain)) != list(map(TensorType.of, exposed)):
        _blame(tracer, plain, exposed, Rounding.BEYOND, "the outputs do not have the function's types")
        return []
    rounding = rounding or tracer.runner.rounding(tracer.testcase, plain)
    # In a narrow type, the outputs have as much noise as a fault would add.
    if rounding is Rounding.WITHIN and len(tracer.ops) > _FEW_OPS and not any(map(is_narrow, tracer.ops)):
        return ["the plain run is within rounding"]
    for hidden in fusion.alternating(tracer.testcase.main):
        if tracer.trace(hidden) is None:
            raise XladiffError("the program did not run with fewer values exposed")
        if tracer.faults:
            return ["every op is right when all values are exposed, so the fault needs ops to be fused"]
    if rounding is not Rounding.BEYOND:
        return ["each op is also right when it is fused with the op that feeds it"]
    fused = fusion.least_to_hide(tracer, plain, exposed)
    if fused is not None:
        tracer.trace(set(fused))
    readers = [op for op in tracer.ops if not set(fused or ()).isdisjoint(op.operands)]
    found = [tracer.found.findings.get(tracer.numbers[op]) for op in readers]
    if not tracer.faults and not any(each and each.together for each in found):
        evidence = "the plain run is beyond rounding, though every op is right once its values are exposed"
        _blame(tracer, plain, exposed, Rounding.BEYOND, evidence, fused or ())
    return ["the plain run is beyond rounding, because of what happens when ops are fused"]


def _blame(
    tracer: Tracer,
    plain: Sequence[Array],
    exposed: Sequence[Array],
    rounding: Rounding,
    evidence: str,
    fused: Sequence[Value] = (),
) -> None:
    """The ops around the fused values, or else the op that makes, or reads, the first output that changed."""
    changed = (
        v
        for v, x, y in zip(tracer.testcase.main.returns, plain, exposed, strict=False)
        if not identical([x], [y])
    )
    values = set(fused or list(changed)[:1])
    ops = [op for op in tracer.ops if values.intersection(op.results + op.operands)]
    op = next((op for op in ops if not fused and values.intersection(op.results)), ops[-1] if ops else None)
    place, number = (Place.of(op), tracer.numbers[op]) if op else (Place("func.return"), len(tracer.ops))
    together = tuple(map(Place.of, ops)) if fused else ()
    tracer.found.note(
        Finding(place, rounding, Cause.UNKNOWN, evidence, np.inf, np.inf, together=together, number=number)
    )
