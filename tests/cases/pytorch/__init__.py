import importlib.util
import os

import pytest


def skip_without_pytorch():
    """For a whole file. CI demands PyTorch in the one environment that it installs it in."""
    if not importlib.util.find_spec("torch_mlir") and not os.environ.get("XLADIFF_TEST_PYTORCH"):
        pytest.skip("needs PyTorch: pip install '.[torch]'", allow_module_level=True)
