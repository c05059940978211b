import pytest

from contraction_rules import count_rules, iterate_tokens, split_token

CONLLU = "# text = x\n1-2\tdo\n1\tde\n2\to\n2.1\tempty\n3\tlado\n4-5\tfaloulle\n4\tfalou\n5\tlle\n6\tcalle\n"


@pytest.mark.parametrize(
    ("form", "expected"),
    [("Do", ["De", "o"]), ("amado", ["amado"]), ("cantoulle", ["cantou", "lle"]), ("valle", ["valle"]), ("x", ["x"])],
)
def test_token_is_split_by_its_longest_known_suffix(form, expected):
    assert split_token(form, count_rules(iterate_tokens(CONLLU))) == expected
