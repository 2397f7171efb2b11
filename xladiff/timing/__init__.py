"""How fast a backend is, always together with whether it is right."""

from typing import TYPE_CHECKING

from xladiff.base.front_door import on_first_use

if TYPE_CHECKING:
    from xladiff.timing.bench import Bench, Figures, Measurement, exit_status, now
    from xladiff.timing.clock import Latency, TimingBudget
    from xladiff.timing.history import Comparison, compare_with, read_history
    from xladiff.timing.tune import Candidate, Tuning, parse_options, tune_options
else:
    __getattr__ = on_first_use(__name__)
