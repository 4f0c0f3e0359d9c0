"""The list of cases that cannot pass yet, each with the name that it lacks."""

import builtins
import pathlib
import re

PATH = pathlib.Path(__file__).with_suffix(".txt")
HEADER = "# Cases that cannot pass yet, each with the first name that it lacks. It only shrinks: see README.md.\n"

# How a message says that something does not exist, and how to spell that thing.
ABSENCES = [
    (r"module '([\w.]+)' has no attribute '(\w+)'", r"\1.\2"),
    (r"type object '(\w+)' has no attribute '(\w+)'", r"\1.\2"),
    (r"'(\w+)' object has no attribute '(\w+)'", r"\1.\2"),
    (r"No module named '(feedline[\w.]*)'", r"\1"),
    (r"cannot import name '(\w+)' from '(feedline[\w.]*)'", r"\2.\1"),
    (r"([\w.]+?)(?:\.__init__)?\(\) got an unexpected keyword argument '(\w+)'", r"\1(\2=)"),
    # feedline's own refusals. A line goes when its feature comes.
    (r"feedline's \w+ does not support `(\w+)`", r"\1"),
    (r"feedline knows no (\w+) '(\w+)'", r"\1='\2'"),
    (r"feedline has no functional models", "keras.Model(inputs,outputs)"),
    (r"the model has no loss yet", "compile(loss=None)"),
    (r"a cache in a file is not supported", "Dataset.cache(filename=)"),
    (r"a tensor cannot be made from <Dataset", "feedline.data.DatasetSpec"),
    (r"a ragged tensor, which feedline does not have", "feedline.RaggedTensor"),
    (r"Python asked for the value of <tf.Tensor: shape=\(\), dtype=bool, traced>", "Tensor.__bool__"),
]


def lacking(fault):
    """The name whose absence a fault complains of. None if it is a fault of another kind, such as a wrong answer."""
    for pattern, spelling in ABSENCES:
        if match := re.search(pattern, fault):
            name = match.expand(spelling)
            owner = name.split(".")[0]
            return None if owner == "NoneType" or isinstance(getattr(builtins, owner, None), type) else name
    return None


def read():
    return dict(line.split() for line in PATH.read_text().splitlines() if line and not line.startswith("#"))


def write(entries):
    PATH.write_text(HEADER + "".join(f"{case} {name}\n" for case, name in sorted(entries.items())))


def surprise(fault, listed_name):
    """How a case's fault, or its lack of one, departs from the list. None if it does not."""
    if listed_name is None:
        return fault
    if fault is None:
        return f"passes, but is listed as lacking {listed_name}: run tests/conformance/run.py --refresh"
    return None if lacking(fault) == listed_name else f"is listed as lacking {listed_name}, but {fault}"
