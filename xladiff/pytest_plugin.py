"""The pytest plugin's options. Every pytest loads this file, so it imports the rest only on demand."""

import sys
from collections.abc import Callable

import pytest

_AFTER_TEST = pytest.StashKey[Callable[[], None]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("xladiff", "cases of xladiff as tests")
    group.addoption(
        "--xladiff-backend",
        action="append",
        metavar="B",
        help="Collect case folders and self-checking StableHLO files, and run them on B. Repeat for more.",
    )
    group.addoption("--xladiff-record", action="store_true", help="Record the goldens that are missing.")
    group.addoption("--xladiff-update", action="store_true", help="Also replace the goldens that differ.")
    group.addoption(
        "--xladiff-allow",
        metavar="LIST",
        default="",
        help="Any of rounding, nan-payload and signed-zero, for every case and golden.",
    )
    group.addoption("--xladiff-exact", action="store_true", help="Ignore the cases' tolerances.")
    group.addoption(
        "--xladiff-timeout", metavar="SECONDS", help="For each case. Default: XLADIFF_TIMEOUT, or 300."
    )


@pytest.fixture
def xladiff_golden(request: pytest.FixtureRequest) -> Callable[..., None]:
    """Call it with a jax function and its inputs. It fails unless the outputs are the recorded ones."""
    from xladiff.api import Goldens

    goldens = Goldens(request)
    request.node.stash[_AFTER_TEST] = goldens.refuse_unused
    return goldens


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """Runs after a test that passed. In the fixture's teardown, a failure would count as an error."""
    __tracebackhide__ = True
    if _AFTER_TEST in item.stash:
        item.stash[_AFTER_TEST]()


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(
    collector: pytest.Collector, name: str, obj: object
) -> list[pytest.Item] | None:
    """A registered kernel is a test in the file that registers it, and wherever it has the name of a test."""
    registry = sys.modules.get("xladiff.kernels.registry")
    if registry is None or not isinstance(collector, pytest.Module):
        return None
    kernels = registry.registrations_of(obj)
    if not name.startswith("test"):
        kernels = [kernel for kernel in kernels if kernel.module == collector.obj.__name__]
    if not kernels:
        return None
    from xladiff.pytest_kernels import items_for

    items: list[pytest.Item] = []
    for kernel in kernels:
        items += items_for(collector, name if len(kernels) == 1 else kernel.name, kernel)
    return items


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("xladiff_backend"):
        from xladiff.pytest_cases import Collection

        config.pluginmanager.register(Collection(config), "xladiff-cases")
