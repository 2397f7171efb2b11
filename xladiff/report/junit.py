"""Results as JUnit XML. A sweep has a suite for each backend."""

from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from xladiff.checking.baselines.sweep_changes import Regression
from xladiff.checking.sweeps.sweep import idle_backends
from xladiff.model.verdict import DIFFERS, Verdict
from xladiff.report import text


def to_junit(verdicts: Sequence[Verdict], regressions: Sequence[Regression] | None = None) -> bytes:
    """What fails here is what fails the sweep, with a baseline too."""
    root = ElementTree.Element("testsuites", name="xladiff")
    backends = dict.fromkeys([v.backend for v in verdicts] + [each.backend for each in regressions or ()])
    suites = {name: ElementTree.SubElement(root, "testsuite", name=text.printable(name)) for name in backends}
    worse = {(each.backend, text.subject(each)): each for each in regressions or ()}
    for verdict in verdicts:
        case = _case(suites[verdict.backend], text.subject(verdict), verdict.seconds)
        regression = worse.pop((verdict.backend, text.subject(verdict)), None)
        body = "\n".join(text.describe(verdict))
        if regression is not None:
            message = f"{regression.change}: {verdict.message}"
            _outcome(case, _kind(regression.exit_status), text.label(verdict), message, body)
        elif verdict.xfail or not verdict.passed:
            kind = _kind(verdict.exit_status) if verdict.fails_sweep and regressions is None else "skipped"
            _outcome(case, kind, text.label(verdict), verdict.message, body)
    for (backend, name), regression in worse.items():
        _outcome(_case(suites[backend], name, 0), "error", "missing", regression.change, "")
    for backend in idle_backends(verdicts):
        _outcome(_case(suites[backend], "any case", 0), "error", "missing", f"{backend} ran no case", "")
    return _counted(root)


class JunitResult(NamedTuple):
    name: str
    seconds: float
    exit_status: int
    label: str
    message: str
    body: str


def results_to_junit(results: Sequence[JunitResult]) -> bytes:
    """One suite, in which whatever does not pass fails."""
    root = ElementTree.Element("testsuites", name="xladiff")
    suite = ElementTree.SubElement(root, "testsuite", name="verify")
    for each in results:
        case = _case(suite, each.name, each.seconds)
        if each.exit_status:
            _outcome(case, _kind(each.exit_status), each.label, each.message, each.body)
    return _counted(root)


def _counted(root: ElementTree.Element) -> bytes:
    for suite in root:
        _count(suite, failures="failure", errors="error", skipped="skipped")
    _count(root, failures="failure", errors="error")  # Jenkins' schema has no `skipped` here
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _kind(exit_status: int) -> str:
    return "failure" if exit_status == DIFFERS else "error"


def _count(element: ElementTree.Element, **tags: str) -> None:
    cases = element.findall(".//testcase")
    element.set("tests", str(len(cases)))
    element.set("time", f"{sum(float(case.attrib['time']) for case in cases):.3f}")
    for attribute, tag in tags.items():
        element.set(attribute, str(len(element.findall(f".//{tag}"))))


def _case(suite: ElementTree.Element, name: str, seconds: float) -> ElementTree.Element:
    attributes = {"classname": suite.attrib["name"], "name": text.printable(name), "time": f"{seconds:.3f}"}
    return ElementTree.SubElement(suite, "testcase", attributes)


def _outcome(case: ElementTree.Element, kind: str, type: str, message: str, body: str) -> None:
    ElementTree.SubElement(case, kind, type=type, message=text.printable(message)).text = text.printable(body)
