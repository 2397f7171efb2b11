"""Running a captured module under the compiler of a command that has just run, to see what changed."""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from xladiff.compare.outputs import identical
from xladiff.errors import Unsupported, XladiffError
from xladiff.execution.session import Session
from xladiff.execution.settings import Settings
from xladiff.hook.calls import Call, Setup
from xladiff.judge.preparing import prepare
from xladiff.judge.rounding import against_golden, described
from xladiff.model.backend import BackendSpec
from xladiff.model.case import Case
from xladiff.model.rerun import Changed
from xladiff.model.run import Run
from xladiff.model.verdict import Verdict
from xladiff.reference import Assessment, Rounding
from xladiff.values.types import Array

_REPEATS = 3
_SETUP_WORDS = {
    "jax": "jax",
    "jaxlib": "jaxlib",
    "platform": "platform",
    "device": "device",
    "xla_flags": "XLA_FLAGS",
    "options": "compile options",
}


class Unstable(Unsupported):
    """The later module gives other bits from one run to the next."""


@dataclass(frozen=True)
class Replayer:
    """For one pair of calls. The later one is of this very run, so it may name the Python to use."""

    settings: Settings
    earlier: Case
    later: Case
    later_call: Call

    def later_on_earlier_inputs(self, later_outputs: Sequence[Array]) -> tuple[Array, ...]:
        self.confirm(later_outputs)
        case = replace(self.earlier, source=self.later.source, expected=(), provenance={})
        return self._run(case).outputs

    def earlier_under_later_compiler(self) -> tuple[Array, ...]:
        source = replace(self.earlier.source, compile_options=self.later.source.compile_options)
        return self._run(replace(self.earlier, source=source)).outputs

    def confirm(self, later_outputs: Sequence[Array]) -> None:
        """A replay shows nothing unless it gives what the command itself got."""
        run = self._run(self.later, _REPEATS)
        if run.other_outputs is not None:
            raise Unstable("its result changes from one run to the next")
        if not identical(run.outputs, later_outputs):
            raise Unsupported("outside the command, its module gives yet other bits")

    def with_rounding(self, verdict: Verdict, outputs: Sequence[Array]) -> Verdict:
        """By the earlier module alone: a new one that is less accurate must not widen what passes."""
        try:
            with self._session() as session:
                prepared = prepare(session, self.earlier, self._backend)
                return against_golden(session, prepared, self._backend, outputs, verdict)
        except XladiffError as error:
            return described(verdict, Assessment(Rounding.UNKNOWN, reason=error.message))

    def _run(self, case: Case, repeat: int = 1) -> Run:
        with self._session() as session:
            prepared = prepare(session, case, self._backend)
            return session.run(prepared.program, self._backend, prepared.inputs, repeat)

    @property
    def _backend(self) -> BackendSpec:
        setup = self.later_call.setup
        return BackendSpec.parse(setup.platform + f"@{setup.python}" * (setup.python != sys.executable))

    @contextlib.contextmanager
    def _session(self) -> Iterator[Session]:
        with _xla_flags(self.later_call.setup.xla_flags), Session(self.settings) as session:
            yield session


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


def setup_changes(earlier: Setup, later: Setup) -> list[str]:
    values = ((word, getattr(earlier, key), getattr(later, key)) for key, word in _SETUP_WORDS.items())
    return [f"{word}: {old or 'none'} -> {new or 'none'}" for word, old, new in values if old != new]


def what_changed(
    earlier: Call, later: Call, experiment: tuple[Replayer, Sequence[Array], Sequence[Array]] | None
) -> tuple[Changed | None, str]:
    """With the evidence. `experiment` holds the earlier and the later outputs, on equal inputs."""
    if earlier.module == later.module:
        return "compiler", "jax made the very same module in both runs"
    if replace(earlier.setup, jax="", python="") == replace(later.setup, jax="", python=""):
        return "lowering", "jax made another module, for the same jaxlib, device and flags"
    if experiment is None:
        return None, "jax made another module, and XLA changed too; without both cases, nothing tells which"
    replayer, before, after = experiment
    try:
        crossed = replayer.earlier_under_later_compiler()
    except XladiffError as error:
        return "lowering", f"jax made another module; the earlier one could not be tried: {error.message}"
    if identical(crossed, before):
        return "lowering", "the earlier module still gives the earlier bits, but jax now makes another one"
    if identical(crossed, after):
        return "compiler", "the earlier module now gives the new bits too"
    return "both", "jax makes another module, and the earlier one now gives neither the old bits nor the new"
