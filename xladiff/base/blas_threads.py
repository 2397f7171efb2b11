"""Limiting BLAS to one thread. On a busy machine, its threads make products up to a hundred times slower."""

import functools
from contextlib import AbstractContextManager, nullcontext
from typing import Any


@functools.cache
def _controller() -> Any:
    try:
        from threadpoolctl import ThreadpoolController
    except ImportError:
        return None
    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[Any]:
    return nullcontext() if _controller() is None else _controller().limit(limits=1, user_api="blas")
