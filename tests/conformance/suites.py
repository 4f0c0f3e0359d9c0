"""Finds the cases, runs them, and judges them by the recorded answers."""

import contextlib
import faulthandler
import functools
import importlib
import importlib.util
import inspect
import io
import json
import multiprocessing
import os
import pathlib
import re
import signal
import sys
import tempfile

from harness import Case, difference, in_order, plain

ROOT = pathlib.Path(__file__).resolve().parent
SUITES = sorted(path.stem for path in (ROOT / "cases").glob("[!_]*.py"))
SECONDS_PER_CASE = 60
NOT_A_DIAGNOSIS = (AttributeError, NameError, ImportError, NotImplementedError, AssertionError)
UNSUPPORTED_CALL = r"unexpected keyword argument|takes .* positional arguments? but"

sys.path.append(str(ROOT / "cases"))  # For the modules that suites have in common.


@functools.cache
def cases(suite):
    """By name. The suite is loaded by its path, since `datasets` and `text` are also names of other packages."""
    spec = importlib.util.spec_from_file_location(f"cases.{suite}", ROOT / "cases" / f"{suite}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return {name: case for name, case in vars(module).items() if isinstance(case, Case)}


def full_names(suites=SUITES):
    return [f"{suite}.{name}" for suite in suites for name in cases(suite)]


def find(full_name):
    suite, name = full_name.split(".")
    return cases(suite)[name]


def _answers_path(suite):
    return ROOT / "expected" / f"{suite}.json"


def _outcome(case, library):
    """Runs one case in an empty folder; returns its value as JSON, or the exception."""
    names = {"tf": library, "keras": "keras" if library == "tensorflow" else "feedline.keras"}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()):
        try:
            modules = [importlib.import_module(names[name]) for name in inspect.signature(case.function).parameters]
            return plain(case.function(*modules))
        except Exception as error:
            return error


def fault(full_name, library):
    """What is wrong with the library's answer to a case, or None."""
    case = find(full_name)
    got = _outcome(case, library)
    if isinstance(got, Exception):
        if not case.raises or isinstance(got, NOT_A_DIAGNOSIS) or re.search(UNSUPPORTED_CALL, str(got)):
            return f"raised {type(got).__name__}: {got!s:.600}"
        missing = [word for word in case.mentions if word.lower() not in str(got).lower()]
        return f"the message lacks {missing}: {got!s:.600}" if missing and library == "feedline" else None
    if case.raises:
        return "did not raise"
    suite, name = full_name.split(".")
    return None if case.beyond else difference(json.loads(_answers_path(suite).read_text())[name], got, case)


def _report_fault(full_name, pipe):
    os.setpgid(0, 0)  # So that whatever the case starts can be stopped with it.
    faulthandler.enable()
    faulthandler.dump_traceback_later(SECONDS_PER_CASE - 1)
    pipe.send(fault(full_name, "feedline"))


def isolated_fault(full_name):
    """feedline's fault, found in a process of its own, so that a crash or a hang fails one case only."""
    context = multiprocessing.get_context("forkserver")  # Forks from a clean process that has done the slow imports.
    context.set_forkserver_preload(["numpy", "numpy.random", "feedline", "feedline.keras"])
    reader, writer = context.Pipe(duplex=False)
    child = context.Process(target=_report_fault, args=(full_name, writer))
    child.start()
    writer.close()
    try:
        return reader.recv() if reader.poll(SECONDS_PER_CASE) else f"hung for {SECONDS_PER_CASE} seconds"
    except EOFError:
        child.join()
        return f"crashed with status {child.exitcode}"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.join()
        reader.close()


def record(suite):
    """Rewrites a suite's answers from TensorFlow, one to a line."""
    compact = json.JSONEncoder(separators=(",", ":"), sort_keys=True).encode
    rows = []
    for name, case in cases(suite).items():
        if not (case.raises or case.beyond):
            answer = _outcome(case, "tensorflow")
            if isinstance(answer, Exception):
                raise RuntimeError(f"{name} fails on TensorFlow") from answer
            rows.append(f"{compact(name)}: {compact(in_order(answer) if case.unordered else answer)}")
    if rows:
        _answers_path(suite).write_text("{\n" + ",\n".join(rows) + "\n}\n")
