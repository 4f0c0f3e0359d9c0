#!/usr/bin/env python3
"""Runs the conformance cases on feedline, keeps the list of expected failures, or records TensorFlow's answers."""

import argparse
import collections
import os
import sys

import expected_failures
import suites


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(suites.SUITES)} (default: all)")
    parser.add_argument("-k", default="", metavar="TEXT", help="only cases whose name holds this")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--refresh", action="store_true", help="drop listed cases that pass; update what the rest lack")
    action.add_argument("--accept", action="store_true", help="refresh, and also add the proposed entries")
    action.add_argument("--on", choices=["feedline", "tensorflow"], default="feedline")
    action.add_argument("--record", action="store_true", help="rewrite expected/ from TensorFlow")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(suites.SUITES):
        parser.error(f"there is no suite named {min(unknown)}")
    return options


def run_on_feedline(names, refresh, accept):
    listed, proposed, counts = expected_failures.read(), {}, collections.Counter()
    for name in names:
        fault = suites.isolated_fault(name)
        lacking = fault and expected_failures.lacking(fault)
        if refresh and not fault:
            listed.pop(name, None)
        elif lacking and (accept or (refresh and name in listed)):
            listed[name] = lacking
        if surprise := expected_failures.surprise(fault, listed.get(name)):
            print(f"FAIL {name}: {surprise}", flush=True)
            if lacking:
                proposed[name] = lacking
        counts["failed" if surprise else "failed as expected" if fault else "passed"] += 1
    if refresh:
        expected_failures.write({name: listed[name] for name in suites.full_names() if name in listed})
    if proposed:
        print("\nProposed entries, which --accept adds:", *map(" ".join, proposed.items()), sep="\n")
    return counts


def run_on_tensorflow(names):
    counts = collections.Counter()
    for name in names:
        if not suites.find(name).beyond:
            if fault := suites.fault(name, "tensorflow"):
                print(f"FAIL {name}: {fault}", flush=True)
            counts["failed" if fault else "passed"] += 1
    return counts


def main():
    options = parse_options()
    chosen = options.suites or suites.SUITES
    names = [name for name in suites.full_names(chosen) if options.k in name]
    if options.record or options.on == "tensorflow":
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
        if options.record:
            for suite in chosen:
                suites.record(suite)
        counts = run_on_tensorflow(names)
    else:
        counts = run_on_feedline(names, options.refresh or options.accept, options.accept)
    print(", ".join(f"{count} {result}" for result, count in sorted(counts.items())) or "no case was chosen")
    return int(not counts or counts["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
