from support import make_conllu, write_file


def make_sentence(text):
    return make_conllu(*((form, "X", 0, "root") for form in text.split()))


def test_overlap_ignores_case_and_punctuation_and_matches_contractions(tmp_path, forxa_json):
    test_sentences = [
        make_sentence("Un dous , tres catro cinco ."),
        "# text = Veu do mar onte cedo\n" + make_sentence("Veu de o mar onte cedo"),
        make_sentence("Un dous tres catro cinco seis"),
        make_sentence("Un dous"),
    ]
    test_path = write_file(tmp_path / "test", "".join(test_sentences))
    train_path = write_file(tmp_path / "train", make_sentence("e un dous tres catro cinco"))
    corpus_path = write_file(tmp_path / "corpus", '{"text": "Ela veu do mar onte cedo. Un dous tres catro cinco"}')
    counts = forxa_json("overlap", test_path, "--train", train_path, "--corpus", corpus_path)
    assert counts == {"sentences": 4, "in_train": 1, "in_corpus": 2}
