from hypothesis import given
from hypothesis import strategies as st

from forxa.tasks.lemmas import LemmaRule, LemmaRuleIndex, derive_lemma_rule, derive_lemma_rules

WORDS = st.text("abAİßé", min_size=1, max_size=6)


@given(st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=5), WORDS)
def test_rule_reproduces_lemma_and_index_matches_linear_search(pairs, other_form):
    forms, lemmas = zip(*pairs, strict=True)
    rules = [derive_lemma_rule(form, lemma) for form, lemma in pairs]
    assert [rule.apply(form) for rule, form in zip(rules, forms, strict=True)] == list(lemmas)
    for form in (other_form, forms[0]):
        expected = [index for index, rule in enumerate(rules) if rule.apply(form)]
        assert sorted(LemmaRuleIndex(rules).find_applicable_rules(form)) == expected


def test_rule_generalizes_to_unseen_word():
    assert derive_lemma_rule("Cantaban", "cantar").apply("falaban") == "falar"
    assert derive_lemma_rule("gemacht", "machen").apply("gesagt") == "sagen"
    assert not derive_lemma_rule("cantaban", "cantar").apply("casa")
    assert LemmaRule().apply("Casa") == "Casa"


def test_lower_casing_follows_dotless_i_alphabet_of_treebank():
    rules = derive_lemma_rules(["Su", "İp", "Irmak", "Ev"], ["su", "ip", "\u0131rmak", "_"])
    assert rules[0] == rules[1] == rules[2] and rules[3] is None
    stored_rule = LemmaRule.from_list(rules[0].to_list())
    assert list(map(stored_rule.apply, ["İnek", "I\u0307nek", "ILIK"])) == ["inek", "inek", "\u0131l\u0131k"]
    suffix_rule = derive_lemma_rules(["KAPIYI"], ["kap\u0131"])[0]
    assert LemmaRuleIndex([LemmaRule(), suffix_rule]).find_applicable_rules("ARIYI") == [0, 1]


def test_quoted_name_does_not_change_lower_casing():
    rules = derive_lemma_rules(["Inicio"] * 5 + ["İzmir"], ["inicio"] * 5 + ["İzmir"])
    assert rules[0].apply("Illa") == "illa"
    assert rules[0].to_list() == [True, "", "", "", ""]


def test_rule_stored_without_dotless_i_keeps_its_result():
    assert LemmaRule.from_list([True, "", "", "", ""]).apply("Iİ") == "ii\u0307"
