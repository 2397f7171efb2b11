"""Finding the tests of a self-checking file in its text, so that one broken part does not fail the rest."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

_STRING = rb'"(?:[^"\\\n]++|\\.)*+"'
_SYMBOL = rb"[\w$.-]++|" + _STRING
_STRING_OR_COMMENT = re.compile(_STRING + rb"|(//[^\n]*+)")
_SEPARATOR = re.compile(rb"^[ \t]*+// -----[ \t\r]*+$", re.MULTILINE)
_FUNCTION = re.compile(
    rb'func\.func(?:\s++(?:public|private|nested))?\s*+@(%s)|func\.func"\(\)\s*+<\{[^\n]*?sym_name = (%s)'
    % (_SYMBOL, _STRING)
)
_MODULE = re.compile(rb"module\s++@(%s)" % _SYMBOL)
_CALL = re.compile(rb"(?:call\s*+|callee\s*+=\s*+|decomposition\s*+=\s*+)@(%s)" % _SYMBOL)
_CHECK = re.compile(rb"check\.(?<![\w$.%#-]check\.)(?:expect_\w++|eq\b|almost_eq\b|\w++\"?\s*+[(%])")


@dataclass(frozen=True)
class OwnTest:
    name: str  # unique in its file
    function: str
    lines: tuple[int, int] | None  # the first and last line of its part, if the file has parts


def own_tests(text: bytes) -> list[OwnTest]:
    """A test for each uncalled function that reaches a check, and for each part without such a function."""
    found = [test for part, lines in _parts(text) for test in _tests_of(without_comments(part), lines)]
    seen: Counter[str] = Counter()
    for index, test in enumerate(found):
        seen[test.name] += 1
        if seen[test.name] > 1:
            found[index] = replace(test, name=f"{test.name}~{seen[test.name]}")
    return found


def has_checks(text: bytes) -> bool:
    return _CHECK.search(text) is not None


def with_callers(functions: set[str], callees: Mapping[str, set[str]]) -> set[str]:
    """These functions, and all that call one of them, directly or not."""
    while callers := {name for name, called in callees.items() if called & functions} - functions:
        functions = functions | callers
    return functions


def without_comments(text: bytes) -> bytes:
    """The text without comments. Everything else keeps its line and column."""
    return _STRING_OR_COMMENT.sub(lambda found: b"" if found[1] else found[0], text)


def _parts(text: bytes) -> Iterator[tuple[bytes, tuple[int, int] | None]]:
    """The parts between lines of `// -----`, each with its first and last line if there are several."""
    parts = _SEPARATOR.split(text) if b"// -----" in text else [text]
    first = 1
    for part in parts:
        last = first + part.count(b"\n")
        yield part, (first, last) if len(parts) > 1 else None
        first = last


def _tests_of(part: bytes, lines: tuple[int, int] | None) -> list[OwnTest]:
    starts = list(_FUNCTION.finditer(part))
    bodies: dict[str, bytes] = {}
    for start, end in zip(starts, [*(found.start() for found in starts), len(part)][1:], strict=True):
        name = _name(start[1] or start[2])
        bodies[name] = bodies.get(name, b"") + part[start.end() : end]
    callees = {name: set(map(_name, _CALL.findall(body))) - {name} for name, body in bodies.items()}
    checking = with_callers({name for name, body in bodies.items() if has_checks(body)}, callees)
    called = set().union(*callees.values())
    functions = [name for name in bodies if name in checking - called]
    if not functions and part.strip():
        functions = ["main" if "main" in bodies or not bodies else next(iter(bodies))]
    module = _MODULE.search(part) if lines else None
    return [
        OwnTest(_name(module[1]) if module and name == "main" else name, name, lines) for name in functions
    ]


def _name(symbol: bytes) -> str:
    return symbol.strip(b'"').decode(errors="replace")
