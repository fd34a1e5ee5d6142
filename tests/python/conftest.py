"""Starting ranks, for the tests that need them."""

import os
import subprocess
import sys

import pytest


@pytest.fixture
def launcher():
    """The words before a command that runs on three ranks."""
    if "CONVOY_LAUNCHER" not in os.environ:
        pytest.skip("Convoy is built without MPI")
    return [*os.environ["CONVOY_LAUNCHER"].split(":"), "3"]


@pytest.fixture
def run_on_ranks(launcher):
    def run(script):
        command = [*launcher, sys.executable, script]
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)

    return run
