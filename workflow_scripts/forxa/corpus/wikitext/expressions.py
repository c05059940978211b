"""The arithmetic of #expr and #ifexpr, with the operator precedence of MediaWiki's ParserFunctions."""

import math
import operator
import re
from collections import deque
from collections.abc import Callable

MAX_EXPRESSION_LENGTH = 300  # bounds the recursion depth
TOKEN = re.compile(r"[0-9.]+|[a-z]+|[<>!]=|<>|\S")
CONSTANTS = {"e": math.e, "pi": math.pi}


def round_half_away_from_zero(value: float, digit_count: float) -> float:
    scale = 10.0 ** int(digit_count)
    return math.copysign(math.floor(round(abs(value) * scale, 9) + 0.5), value) / scale


# Each operator has (precedence, function). Binary operators associate to the left.
UNARY_OPERATORS: dict[str, tuple[int, Callable[[float], float]]] = {
    "-": (10, operator.neg),
    "+": (10, operator.pos),
    "not": (9, operator.not_),
    "abs": (9, abs),
    "ln": (9, math.log),
    **{name: (9, getattr(math, name)) for name in ("floor", "ceil", "trunc", "sqrt", "exp", "sin", "cos", "tan")},
}
BINARY_OPERATORS: dict[str, tuple[int, Callable[[float, float], float]]] = {
    "e": (10, lambda mantissa, exponent: mantissa * math.pow(10, exponent)),
    "^": (8, math.pow),
    "*": (7, operator.mul),
    "/": (7, operator.truediv),
    "div": (7, operator.truediv),
    "mod": (7, lambda dividend, divisor: math.fmod(int(dividend), int(divisor))),
    "+": (6, operator.add),
    "-": (6, operator.sub),
    "round": (5, round_half_away_from_zero),
    "=": (4, operator.eq),
    "!=": (4, operator.ne),
    "<>": (4, operator.ne),
    "<": (4, operator.lt),
    ">": (4, operator.gt),
    "<=": (4, operator.le),
    ">=": (4, operator.ge),
    "and": (3, lambda left, right: bool(left and right)),
    "or": (2, lambda left, right: bool(left or right)),
}


def evaluate_expression(expression: str) -> str | None:
    """Return the value as MediaWiki prints it, or None if `expression` is invalid."""
    if len(expression) > MAX_EXPRESSION_LENGTH:
        return None
    tokens = deque(TOKEN.findall(expression.lower().replace("\N{MINUS SIGN}", "-")))
    if not tokens:
        return ""
    try:
        value = evaluate_operand(tokens, 0)
    except (ValueError, IndexError, ArithmeticError):
        return None
    return None if tokens or not math.isfinite(value) else f"{value + 0.0:.14G}"


def evaluate_operand(tokens: deque[str], outer_precedence: int) -> float:
    """Consume `tokens` up to the first binary operator that binds no tighter than `outer_precedence`."""
    token = tokens.popleft()
    if token == "(":
        value = evaluate_operand(tokens, 0)
        if tokens.popleft() != ")":
            raise ValueError("unclosed parenthesis")
    elif token in UNARY_OPERATORS:
        precedence, unary_function = UNARY_OPERATORS[token]
        value = float(unary_function(evaluate_operand(tokens, precedence)))
    else:
        value = CONSTANTS.get(token) or float(token)
    while tokens and tokens[0] in BINARY_OPERATORS and BINARY_OPERATORS[tokens[0]][0] > outer_precedence:
        precedence, binary_function = BINARY_OPERATORS[tokens.popleft()]
        value = float(binary_function(value, evaluate_operand(tokens, precedence)))
    return value
