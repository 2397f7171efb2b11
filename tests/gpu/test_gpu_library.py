"""The reference's transforms, generators and library calls, against CUDA's."""

import pytest

from tests.oracle import test_reference_library as on_any
from tests.support import HAS_GPU
from xladiff.model import BackendSpec

pytestmark = pytest.mark.skipif(not HAS_GPU, reason="needs a CUDA device and the extra cuda")


@pytest.fixture
def backend():
    return BackendSpec.parse("cuda")


test_exact_ops = on_any.test_exact_ops_give_the_bits_of_xla
test_transforms = on_any.test_transforms_are_judged_sharply
test_cusolver = on_any.test_lapack_is_judged_by_residuals_and_evaluated_where_it_has_no_choice
