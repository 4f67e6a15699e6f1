"""Reads `peers.txt`, and turns a row's spelling into a Python function."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

COLUMNS = ("CuPy", "PyTorch", "NumPy")


@dataclass(frozen=True)
class Spelling:
    source: str
    has_same_values: bool

    def function(
        self, inputs: Sequence[str], n: int, look_up: Callable[[str], Any]
    ) -> Callable[..., Any]:
        """Takes the inputs. Every other name is found now, so that no call pays for a search."""
        statements = ast.parse(self.source).body
        names = [node for line in statements for node in ast.walk(line) if type(node) is ast.Name]
        own = {"n", *inputs, *(name.id for name in names if isinstance(name.ctx, ast.Store))}
        scope: dict[str, Any] = {name.id: look_up(name.id) for name in names if name.id not in own}
        scope["n"] = n
        lines = [ast.unparse(statement) for statement in statements]
        if isinstance(statements[-1], ast.Expr):
            lines[-1] = f"return {lines[-1]}"
        exec(f"def row({', '.join(inputs)}): {'; '.join(lines)}", scope)  # noqa: S102
        row: Callable[..., Any] = scope["row"]
        return row


def read() -> dict[str, list[str]]:
    """The text of each row's columns."""
    rows: dict[str, list[str]] = {}
    for line in Path(__file__).with_name("peers.txt").read_text().splitlines():
        if not line.startswith(("#", "[")):
            names, *columns = [text.strip() for text in line.split("|")]
            rows |= dict.fromkeys(names.split(), columns + [""] * len(COLUMNS))
    return rows


ROWS = read()


def find(row: str, library: str, inputs: Sequence[str]) -> Spelling | None:
    """None if the library has no such operation."""
    columns = ROWS[row]
    text = columns[COLUMNS.index(library)] or columns[0] or f"{row}({', '.join(inputs)})"
    return None if text == "-" else Spelling(text.removeprefix("~"), not text.startswith("~"))
