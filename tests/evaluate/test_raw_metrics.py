import lzma
import random
import unicodedata

import pytest
from udtools import udeval

from forxa.evaluate.scoring import count_file_matches
from support import make_conllu, require_test_data, require_treegal, run_expecting_error, write_file

OFFICIAL_NAMES = {"feats": "ufeats", "lemma": "lemmas"}


def compute_official_scores(gold_path, predicted_path):
    scores = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in (gold_path, predicted_path)))
    names = {official_name: name for name, official_name in OFFICIAL_NAMES.items()}
    return {names.get(name.lower(), name.lower()): 100 * score.f1 for name, score in scores.items()}


def make_random_sentence(rng, tokens):
    """`tokens` are (form, word forms). Labels come from small sets, so that two files often agree."""
    word_count = sum(len(words) or 1 for _, words in tokens)
    lines, word_id = [], 0
    for form, words in tokens:
        if words:
            lines.append(f"{word_id + 1}-{word_id + len(words)}\t{form}" + "\t_" * 8)
        for word in words or [form]:
            word_id += 1
            head = max(word_id - rng.choice([1, 1, 1, 2]), 1) if word_id > 1 else 0
            relation = rng.choice(["obj", "obj", "obj:x", "det", "punct"]) if head else "root"
            deps = f"{head}:{relation}" + rng.choice(["", "", f"|{word_count}:obj:x>det", "|1.1:obj", f"|{head}:obj"])
            tags = [rng.choice(values) for values in ("aab_", "XXXY", "xxxy", ["Case=Nom", "Case=Nom|Other=Yes", "_"])]
            lines.append("\t".join([str(word_id), word, *tags, str(head), relation, deps, "_"]))
        if rng.random() < 0.05:
            lines.append(f"{word_id}.1\tempty" + "\t_" * 8)
    return "\n".join(lines) + "\n\n"


def resegment_tokens(rng, sentences, error_rate):
    """Merge, split and re-expand tokens, and move sentence boundaries, each with probability `error_rate`."""
    output = [[]]
    for tokens in sentences:
        for index, (form, words) in enumerate(tokens):
            if output[-1] and (index == 0) != (rng.random() < error_rate / 2):
                output.append([])
            if output[-1] and rng.random() < error_rate:
                form, words = output[-1].pop()[0] + rng.choice(["", " "]) + form, []
            if len(form) > 1 and " " not in form and rng.random() < error_rate:
                offset = rng.randrange(1, len(form))
                output[-1].append((form[:offset], []))
                form, words = form[offset:], []
            if " " not in form and rng.random() < error_rate:
                words = rng.choices([form[0], form[-1].upper(), form, *words], k=rng.choice([0, 2, 3]))
            output[-1].append((form, words))
    return output


def write_random_file(path, rng, sentences):
    return write_file(path, "".join(make_random_sentence(rng, tokens) for tokens in sentences))


@pytest.mark.parametrize("seed", range(20))
def test_random_segmentations_match_official_scorer(tmp_path, forxa_json, seed):
    rng = random.Random(seed)
    tokens = [[("".join(rng.choices("abñ", k=rng.randint(1, 3))), []) for _ in range(8)] for _ in range(15)]
    gold = resegment_tokens(rng, tokens, 0.4)
    predicted = resegment_tokens(rng, gold, rng.choice([0.05, 0.2, 0.6]))
    paths = write_random_file(tmp_path / "gold", rng, gold), write_random_file(tmp_path / "predicted", rng, predicted)
    assert forxa_json("score", *paths) == pytest.approx(compute_official_scores(*paths))


@pytest.mark.parametrize(
    "name", ["", "UD_French-Sequoia/fr_sequoia", "UD_Hebrew-IAHLTknesset/he_iahltknesset", "UD_Thai-TUD/th_tud"]
)
def test_resegmented_treebanks_match_official_scorer(tmp_path, forxa_json, name):
    if name:
        content = lzma.decompress(require_test_data(f"data/treebanks/{name}-ud-test.conllu.xz").read_bytes()).decode()
    else:
        content = require_treegal("test").read_text(encoding="utf-8")
    rng, blocks = random.Random(0), content.split("\n\n")[:100]
    gold_path = write_file(tmp_path / "gold", "\n\n".join(blocks) + "\n\n")
    predicted_blocks = []
    for block in blocks:
        if rng.random() < 0.7:
            predicted_blocks.append(block + "\n\n")
            continue
        sentence = udeval.load_conllu_file(str(write_file(tmp_path / "sentence", block + "\n\n")))
        tokens = [
            (
                "".join(sentence.characters[span.start : span.end]),
                [word.columns[1] for word in sentence.words if word.span is span and word.is_multiword],
            )
            for span in sentence.tokens
        ]
        predicted_blocks += [make_random_sentence(rng, part) for part in resegment_tokens(rng, [tokens], 0.1)]
    predicted_path = write_file(tmp_path / "predicted", "".join(predicted_blocks))
    actual, expected = (
        forxa_json("score", gold_path, predicted_path),
        compute_official_scores(gold_path, predicted_path),
    )
    assert actual == pytest.approx({metric: expected[metric] for metric in actual})
    assert actual.keys() >= {"tokens", "sentences", "words", "upos", "alltags", "las", "clas", "mlas", "blex"}
    assert 50 < actual["las"] < actual["words"] < 100


