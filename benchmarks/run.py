"""Run benchmark suites and print their tables. Linux only: memory is read from /proc."""

from __future__ import annotations

import argparse
import dataclasses
import importlib
import json
from pathlib import Path

import harness
import page

SUITES = sorted(path.stem for path in Path(__file__).with_name("suites").glob("[a-z]*.py"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; all by default")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--write", action="store_true", help="put the tables into docs/benchmarks.md, and draw them")
    choice.add_argument("-k", "--only", default="", metavar="TEXT", help="only the jobs whose title has this text")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--cpu", action="store_true", help="compare processor time, which a busy machine disturbs less")
    parser.add_argument("--worker", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    for suite in args.suites or SUITES:
        harness.JOBS.clear()
        importlib.import_module(f"suites.{suite}")
        if args.worker:
            print(json.dumps(dataclasses.asdict(harness.measure_here(*args.worker))))
            return
        print(f"\n### {suite}\n\n{page.HEADING}")
        rows = []
        for job in harness.JOBS.values():
            if args.only in job.title:
                rows.append(harness.report_row(suite, job, args.repeats, args.cpu))
                print(rows[-1], flush=True)
        if args.write:
            page.write(suite, rows, args.repeats, args.cpu)


if __name__ == "__main__":
    main()
