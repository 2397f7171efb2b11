"""Running a captured module under the compiler of a command that has just run."""

import contextlib
import os
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from xladiff.base import Array, Rounding, Unsupported, XladiffError, identical, read_spec
from xladiff.checking.command_lines import command_for
from xladiff.checking.preparing import prepare
from xladiff.checking.rounding.golden import against_golden
from xladiff.checking.rounding.verdicts import described
from xladiff.checking.variation import allowing_rounding, with_variation
from xladiff.hook.calls import Call
from xladiff.model import BackendSpec, Case, Run, Status, Verdict
from xladiff.oracle import Assessment
from xladiff.runtime import Session, Settings

_REPEATS = 3


def read_values(case: Case, specs: Iterable[object]) -> tuple[Array, ...]:
    """Reads values of a captured case. They spell their own types, so the module is not needed."""
    return tuple(given.array for spec in specs for given in read_spec(str(spec), case.folder, golden=True))


def read_goldens(case: Case) -> tuple[Array, ...]:
    return read_values(case, case.expected)


class Unrepeatable(Unsupported):
    """The later module gives other bits from one run to the next."""


@dataclass(frozen=True)
class CommandCompiler:
    """The compiler that made `call`: its backend, its Python and its XLA_FLAGS.

    `call` must be of the run that has just ended. A stored call is data, and may not name a Python to start.
    """

    settings: Settings
    call: Call

    @property
    def backend(self) -> BackendSpec:
        setup = self.call.setup
        is_here = setup.python == sys.executable
        return BackendSpec.parse(setup.platform if is_here else f"{setup.platform}@{setup.python}")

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
    """Runs the cases of an earlier call and of its later partner, always with the later call's compiler."""

    compiler: CommandCompiler
    earlier: Case
    later: Case

    def run_later_on(self, inputs: tuple[Array, ...]) -> tuple[Array, ...]:
        if not self.compiler.call.program.may_vary:
            self.confirm()
        return self.compiler.run(replace(self.later, inputs=inputs, expected=(), provenance={})).outputs

    def run_earlier(self) -> tuple[Array, ...]:
        source = replace(self.earlier.source, compile_options=self.later.source.compile_options)
        return self.compiler.run(replace(self.earlier, source=source)).outputs

    def confirm(self) -> None:
        """Raises unless the later case gives what the command itself got. Otherwise replays show nothing."""
        run = self.compiler.run(self.later, _REPEATS)
        if run.other_outputs is not None:
            raise Unrepeatable("its result changes from one run to the next")
        if not identical(run.outputs, read_goldens(self.later)):
            raise Unsupported("outside the command, its module gives yet other bits")

    def with_rounding(self, verdict: Verdict, outputs: Sequence[Array]) -> Verdict:
        """Judges by the earlier module alone, since a less accurate new one must not widen what passes."""
        backend = self.compiler.backend
        try:
            with self.compiler.session() as session:
                prepared = prepare(session, self.earlier, backend)
                return against_golden(session, prepared, backend, outputs, verdict)
        except XladiffError as error:
            return described(verdict, Assessment(Rounding.UNKNOWN, reason=error.message))

    def with_variation(self, verdict: Verdict, outputs: Sequence[Array]) -> Verdict:
        """Judges two runs of the same machine code by how much its runs differ among themselves."""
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
        """Empty if only the earlier case sets some option, since a command line cannot unset one."""
        before, now = self.earlier.source.compile_options, self.later.source.compile_options
        if not dict(before).keys() <= dict(now).keys():
            return ""
        backend = self.compiler.backend.with_options(*(option for option in now if option not in before))
        flags = self.compiler.call.program.other_flags
        command = command_for("explain", self.earlier, [backend])
        return f"XLA_FLAGS={shlex.quote(flags)} {command}" if flags else command


@contextlib.contextmanager
def _xla_flags(flags: str) -> Iterator[None]:
    """Sets XLA_FLAGS for a while. Workers take the environment in which their session starts."""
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
