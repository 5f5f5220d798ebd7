"""The little of MATLAB's syntax that a MATPOWER case needs: statements, tables and arithmetic."""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping

import numpy as np

_TOKEN = re.compile(
    r"""(?P<skip>^[ \t]*%\{[ \t]*\n.*?^[ \t]*%\}|%[^\n]*|\.\.\.[^\n]*\n)"""
    r"""|(?<![\w\])}])'(?:[^'\n]|'')*'|"[^"\n]*"|[^%'"\[\]{}();,\n.]+|.""",
    re.MULTILINE | re.DOTALL,
)
# In a table a space ends a value, unless it is part of a formula: "1 -2" is two, "1 - 2" is one.
_SPACE_IN_FORMULA = re.compile(r"(?<=[-+*/^(])\s+|\s+(?=[*/^)]|[-+]\s)")
_CONSTANTS = {"pi": math.pi, "Inf": math.inf, "inf": math.inf, "NaN": math.nan, "nan": math.nan}
_FUNCTIONS = {name: getattr(math, name) for name in ["sqrt", "sin", "cos", "tan", "acos", "atan"]}
_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}


def statements(text: str) -> Iterator[tuple[int, str]]:
    """Each statement without its comments, with the line that it starts on."""
    line, first, depth = 1, 1, 0
    parts: list[str] = []
    for match in _TOKEN.finditer(text + "\n"):
        if re.search(r"\n[ \t]*%\{[ \t]*\n", match["skip"] or ""):
            raise ValueError(f"the block comment on line {line} holds another. Remove one of them.")
        token = " " if match["skip"] else match[0]
        depth += (token in ("[", "{", "(")) - (token in ("]", "}", ")"))
        if depth == 0 and token in (";", ",", "\n"):
            if parts:
                yield first, "".join(parts).strip()
            parts = []
        elif parts or token.strip():
            first = first if parts else line
            parts.append(token)
        line += match[0].count("\n")
    if parts:
        raise ValueError(f"the bracket that opens on line {first} never closes. Is it cut short?")


def table(text: str, names: Mapping[str, float]) -> np.ndarray:
    """What stands between a table's brackets, as (rows, columns)."""
    lines = (_SPACE_IN_FORMULA.sub("", line) for line in re.split(r"[;\n]", text))
    rows = [cells for line in lines if (cells := line.replace(",", " ").split())]
    if uneven := [k for k, row in enumerate(rows) if len(row) != len(rows[0])]:
        raise ValueError(f"its row {uneven[0] + 1} is not as long as its first")
    return np.array([[value(cell, names) for cell in row] for row in rows], ndmin=2)


def value(formula: str, names: Mapping[str, float]) -> float:
    """The value of numbers and ``names`` under + − * / ^ and a few functions."""

    def of(node: ast.expr) -> float:
        match node:
            case ast.Constant(int() | float() as number):
                return float(number)
            case ast.Name(name) if name in names or name in _CONSTANTS:
                return names[name] if name in names else _CONSTANTS[name]
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](of(operand))
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](of(left), of(right))
            case ast.Call(ast.Name(name), [argument], []) if name in _FUNCTIONS:
                return _FUNCTIONS[name](of(argument))
        raise SyntaxError

    try:
        return float(formula)
    except ValueError:
        pass
    try:
        if re.search(r"\^[-+\s]*(?:[\w.]+|\([^()]*\))\s*\^", formula):
            raise SyntaxError  # MATLAB and Python group a chain of powers differently
        return of(ast.parse(formula.strip().replace("^", "**"), mode="eval").body)
    except (SyntaxError, ArithmeticError, RecursionError, MemoryError):
        raise ValueError(f"{formula[:40]!r} is not a number or plain arithmetic") from None
