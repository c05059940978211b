import re
import shutil
import tomllib
from importlib.metadata import EntryPoint

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import forxa
from forxa.formats.document import Document, Sentence, Word
from support import REPOSITORY

spacy = pytest.importorskip("spacy")
FIXTURES = REPOSITORY / "tests/storage/fixtures"
JOINT, NER, SEGMENTER = (str(FIXTURES / name) for name in ("format2/joint", "format2/ner", "format3/joint"))
TEXT = (FIXTURES / "format3/input.txt").read_text(encoding="utf-8")


def make_pipeline(**config):
    nlp = spacy.blank("xx")
    nlp.add_pipe("forxa", config=config)
    return nlp


@pytest.fixture(scope="module")
def nlp():
    return make_pipeline(model=JOINT, entity_model=NER, segmenter=SEGMENTER)


def test_entry_point_names_the_factory():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    factory = EntryPoint("forxa", project["entry-points"]["spacy_factories"]["forxa"], "spacy_factories").load()
    assert factory is spacy.blank("xx").factories["forxa"]


def test_doc_has_the_predictions_of_forxa_load(nlp):
    doc, document = nlp(TEXT), forxa.load(JOINT, segmenter=SEGMENTER)(TEXT)
    assert [sentence.text.strip() for sentence in doc.sents] == [sentence.text for sentence in document.sentences]
    tokens = {token.idx: token for token in doc}
    for sentence in document.sentences:
        for word in sentence.words:
            token = tokens[word.start_char]
            if token._.forxa_words:
                assert word.form in [fields["form"] for fields in token._.forxa_words]
                continue
            assert (token.text, token.lemma_, token.pos_, token.tag_) == (word.form, word.lemma, word.upos, word.xpos)
            assert token.dep_ == (word.deprel if word.head else "ROOT")
            assert token.head.idx == (sentence.words[word.head - 1] if word.head else word).start_char
    entities = forxa.load(NER, segmenter=SEGMENTER)(TEXT).entities
    assert entities
    assert [(span.text, span.label_) for span in doc.ents] == [(entity.text, entity.type) for entity in entities]


def test_contraction_is_one_token_unless_its_words_spell_it():
    from forxa.spacy_component import build_doc

    rows = [
        ("falou", 0, 5, "VERB", 0, "root"),
        ("lle", 5, 8, "PRON", 1, "iobj"),
        ("de", 9, 13, "ADP", 4, "case"),
        ("ela", 9, 13, "PRON", 1, "obl"),
    ]
    words = [
        Word(index, form, start, end, {}, lemma=form, upos=upos, feats="Number=Sing", head=head, deprel=relation)
        for index, (form, start, end, upos, head, relation) in enumerate(rows, 1)
    ]
    text = "faloulle dela"
    doc = build_doc(spacy.blank("xx").vocab, Document(text, [Sentence(text, 0, 13, [], words, [], None)]))
    assert doc.text == text
    assert [(token.text, token.lemma_, token.pos_, token.head.i, token.dep_) for token in doc] == [
        ("falou", "falou", "VERB", 0, "ROOT"),
        ("lle", "lle", "PRON", 0, "iobj"),
        ("dela", "de ela", "PRON", 0, "obl"),
    ]
    assert doc[2].morph.get("Number") == ["Sing"]
    assert [word["upos"] for word in doc[2]._.forxa_words] == ["ADP", "PRON"]


@settings(max_examples=40)
@given(
    st.lists(
        st.sampled_from([*TEXT.split()[:20], *" \n\t\xa0\ufeff\u200b_.", "  ", "\r\n\r\n", "e\u0301", "\U0001f642"])
    )
)
def test_doc_text_equals_the_input(nlp, parts):
    text = "".join(parts)
    doc = nlp(text)
    assert doc.text == text
    assert "".join(sentence.text_with_ws for sentence in doc.sents) == text
    assert all(sum(token.head == token for token in sentence) == 1 for sentence in doc.sents)


def test_pipe_keeps_order_and_contexts(nlp):
    texts = [TEXT, "", " \n", TEXT[:40], TEXT[20:]]
    results = list(nlp.pipe(zip(texts, range(5), strict=True), as_tuples=True, batch_size=3))
    assert [(doc.to_json(), context) for doc, context in results] == [
        (nlp(text).to_json(), index) for index, text in enumerate(texts)
    ]


def test_entity_tagger_alone_sets_sentences_and_no_tree(nlp):
    doc, expected = make_pipeline(model=NER, segmenter=SEGMENTER)(" " + TEXT), nlp(" " + TEXT)
    assert not doc.has_annotation("DEP")
    assert [span.text for span in doc.sents] == [span.text for span in expected.sents]
    assert [span.text for span in doc.ents] == [span.text for span in expected.ents]


def test_saved_pipeline_needs_no_original_directory(tmp_path):
    shutil.copytree(SEGMENTER, tmp_path / "joint")
    make_pipeline(model=str(tmp_path / "joint"), entity_model=NER).to_disk(tmp_path / "pipeline")
    shutil.rmtree(tmp_path / "joint")
    spacy.load(tmp_path / "pipeline").to_disk(tmp_path / "pipeline")
    assert (
        spacy.load(tmp_path / "pipeline")(TEXT).to_json()
        == make_pipeline(model=SEGMENTER, entity_model=NER)(TEXT).to_json()
    )


def test_misuse_is_reported(nlp):
    with pytest.raises(forxa.ForxaError, match="add it first"):
        nlp(nlp(TEXT))
    with pytest.raises(forxa.ForxaError, match="does not label entities"):
        make_pipeline(model=JOINT, entity_model=JOINT, segmenter=SEGMENTER)(TEXT)


def test_documented_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SEGMENTER, "tagger")
    shutil.copytree(NER, "ner-tagger")
    page = (REPOSITORY / "docs/sharing.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert "('naceu', " in capsys.readouterr().out
