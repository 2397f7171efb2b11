"""What moves between the steps, as plain frozen data."""

from typing import TYPE_CHECKING

from xladiff.base.front_door import on_first_use

if TYPE_CHECKING:
    from xladiff.model.backend import (
        CPU,
        HIGHEST_PRECISION,
        BackendSpec,
        Identity,
        options_in,
        parse_backends,
    )
    from xladiff.model.backend_options import OPTION_PREFIX, command_environment, create_value, xla_options
    from xladiff.model.case import BrokenCase, Case, ExpectedFailure
    from xladiff.model.compile_options import (
        CompileOptions,
        as_compile_options,
        is_storable,
        stored_compile_options,
    )
    from xladiff.model.diff import Diff
    from xladiff.model.features import (
        ATTRIBUTE_FEATURES,
        PLACEMENTS,
        features_of,
        placements_of,
        plain_element,
        unusual_elements,
    )
    from xladiff.model.forms import (
        ARTIFACT,
        BYTECODE,
        BYTECODE_MAGIC,
        EXPORT,
        HLO,
        HLO_PROTO,
        TEXT,
        form_of,
        module_bytes,
        read_source,
    )
    from xladiff.model.profile import BackendProfile, Option
    from xladiff.model.program import FunctionSummary, ModuleSummary, OwnChecks, Program, Source
    from xladiff.model.rerun import CallResult, Changed, Rerun
    from xladiff.model.run import Disagreement, Run, Timing
    from xladiff.model.self_checking import has_checks, own_tests, with_callers, without_comments
    from xladiff.model.testcase import Testcase
    from xladiff.model.verdict import (
        BAD_INPUT,
        DIFFERS,
        NO_VERDICT,
        PASS,
        RoundingDetail,
        Status,
        Verdict,
        worst,
    )
else:
    __getattr__ = on_first_use(__name__)
