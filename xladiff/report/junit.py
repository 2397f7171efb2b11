"""Results as JUnit XML. A sweep has a suite for each backend."""

from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from xladiff.checking import Regression, idle_backends
from xladiff.model import DIFFERS, Verdict
from xladiff.report import text


def to_junit(verdicts: Sequence[Verdict], regressions: Sequence[Regression] | None = None) -> bytes:
    """The tests that fail here are exactly those that fail the sweep, also with a baseline."""
    root = ElementTree.Element("testsuites", name="xladiff")
    backends = dict.fromkeys([v.backend for v in verdicts] + [entry.backend for entry in regressions or ()])
    suites = {name: ElementTree.SubElement(root, "testsuite", name=text.printable(name)) for name in backends}
    worse = {(entry.backend, text.subject(entry)): entry for entry in regressions or ()}
    for verdict in verdicts:
        case = _add_case(suites[verdict.backend], text.subject(verdict), verdict.seconds)
        regression = worse.pop((verdict.backend, text.subject(verdict)), None)
        body = "\n".join(text.describe(verdict))
        if regression is not None:
            message = f"{regression.change}: {verdict.message}"
            _add_outcome(case, _kind(regression.exit_status), text.label(verdict), message, body)
        elif verdict.xfail or not verdict.passed:
            kind = _kind(verdict.exit_status) if verdict.fails_sweep and regressions is None else "skipped"
            _add_outcome(case, kind, text.label(verdict), verdict.message, body)
    for (backend, name), regression in worse.items():
        _add_outcome(_add_case(suites[backend], name, 0), "error", "missing", regression.change, "")
    for backend in idle_backends(verdicts):
        _add_outcome(
            _add_case(suites[backend], "any case", 0), "error", "missing", f"{backend} ran no case", ""
        )
    return _serialized(root)


class JunitResult(NamedTuple):
    name: str
    seconds: float
    exit_status: int
    label: str
    message: str
    body: str


def results_to_junit(results: Sequence[JunitResult]) -> bytes:
    """Returns one suite for `verify`, in which whatever does not pass fails."""
    root = ElementTree.Element("testsuites", name="xladiff")
    suite = ElementTree.SubElement(root, "testsuite", name="verify")
    for entry in results:
        case = _add_case(suite, entry.name, entry.seconds)
        if entry.exit_status:
            _add_outcome(case, _kind(entry.exit_status), entry.label, entry.message, entry.body)
    return _serialized(root)


def _serialized(root: ElementTree.Element) -> bytes:
    for suite in root:
        _set_counts(suite, failures="failure", errors="error", skipped="skipped")
    _set_counts(root, failures="failure", errors="error")  # Jenkins' schema has no `skipped` here
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _kind(exit_status: int) -> str:
    return "failure" if exit_status == DIFFERS else "error"


def _set_counts(element: ElementTree.Element, **tags: str) -> None:
    cases = element.findall(".//testcase")
    element.set("tests", str(len(cases)))
    element.set("time", f"{sum(float(case.attrib['time']) for case in cases):.3f}")
    for attribute, tag in tags.items():
        element.set(attribute, str(len(element.findall(f".//{tag}"))))


def _add_case(suite: ElementTree.Element, name: str, seconds: float) -> ElementTree.Element:
    attributes = {"classname": suite.attrib["name"], "name": text.printable(name), "time": f"{seconds:.3f}"}
    return ElementTree.SubElement(suite, "testcase", attributes)


def _add_outcome(case: ElementTree.Element, kind: str, type: str, message: str, body: str) -> None:
    ElementTree.SubElement(case, kind, type=type, message=text.printable(message)).text = text.printable(body)
