"""Set-up calls for devices and threads. They are accepted, and change nothing."""

from .. import _namespaces
from .._function import functions_run_eagerly, run_functions_eagerly
from . import experimental, optimizer, threading
from ._devices import (
    LogicalDevice,
    PhysicalDevice,
    get_visible_devices,
    list_logical_devices,
    list_physical_devices,
    set_visible_devices,
)


def set_soft_device_placement(enabled: bool) -> None:
    """Does nothing, as everything runs on the CPU."""


_namespaces.complete_all(__name__)
