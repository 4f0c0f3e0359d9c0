"""Runs every tensor function on random arguments, in feedline and in TensorFlow, and reports each difference."""

import argparse
import collections
import faulthandler
import functools
import inspect
import os
import pathlib
import re
import sys
import warnings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # Its own kernels, the same on every CPU.

import numpy as np
import tensorflow
from departures import DEPARTURES
from drawing import Draw, Ragged, Sparse, is_inexact
from functions import DENSE_NAMESPACES, ENTRIES, EXEMPT, NAMESPACES

import feedline

GUIDE = pathlib.Path(__file__).resolve().parents[2] / "docs/migrating.md"
NO_KERNEL = re.compile(
    r"Could not find device for node|list of allowed values|No OpKernel|data type is not supported|not inexact"
)
TOLERANCES = {"bfloat16": 4e-2, "float16": 6e-3, "float32": 2e-5, "complex64": 2e-5, "float64": 1e-10}


def find(library, path):
    return functools.reduce(lambda owner, name: getattr(owner, name, None), path.split("."), library)


def public_functions():
    """The path of each function that both libraries have, once however many namespaces hold it."""
    paths = {}
    for namespace in NAMESPACES:
        for name in dir(find(feedline, namespace) if namespace else feedline):
            path = f"{namespace}.{name}".lstrip(".")
            ours, theirs = find(feedline, path), find(tensorflow, path)
            if name[0] != "_" and inspect.isroutine(ours) and theirs is not None:
                paths.setdefault((name, ours, theirs), path)
    return sorted([*paths.values(), *(path for path in ENTRIES if path.startswith("Tensor."))])


def with_tensors(tf, value, to_tensor):
    def visit(part):
        if isinstance(part, dict):
            return {key: visit(item) for key, item in part.items()}
        if isinstance(part, slice):
            return slice(*map(visit, [part.start, part.stop, part.step]))
        if isinstance(part, Ragged):
            return tf.RaggedTensor.from_row_splits(*map(visit, part))
        if isinstance(part, Sparse):
            (indices, values, shape), rank = map(visit, part), len(part.dense_shape)
            return tf.SparseTensor(tf.ensure_shape(indices, [None, rank]), values, tf.ensure_shape(shape, [rank]))
        if isinstance(part, list | tuple):
            return type(part)(map(visit, part))
        return to_tensor(np.asarray(part)) if isinstance(part, np.ndarray | np.generic) else part

    return visit(value)


def dense_parts(result):
    if hasattr(result, "row_splits"):
        return [result.row_splits, *dense_parts(result.values)]
    if hasattr(result, "dense_shape"):
        return [result.indices, result.values, result.dense_shape]
    return [result] if hasattr(result, "dtype") else []


def invoke(tf, path, call, to_tensor):
    args, kwargs = with_tensors(tf, (call.args, call.kwargs), to_tensor)
    return [part for result in tf.nest.flatten(find(tf, path)(*args, **kwargs)) for part in dense_parts(result)]


def eagerly(tf, path, call):
    return invoke(tf, path, call, tf.constant)


def traced(tf, path, call):
    """Runs the call inside `map`, which knows only the ranks of the tensors."""
    tensors = [tf.constant(0)]  # An element cannot be empty, and neither can a result.
    with_tensors(tf, (call.args, call.kwargs), lambda array: tensors.append(tf.constant(array)) or tensors[-1])
    specs = tuple(tf.TensorSpec([None] * tensor.shape.rank, tensor.dtype) for tensor in tensors)

    def body(first, *inputs):
        remaining = iter(inputs)
        return first, *invoke(tf, path, call, lambda _: next(remaining))

    source = tf.data.Dataset.from_generator(lambda: [tuple(tensors)], output_signature=specs)
    dataset = (
        source.map(body, native=True) if tf is feedline else source.map(tf.autograph.experimental.do_not_convert(body))
    )
    results = next(iter(dataset))
    for spec, result in zip(dataset.element_spec, results, strict=True):
        if not spec.is_compatible_with(result):
            raise AssertionError(f"traced as {spec}, but gave {result!r}")
    return results[1:]


def outcome(run, *args):
    try:
        return [np.asarray(each.numpy(), object if each.dtype.name == "string" else None) for each in run(*args)]
    except Exception as error:
        return error


