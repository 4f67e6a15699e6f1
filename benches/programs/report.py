"""The programs' Markdown table, and the means below it."""

import statistics
from collections.abc import Iterator, Sequence

from .catalogue import SETS
from .compare import UNROLLED, Outcome

ROLLED = "JAX without unrolling"


def figure(outcome: Outcome, library: str, key: str) -> float | None:
    """JAX gets the lesser of its figures with and without unrolling. Wrong results get none."""
    forms = {"JAX": ["JAX", UNROLLED], ROLLED: ["JAX"]}.get(library, [library])
    rows = [outcome.rows.get(form, {}) for form in forms if form not in outcome.faults]
    return min((row[key] for row in rows if row.get(key) is not None), default=None)


def ratio(outcome: Outcome, above: str, below: str, key: str = "ms") -> float | None:
    first, second = figure(outcome, above, key), figure(outcome, below, key)
    return first / second if first and second else None


def text(value: float | None, form: str, unit: float = 1.0) -> str:
    return "n/a" if value is None else format(value / unit, form)


def cells(outcome: Outcome, peer: str) -> dict[str, str]:
    """A program's row, by the titles of its columns."""
    libraries = ["cupric", peer, "JAX"]

    def each(title: str, key: str, form: str, unit: float = 1.0) -> dict[str, str]:
        return {f"{it}, {title}": text(figure(outcome, it, key), form, unit) for it in libraries}

    faults = "; ".join(f"{library} {fault}" for library, fault in outcome.faults.items())
    return {
        "program": outcome.name,
        **each("ms", "ms", ",.2f"),
        f"{peer} / cupric": text(ratio(outcome, peer, "cupric"), ".2f"),
        "cupric / JAX": text(ratio(outcome, "cupric", "JAX"), ".2f"),
        "as a graph, ms": text(figure(outcome, "cupric", "graph_ms"), ",.2f"),
        "with gufuncs, ms": text(figure(outcome, "cupric", "gufunc_ms"), ",.2f"),
        **each("cold ms", "first_ms", ",.0f"),
        "launches": text(figure(outcome, "cupric", "launches"), ",.0f"),
        **{f"{it}, compiles": text(figure(outcome, it, "kernels"), ".0f") for it in libraries[:2]},
        **each("peak MB", "peak_bytes", ",.3f", 1e6),
        "results": faults or "agree",
    }


def head(peer: str) -> str:
    titles = list(cells(Outcome("", {}, {}), peer))
    return f"| {' | '.join(titles)} |\n|---|{'--:|' * (len(titles) - 2)}---|"


def line(outcome: Outcome, peer: str) -> str:
    return f"| {' | '.join(cells(outcome, peer).values())} |"


def summary(outcomes: Sequence[Outcome], peer: str) -> Iterator[str]:
    """The geometric mean and the worst of each ratio, for each set and for all the programs."""
    # Each ratio's title, its libraries and figure, and which end of it is bad for cupric.
    ratios = [
        (f"{peer} / cupric", (peer, "cupric", "ms"), min),
        ("cupric / JAX", ("cupric", "JAX", "ms"), max),
        (f"cupric / {ROLLED}", ("cupric", ROLLED, "ms"), max),
        (f"{peer} / JAX", (peer, "JAX", "ms"), min),
        (f"cold, {peer} / cupric", (peer, "cupric", "first_ms"), min),
        ("cold, cupric / JAX", ("cupric", "JAX", "first_ms"), max),
        (f"cold, cupric / {ROLLED}", ("cupric", ROLLED, "first_ms"), max),
    ]
    yield "| set | ratio | geometric mean | worst | programs counted |\n|---|---|--:|---|--:|"
    for title, names in {**SETS, "all": [name for it in SETS.values() for name in it]}.items():
        for label, terms, worst_of in ratios:
            # Only one set has versions for JAX, so its rows would only be repeated.
            if title == "all" and {"JAX", ROLLED} & set(terms):
                continue
            found = [
                (x, it.name) for it in outcomes if it.name in names and (x := ratio(it, *terms))
            ]
            if found:
                mean, (worst, name) = (
                    statistics.geometric_mean(x for x, _ in found),
                    worst_of(found),
                )
                counted = f"{len(found)} of {len(names)}"
                yield f"| {title} | {label} | {mean:.2f} | {worst:.2f}, {name} | {counted} |"
    versions = {row["version"] for outcome in outcomes for row in outcome.rows.values()}
    yield f"\nMeasured with {'; '.join(sorted(versions))}."
