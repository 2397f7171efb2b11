"""Results that print as their command's report, and that a notebook shows as an HTML page."""

import html
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from typing import Any

from xladiff.model import Diff, Verdict
from xladiff.report import text


class Report:
    def __init_subclass__(cls) -> None:
        # A prompt and a failed `assert` show the repr. `@dataclass` would replace one that is only inherited.
        cls.__repr__ = Report.__str__  # type: ignore[method-assign, assignment]

    def __str__(self) -> str:
        return text.printable("\n".join(self._lines()))

    def _repr_html_(self) -> str:
        page = self._page()
        if page is None:
            return f"<pre>{html.escape(str(self))}</pre>"
        # In a frame, the page's style and script cannot touch the notebook's.
        style = "width:100%;height:36em;border:0;resize:vertical"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>'

    def _lines(self) -> Iterable[str]:
        raise NotImplementedError

    def _page(self) -> str | None:
        """Returns the HTML for a notebook, or None if the text says it all."""
        return None


def page_of(verb: str, summary: Iterable[str], verdicts: Sequence[Verdict], **more: Any) -> str | None:
    """Returns the HTML page of the verdicts, or None if they all pass."""
    from xladiff.report import pages  # only now, so that the gate does not load it

    return None if all(verdicts) else pages.render(verb, summary, verdicts, **more)


def fields_of(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}


class CheckResult(Report, Verdict):
    """The result of checking a program on one backend. It is true only for a pass."""

    @staticmethod
    def of(found: Verdict, notes: Sequence[str] = ()) -> "CheckResult":
        hint = "; ".join(filter(None, [found.hint, *notes]))
        return CheckResult(**fields_of(replace(found, hint=hint)))

    def _lines(self) -> Iterable[str]:
        return text.describe(self, "next")

    def _page(self) -> str | None:
        return page_of("check", [], [self])


class DiffResult(Report, Diff):
    """The result of running one program on several backends. It is true only if they agree."""

    @staticmethod
    def of(found: Diff, notes: Sequence[str] = ()) -> "DiffResult":
        results = tuple(map(CheckResult.of, found.results))
        return DiffResult(**fields_of(replace(found, results=results, notes=(*notes, *found.notes))))

    def _lines(self) -> Iterable[str]:
        return text.describe_diff(self)

    def _page(self) -> str | None:
        return page_of("diff", text.conclude_diff(self), self.results, command=self.command)
