"""The errors that are reported to the user, and helpers for their messages."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class XladiffError(Exception):
    """The message says what was found and what was wanted, and `hint` says what to do."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return "\n  ".join(map(one_line, [self.message, self.hint] if self.hint else [self.message]))


class BadInput(XladiffError):
    """A file, value or option is wrong, whichever backend is asked."""


class Unavailable(XladiffError):
    """A device, an environment or a package is absent."""


class Unsupported(XladiffError):
    """The program is past a limit that the backend declares."""


class CompileError(XladiffError):
    """The compiler rejected a valid program."""


class Crash(XladiffError):
    """The process that ran the compiler died, or the compiled program failed."""


class Timeout(XladiffError):
    """The process that ran the compiler did not answer in time."""


class UnequalDevices(XladiffError):
    """By the spec itself, devices hold unequal copies of a value that the program declares replicated."""


class InternalError(XladiffError):
    """A fault of xladiff, caught so that the other cases go on."""

    PREFIX = "internal error"

    @staticmethod
    def of(error: BaseException) -> "InternalError":
        import traceback

        place = traceback.extract_tb(error.__traceback__)[-1:]
        where = "".join(
            f" (in {frame.name}, {frame.filename.rpartition('/')[2]}:{frame.lineno})" for frame in place
        )
        words = clip(" ".join(str(error).split()), 300)
        message = f"{InternalError.PREFIX}: {type(error).__name__}: {words}{where}"
        return InternalError(message, "please report it")


def require(module: str, purpose: str, package: str = "") -> ModuleType:
    """Import a module that only some inputs need, or raise `Unavailable` and name its `purpose`."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = package or module.partition(".")[0]
        raise Unavailable(f"{purpose} needs the package {package}", f"pip install {package}") from error


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A hint that names the nearest known word, or the empty string if none is near."""
    near = difflib.get_close_matches(word[:200].lower(), list(known), n=1)
    return f"did you mean {near[0]}?" if near else ""


def clip(text: str, limit: int = 80) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def one_line(text: str) -> str:
    """Escape the line breaks in a user's text, so that it cannot pose as a line of the report."""
    return text.replace("\n", "\\n")


def error_line(error: BaseException) -> str:
    """The type and message of another library's exception. A long message keeps both its ends."""
    # A compiler's error may start with a listing of the source, and jax appends a note after dashes.
    words = " ".join(str(error).partition("\n--------")[0].split())
    if len(words) > 320:
        words = f"{clip(words, 200)} {words[-120:]}"
    return f"{type(error).__name__}: {words}" if words else type(error).__name__


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
