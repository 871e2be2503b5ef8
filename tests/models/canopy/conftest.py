import pytest

from cocoascout.models.loading import load_model


@pytest.fixture(scope="session")
def model():
    return load_model("canopy")
