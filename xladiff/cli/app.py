"""Runs the command that the arguments name, and turns any exception into a message and an exit status."""

import importlib
import os

import click

from xladiff import __version__
from xladiff.base import BadInput, InternalError, XladiffError
from xladiff.cli import console
from xladiff.model import Status

_COMMANDS = (
    *("check", "run", "inspect", "rewrite", "devices", "diff", "sweep", "record", "capture", "verify"),
    *("explain", "audit", "reduce", "conform", "fuzz", "bench", "tune", "tour"),
)
_TAKING_EXPECTED = ("check", "diff", "explain", "audit", "reduce", "bench", "tune")


class _Commands(click.Group):
    """Imports only the command that is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(
            importlib.import_module(f"xladiff.cli.commands.{cmd_name}"), cmd_name
        )
        return command


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="xladiff")
def xladiff() -> None:
    """Did this compiler give exactly the right bits?

    Exit status: 0 exact, 1 an output differs, 2 usage error or bad input, 3 no verdict.
    """


def invoke(words: list[str]) -> int:
    """Runs a command, and returns its exit status. The workers stay, for another command."""
    expected = None
    # click would swallow the --, which is what tells inputs from expected outputs.
    if words and words[0] in _TAKING_EXPECTED and "--" in words:
        words, expected = words[: words.index("--")], tuple(words[words.index("--") + 1 :])
    try:
        with console.progress_within_cases():
            return int(xladiff.main(words, "xladiff", standalone_mode=False, obj=expected))
    except click.exceptions.Abort:
        raise KeyboardInterrupt from None
    except click.exceptions.NoArgsIsHelpError as error:
        console.log(error.format_message())
        return error.exit_code
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "xladiff"
        return _fail(BadInput(error.format_message(), f"see {command} --help"), words)
    except XladiffError as error:
        return _fail(error, words)
    except ImportError:
        raise
    except Exception as error:
        if os.environ.get("XLADIFF_TRACEBACK"):
            import traceback

            console.log(traceback.format_exc())
        return _fail(InternalError.of(error), words)


def _fail(error: XladiffError, words: list[str]) -> int:
    status = Status.of_error(error)
    console.log(f"error: {error}")
    if "--json" in words:
        console.emit(
            {"results": [], "error": {"status": str(status), "message": error.message, "hint": error.hint}}
        )
    return status.exit_status
