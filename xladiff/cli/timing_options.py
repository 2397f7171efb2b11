"""The options that say how long to time a program."""

import click

from xladiff.cli import options
from xladiff.timing import TimingBudget

budget = options.grouped(
    "budget",
    TimingBudget,
    click.option(
        "--warmup",
        metavar="N",
        type=click.IntRange(0, 10**9),
        default=TimingBudget.warmup,
        help="Untimed runs. Default: 3.",
    ),
    click.option(
        "--iterations", "--iters", metavar="N", type=options.COUNT, help="Timed runs, in place of --seconds."
    ),
    options.seconds(
        "--seconds", f"Of timed runs, for each result. Default: {TimingBudget.seconds}.", TimingBudget.seconds
    ),
)
