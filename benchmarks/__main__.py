"""python -m benchmarks DATA_FOLDER [CASE...]: print a Markdown table of speed and memory."""

import argparse
import pkgutil
import platform
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks import cases
from benchmarks.bench import Bench, Case, Row, Unmeasured
from mien.cores import usable_cores

MAIN = ("start", "video", "fer", "paper", "audio", "clips")


def all_cases() -> dict[str, Case]:
    modules = (
        import_module(f"{cases.__name__}.{found.name}") for found in pkgutil.iter_modules(cases.__path__)
    )
    return {name: case for module in modules for name, case in module.CASES.items()}


def cells(row: Row) -> tuple[str, ...]:
    if row.figure is None:
        return row.what, "not measured", "", row.detail
    figure = f"{row.figure:,.{2 if row.figure < 10 else 1 if row.figure < 100 else 0}f} {row.unit}"
    if row.most is not None:
        target, met = f"at most {row.most:g}", row.figure <= row.most
    elif row.least is not None:
        target, met = f"at least {row.least:g}", row.figure >= row.least
    else:
        return row.what, figure, "", row.detail
    return row.what, figure, f"{target}: {'met' if met else 'missed'}", row.detail


def main() -> int:
    known = all_cases()
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        epilog="\n".join(f"{name:15}{(case.__doc__ or '').strip()}" for name, case in known.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("cases", nargs="*", help=f"'all', or any named below (default: {' '.join(MAIN)})")
    arguments = parser.parse_args()
    names = list(known) if arguments.cases == ["all"] else arguments.cases or MAIN
    if unknown := set(names) - set(known):
        parser.error(f"there is no case {', '.join(sorted(unknown))}")
    print(f"{usable_cores()} cores, {platform.platform(terse=True)}, Python {platform.python_version()}\n")
    print("| Case | What | Figure | Target | Measured |\n|---|---|---|---|---|", flush=True)
    unmeasured = 0
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.data.absolute(), Path(scratch))
        for name in names:
            try:
                for row in known[name](bench):
                    print(f"| {' | '.join((name, *cells(row)))} |", flush=True)
            except Unmeasured as reason:
                unmeasured += 1
                print(f"| {name} | not measured: {reason} | | | |", flush=True)
    return 1 if unmeasured else 0


if __name__ == "__main__":
    sys.exit(main())
