import langcodes
import pytest

from forxa.errors import ForxaError
from forxa.sources.languages import (
    find_wiki_name,
    get_iso_code,
    get_web_source,
    load_language_tables,
    normalize_language_code,
)


@pytest.mark.parametrize(
    ("code", "wiki", "iso_code", "web_subset"),
    [
        ("eu", "euwiki", "eu", "eus_Latn"),
        ("EUS", "euwiki", "eu", "eus_Latn"),
        ("nb", "nowiki", "nb", "nob_Latn"),
        ("no", "nowiki", "no", "nob_Latn"),
        ("nn", "nnwiki", "nn", "nno_Latn"),
        ("be-tarask", "be_x_oldwiki", "be", "bel_Cyrl"),
        ("be_x_old", "be_x_oldwiki", "be", "bel_Cyrl"),
        ("zh-classical", "zh_classicalwiki", "lzh", "lzh_Hani"),
        ("lzh", "zh_classicalwiki", "lzh", "lzh_Hani"),
        ("als", "alswiki", "gsw", "gsw_Latn"),
        ("cmn", "zhwiki", "cmn", "cmn_Hani"),
        ("kmr", "kuwiki", "kmr", "kmr_Latn"),
        ("pt_BR", "ptwiki", "pt", "por_Latn"),
        ("sr-Latn", "srwiki", "sr", "srp_Latn"),
        ("tgl", "tlwiki", "fil", "fil_Latn"),
        ("ar", "arwiki", "ar", "arb_Arab"),
        ("grc", None, "grc", "grc_Grek"),
    ],
)
def test_code_resolves_to_dump_iso_code_and_web_subset(code, wiki, iso_code, web_subset):
    language = normalize_language_code(code)
    assert (find_wiki_name(language), get_iso_code(language)) == (wiki, iso_code)
    assert get_web_source(language) == f"hf://datasets/HuggingFaceFW/fineweb-2/data/{web_subset}/train/*.parquet"


def test_simple_english_uses_its_own_dump_and_the_english_web_corpus():
    assert (find_wiki_name("simple"), get_iso_code("simple")) == ("simplewiki", "en")
    assert "HuggingFaceFW/fineweb/" in get_web_source("simple")


def test_every_wikipedia_has_a_distinct_dump_and_an_iso_code():
    codes = load_language_tables()["wikipedias"]
    assert len({find_wiki_name(normalize_language_code(code)) for code in codes} - {None}) == len(codes) > 300
    unregistered_codes = {code for code in map(get_iso_code, codes) if not langcodes.tag_is_valid(code)}
    assert unregistered_codes <= {"isv", "rsk", "tok"}  # newer than the registry in langcodes 3.5


@pytest.mark.parametrize("code", ["welsh", "xx", "", "und", "x-mine", "eu/..", "e u"])
def test_invalid_code_is_refused(code):
    with pytest.raises(ForxaError, match="language code"):
        normalize_language_code(code)


def test_language_without_a_web_subset_is_refused():
    with pytest.raises(ForxaError, match="FineWeb-2 has no text"):
        get_web_source("akk")
