"""The exceptions that feedline raises, under TensorFlow's names."""

from . import _core

__all__ = [
    "DataLossError",
    "FailedPreconditionError",
    "InvalidArgumentError",
    "InvalidTypeError",
    "NotFoundError",
    "OpError",
    "OutOfRangeError",
    "PermissionDeniedError",
    "ResourceExhaustedError",
    "UnimplementedError",
    "UnknownError",
]


class OpError(Exception):
    """The base of the errors below. Takes a message, or TensorFlow's `(node_def, op, message)`."""

    @property
    def message(self) -> str:
        return str(self.args[2]) if len(self.args) >= 3 else super().__str__()

    def __str__(self) -> str:
        return self.message


class InvalidArgumentError(OpError, ValueError):
    """A bad argument or value. Also a `ValueError`, which TensorFlow raises for the same faults while tracing."""


class InvalidTypeError(InvalidArgumentError, TypeError):
    """A bad argument whose fault is its dtype or kind. Also a `TypeError`."""


class NotFoundError(OpError):
    """A file does not exist."""


class PermissionDeniedError(OpError):
    """A file may not be read or written."""


class DataLossError(OpError):
    """A file or a state is cut or corrupt."""


class FailedPreconditionError(OpError):
    """The call is valid, but not in the state that things are in."""


class ResourceExhaustedError(OpError):
    """Memory, disk space or file descriptors ran out, or a documented limit was passed."""


class OutOfRangeError(OpError):
    """`get_next` was called on an iterator that has ended."""


class UnimplementedError(OpError):
    """feedline does not support this."""


class UnknownError(OpError):
    """A Python function or the system failed in a way that no other error describes."""


# By fl_status.
_CLASSES: dict[int, type[OpError]] = {
    3: InvalidArgumentError,
    4: InvalidTypeError,
    5: NotFoundError,
    6: PermissionDeniedError,
    7: DataLossError,
    8: FailedPreconditionError,
    9: ResourceExhaustedError,
    10: UnimplementedError,
    11: UnknownError,
}
# How an exception in a user's function reaches the reader of the dataset. The original is its `__cause__`.
_STATUSES: dict[type[Exception], int] = {ValueError: 3, TypeError: 3, MemoryError: 9, NotImplementedError: 10}
_STATUSES |= {cls: status for status, cls in _CLASSES.items()}


def _for_status(status: int, message: bytes) -> BaseException:
    return _CLASSES.get(status, UnknownError)(message.decode(errors="backslashreplace"))


def _describe(error: Exception) -> tuple[int, bytes]:
    status = next((_STATUSES[cls] for cls in type(error).__mro__ if cls in _STATUSES), 11)
    message = str(error) if isinstance(error, OpError) else f"{type(error).__name__}: {error}"
    return status, message.replace("\0", "\\0").encode(errors="backslashreplace")


_core.set_error_translators(_for_status, _describe)
