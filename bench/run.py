#!/usr/bin/env python3
"""Times each job on feedline and on TensorFlow in one run, and prints the ratio.

Every measurement is a fresh process: one warm-up pass, then the median of three timings of 0.3 s or more.
TensorFlow is credited with the best of its tunings; feedline with the worst of its own, as it should need none.
A job given as JOB=RATIO fails if it falls short of that ratio or takes over half of TensorFlow's peak memory.
"""

import argparse
import importlib
import json
import os
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time

import inputs
import numpy as np
import workloads

JOBS = {job.__name__: job for job in workloads.PIPELINES + workloads.TRAINING}
COMPILE = {"plain": {}, "steps": {"steps_per_execution": 50}, "xla": {"steps_per_execution": 50, "jit_compile": True}}


def tunings(job, library):
    if job in workloads.PIPELINES:
        return ["plain", "autotune"]
    if library == "feedline":
        return ["plain"]
    return ["plain", "steps"] if job is workloads.fit_text else list(COMPILE)  # XLA recompiles for each length


def median_seconds(one_pass):
    def timed():
        start, passes = time.perf_counter(), 0
        while not passes or time.perf_counter() - start < 0.3:
            one_pass()
            passes += 1
        return (time.perf_counter() - start) / passes

    return statistics.median(timed() for _ in range(3))


def measure(job, library, tuning, folder):
    """Examples a second, peak memory, and a figure that shows the same work was done."""
    tf = importlib.import_module(library)
    if job in workloads.PIPELINES:
        dataset = job(tf, folder, tf.data.AUTOTUNE if tuning == "autotune" else None)
        count = check = 0
        for features, labels in dataset:
            count += len(labels)
            leaves = [labels] if job is workloads.photos else [labels, *tf.nest.flatten(features)]
            check += sum(float(np.sum(np.asarray(leaf), dtype="float64")) for leaf in leaves)
        seconds = median_seconds(lambda: sum(1 for _ in dataset))
    else:
        keras = importlib.import_module("keras" if library == "tensorflow" else "feedline.keras")
        keras.utils.set_random_seed(0)
        model, dataset, count = job(tf, keras, COMPILE[tuning])
        model.fit(dataset, verbose=0)
        seconds = median_seconds(lambda: model.fit(dataset, verbose=0))
        check = float(model.evaluate(dataset, verbose=0)[0])
    status = pathlib.Path("/proc/self/status").read_text().splitlines()
    peak = next(line for line in status if line.startswith("VmHWM"))
    return {"rate": count / seconds, "megabytes": int(peak.split()[1]) // 1024, "check": check, "tuning": tuning}


def in_new_process(name, library, tuning, folder):
    command = [sys.executable, __file__, name, "--data", folder, "--measure", library, tuning]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3"})
    if done.returncode:
        sys.exit(f"{name} on {library} failed: {(done.stderr.strip().splitlines() or [done.returncode])[-1]}")
    return json.loads(done.stdout.splitlines()[-1])


def same_work(job, ours, theirs):
    if job in workloads.PIPELINES:
        return np.isclose(ours["check"], theirs["check"], rtol=1e-6)
    return ours["check"] <= 1.25 * theirs["check"] + 0.05  # the loss reached


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), metavar="JOB[=RATIO]", help=", ".join(JOBS))
    parser.add_argument("--data", type=pathlib.Path, default=pathlib.Path(tempfile.gettempdir(), "feedline-bench"))
    parser.add_argument("--seed", type=int, default=0, help="for input files not yet written")
    parser.add_argument("--peer-only", action="store_true")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return print(json.dumps(measure(JOBS[options.jobs[0]], *options.measure, options.data)))
    if not (options.data / "complete").exists():
        inputs.write(options.data, options.seed)

    short, ratios = False, []
    for name, _, target in (text.partition("=") for text in options.jobs):
        job = JOBS[name]

        def runs(library, name=name, job=job):
            return [in_new_process(name, library, tuning, options.data) for tuning in tunings(job, library)]

        ours = None if options.peer_only else min(runs("feedline"), key=lambda run: run["rate"])
        theirs = max(runs("tensorflow"), key=lambda run: run["rate"])
        row = f"{name:12} tensorflow {theirs['rate']:>11,.0f}/s {theirs['megabytes']:>5} MB ({theirs['tuning']})"
        if ours:
            ratio = ours["rate"] / theirs["rate"]
            row += f"  feedline {ours['rate']:>12,.0f}/s {ours['megabytes']:>5} MB  {ratio:.2f}x"
            honest = same_work(job, ours, theirs)
            heavy = bool(target) and ours["megabytes"] > theirs["megabytes"] / 2
            remarks = (f"/{target}" if target else "") + ("" if honest else " DIFFERENT") + (" HEAVY" if heavy else "")
            ratios.append(f"{name} {ratio:.1f}x{remarks}")
            short |= not honest or heavy or ratio < float(target or 0)
        print(row, flush=True)
    print(", ".join(ratios))
    return int(short)


if __name__ == "__main__":
    sys.exit(main())
