"""A sweep as JUnit XML, with a suite for each backend."""

from collections.abc import Sequence
from xml.etree import ElementTree

from xladiff.judge.baseline import Regression
from xladiff.model.verdict import DIFFERS, Verdict
from xladiff.report import text

_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def to_junit(verdicts: Sequence[Verdict], regressions: Sequence[Regression] | None = None) -> bytes:
    """With a baseline, what fails here is what fails the sweep."""
    root = ElementTree.Element("testsuites", name="xladiff")
    backends = dict.fromkeys([v.backend for v in verdicts] + [each.backend for each in regressions or ()])
    suites = {name: ElementTree.SubElement(root, "testsuite", name=text.printable(name)) for name in backends}
    worse = {(each.case, each.backend): each for each in regressions or ()}
    for verdict in verdicts:
        case = _case(suites[verdict.backend], text.subject(verdict), verdict.seconds)
        fails = verdict.fails_sweep if regressions is None else (verdict.case, verdict.backend) in worse
        if verdict.xfail or not verdict.passed:
            kind = ("failure" if verdict.exit_status == DIFFERS else "error") if fails else "skipped"
            _outcome(case, kind, text.label(verdict), verdict.message, "\n".join(text.describe(verdict)))
    for key in sorted(worse.keys() - {(verdict.case, verdict.backend) for verdict in verdicts}):
        _outcome(_case(suites[key[1]], key[0], 0), "error", "missing", worse[key].change, "")
    for element in (*suites.values(), root):
        cases = element.findall(".//testcase")
        element.set("tests", str(len(cases)))
        element.set("time", f"{sum(float(case.attrib['time']) for case in cases):.3f}")
        for attribute, tag in _COUNTED.items():
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _case(suite: ElementTree.Element, name: str, seconds: float) -> ElementTree.Element:
    attributes = {"classname": suite.attrib["name"], "name": text.printable(name), "time": f"{seconds:.3f}"}
    return ElementTree.SubElement(suite, "testcase", attributes)


def _outcome(case: ElementTree.Element, kind: str, type: str, message: str, body: str) -> None:
    ElementTree.SubElement(case, kind, type=type, message=text.printable(message)).text = text.printable(body)
