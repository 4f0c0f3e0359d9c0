"""Settings of TensorFlow's source converter. feedline converts no source, so they change nothing."""

from .. import _namespaces
from . import experimental


def set_verbosity(level: int, alsologtostdout: bool = False) -> None:
    """Does nothing."""


_namespaces.complete_all(__name__)
