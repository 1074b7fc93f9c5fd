import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    if "FASTEVAL_DATA" not in os.environ:
        pytest.skip("FASTEVAL_DATA does not name a folder of real ratings")
    return Path(os.environ["FASTEVAL_DATA"])
