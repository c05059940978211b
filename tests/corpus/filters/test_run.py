import gzip
import json
import random
import re
import unicodedata
from pathlib import Path

import pytest

import filter_accuracy
from forxa.corpus.filters import blocks, run, verdicts
from support import require_test_data, run_expecting_error, run_forxa, write_file

GALICIAN = "Onte pola mañá fomos á feira da vila e mercamos unha ducia de ovos, pan de millo e queixo."
SPANISH = "Ayer por la mañana fuimos al mercado del pueblo y compramos una docena de huevos, pan y queso."
ANY_LANGUAGE = "--other-languages=false"
ALPHABETS = {
    "latin": "abcdefghilmnoprstuv",
    "han": "".join(map(chr, range(0x4E00, 0x5600))),
    "thai": "".join(map(chr, range(0x0E01, 0x0E2F))),
}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def generate_text(rng, word_count, script="latin"):
    words = ("".join(rng.choices(ALPHABETS[script], k=2 if script == "han" else 5)) for _ in range(word_count))
    return (" " if script == "latin" else "").join(words)


def write_articles(name, texts):
    lines = (json.dumps({"id": index, "text": text}) + "\n" for index, text in enumerate(texts))
    return write_file(Path(name), "".join(lines))


def read_texts(name):
    return [json.loads(line)["text"] for line in Path(name).read_bytes().splitlines()]


def filter_texts(texts, *flags):
    run_forxa("filter", write_articles("articles", texts), *flags, "--out=kept", "--statistics=statistics")
    return read_texts("kept")


def test_statistics_follow_each_source_through_each_filter(forxa_json):
    poem = "O vento sopra forte\n\nnos piñeiros da costa, e as gaivotas voan baixo sobre o peirao."
    first = write_articles("first", [f"{GALICIAN}\nInicio | Novas | Tenda | Axuda", poem])
    second = write_articles("second", [SPANISH, unicodedata.normalize("NFD", poem.upper())])
    sources = forxa_json("filter", first, second, "--language=gl", "--out=a", "--out=b")["sources"]
    assert Path("a").read_bytes().splitlines()[1] == first.read_bytes().splitlines()[1]
    assert json.loads(Path("a").read_bytes().splitlines()[0]) == {"id": 0, "text": GALICIAN}
    assert read_texts("b") == []
    assert [(source["articles_before"], source["articles_after"]) for source in sources] == [(2, 2), (2, 0)]
    assert [[step["words_after"] for step in source["filters"]] for source in sources] == [[42, 42, 35], [16, 0, 0]]
    assert sources[0]["filters"][2]["examples"] == ["Inicio | Novas | Tenda | Axuda"]
    assert sources[1]["filters"][0] == {
        "name": "other_languages",
        "words_before": 34,
        "words_after": 16,
        "articles_removed": 1,
        "paragraphs_removed": 1,
        "examples": [SPANISH],
    }


def test_language_that_the_identifier_lacks_is_not_filtered(caplog):
    assert filter_texts([GALICIAN, SPANISH], "--language=ast") == [GALICIAN, SPANISH]
    assert not json.loads(Path("statistics").read_bytes())["language_is_supported"]
    assert "lacks ast" in caplog.text


