"""The public functions. Programs run in workers, so the caller's jax stays as it is."""

from typing import TYPE_CHECKING

from xladiff.base.front_door import on_first_use

if TYPE_CHECKING:
    from xladiff.api.arguments import generation_of, loosened, settings_of, tolerance_of
    from xladiff.api.goldens import Goldens
    from xladiff.api.recording import RecordRequest, record_case
    from xladiff.api.reducing import Target, reduce_case
    from xladiff.api.verifying import Verification
else:
    __getattr__ = on_first_use(__name__)
