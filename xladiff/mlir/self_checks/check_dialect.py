"""StableHLO's `check` and `interpreter` dialects, which jaxlib cannot parse, rewritten as custom calls.

Every op stays on its line.
"""

import re

from xladiff.base import BadInput, clip
from xladiff.model import without_comments

_VALUE = rb"%[\w$.#-]++"
_TYPE = rb"tensor<(?:[^<>]|<[^<>]*+>)*+>"
_LITERAL = rb"dense<[^>]*+>\s*+:\s*+%s" % _TYPE
_SETTING = rb'\w++\s*+=\s*+(?:"[^"\n]*+"|[-+.0-9][\w.+-]*+)'
_ATTRIBUTES = rb"<?\{[^{}]*+\}>?"
_CUSTOM_FORM = re.compile(
    rb"check\.(?P<name>\w++)\s++%s(?:\s*+,\s*+(?:%s|%s|%s))++(?:\s*+%s)?(?:\s*+:\s*+(?:%s\s*+)?%s(?:\s*+,\s*+%s)?)?"
    % (_VALUE, _VALUE, _LITERAL, _SETTING, _ATTRIBUTES, _ATTRIBUTES, _TYPE, _TYPE)
)
_GENERIC_FORM = re.compile(
    rb'"check\.(?P<name>\w++)"\s*+\([^()]*+\)(?:\s*+%s)*+\s*+:\s*+\([^()]*+\)\s*+->\s*+\(\s*+\)' % _ATTRIBUTES
)
_PROBE = re.compile(
    rb'interpreter\.probe\s++(%s)\s*+,\s*+probe_id\s*+=\s*+"[^"\n]*+"\s*+:\s*+(%s)' % (_VALUE, _TYPE)
)
_INTERPRETER_OP = re.compile(rb'"(interpreter\.\w++)"(?=\s*+\()')
_USE = re.compile(
    rb'check\.(?<![\w$.%#@-]check\.)\w++(?:\s++%|"?\s*+\()|interpreter\.(?:probe\s|\w++"\s*+\()'
)
_LEFT_OVER = re.compile(rb'^[ \t]*+"?(check\.\w++)', re.MULTILINE)
# The dialect's defaults are tighter than those of the custom calls in StableHLO's testdata.
_DEFAULTS = {b"expect_almost_eq": {b"tolerance": b"1e-4"}, b"expect_close": {b"max_ulp_difference": b"1"}}
_OLD_NAMES = {b"eq": b"expect_eq", b"almost_eq": b"expect_almost_eq"}


def as_custom_calls(text: bytes, label: str) -> bytes:
    """The text with each op of those dialects as a custom call. Other text is returned unchanged."""
    if not ((b"check." in text or b"interpreter." in text) and _USE.search(text)):
        return text
    text = without_comments(text)
    for form in (_CUSTOM_FORM, _GENERIC_FORM):
        text = form.sub(lambda check: _on_same_lines(check, _custom_call(check, label)), text)
    text = _PROBE.sub(lambda probe: _on_same_lines(probe, _probe_call(*probe.groups())), text)
    if unknown := _LEFT_OVER.search(text):
        raise _unreadable(unknown, unknown[1], label)
    return _INTERPRETER_OP.sub(rb"stablehlo.custom_call @\1", text)


def _custom_call(check: re.Match[bytes], label: str) -> bytes:
    name = check["name"].removesuffix(b"_const")
    name = _OLD_NAMES.get(name, name)
    operands, types = re.findall(_VALUE, check[0]), re.findall(_TYPE, check[0])
    if not types:
        raise _unreadable(check, b"check." + check["name"], label)
    constant = b""
    if literal := re.search(_LITERAL, check[0]):
        operands.append(b"%%expected.at.%d" % check.start())
        constant = b"%s = stablehlo.constant %s " % (operands[-1], b" ".join(literal[0].split()))
    try:
        settings = b", ".join(
            _attribute(*setting) for setting in (_DEFAULTS.get(name, {}) | _settings(check)).items()
        )
    except ValueError:
        raise _unreadable(check, b"check." + check["name"], label) from None
    call = b"stablehlo.custom_call @check.%s(%s) {%s}" % (name, b", ".join(operands), settings)
    return b"%s%s : (%s) -> ()" % (constant, call, b", ".join(types[:1] * len(operands)))


def _settings(check: re.Match[bytes]) -> dict[bytes, bytes]:
    pairs = (setting.partition(b"=") for setting in re.findall(_SETTING, re.sub(_LITERAL, b"", check[0])))
    return {b"has_side_effect": b"true"} | {name.strip(): value.strip() for name, _, value in pairs}


def _attribute(name: bytes, value: bytes) -> bytes:
    return b"%s = %.17e" % (name, float(value)) if name == b"tolerance" else b"%s = %s" % (name, value)


def _probe_call(operand: bytes, type: bytes) -> bytes:
    return b"stablehlo.custom_call @interpreter.probe(%s) : (%s) -> %s" % (operand, type, type)


def _on_same_lines(old: re.Match[bytes], new: bytes) -> bytes:
    return new + b"\n" * old[0].count(b"\n")


def _unreadable(found: re.Match[bytes], name: bytes, label: str) -> BadInput:
    line = found.string.count(b"\n", 0, found.start()) + 1
    return BadInput(f"{label}:{line} has a {clip(name.decode())} in a form that xladiff does not know")