def make_sentences(*texts):
    """Each text is space-separated words, with the tag X unless it follows a slash."""
    words = [[(*word.split("/"), "X")[:2] for word in text.split()] for text in texts]
    return "".join(make_conllu(*((form, tag, "_", "_") for form, tag in sentence)) for sentence in words)


def test_raw_flag_gives_segmentation_scores_of_identical_files(tmp_path, forxa_json):
    path = write_file(tmp_path / "gold", make_sentences("a b"))
    assert forxa_json("score", path, path) == {"upos": 100}
    expected = dict.fromkeys(["tokens", "sentences", "words", "upos", "alltags"], 100)
    assert forxa_json("score", path, path, "--raw") == expected


def test_empty_prediction_is_skipped_only_on_request(tmp_path, forxa_json):
    gold, empty = write_file(tmp_path / "gold", make_sentences("a b")), write_file(tmp_path / "empty", "")
    assert "no sentences" in run_expecting_error("score", gold, empty, "--raw")
    assert forxa_json("score", gold, empty, "--raw", "--if-possible") == {}
    assert forxa_json("compare", gold, gold, empty, "--raw", "--if-possible") == {}


def test_normalization_form_does_not_affect_alignment(tmp_path, forxa_json):
    gold = write_file(tmp_path / "gold", make_sentences("é año ."))
    predicted = write_file(tmp_path / "predicted", unicodedata.normalize("NFD", make_sentences("é año.")))
    assert forxa_json("score", gold, predicted)["words"] == 40


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        (["ab", "c dx"], "predicted:4: found 'dx' where {gold}:5 has 'de'"),
        (["ab"], "predicted:1: found the end of the file where {gold}:4 has 'cde'"),
        (["ab cde f"], "predicted:3: found 'f' where {gold}:5 has the end of the file"),
    ],
)
def test_different_text_is_rejected_with_both_lines(tmp_path, predicted, message):
    gold = write_file(tmp_path / "gold", make_sentences("a b", "c de"))
    path = write_file(tmp_path / "predicted", make_sentences(*predicted))
    assert message.format(gold=gold) in run_expecting_error("score", gold, path)


def test_invalid_range_is_rejected(tmp_path):
    gold = write_file(tmp_path / "gold", make_sentences("ab"))
    predicted = write_file(tmp_path / "predicted", "1-3\tab" + "\t_" * 8 + "\n" + make_sentences("a b"))
    assert "predicted:1: the range 1-3 does not match" in run_expecting_error("score", gold, predicted)


def test_error_analysis_and_column_files_are_rejected(tmp_path):
    gold = write_file(tmp_path / "gold", make_sentences("a b"))
    predicted = write_file(tmp_path / "predicted", make_sentences("ab"))
    assert "error analysis needs gold words" in run_expecting_error("errors", gold, predicted)
    assert "needs CoNLL-U" in run_expecting_error("score", gold, write_file(tmp_path / "columns", "a\tX\n"), "--raw")


def test_entities_are_matched_by_characters(tmp_path, forxa_json):
    def write_entities(name, words):
        rows = [f"{index}\t{form}" + "\t_" * 7 + f"\tNER={label}\n" for index, (form, label) in enumerate(words, 1)]
        return write_file(tmp_path / name, "".join(rows))

    gold = write_entities("gold", [("St.", "B-LOC"), ("Ives", "I-LOC"), ("Ana", "B-PER"), (".", "O")])
    predicted = write_entities("predicted", [("St", "B-LOC"), (".", "I-LOC"), ("Ives", "I-LOC"), ("Ana.", "B-PER")])
    scores = forxa_json("score", gold, predicted)
    assert (scores["precision"], scores["recall"], scores["strict_f1"]) == (50, 50, 50)


def test_comparison_shuffles_units_that_all_files_share(tmp_path, forxa_json):
    gold = write_file(tmp_path / "gold", make_sentences("a", "b", "c", "d", "e"))
    system_a = write_file(tmp_path / "a", make_sentences("a b", "c", "d", "e"))
    system_b = write_file(tmp_path / "b", make_sentences("a/Y", "b c/Y", "d/Y", "e/Y"))
    runs = count_file_matches(gold, [gold, system_a, system_b], [])
    assert [run["sentences"].tolist() for run in runs] == [[[6, 6], [2, 2], [2, 2]], *[[[2, 5], [2, 2], [2, 2]]] * 2]
    result = forxa_json("compare", gold, system_a, system_b)["upos"]
    assert (result["a"], result["b"], result["test"]) == (100, 20, "stratified shuffling")
    assert result["p"] == pytest.approx(2 / 2**3, abs=0.02)


def test_system_without_sentence_boundaries_can_be_compared(tmp_path, forxa_json):
    gold = write_file(tmp_path / "gold", make_sentences(*"a" * 100))
    predicted = write_file(tmp_path / "predicted", make_sentences("a/Y " * 100))
    assert forxa_json("compare", gold, gold, predicted)["upos"]["p"] < 0.001
