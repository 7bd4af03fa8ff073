import pytest
from dtr_dlearning import DLearning

import dtr.testing


@pytest.mark.parametrize("check", dtr.testing.CHECKS)
def test_conformance(check):
    check(DLearning())
