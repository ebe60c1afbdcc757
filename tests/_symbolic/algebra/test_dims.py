import itertools
import operator
import pickle
import random

import pytest

from fastonnx._symbolic import (
    as_size,
    at_least,
    ceil_divide,
    differ,
    substitute,
    symbol,
    symbol_name,
    truncate_divide,
)
from fastonnx.shape_inference import UNKNOWN, maximum, minimum, parse_dim, product

NAMES = ("a", "b", "c")
OPERATIONS = [
    (operator.add, operator.add),
    (operator.sub, operator.sub),
    (operator.mul, operator.mul),
    (operator.floordiv, operator.floordiv),
    (operator.mod, operator.mod),
    (minimum, min),
    (maximum, max),
    (ceil_divide, lambda a, b: -(-a // b)),
    (truncate_divide, lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)),
]


def random_expression(rng, depth):
    """A formula, and a function that computes it with plain integers."""
    if depth == 0 or rng.random() < 0.15:
        if rng.random() < 0.55:
            name = rng.choice(NAMES)
            return symbol(name), operator.itemgetter(name)
        number = rng.choice([-7, -2, -1, 0, 1, 1, 2, 2, 3, 4, 6, 16])
        return number, lambda _: number
    symbolic, plain = rng.choice(OPERATIONS)
    (left, first), (right, second) = random_expression(rng, depth - 1), random_expression(rng, rng.randrange(depth))
    if right == 0:
        return left, first
    return symbolic(left, right), lambda sizes: plain(first(sizes), second(sizes))


def evaluations(rng, *functions):
    corners = [dict(zip(NAMES, sizes, strict=True)) for sizes in itertools.product((0, 1), repeat=len(NAMES))]
    for sizes in corners + [{name: rng.randrange(top) for name in NAMES} for top in (4, 4, 9, 9, 40, 40, 1000)]:
        try:
            yield sizes, *[function(sizes) for function in functions]
        except ZeroDivisionError:
            continue


def test_simplified_formulas_and_their_text_equal_plain_integer_evaluation():
    rng = random.Random(0)
    compared = 0
    for _ in range(900):
        formula, plain = random_expression(rng, 4)
        if formula is not UNKNOWN:
            code = compile(str(formula), "formula", "eval")
            for sizes, expected in evaluations(rng, plain):
                assert substitute(formula, sizes) == eval(code, dict(sizes)) == expected, (formula, sizes)
                compared += 1
    assert compared > 9000


def test_what_is_proved_holds_for_plain_integers():
    rng = random.Random(1)
    proved = 0
    for _ in range(900):
        (left, first), (right, second) = random_expression(rng, 3), random_expression(rng, 2)
        for claim, holds in ((at_least, operator.ge), (differ, operator.ne)):
            if claim(left, right):
                proved += 1
                assert all(holds(a, b) for _, a, b in evaluations(rng, first, second)), (claim, left, right)
    assert proved > 300


def test_a_size_that_is_marked_as_not_negative_simplifies_soundly_wherever_that_holds():
    rng = random.Random(2)
    for _ in range(600):
        (size, first), (other, second) = random_expression(rng, 2), random_expression(rng, 2)
        symbolic, plain = rng.choice(OPERATIONS)
        if other != 0 and (formula := symbolic(as_size(size), other)) is not UNKNOWN:
            for sizes, a, b in evaluations(rng, first, second):
                assert a < 0 or b == 0 or substitute(formula, sizes) == plain(a, b), (formula, sizes)


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("seq + past", "past + seq"),
        ("(a + b)*(a - b) + b*b", "a*a"),
        ("((h + 1)//2 + 1)//2", "(h + 3)//4"),
        ("(12*a*b)//(4*b)", "3*a"),
        ("n - 4*(n//4)", "n%4"),
        ("max(b, a, a - 1)", "max(a, b)"),
        ("min(n, 4) + max(n, 4)", "n + 4"),
        ("max(max(max(n//2, 1)//2, 1)//2, 1)", "max(n//8, 1)"),
        ("2*n - n - n + 3", "3"),
    ],
)
def test_equal_expressions_print_alike(text, canonical):
    assert str(parse_dim(text)) == canonical
    assert parse_dim(text) == parse_dim(canonical)


@pytest.mark.parametrize("text", ["batch-size", "batch size", "floor(h/2)", "a.b", "n**2", "(" * 999 + "n", "1//0"])
def test_text_that_is_no_formula_is_one_symbol(text):
    assert symbol_name(parse_dim(text)) == text


@pytest.mark.parametrize("text", ["", "?", "-1", "None"])
def test_anonymous_names_are_unknown(text):
    assert parse_dim(text) is UNKNOWN


def test_a_formula_past_the_size_limit_becomes_unknown():
    assert product(symbol(f"a{index}") + 1 for index in range(40)) is UNKNOWN
    assert maximum(*[symbol(f"a{index}") for index in range(40)]) is UNKNOWN


def test_a_formula_is_the_same_object_after_pickling():
    formula = parse_dim("max(a//3, b%c) + 2*a*b")
    assert pickle.loads(pickle.dumps(formula)) is formula
