import signal

import pytest


@pytest.fixture(autouse=True)
def ctrl_c_raises():
    """A shell starts background jobs with Ctrl-C ignored, and the tests that send it would then never end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