@pytest.mark.parametrize("script", ALPHABETS)
def test_copies_are_removed_and_partial_overlaps_are_kept(script):
    rng = random.Random(0)
    originals = [generate_text(rng, 100, script) for _ in range(30)]
    overlaps = [text[: len(text) * 2 // 5] + generate_text(rng, 60, script) for text in originals]
    copies = [text[3:50] + generate_text(rng, 2, script) + text[60:] for text in originals]
    assert filter_texts(originals + overlaps + copies, ANY_LANGUAGE) == originals + overlaps


@pytest.mark.parametrize(
    ("script", "pattern"),
    [
        ("latin", "@ é un concello da provincia de @, na rexión de @. Ten # habitantes."),
        ("han", "@是法国@省的一个市镇、属于@区。该市镇总面积#平方公里、#年时的人口为#人。"),
        ("thai", "@เป็นตำบลหนึ่งในอำเภอ@จังหวัด@ประเทศไทย มีประชากรทั้งหมด # คน และมีพื้นที่ประมาณ # ตารางกิโลเมตร"),
    ],
    ids=ALPHABETS,
)
def test_stubs_of_one_pattern_are_removed(script, pattern):
    rng = random.Random(0)

    def fill_slot(match):
        return generate_text(rng, 1, script).title() if match[0] == "@" else str(rng.randrange(3000))

    stubs = [re.sub("[@#]", fill_slot, pattern) for _ in range(1000)]
    kept_texts = filter_texts(stubs, ANY_LANGUAGE)
    assert kept_texts[0] == stubs[0]
    assert len(kept_texts) < 50


@pytest.mark.parametrize("transform", [str.title, str.upper, lambda text: f"{text} 1 2 3 {text[::-1]}"])
def test_capitals_and_numbers_do_not_make_distinct_articles_equal(transform):
    rng = random.Random(0)
    texts = [transform(generate_text(rng, 10)) for _ in range(200)]
    assert filter_texts(texts, ANY_LANGUAGE) == texts


def test_pages_keep_their_text_and_lose_a_footer_that_is_longer():
    rng = random.Random(0)
    bodies, footer = [generate_text(rng, 20) for _ in range(100)], generate_text(rng, 40)
    assert filter_texts([f"{body}\n{footer} {index}" for index, body in enumerate(bodies)], ANY_LANGUAGE) == bodies


def test_copies_do_not_turn_their_original_into_boilerplate():
    rng = random.Random(0)
    text = "\n".join(generate_text(rng, 20) for _ in range(5))
    assert filter_texts([f"{text}\n{generate_text(rng, 2)}" for _ in range(50)], ANY_LANGUAGE)[0].startswith(text)
    assert len(read_texts("kept")) == 1


def test_duplicate_paragraphs_keep_their_first_remaining_occurrence():
    texts = [f"{SPANISH}\nLugo", f"Lugo\n{GALICIAN}\nLugo\nlugo"]
    assert filter_texts(texts, "--language=gl", "--duplicate-paragraphs=true") == [f"Lugo\n{GALICIAN}\nlugo"]


def test_edited_article_keeps_joiners_and_loses_lone_surrogates():
    joined_words = "نامه\u200c\u0627ی ශ්\u200dරී"
    assert filter_texts([f"{joined_words}\ud83d\na | b | c | d", ""], ANY_LANGUAGE) == [joined_words, ""]


@pytest.fixture
def sources(monkeypatch):
    """A file with a BOM and CRLF, an empty one and a compressed one, in blocks of a few articles."""
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1000)
    rng = random.Random(0)
    paragraphs = [generate_text(rng, 8) for _ in range(30)]
    texts = ["\n".join([generate_text(rng, 20), *rng.choices(paragraphs, k=3)]) for _ in range(60)]
    content = write_articles("first", texts + texts[:5]).read_bytes()
    return [
        write_file(Path("first"), b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n\r\n") + b"\n" * 3000),
        write_file(Path("empty"), ""),
        write_file(Path("second.gz"), gzip.compress(content + json.dumps({"text": GALICIAN}).encode())),
    ]


def scan_shards(shard_count, *arguments):
    for shard in range(1, shard_count + 1):
        run_forxa("filter-scan", *arguments, "--shard", shard, "--shards", shard_count, f"--out=scan.{shard}")
    return [f"--scan=scan.{shard}" for shard in range(shard_count, 0, -1)]


@pytest.mark.parametrize("shard_count", [3, 30])
def test_result_does_not_depend_on_the_shard_count(sources, forxa_json, shard_count):
    arguments = [*sources, ANY_LANGUAGE, "--duplicate-paragraphs=true", "--min-repeats=6"]
    expected = forxa_json("filter", *arguments, "--out=expected")
    assert all(step["words_after"] < step["words_before"] for step in expected["sources"][0]["filters"])
    assert read_texts("expected")[-1] == GALICIAN
    assert forxa_json("filter", *arguments, *scan_shards(shard_count, *arguments), "--out=actual") == expected
    assert Path("actual").read_bytes() == Path("expected").read_bytes()


@pytest.mark.slow
def test_result_does_not_depend_on_the_process_count(monkeypatch):
    monkeypatch.setattr(run, "MIN_BYTES_PER_PROCESS", 1)
    rng = random.Random(0)
    texts = [generate_text(rng, 100) for _ in range(100)]
    assert filter_texts(texts * 40, ANY_LANGUAGE, "--processes=2") == texts


def test_scans_of_other_inputs_or_settings_are_refused(sources):
    first_scan, second_scan = scan_shards(2, *sources, ANY_LANGUAGE)

    def get_error(*flags):
        return run_expecting_error("filter", *sources, ANY_LANGUAGE, *flags, "--out=kept")

    assert "shards 2, expected 1" in get_error(first_scan)
    assert "one --scan for each of 2 shards" in get_error(first_scan, first_scan)
    assert "was written with filters" in get_error(first_scan, second_scan, "--boilerplate=false")
    assert "not an output of forxa filter-scan" in get_error("--scan=first")
    write_file(sources[0], sources[0].read_bytes().replace(b"a", b"b", 1))
    assert "first: the file has changed since it was scanned" in get_error(first_scan, second_scan)
    assert not Path("kept").exists()


@pytest.mark.parametrize(
    ("content", "flag", "expected"),
    [
        (b'{"text": "a"}\n\n{"body": "b"}', ANY_LANGUAGE, "articles:3: expected a JSON object"),
        (b'{"text": "a"}\n{"text": "\xf1"}', ANY_LANGUAGE, "articles:2: the line is not UTF-8"),
        (b"\n", "--language=gl", "articles: the file has no text"),
        (json.dumps({"text": SPANISH}), "--language=gl", "other_languages removed 18 words of articles"),
        (b'{"text": "a"}', "--boilerplate=true", "give --language"),
        (b'{"text": "a"}\n' * 3, ANY_LANGUAGE, "the limits are 2 articles"),
    ],
)
def test_invalid_input_is_reported_without_output(monkeypatch, content, flag, expected):
    monkeypatch.setattr(verdicts, "MAX_ARTICLES", 2)
    assert expected in run_expecting_error("filter", write_file(Path("articles"), content), flag, "--out=kept")
    assert list(Path().iterdir()) == [Path("articles")]


@pytest.mark.slow
def test_mixture_keeps_galician_and_loses_other_languages_and_copies():
    mixture = filter_accuracy.build_mixture(require_test_data("data").parent, "test", seed=2)
    removed = {label: fraction for label, (_, fraction) in filter_accuracy.measure_removal(mixture, []).items()}
    assert removed["Galician"] <= 0.02
    assert min(removed["Spanish"], removed["Portuguese"], removed["Copies"]) >= 0.95
