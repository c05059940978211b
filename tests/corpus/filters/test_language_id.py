import numpy as np
import pytest
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from forxa.corpus.filters import language_id
from forxa.corpus.filters.language_id import encode_sample, find_labels, load_identifier, mark_other_languages
from forxa.errors import ForxaError

GALICIAN = "Onte pola mañá fomos á feira da vila e mercamos unha ducia de ovos, pan de millo e queixo."
SPANISH = "Ayer por la mañana fuimos al mercado del pueblo y compramos una docena de huevos, pan y queso."
PORTUGUESE = "Ontem de manhã fomos à feira da vila e comprámos uma dúzia de ovos, pão de milho e queijo."


def test_batch_scores_equal_py3langid():
    reference = LanguageIdentifier.from_model_file(MODEL_FILE)
    texts = [GALICIAN, "si, claro", SPANISH * 3, "今天的天气很好。", PORTUGUESE.upper()]
    scores = load_identifier().compute_log_likelihoods([b"", *map(encode_sample, texts)])
    assert not scores[0].any()
    for text, row in zip(texts, scores[1:] + reference.nb_pc, strict=True):
        actual = [row[np.equal(reference.nb_classes, label)].max() for label, _ in reference.rank(text)]
        assert actual == pytest.approx([score for _, score in reference.rank(text)], rel=1e-4)


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        ("gl GL glg glg_Latn gl-ES", ["gl"]),
        ("simple", ["en"]),
        ("be-tarask be-x-old", ["be"]),
        ("nb nob", ["no"]),
        ("tl fil", ["tl"]),
        ("sh sr hr", ["bs", "hr", "sr"]),
        ("zh zh-yue cmn_Hani zh-Hant", ["wuu", "yue", "zh"]),
        ("als_Latn sq", ["sq"]),
        ("als ast mwl zh-classical zh-min-nan nds-nl pnb kk-Latn qaa", []),
    ],
)
def test_language_codes_map_to_labels(codes, expected):
    assert {code: find_labels(code) for code in codes.split()} == dict.fromkeys(codes.split(), expected)


def test_invalid_language_code_is_refused():
    with pytest.raises(ForxaError, match="galician"):
        find_labels("galician")


@pytest.mark.parametrize("batch_size", [2, 1000])
def test_mixed_article_loses_only_paragraphs_in_other_languages(monkeypatch, batch_size):
    monkeypatch.setattr(language_id, "PARAGRAPHS_PER_BATCH", batch_size)
    articles = [
        {GALICIAN: False, "The end": False, "": False, PORTUGUESE: True, GALICIAN * 2: False},
        {SPANISH: True, "Lugo": True},
        {SPANISH: True, GALICIAN: False, SPANISH * 2: True},
        {"1492": False},
    ]
    article_indices = np.repeat(np.arange(len(articles)), list(map(len, articles)))
    actual = mark_other_languages([text for article in articles for text in article], article_indices, ["gl"])
    assert actual.tolist() == [is_other for article in articles for is_other in article.values()]
