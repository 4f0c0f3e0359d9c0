"""Random arguments. A NumPy array among them reaches the function as a tensor, and anything else as it is."""

import collections
import random

import ml_dtypes  # Comes with TensorFlow, and teaches NumPy the name "bfloat16".
import numpy as np

FLOAT = ["float16", "bfloat16", "float32", "float32", "float64"]
INTEGER = ["int8", "int16", "int32", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
INDEX = ["int32", "int64"]
REAL = FLOAT + INTEGER
INEXACT = [*FLOAT, "complex64"]
NUMBER = [*REAL, "complex64"]
ANY = [*NUMBER, "bool", "string"]

EDGES = [0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 2.5, 30.0, -30.0, np.inf, -np.inf, np.nan]

Ragged = collections.namedtuple("Ragged", "values row_splits")
Sparse = collections.namedtuple("Sparse", "indices values dense_shape")


def is_inexact(dtype):
    return dtype.kind in "fc" or dtype == ml_dtypes.bfloat16


class Call:
    def __init__(self, *args, **kwargs):
        self.args, self.kwargs = args, kwargs

    def __repr__(self):
        def show(value):
            if isinstance(value, np.ndarray):
                return f"{value.dtype}{list(value.shape)}{str(value.tolist())[:160]}"
            if isinstance(value, list | tuple):
                return f"{type(value).__name__}({', '.join(map(show, value))})"
            return repr(value)

        return ", ".join([*map(show, self.args), *(f"{name}={show(value)}" for name, value in self.kwargs.items())])


class Draw:
    """The chances of one trial. `x` is a tensor of its dtype and shape, for an entry to build the rest around."""

    def __init__(self, seed, dtypes, ranks, edges):
        self._random, self._edges = random.Random(seed), edges
        self.dtype = self.pick(*dtypes)
        self.rank = self.int(*ranks)
        self.shape = self.dims(self.rank)
        self.x = self.tensor(self.shape)
        self.axis = self.int(-self.rank, self.rank - 1) if self.rank else 0
        self.length = self.shape[self.axis] if self.rank else 1  # Along that axis.
        self.n = self.size()

    def pick(self, *choices):
        return self._random.choice(choices)

    def flag(self):
        return self.pick(False, True)

    def int(self, low, high):
        return self._random.randint(low, high)

    def size(self):
        return self.pick(0, 1, 1, 2, 2, 3, 3, 3, 4, 4, 5, 9)

    def dims(self, rank=None):
        return [self.size() for _ in range(self.int(0, 3) if rank is None else rank)]

    def order(self, count):
        return self._random.sample(range(count), count)

    def axes(self):
        """Distinct axes of `x`, counted from either end."""
        return [axis - self.pick(0, self.rank) for axis in self.order(self.rank)[: self.int(0, self.rank)]]

    def resized(self, size):
        """The shape of `x`, with another size along `axis`."""
        return [size if i == self.axis % self.rank else each for i, each in enumerate(self.shape)]

    def narrowed(self):
        """A shape that broadcasts to that of `x`."""
        return [self.pick(1, size, size) for size in self.shape[self.pick(0, self.int(0, self.rank)) :]]

    def other(self, dtype=None, **bounds):
        return self.tensor(self.narrowed(), dtype, **bounds)

    def like(self, dtype=None, **bounds):
        return self.tensor(self.shape, dtype, **bounds)

    def ids(self, shape, count, dtype=None):
        """Indices below `count`."""
        return self.tensor(shape, dtype or self.pick(*INDEX), low=0, high=max(count - 1, 0))

    def points(self, count, depth):
        """Distinct coordinates, at most `count`, in the first `depth` axes of `x`."""
        every = list(np.ndindex(*self.shape[:depth]))
        chosen = self._random.sample(every, min(count, len(every)))
        return np.array(chosen, self.pick(*INDEX)).reshape(len(chosen), depth)

    def ragged(self, rows=None):
        """Rows of random lengths, whose items are scalars, or vectors if `x` has rank 3."""
        splits = np.cumsum([0, *self.dims(self.n if rows is None else rows)])
        return Ragged(self.tensor([splits[-1], *self.shape[2:]]), splits)

    def sparse(self, shape=None):
        shape = shape or self.shape
        indices = np.argwhere(self.tensor(shape, "bool"))
        return Sparse(indices, self.tensor([len(indices)]), np.array(shape, "int64"))

    def tensor(self, shape, dtype=None, low=None, high=None):
        dtype = dtype or self.dtype
        edges = self._edges and low is None and self.flag()
        low, high = -6 if low is None else low, 6 if high is None else high
        values = [self._value(dtype, low, high, edges) for _ in range(int(np.prod(shape)))]
        return np.array(values, object if dtype == "string" else dtype).reshape(shape)

    def _value(self, dtype, low, high, edges):
        if dtype == "string":
            return self.pick(b"", b"a", b"b", b"ab", b"\xff\x00z")
        if dtype == "bool":
            return self.flag()
        if "int" in dtype:
            return self.int(max(low, 0) if dtype[0] == "u" else low, high)
        if "complex" in dtype:
            return complex(self._random.uniform(low, high), self._random.uniform(low, high))
        return self.pick(*EDGES) if edges and self.flag() else self._random.uniform(low, high)
