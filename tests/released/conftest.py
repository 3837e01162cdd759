import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def v1(tmp_path_factory):
    """The folder of what the first release stored. make_v1.py lists what it holds. Tests must not change it."""
    folder = tmp_path_factory.mktemp("v1")
    with tarfile.open(Path(__file__).parent / "v1" / "stored.tar.xz") as tar:
        tar.extractall(folder, filter="data")
    return folder
