"""Measures Curlew, alone and against its peers on the same cores, and prints Markdown tables."""

import argparse
import dataclasses
import importlib
import shlex
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import machine
from benchmark import HERE, ROOT, Bench, BenchError, Case, Comparison, cpus, say
from plot import draw
from report import Report
from table import markdown

EPILOG = """
CURLEW_BENCH_PEERS names the peers' virtual environment (default .deps/peers).
CURLEW_BENCH_TORCH names that of the wave operators' cases (default .deps/torch).
CURLEW_BENCH_CANS names the program of CaNS, and CURLEW_BENCH_MPIEXEC the launcher of its MPI.
Exit status: 0 measured, 1 a case failed, 2 bad usage. A missed target is marked in the tables."""


def find_cases() -> dict[str, Case]:
    modules = (importlib.import_module(path.stem) for path in sorted(HERE.glob("*_cases.py")))
    return {case.name: case for module in modules for case in module.CASES}


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def core_counts(text: str) -> tuple[int, ...]:
    try:
        return tuple(len(cpus(count(word))) for word in text.split(","))
    except BenchError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def parse(cases: dict[str, Case]) -> argparse.Namespace:
    listing = "".join(f"  {case.name:<20}{case.help}\n" for case in cases.values())
    parser = argparse.ArgumentParser(
        prog="tests/bench/run",
        description=__doc__,
        epilog=f"cases:\n{listing}{EPILOG}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add, memory = parser.add_argument, Path("/dev/shm")
    add("cases", nargs="*", metavar="CASE", help="default: all")
    add("--cores", type=core_counts, default="1,2", help="for the comparisons (default 1,2)")
    add("--repeats", type=count, metavar="N", help="timings to a median (default 3; 1 if quick)")
    add("--quick", action="store_true", help="small grids: check that all runs and agrees")
    add("--curlew", type=Path, default=ROOT / "build/bin/curlew", help="default build/bin/curlew")
    add("--scratch", type=Path, default=memory, help="folder for output (default /dev/shm)")
    add("--disk", type=Path, default=ROOT / "out", help="folder on a real disk (default out)")
    add("--json", type=Path, default=ROOT / "out/bench.json", help="default out/bench.json")
    add("--load", type=Path, metavar="JSON", help="measure nothing; report an earlier run")
    picture = ROOT / "docs/images/performance.png"
    add("--plot", type=Path, nargs="?", const=picture, help="draw docs/images/performance.png")
    options = parser.parse_args()
    for name in options.cases:
        if name not in cases:
            parser.error(f"no case is named '{name}'; there are: {', '.join(cases)}")
    if options.load and not options.load.is_file():
        parser.error(f"{options.load} does not exist")
    if not options.load and not options.curlew.is_file():
        parser.error(f"{options.curlew} does not exist; run ./bootstrap build")
    return options


@contextmanager
def own_folders(bench: Bench) -> Iterator[Bench]:
    for folder in (bench.scratch, bench.disk):
        folder.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(prefix="curlew-bench-", dir=bench.scratch) as scratch,
        tempfile.TemporaryDirectory(prefix="curlew-bench-", dir=bench.disk) as disk,
    ):
        yield dataclasses.replace(bench, scratch=Path(scratch), disk=Path(disk))


def measure_case(case: Case, bench: Bench, report: Report) -> None:
    began = time.monotonic()
    if not bench.quick and machine.is_busy(max(bench.cores)):
        report.disturbed.append(case.name)
    try:
        for row in case.measure(bench):
            if isinstance(row, Comparison):
                report.comparisons.append(row)
            else:
                report.figures.append(row)
    except BenchError as error:
        report.failures[case.name] = str(error)
    say(f"{case.name}: {report.failures.get(case.name, 'done')} ({time.monotonic() - began:.0f} s)")


def measure(cases: list[Case], options: argparse.Namespace) -> Report:
    repeats = options.repeats or (1 if options.quick else 3)
    program, scratch, disk = (p.resolve() for p in (options.curlew, options.scratch, options.disk))
    bench = Bench(program, options.cores, repeats, options.quick, scratch, disk)
    with own_folders(bench) as own:
        peaks = machine.measure_peaks(own)
    command = shlex.join(["tests/bench/run", *sys.argv[1:]])
    report = Report(command, machine.describe(), bench.quick, peaks)
    for case in cases:
        with own_folders(bench) as own:
            measure_case(case, own, report)
        report.save(options.json)
    return report


def main() -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that scratch files are deleted
    cases = find_cases()
    options = parse(cases)
    chosen = [cases[name] for name in options.cases] or [c for c in cases.values() if c.by_default]
    report = Report.load(options.load) if options.load else measure(chosen, options)
    print(markdown(report))
    if options.plot and report.comparisons:
        draw(report, options.plot)
    return 1 if report.failures else 0


if __name__ == "__main__":
    sys.exit(main())
