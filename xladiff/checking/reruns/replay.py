"""Running a captured module under the compiler of a command that has just run."""

import contextlib
import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from xladiff.base.compare.outputs import identical
from xladiff.base.errors import Unsupported, XladiffError
from xladiff.base.values.types import Array
from xladiff.cases.goldens import read_goldens
from xladiff.checking.command_lines import command_for
from xladiff.checking.preparing import prepare
from xladiff.checking.rounding.golden import against_golden
from xladiff.checking.rounding.verdicts import described
from xladiff.checking.variation import allowing_rounding, with_variation
from xladiff.hook.calls import Call
from xladiff.model.backend import BackendSpec
from xladiff.model.case import Case
from xladiff.model.run import Run
from xladiff.model.verdict import Status, Verdict
from xladiff.oracle import Assessment, Rounding
from xladiff.runtime.session import Session
from xladiff.runtime.settings import Settings

_REPEATS = 3


class Unstable(Unsupported):
    """The later module gives other bits from one run to the next."""


@dataclass(frozen=True)
class CommandCompiler:
    """That of a call of this very run. A stored call is data, and may not name a Python to start."""

    settings: Settings
    call: Call

    @property
    def backend(self) -> BackendSpec:
        setup = self.call.setup
        return BackendSpec.parse(setup.platform + f"@{setup.python}" * (setup.python != sys.executable))

    @contextlib.contextmanager
    def session(self) -> Iterator[Session]:
        with _xla_flags(self.call.program.other_flags), Session(self.settings) as session:
            yield session

    def run(self, case: Case, repeat: int = 1, instead: BackendSpec | None = None) -> Run:
        with self.session() as session:
            backend = instead or self.backend
            prepared = prepare(session, case, backend)
            return session.run(prepared.program, backend, prepared.inputs, repeat)


@dataclass(frozen=True)
class Replayer:
    """For one pair of calls, with the compiler of the later one."""

    compiler: CommandCompiler
    earlier: Case
    later: Case

    def later_on(self, inputs: tuple[Array, ...]) -> tuple[Array, ...]:
        if not self.compiler.call.program.may_vary:
            self.confirm(read_goldens(self.later))
        return self.compiler.run(replace(self.later, inputs=inputs, expected=(), provenance={})).outputs

    def earlier_under_later_compiler(self) -> tuple[Array, ...]:
        source = replace(self.earlier.source, compile_options=self.later.source.compile_options)
        return self.compiler.run(replace(self.earlier, source=source)).outputs

    def confirm(self, later_outputs: Sequence[Array]) -> None:
        """A replay shows nothing unless it gives what the command itself got."""
        run = self.compiler.run(self.later, _REPEATS)
        if run.other_outputs is not None:
            raise Unstable("its result changes from one run to the next")
        if not identical(run.outputs, later_outputs):
            raise Unsupported("outside the command, its module gives yet other bits")

    def with_rounding(self, verdict: Verdict, outputs: Sequence[Array]) -> Verdict:
        """By the earlier module alone: a new one that is less accurate must not widen what passes."""
        backend = self.compiler.backend
        try:
            with self.compiler.session() as session:
                prepared = prepare(session, self.earlier, backend)
                return against_golden(session, prepared, backend, outputs, verdict)
        except XladiffError as error:
            return described(verdict, Assessment(Rounding.UNKNOWN, reason=error.message))

    def with_variation(self, verdict: Verdict, outputs: Sequence[Array]) -> Verdict:
        """For two runs of the same machine code."""
        backend = self.compiler.backend
        try:
            with self.compiler.session() as session:
                prepared = prepare(session, self.earlier, backend)
                verdict = with_variation(session, prepared, backend, outputs, verdict)
                if verdict.passed:
                    return verdict
                return against_golden(session, allowing_rounding(prepared), backend, outputs, verdict)
        except XladiffError as error:
            message = f"{verdict.message}; it need not repeat, and could not be replayed: {error.message}"
            return replace(verdict, status=Status.UNKNOWN, message=message)

    def explain_command(self) -> str:
        """Empty if the earlier case sets an option that no spelling of the later compiler takes back."""
        before, now = self.earlier.source.compile_options, self.later.source.compile_options
        if not dict(before).keys() <= dict(now).keys():
            return ""
        backend = self.compiler.backend.with_options(*(option for option in now if option not in before))
        flags = self.compiler.call.program.other_flags
        return f"XLA_FLAGS={shlex.quote(flags)} " * bool(flags) + command_for(
            "explain", self.earlier, [backend]
        )


@contextlib.contextmanager
def _xla_flags(flags: str) -> Iterator[None]:
    """Workers take them from the environment in which their session starts."""
    before = os.environ.get("XLA_FLAGS")
    if flags != (before or ""):
        os.environ["XLA_FLAGS"] = flags
    try:
        yield
    finally:
        if before is None:
            os.environ.pop("XLA_FLAGS", None)
        else:
            os.environ["XLA_FLAGS"] = before
