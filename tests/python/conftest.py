import signal

import pytest

import feedline as tf


@pytest.fixture(autouse=True)
def ctrl_c_raises():
    """A shell starts background jobs with Ctrl-C ignored, and the tests that send it would then never end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def no_global_seed():
    """A global seed left by an earlier test would change the order of every seeded stage."""
    tf.random.set_seed(None)