def is_close(ours, theirs):
    if not is_inexact(theirs.dtype):
        return np.array_equal(ours, theirs)
    tolerance = TOLERANCES[theirs.dtype.name]
    ours, theirs = (each.astype("complex128" if each.dtype.kind == "c" else "float64") for each in (ours, theirs))
    return np.allclose(ours, theirs, rtol=tolerance, atol=8 * tolerance, equal_nan=True)


def difference(ours, theirs, values):
    """In words, or None."""
    if isinstance(ours, AssertionError | AttributeError | NameError | SystemError):
        return f"feedline broke: {ours!r}"
    if isinstance(theirs, Exception):
        agreed = isinstance(ours, Exception) or NO_KERNEL.search(str(theirs))
        return None if agreed else f"only TensorFlow raises: {' '.join(str(theirs).split())[-200:]}"
    if isinstance(ours, Exception):
        return f"only feedline raises: {type(ours).__name__}: {str(ours)[:200]}"
    kinds = [[f"{array.dtype}{list(array.shape)}" for array in arrays] for arrays in (ours, theirs)]
    if kinds[0] != kinds[1]:
        return f"feedline gives {kinds[0]}, TensorFlow {kinds[1]}"
    for mine, other in zip(ours, theirs, strict=True):
        if values and not is_close(mine, other):
            pairs = zip(mine.ravel(), other.ravel(), strict=True)
            at, pair = next((i, pair) for i, pair in enumerate(pairs) if not is_close(*map(np.asarray, pair)))
            return f"value {at} is {pair[0]} in feedline, {pair[1]} in TensorFlow"
    return None


def check(path, entry, seed, tally):
    """The first difference of one trial, in words, or None."""
    draw = Draw(f"{path} {seed}", entry.dtypes, entry.ranks, entry.edges)
    call, name = entry.arguments(draw), path.split(".")[-1]
    theirs = outcome(eagerly, tensorflow, path, call)
    tally["raised" if isinstance(theirs, Exception) else "computed"] += 1
    for run in (eagerly, traced):
        ours = outcome(run, feedline, path, call)
        if not (found := difference(ours, theirs, entry.values)):
            continue
        if any(name in names.split() and applies(call, ours, theirs) for names, _, applies in DEPARTURES):
            tally["departed"] += 1
        # TensorFlow traces slowly, so it does only when its eager answer is not ours.
        elif run is eagerly or difference(ours, outcome(traced, tensorflow, path, call), entry.values):
            return f"{path}({call}) {run.__name__}: {found}"
    return None


def faults_of(path, options, totals):
    namespace, _, name = path.rpartition(".")
    if path in EXEMPT or name in EXEMPT:
        return []
    if not (entries := ENTRIES.get(path) or (namespace in DENSE_NAMESPACES and ENTRIES.get(name))):
        return [f"{path} has no entry in tests/oracle/functions.py"]
    tally = collections.Counter(functions=1)
    seeds = [f"{options.seed} {trial}" for trial in range(options.trials)]
    faults = [check(path, entry, seed, tally) for entry in entries for seed in seeds]
    totals.update(tally)
    if not tally["computed"]:
        faults.append(f"{path}: TensorFlow refused every call, so its entry compares nothing")
    return list(filter(None, faults))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", metavar="REGEX", help="only the functions whose path matches")
    parser.add_argument("--trials", type=int, default=40, help="calls of each function")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show", type=int, default=2, help="differences to print for each function")
    options = parser.parse_args()
    faulthandler.enable()
    warnings.simplefilter("ignore")
    tensorflow.get_logger().setLevel("ERROR")

    totals = collections.Counter()
    for path in filter(re.compile(options.k).search, public_functions()):
        faults = faults_of(path, options, totals)
        totals["faults"] += len(faults)
        for fault in sorted(faults, key=len)[: options.show]:
            print(f"[{len(faults)}] {fault}", flush=True)
    for _, reason, _ in DEPARTURES:
        if reason not in GUIDE.read_text():
            totals["faults"] += 1
            print(f"docs/migrating.md does not say: {reason}")
    print(
        f"{totals['functions']} functions: TensorFlow computed {totals['computed']} calls and refused "
        f"{totals['raised']}; {totals['departed']} known departures, {totals['faults']} faults"
    )
    return 1 if totals["faults"] or not totals["functions"] else 0


if __name__ == "__main__":
    sys.exit(main())
