"""The compilers, behind one protocol. They run in workers."""

from typing import TYPE_CHECKING

from xladiff.base.front_door import on_first_use

if TYPE_CHECKING:
    from xladiff.backends.arithmetic import declaration_hint, parse_arithmetic
    from xladiff.backends.crash_messages import crash_message, describe_exit, printed_since
    from xladiff.backends.eager import EagerExecutable
    from xladiff.backends.fingerprint import (
        compiler_settings,
        library_stamps,
        option_stamps,
        own_stamps,
        usable_cores,
    )
    from xladiff.backends.loader import known_names, open_backend
    from xladiff.backends.names import PLUGIN_GROUP, is_backend, refuse_misspelled
    from xladiff.backends.protocol import Backend, Executable, UnequalCopies
    from xladiff.backends.registry import (
        REFERENCE,
        STAND_INS,
        lowering_notes,
        most_workers,
        profile_of,
        profile_of_device,
        pytorch_profile,
        self_judging_notes,
        with_declared_arithmetic,
    )
    from xladiff.backends.unsharded import UnshardedExecutable, unsharded_program
    from xladiff.backends.xla.profiles import reported_profile
else:
    __getattr__ = on_first_use(__name__)
