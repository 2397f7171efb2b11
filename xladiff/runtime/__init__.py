"""Worker processes and what they do: timeouts, memory limits, the executable cache, Dask."""

from typing import TYPE_CHECKING

from xladiff.base.front_door import on_first_use

if TYPE_CHECKING:
    from xladiff.runtime.cache import DEFAULT_CACHE_BYTES, ExecutableCache, default_cache_folder
    from xladiff.runtime.float_models import float_model, model_of_run
    from xladiff.runtime.session import Session
    from xladiff.runtime.settings import Settings, default_timeout, parse_seconds, parse_size
    from xladiff.runtime.spill import restored_inputs, spill_inputs
    from xladiff.runtime.workers.forkserver import close_unused, start_early
    from xladiff.runtime.workers.memory import available_bytes
    from xladiff.runtime.workers.pool import Cancelled
else:
    __getattr__ = on_first_use(__name__)
