"""Finding compiler bugs with generated programs."""

from typing import TYPE_CHECKING

from xladiff.base.front_door import on_first_use

if TYPE_CHECKING:
    from xladiff.fuzz.campaign import Campaign
    from xladiff.fuzz.conditions import indexes_out_of_range, words_for_op
    from xladiff.fuzz.findings import Fault, known_findings
    from xladiff.fuzz.generator import Mode, Steering, kinds_named
    from xladiff.fuzz.generator.sharded import MOST_DEVICES
    from xladiff.fuzz.known_faults import KnownFaults
    from xladiff.fuzz.programs import Programs, read_parents
    from xladiff.fuzz.schedule import DEFAULT_PACK, Schedule
else:
    __getattr__ = on_first_use(__name__)
