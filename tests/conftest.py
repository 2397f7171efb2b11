import gc

import jax
import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

from tests.support import PLUGINS, binary, write

# The jax of a test process would reserve most of a GPU, and leave none to the workers.
jax.config.update("jax_platforms", "cpu")
# Tests run in several processes, and BLAS threads that wait for a busy core make small products slow.
threadpool_limits(1)
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # or each full collection would visit every module that the tests import


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("XDG_CACHE_HOME", "XDG_STATE_HOME"):
            patch.setenv(name, str(tmp_path_factory.mktemp("home")))
        for name in ("XLADIFF_CACHE_DIR", "XLADIFF_TIMEOUT"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="module")
def _faulty_backend():
    """Installs the backend of tests/plugins, in this process and in those that it starts."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(PLUGINS)
        patch.setenv("PYTHONPATH", str(PLUGINS), prepend=":")
        yield


@pytest.fixture
def add(tmp_path):
    return write(tmp_path / "add.mlir", binary("add"))
