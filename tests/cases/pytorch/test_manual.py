"""The manual's page on PyTorch runs as it is shown, with the real Inductor."""

import pytest

from tests.cases.pytorch import skip_without_pytorch
from tests.support import ROOT
from tests.test_docs import blocks

skip_without_pytorch()


@pytest.mark.slow
def test_the_example(tmp_path, capsys):
    (code,) = blocks(ROOT / "docs" / "pytorch.md", "python")
    script = tmp_path / "example.py"
    script.write_text(code)
    exec(compile(code, script, "exec"), {"__name__": "example"})
    printed = capsys.readouterr().out
    assert "first inf" in printed and "(x * x).mean(-1)" in printed
