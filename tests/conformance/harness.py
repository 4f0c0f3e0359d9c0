"""What a case file imports: the `case` decorator, and results as comparable JSON."""

import dataclasses
import json
import math
from collections.abc import Callable, Mapping

import numpy as np

INFINITE, UNKNOWN = -1, -2
MOST_ELEMENTS = 5000


@dataclasses.dataclass(frozen=True)
class Case:
    function: Callable
    rtol: float = 1e-5
    atol: float = 1e-6
    unordered: bool = False
    raises: bool = False
    mentions: tuple[str, ...] = ()
    beyond: str = ""


def case(function=None, **options):
    """Marks a function of `tf` (and `keras`, if it names it) as a case.

    rtol, atol  tolerance on floats; an atol of 1 or more also covers uint8 pixels
    unordered   the dataset's elements may come in any order
    raises      building or running it must raise; the message holds each of `mentions`
    beyond      why TensorFlow cannot run it; the case then checks itself with `assert`
    """
    if function is None:
        return lambda f: Case(f, **options)
    return Case(function)


def plain(value):
    """A tensor, dataset or nest of them, as JSON."""
    if hasattr(value, "element_spec") and hasattr(value, "cardinality"):
        return _dataset(value)
    if hasattr(value, "row_splits"):
        return {"ragged": plain(value.values), "row_splits": plain(value.row_splits)}
    if hasattr(value, "dense_shape"):
        return {"sparse": [plain(value.indices), plain(value.values), plain(value.dense_shape)]}
    if isinstance(value, Mapping):
        return {"dict": {str(k): plain(v) for k, v in value.items()}}
    if isinstance(value, tuple):
        return {"tuple": [plain(v) for v in value]}
    if isinstance(value, list):
        return [plain(v) for v in value]
    if isinstance(value, np.generic):
        return _array(np.asarray(value))
    if value is None or isinstance(value, (bool, int, float, str)):
        return _number(value)
    return _array(value.numpy() if hasattr(value, "numpy") else value)


def _number(value):
    return repr(value) if isinstance(value, float) and not math.isfinite(value) else value


def _array(value):
    array = np.array(value, dtype=object) if isinstance(value, bytes) else np.asarray(value)
    flat = array.reshape(-1).tolist()
    if array.dtype.kind in "OS":
        return {"dtype": "string", "shape": list(array.shape), "data": [s.decode("latin-1") for s in flat]}
    if array.dtype == np.float32:
        flat = [float(f"{x:.9g}") for x in flat]
    return {"dtype": array.dtype.name, "shape": list(array.shape), "data": [_number(x) for x in flat]}


def _dataset(dataset):
    elements = []
    for element in dataset:
        elements.append(plain(element))
        if len(elements) > MOST_ELEMENTS:
            raise AssertionError(f"more than {MOST_ELEMENTS} elements")
    return {"spec": _spec(dataset.element_spec), "cardinality": int(dataset.cardinality()), "elements": elements}


def _spec(spec):
    if isinstance(spec, Mapping):
        return {"dict": {str(k): _spec(v) for k, v in spec.items()}}
    if isinstance(spec, (tuple, list)):
        return {"tuple": [_spec(v) for v in spec]}
    if not hasattr(spec, "dtype"):
        return None
    dims = None if spec.shape.rank is None else spec.shape.as_list()
    return {"of": f"{type(spec).__name__} {spec.dtype.name}", "dims": dims}


def difference(want, got, rules, at="result"):
    """The first place where `got` departs from `want`, or None."""
    if isinstance(want, dict) and isinstance(got, dict):
        if want.keys() != got.keys():
            return f"{at}: expected {sorted(want)}, got {sorted(got)}"
        if want.keys() == {"spec", "cardinality", "elements"}:
            want, got = _align_datasets(want, got, rules)
        elif want.keys() == {"of", "dims"}:
            got = _no_sharper_than(want, got)
        elif want.get("dtype") == got.get("dtype") == "uint8" and rules.atol >= 1:
            want = {**want, "data": [float(x) for x in want["data"]]}
        found = (difference(want[k], got[k], rules, f"{at}.{k}") for k in want)
        return next(filter(None, found), None)
    if isinstance(want, list) and isinstance(got, list):
        if len(want) != len(got):
            return f"{at}: expected {len(want)} items, got {len(got)}"
        found = (difference(w, g, rules, f"{at}[{i}]") for i, (w, g) in enumerate(zip(want, got, strict=True)))
        return next(filter(None, found), None)
    if isinstance(want, float) and isinstance(got, (int, float)):
        same = abs(want - got) <= rules.atol + rules.rtol * abs(want)
    else:
        same = want == got and isinstance(want, bool) == isinstance(got, bool)
    return None if same else f"{at}: expected {want!r:.120}, got {got!r:.120}"


def _align_datasets(want, got, rules):
    """Knowing the true length where TensorFlow does not is fine."""
    if want["cardinality"] == UNKNOWN and got["cardinality"] == len(want["elements"]):
        got = {**got, "cardinality": UNKNOWN}
    if rules.unordered:
        want, got = in_order(want), in_order(got)
    return want, got


def in_order(dataset):
    return {**dataset, "elements": sorted(dataset["elements"], key=lambda e: json.dumps(e, sort_keys=True))}


def _no_sharper_than(want, got):
    """Knowing a dimension that TensorFlow leaves open is fine."""
    if want["dims"] is None:
        return {**got, "dims": None}
    if got["dims"] is None or len(got["dims"]) != len(want["dims"]):
        return got
    return {**got, "dims": [None if w is None else g for w, g in zip(want["dims"], got["dims"], strict=True)]}
