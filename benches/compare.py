"""Compares cupric with its peers, as Markdown tables, raw JSON and a chart.

Filters that name sets pick those: main, awkward, small, libraries, first_call, cpu, kernels,
programs, and build, which alone is left out by default. Other filters pick rows by part of their
names, or add a row such as softmax:1000x777 to the awkward set.
"""

import argparse
import json
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from comparison import chart, sets, workloads
from comparison.machine import describe_machine
from comparison.rust import Rust
from comparison.tables import TABLES
from comparison.timing import Row, attempt


def section(name: str, rows: Iterable[Row]) -> Iterator[str]:
    """A set's lines of Markdown, each as soon as its row is there."""
    table, seen = TABLES[name], []
    yield f"\n## {name}\n\n{table.head()}"
    for row in rows:
        seen.append(row)
        yield table.line(row)
    devices = sorted({f"- Measured on {row['device']}." for row in seen if "device" in row})
    if notes := devices + table.foot(seen):
        yield "\n" + "\n".join(notes)


def measure(rust: Rust, chosen: dict[str, list[str]], out: Path) -> None:
    """Prints the tables and writes results.json, both row by row."""
    results: Row = {"machine": describe_machine(), "sets": {name: [] for name in chosen}}
    start = time.perf_counter()

    def finished(step: str) -> None:
        print(f"[{step} finished at {time.perf_counter() - start:.0f} s]", file=sys.stderr)

    def rows_of(name: str) -> Iterator[Row]:
        try:
            yield from sets.MEASURE[name](rust, chosen[name])
        except Exception as error:  # noqa: BLE001
            yield {"name": "the whole set", "cupric": f"{type(error).__name__}: {error}"}

    def record(name: str, row: Row) -> Row:
        results["sets"][name].append(row)
        (out / "results.json").write_text(json.dumps(results) + "\n")
        return row

    print(results["machine"], flush=True)
    attempt(workloads.fill_caches, rust, chosen.get("main", []) + chosen.get("awkward", []))
    finished("compiling")
    for name in chosen:
        for line in section(name, (record(name, row) for row in rows_of(name))):
            print(line, flush=True)
        finished(name)


def redraw(source: Path, out: Path) -> None:
    results = json.loads(source.read_text())
    lines = [line for name, rows in results["sets"].items() for line in section(name, rows)]
    (out / "tables.md").write_text("\n".join([results["machine"], *lines, ""]), encoding="utf-8")
    chart.draw(results["sets"], out / "chart.svg")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", help="sets, parts of rows' names, or new rows")
    parser.add_argument(
        "--built", type=Path, help="a folder of built benchmarks, to do without cargo"
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("target/comparison"),
        help="the folder for results.json, tables.md and chart.svg",
    )
    parser.add_argument(
        "--redraw", type=Path, metavar="JSON", help="measure nothing, and use these results"
    )
    arguments = parser.parse_intermixed_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    if not arguments.redraw:
        rust = Rust(arguments.built and arguments.built.resolve())
        if not (chosen := sets.choose(rust, arguments.filters)):
            parser.error(f"no set or row is like {' or '.join(arguments.filters)}")
        measure(rust, chosen, arguments.out)
    redraw(arguments.redraw or arguments.out / "results.json", arguments.out)


if __name__ == "__main__":
    main()
