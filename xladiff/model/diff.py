"""The result of running one case on several backends."""

from dataclasses import dataclass

from xladiff.model.verdict import PASS, Verdict


@dataclass(frozen=True)
class Diff:
    """The verdicts of several backends on one case. It is true only if they agree."""

    results: tuple[Verdict, ...]
    exit_status: int
    suspects: tuple[str, ...] = ()
    groups: tuple[tuple[str, ...], ...] = ()  # each group holds backends with identical bits
    reason: str = ""  # why these backends are the suspects, or why none is
    notes: tuple[str, ...] = ()
    seed: int | None = None  # the seed of the generated inputs that gave these results
    trials: int = 1
    command: str = ""

    @property
    def passed(self) -> bool:
        return self.exit_status == PASS

    def __bool__(self) -> bool:
        return self.passed
