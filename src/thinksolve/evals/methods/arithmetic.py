"""A small evaluator for assignments of arithmetic. It walks a syntax tree, and runs no code."""

import ast
import math
import operator
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any

MAX_LINES = 200
MAX_LINE_LENGTH = 500
MAX_BITS = 1024

_ASSIGNMENT = re.compile(r"([^\W\d]\w*(?:[ ']\w+)*)\s*(//|\*\*|[-+*/%]|)=(?!=)(.*)")
_CLAIMED_RESULT = re.compile(r"(?<=[\d)]) ?=(?!=)")
_ANSWER = re.compile(r"(?i)(?:final[ _])?answer")
_PRINT = re.compile(r"print\((.*)\)")
_THOUSANDS = re.compile(r"(?<![\w.,])\d{1,3}(?:,\d{3})+(?!\d)")
_TAKES_A_LIST = re.compile(r"\b(?:min|max|round)\(")
_PERCENT = re.compile(r"(\d+(?:\.\d+)?)%(?: (of)\b|(?=\s*(?:[*/)]|$)))")
_STATEMENT = re.compile(r"(?:if|elif|else|for|while|def|with|try|return|import|from)\b")
# Skipping such a line as prose would turn a half-way value into the answer.
_OTHER_CODE = re.compile(f"=|^{_STATEMENT.pattern}")


class NotArithmetic(Exception):
    """The text is not a program that this evaluator computes."""


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    if abs(exponent) * _bits(base) > 2 * MAX_BITS:
        raise OverflowError
    # A root is inexact, so it is rounded to the fraction that it most likely is.
    power = base**exponent
    return power if isinstance(power, Fraction) else Fraction(power).limit_denominator(10**12)


def _round(value: Fraction, digits: Fraction = Fraction(0)) -> Fraction:
    if abs(digits) > 100:
        raise OverflowError
    return round(value, int(digits))


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "min": min,
    "max": max,
    "round": _round,
    "int": math.trunc,
    "floor": math.floor,
    "ceil": math.ceil,
    "sqrt": lambda value: _power(value, Fraction(1, 2)),
}


def compute(program: str) -> Fraction:
    """The value of `answer`, or else the last one set or printed. Prose is passed over."""
    lines = [line.partition("#")[0].strip(" \t`") for line in program.splitlines()]
    if len(lines) > MAX_LINES:
        raise NotArithmetic("the program is too long")
    names: dict[str, Fraction] = {}
    last = None
    for text in lines:
        printed = _PRINT.fullmatch(text)
        line = _ASSIGNMENT.fullmatch(f"printed = {printed[1]}" if printed else text)
        if line is None or _STATEMENT.match(text):
            if _OTHER_CODE.search(text):
                raise NotArithmetic(f"cannot compute '{text[:80]}'")
            continue
        last, update, expression = line.groups()
        # In "x = 3 * 18 = 54", the model's own result is not wanted.
        expression = _CLAIMED_RESULT.split(expression)[0]
        source = f"{last} {update} ({expression})" if update else expression.strip()
        try:
            if len(source) > MAX_LINE_LENGTH:
                raise OverflowError
            tree = ast.parse(_as_python(source, names), mode="eval")
            names[last] = _value(tree.body, names)
        except (SyntaxError, ValueError, TypeError, KeyError, ArithmeticError, RecursionError):
            raise NotArithmetic(f"cannot compute '{line[0].strip()[:80]}'") from None
    if last is None:
        raise NotArithmetic("the reply has no assignment")
    answers = [value for name, value in names.items() if _ANSWER.fullmatch(name)]
    return answers[-1] if answers else names[last]


def _as_python(source: str, names: dict[str, Fraction]) -> str:
    """Small models write $40,000, 20% of x, and names with spaces in them."""
    for name in sorted(names, key=len, reverse=True):
        if not name.isidentifier():
            source = re.sub(rf"\b{re.escape(name)}\b", f"({names[name]})", source)
    if not _TAKES_A_LIST.search(source):
        source = _THOUSANDS.sub(lambda number: number[0].replace(",", ""), source)
    source = _PERCENT.sub(lambda rate: f"({rate[1]} / 100){' *' if rate[2] else ''}", source)
    return source.replace("$", "").replace("^", "**")


def _value(node: ast.expr, names: dict[str, Fraction]) -> Fraction:
    match node:
        case ast.Constant(value=int() | float() as number):
            result = Fraction(str(number))
        case ast.Name(id=name):
            result = names[name]
        case ast.UnaryOp(op=sign, operand=operand):
            result = _OPERATORS[type(sign)](_value(operand, names))
        case ast.BinOp(left=left, op=sign, right=right):
            result = _OPERATORS[type(sign)](_value(left, names), _value(right, names))
        case ast.Call(
            func=ast.Name(id=name) | ast.Attribute(value=ast.Name(id="math"), attr=name),
            args=arguments,
            keywords=[],
        ):
            result = _FUNCTIONS[name](*(_value(argument, names) for argument in arguments))
        case _:
            raise ValueError("not arithmetic")
    if _bits(exact := Fraction(result)) > MAX_BITS:
        raise OverflowError
    return exact


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())
