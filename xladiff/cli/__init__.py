"""The command line."""

from typing import TYPE_CHECKING

from xladiff.base.front_door import on_first_use

if TYPE_CHECKING:
    from xladiff.cli.app import invoke
else:
    __getattr__ = on_first_use(__name__)
