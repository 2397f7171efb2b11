"""The reference's products are small. On a busy machine, BLAS threads make them a hundred times slower."""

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
