import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of other people's data sets and reference results."""
    if not os.environ.get("DTR_TEST_DATA"):
        pytest.skip("DTR_TEST_DATA does not name the folder of reference data")
    return Path(os.environ["DTR_TEST_DATA"])
