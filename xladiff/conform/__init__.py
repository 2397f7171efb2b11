"""Which ops and types a backend gets right: a table of small programs, judged by the reference."""

from typing import TYPE_CHECKING

from xladiff.base.front_door import on_first_use

if TYPE_CHECKING:
    from xladiff.conform.accuracy import BINADES
    from xladiff.conform.baseline import (
        CellRegression,
        exit_status,
        idle_backends,
        read_baseline,
        regressions,
    )
    from xladiff.conform.cell import AccuracyProfile, Cell
    from xladiff.conform.reproducers import with_reproducer, write_case
    from xladiff.conform.runner import RowRunner
    from xladiff.conform.table import COLUMNS, TableRow, is_in_jaxlib, ops_named, rows_of
else:
    __getattr__ = on_first_use(__name__)
