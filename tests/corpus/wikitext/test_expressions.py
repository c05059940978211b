import pytest

from forxa.corpus.wikitext.expressions import evaluate_expression


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("1 + 2 * 3", "7"),
        ("-2 ^ 2", "4"),
        ("2 ^ 3 ^ 2", "64"),
        ("1 / 3", "0.33333333333333"),
        ("-8 mod 3", "-2"),
        ("2.5 round 0", "3"),
        ("1234.5678 round -2", "1200"),
        ("1.5e3", "1500"),
        ("floor(7 / 2) = 3 and not 0", "1"),
        ("-0", "0"),
        ("", ""),
    ],
)
def test_expression_follows_mediawiki_precedence(expression, expected):
    assert evaluate_expression(expression) == expected


@pytest.mark.parametrize("expression", ["1 / 0", "1 +", "(1", "1 2", "word", "9 ^ 9 ^ 9 ^ 9", "nan", "(" * 5000])
def test_invalid_expression_has_no_value(expression):
    assert evaluate_expression(expression) is None
