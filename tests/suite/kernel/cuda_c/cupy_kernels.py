"""Prints, as JSON, the kernels that an installed CuPy declares, without importing it.

A kernel is listed with its strings if they are literals, or are put together from literals
with no value that is known only when CuPy runs. Any other is listed without strings.
"""

import ast
import itertools
import json
import string
import sys
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

Names = dict[str, Any]

ROOT = Path(sys.argv[1])

# The positional parameters of each class.
POSITIONAL = {
    "ElementwiseKernel": "in_params out_params operation name reduce_dims preamble",
    "ReductionKernel": "in_params out_params map_expr reduce_expr post_map_expr identity name "
    "reduce_type reduce_dims preamble options",
    "RawKernel": "code name options",
    "RawModule": "",
}

C_TYPES = {
    "float16": "half",
    "float32": "float",
    "float64": "double",
    "int8": "signed char",
    "int16": "short",
    "int32": "int",
    "int64": "long long",
    "uint8": "unsigned char",
    "uint16": "unsigned short",
    "uint32": "unsigned int",
    "uint64": "unsigned long long",
    "complex64": "thrust::complex<float>",
    "complex128": "thrust::complex<double>",
}

# What expressions may use. A dtype is its C name, since the modules only turn it into that, and a
# template of two types is instantiated with equal ones.
GIVEN: Names = {
    "__builtins__": {"tuple": tuple, "list": list, "str": str, "range": range, "zip": zip},
    "string": SimpleNamespace(Template=string.Template),
    "product": itertools.product,
    "runtime": SimpleNamespace(is_hip=False),
    "_get_typename": str,
    "get_typename": str,
    "cupy": SimpleNamespace(**C_TYPES, dtype=str, promote_types=lambda a, b: a == b and a),
}


class Unknown(Exception):
    """An expression needs a value that only a running CuPy has."""


def evaluate(expression: ast.expr, names: Names) -> Any:
    try:
        return eval(compile(ast.Expression(expression), "cupy", "eval"), dict(names))
    except (NameError, AttributeError, TypeError) as cause:
        raise Unknown from cause


def forget_assigned(node: ast.AST, names: Names) -> None:
    for part in ast.walk(node):
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
            names.pop(part.id, None)
        elif isinstance(part, ast.arg):
            names.pop(part.arg, None)


def kernels_in_expressions(node: ast.AST, names: Names) -> Iterator[Names]:
    for call in ast.walk(node):
        if not isinstance(call, ast.Call):
            continue
        kind = ast.unparse(call.func).rsplit(".", 1)[-1]
        if kind not in POSITIONAL:
            continue
        given = dict(zip(POSITIONAL[kind].split(), call.args))
        given.update((keyword.arg, keyword.value) for keyword in call.keywords if keyword.arg)
        # Only a raw kernel's name is part of its source.
        if kind != "RawKernel" and not isinstance(given.get("name"), ast.Constant):
            given.pop("name", None)
        try:
            strings = {name: evaluate(value, names) for name, value in given.items()}
        except Unknown:
            strings = None
        yield {"kind": kind, "line": call.lineno, "strings": strings}


def assign(target: ast.expr, value: ast.expr, names: Names) -> None:
    try:
        result = evaluate(value, names)
    except Unknown:
        return forget_assigned(target, names)
    forget_assigned(target, names)
    if isinstance(target, ast.Name):
        names[target.id] = result


def import_strings(statement: ast.ImportFrom, names: Names) -> None:
    """Takes the string literals that a statement imports from another of CuPy's modules."""
    path = ROOT.joinpath(*(statement.module or "").split(".")).with_suffix(".py")
    if statement.level > 0 or not path.is_file():
        return
    wanted = {alias.name: alias.asname or alias.name for alias in statement.names}
    for other in ast.parse(path.read_text()).body:
        match other:
            case ast.Assign([ast.Name(name)], ast.Constant(str(text))) if name in wanted:
                names[wanted[name]] = text


def kernels_in(block: list[ast.stmt], names: Names) -> Iterator[Names]:
    """Follows a block's assignments, and yields its kernels."""
    functions = []
    for statement in block:
        if isinstance(statement, ast.FunctionDef):
            functions.append(statement)
        elif isinstance(statement, ast.ClassDef):
            yield from kernels_in(statement.body, dict(names))
        elif isinstance(statement, ast.ImportFrom):
            import_strings(statement, names)
        elif isinstance(statement, ast.If):
            yield from kernels_in_branches(statement, names)
        else:
            if not isinstance(statement, ast.Assign | ast.AugAssign):
                forget_assigned(statement, names)
            yield from kernels_in_expressions(statement, names)
            if isinstance(statement, ast.Assign):
                for target in statement.targets:
                    assign(target, statement.value, names)
            elif isinstance(statement, ast.AugAssign):
                changed = f"({ast.unparse(statement.target)}) + ({ast.unparse(statement.value)})"
                assign(statement.target, ast.parse(changed, mode="eval").body, names)
    # A function runs after the whole module has.
    for function in functions:
        own = dict(names)
        forget_assigned(function.args, own)
        yield from kernels_in(function.body, own)


def kernels_in_branches(statement: ast.If, names: Names) -> Iterator[Names]:
    try:
        taken = statement.body if evaluate(statement.test, names) else statement.orelse
    except Unknown:
        for branch in (statement.body, statement.orelse):
            yield from kernels_in(branch, dict(names))
        forget_assigned(statement, names)
    else:
        yield from kernels_in(taken, names)


def main() -> None:
    kernels = []
    for package in ("cupy", "cupyx"):
        for path in sorted((ROOT / package).rglob("*.py")):
            text = path.read_text()
            if any(kind in text for kind in POSITIONAL):
                found = kernels_in(ast.parse(text).body, dict(GIVEN))
                kernels += [{"file": str(path.relative_to(ROOT)), **kernel} for kernel in found]
    json.dump(kernels, sys.stdout)


if __name__ == "__main__":
    main()
