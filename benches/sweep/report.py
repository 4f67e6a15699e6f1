"""The sweep's report in Markdown: a summary, and a table for each size with the worst row first."""

import math
import statistics
from collections.abc import Iterator, Sequence
from typing import Any

from comparison.tables import cell
from comparison.timing import Row

SIZES = ("round", "odd", "small")
# A case loses if it takes over this many times as long as the better peer.
GPU_ALLOWANCE = 1.1
CPU_ALLOWANCE = 2.0
# The peers convolve through FFTs, and let any duplicate index win.
GPU_ROW_ALLOWANCES = {"convolve_64k": 4.0, "put_dense": 1.5, "put_sparse": 1.5}
# NumPy has vectorised sorts, and a BLAS that is tuned to the processor.
CPU_FAMILY_ALLOWANCES = {"order": 5.0, "products": 5.0, "linalg": 5.0}
# These are the same kinds of work, on sparse matrices.
CPU_ROW_ALLOWANCES = dict.fromkeys(("eigsh", "svds", "spgemm_grid", "spgemm_uneven"), 5.0)
ODD_ALLOWANCE = 1.1
# Smaller differences come from how allocators round.
MEMORY_SLACK = 64 << 10


def table(titles: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    rule = ["---", *["--:"] * (len(titles) - 1)]
    return "".join(f"| {' | '.join(line)} |\n" for line in (titles, rule, *lines))


def figure(case: Row | None, library: str, key: str = "time") -> Any:
    return (case or {}).get(library, {}).get(key)


def quotient(above: float | None, below: float | None) -> float | None:
    return above / below if above is not None and below else None


def time_cell(case: Row, library: str, key: str = "time") -> str:
    time = figure(case, library, "error") or figure(case, library, key)
    return cell(time, ".1f" if isinstance(time, float) and time < 100 else ",.0f")


def megabytes(case: Row, library: str) -> str:
    return cell(quotient(figure(case, library, "temporary_bytes"), 1e6), ".1f")


def listed(title: str, entries: Sequence[str], total: int) -> str:
    return f"- {title}: {len(entries)} of {total}" + f": {', '.join(entries)}" * bool(entries)


class Report:
    def __init__(self, run: Row, cases: Sequence[Row]) -> None:
        self.run, self.peers, self.is_on_cpu = run, run["peers"], run["is_on_cpu"]
        worst_first = sorted(cases, key=lambda case: -(self.ratio(case) or math.inf))
        self.cases = {size: [c for c in worst_first if c["size"] == size] for size in SIZES}
        for cases_of_size in self.cases.values():
            # A case that no peer has goes last, and one in which cupric failed stays first.
            cases_of_size.sort(key=lambda c: not self.ratio(c) and bool(figure(c, "cupric")))
        self.round = {case["name"]: case for case in self.cases["round"]}
        # The bandwidth limit is the speed of a plain copy, in the library that is fastest at it.
        self.limit = run["copy_bytes_per_microsecond"]

    def ratio(self, case: Row, key: str = "time") -> float | None:
        """cupric's time over the better peer's."""
        times = [time for peer in self.peers if (time := figure(case, peer, key))]
        return quotient(figure(case, "cupric", key), min(times, default=None))

    def allowance(self, case: Row) -> float:
        if self.is_on_cpu:
            of_family = CPU_FAMILY_ALLOWANCES.get(case["family"], CPU_ALLOWANCE)
            return CPU_ROW_ALLOWANCES.get(case["name"], of_family)
        return GPU_ROW_ALLOWANCES.get(case["name"], GPU_ALLOWANCE)

    def odd_over_round(self, case: Row, library: str = "cupric") -> float | None:
        return quotient(figure(case, library), figure(self.round.get(case["name"]), library))

    def summary(self) -> Iterator[str]:
        for size, cases in self.cases.items():
            ratios = [(case, ratio) for case in cases if (ratio := self.ratio(case))]
            if ratios:
                lost = [f"{c['name']} {r:.2f}" for c, r in ratios if r > self.allowance(c)]
                yield listed(f"At the {size} size, rows that lose", lost, len(ratios))
            if others := [ratio for case, ratio in ratios if case["family"] != "ufuncs"]:
                yield (
                    f"- At the {size} size, the geometric mean of cupric / best over the "
                    f"{len(others)} rows that are not single ufuncs: "
                    f"{statistics.geometric_mean(others):.3f}"
                )
            if images := [ratio for case, ratio in ratios if case["family"] == "images"]:
                speed_up = 1 / statistics.geometric_mean(images)
                yield f"- At the {size} size, the speed-up over {len(images)} rows of images: {speed_up:.1f}"
        odd = [(r, case["name"]) for case in self.cases["odd"] if (r := self.odd_over_round(case))]
        if odd:
            costly = [f"{name} {r:.2f}" for r, name in sorted(odd)[::-1] if r > ODD_ALLOWANCE]
            yield listed(f"Odd over round is above {ODD_ALLOWANCE}", costly, len(odd))
        if self.peers and self.round:
            yield self.memory_summary(self.peers[0])

    def memory_summary(self, peer: str) -> str:
        excesses = []
        for case in self.round.values():
            ours, theirs = (figure(case, each, "temporary_bytes") for each in ("cupric", peer))
            if ours is not None and theirs is not None:
                text = f"{case['name']} {megabytes(case, 'cupric')} / {megabytes(case, peer)} MB"
                excesses.append((ours - theirs, text))
        larger = [text for excess, text in sorted(excesses)[::-1] if excess > MEMORY_SLACK]
        return listed(f"At the round size, temporaries exceed {peer}'s", larger, len(excesses))

    def problems(self) -> Iterator[str]:
        """Failures, and signs that a peer computes something else. Each is named once for a row."""
        sizes: dict[tuple[str, str, str], list[str]] = {}
        for size, cases in self.cases.items():
            for case in cases:
                for library in ("cupric", *self.peers):
                    if problem := self.problem(case, library):
                        sizes.setdefault((case["name"], library, problem), []).append(size)
        for (name, library, problem), where in sorted(sizes.items()):
            yield f"- {name} ({', '.join(where)}), {library}: {problem}"

    def problem(self, case: Row, library: str) -> str | None:
        if error := figure(case, library, "error"):
            return " ".join(error.split())[:200]
        ours, theirs = (figure(case, each, "results") or [] for each in ("cupric", library))
        for our, their in zip(ours, theirs, strict=False):
            # PyTorch has types of its own for counts, and its calls may need axes of length 1.
            if library != "PyTorch" and our["dtype"] != their["dtype"]:
                return f"gives {their['dtype']}, and cupric {our['dtype']}"
            # Only small cases share their inputs, and some shapes depend on values.
            if library != "PyTorch" and case["size"] == "small" and our["shape"] != their["shape"]:
                return f"gives the shape {their['shape']}, and cupric {our['shape']}"
        return "gives other values" if figure(case, library, "has_same_values") is False else None

    def cells(self, case: Row) -> Row:
        rate = quotient(figure(case, "cupric", "fewest_bytes"), figure(case, "cupric"))
        cells = {"microseconds": case["name"], "n": f"{case['n']:,}"}
        cells |= {library: time_cell(case, library) for library in ("cupric", *self.peers)}
        cells["cupric / best"] = cell(self.ratio(case), ".2f")
        if self.is_on_cpu:
            cells["the same in processor time"] = cell(self.ratio(case, "processor_time"), ".2f")
        if case["size"] == "odd":
            for library in ("cupric", *self.peers[:1]):
                cells[f"{library} odd / round"] = cell(self.odd_over_round(case, library), ".2f")
        if case["size"] != "small":
            cells["of bandwidth limit"] = cell(quotient(rate, self.limit), ".0%")
            for library in ("cupric", *self.peers[:1]):
                cells[f"{library} temporary MB"] = megabytes(case, library)
        return cells | {"launches": cell(figure(case, "cupric", "launches"), "d")}

    def table(self, cases: Sequence[Row]) -> str:
        lines = [self.cells(case) for case in cases]
        return table(list(lines[0]), [list(line.values()) for line in lines])

    def nearest_centres(self) -> Iterator[str]:
        features = {name.removeprefix("nearest_"): case for name, case in self.round.items()}
        if series := sorted((int(k), case) for k, case in features.items() if k.isdecimal()):
            times = ", ".join(f"{k}: {time_cell(case, 'cupric')}" for k, case in series)
            yield f"- Microseconds to find the nearest centres, by number of features: {times}"

    def lines(self) -> Iterator[str]:
        yield f"# Sweep\n\n{self.run['device']}; {self.run['machine']}"
        if self.limit:
            yield f"\nThe bandwidth limit is {self.limit / 1e3:,.0f} GB/s, read plus written."
        for size, cases in self.cases.items():
            if cases:
                yield f"\n## The {size} size\n\n{self.table(cases)}"
        if problems := list(self.problems()):
            yield from ["## Failures and differences\n", *problems, ""]
        yield from ["## Summary\n", *self.summary(), *self.nearest_centres()]
