from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def files():
    """The folder of small made-up files, each modelled on a kind that is easy to misread."""
    return Path(__file__).parent / "files"
