# ruff: noqa: RUF001
import bz2
import json
import os
import re
import resource
import signal
import subprocess
import sys
import time
import unicodedata
from pathlib import Path

import psutil
import pytest

from support import make_dump, make_page, require_test_data, run_expecting_error, run_forxa, write_file

pytestmark = pytest.mark.slow  # every test starts wikiextractor as a subprocess

TEXT_BY_WIKITEXT = {
    "A empresa AT&T e mais AT&amp;T.": "A empresa AT&T e mais AT&T.",
    "Lugo ten {{formatnum:98000}} habitantes": "Lugo ten 98000 habitantes",
    "Mide {{FORMATNUM:12.5|NOSEP}} km.": "Mide 12.5 km.",
    "Berlín ({{IPA|bɛʁ}}) é a capital": "Berlín é a capital",
    "Berlín ({{IPA|x}}, en alemán) medra.": "Berlín (en alemán) medra.",
    "Berlín ({{IPA|x}}; 1237{{sfn|{{y}}}}) medra.": "Berlín (1237) medra.",
    "Roma (''{{lang|it|Roma}}'') medra.": "Roma (Roma) medra.",
    "A área <math>\\frac{a}{{b}}</math> medra. Queda esta.": "Queda esta.",
    "Usa <code>ls -l</code>, e remata.": "Usa ls -l, e remata.",
    "{{caixa\n|a={{{1}}}<!-- }} -->\n|b=c\n}}\nAno{{CURRENTYEAR}}. Outra frase.": "Outra frase.",
    "Fondo." + "{{a|" * 5000 + "}}" * 5000: "Fondo.",
    "Dise{{cómpre referencia}}.<ref>{{cita|x}}</ref>": "Dise.",
    "Intro.\n== Historia ==\nTexto de '''[[Lugo|aquí]]'''.": "Intro.\nHistoria.\nTexto de aquí.",
    "Viu [[Star Trek: A nova xeración]] onte.\n[[Categoría: Series]]": "Viu Star Trek: A nova xeración onte.",
    "É [[Anexo:Cidades|a maior]] de todas. [[Imaxe:a.png|miniatura]]\n[[en:Town]]": "É a maior de todas.",
    "(Un .22 : « b »....)\n\n<nowiki>* <math>a</math> << {{c}}</nowiki>": (
        "(Un .22 : « b »....)\n* <math>a</math> << {{c}}"
    ),
    "== Baleira ==\n* a\n== Por que? ==\n=== 歴史。 ===\nTexto.": "Por que?\n歴史。\nTexto.",
    unicodedata.normalize("NFD", "Camiño está"): "Camiño está",
    "Os ficheiros formula_1 e x < y > z quedan.": "Os ficheiros formula_1 e x < y > z quedan.",
}


def read_articles(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def test_extract_removes_markup_and_counts_omitted_content(tmp_path, forxa_json):
    dump_path = write_file(tmp_path / "dump.xml", make_dump(*(make_page("A", text) for text in TEXT_BY_WIKITEXT)))
    statistics = forxa_json("extract", dump_path, "--out", tmp_path / "out.jsonl")
    assert [article["text"] for article in read_articles(tmp_path / "out.jsonl")] == list(TEXT_BY_WIKITEXT.values())
    assert statistics["unmended_holes"] == statistics["dropped_sentences"] == 2  # the formula and the year
    assert statistics["dropped_headings"] == 1
    assert statistics["newest_revision"] == "2020-02-01T00:00:00Z"


def test_extract_keeps_only_articles_and_counts_every_page(tmp_path, forxa_json):
    titles = ["Star Trek: A nova xeración", "Modelo atómico", 'AT&T <"a">']
    excluded_pages = [
        make_page("Vello", "#REDIRECCIÓN [[Novo]]", extra='<redirect title="Novo"/>'),
        make_page("Conversa:Lugo", "Ola.", namespace=1),
        make_page("Baleiro", "{{caixa}}"),
    ]
    dump_path = write_file(
        tmp_path / "dump.xml", make_dump(*(make_page(title, "Texto.") for title in titles), *excluded_pages)
    )
    counts = forxa_json("extract", dump_path, "--out", tmp_path / "out.jsonl")
    assert read_articles(tmp_path / "out.jsonl") == [{"id": "7", "title": title, "text": "Texto."} for title in titles]
    assert [counts[key] for key in ("pages", "articles", "redirects", "other_namespaces", "empty")] == [6, 3, 1, 1, 1]


VALID_DUMP = make_dump(*(make_page(f"A{index}", f"Texto {index}.") for index in range(300)))
MIDPOINT = len(VALID_DUMP) // 2


@pytest.mark.parametrize(
    ("filename", "content", "expected_message"),
    [
        ("partial.xml.bz2", bz2.compress(VALID_DUMP.encode())[:-200], "truncated"),
        ("partial-between-streams.xml.bz2", bz2.compress(VALID_DUMP[:MIDPOINT].encode()), "truncated"),
        ("partial.xml", VALID_DUMP[:MIDPOINT], "truncated"),
        ("error.xml.bz2", "<!DOCTYPE html><html><body>429</body></html>", "HTML page"),
        ("utf16.xml", VALID_DUMP.encode("utf-16"), "UTF-16"),
        ("utf16.xml.bz2", bz2.compress(VALID_DUMP.encode("utf-16")), "UTF-16"),
        ("plain.xml.gz", VALID_DUMP, "not .gz data"),
        ("other.xml", "<feed/>", "not a MediaWiki dump"),
        ("empty.xml", make_dump(), "none of its 0 pages"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_extract_rejects_invalid_dump_and_writes_no_output(tmp_path, filename, content, expected_message):
    dump_path = write_file(tmp_path / filename, content)
    message = run_expecting_error("extract", dump_path, "--out", tmp_path / "out.jsonl")
    assert filename in message and expected_message in message
    assert [path.name for path in tmp_path.iterdir()] == [filename]


def test_extract_and_split_are_independent_of_process_count(tmp_path):
    dump_path = write_file(tmp_path / "dump.xml", b"\xef\xbb\xbf" + VALID_DUMP.replace("\n", "\r\n").encode())
    for process_count in (1, 2):
        run_forxa("extract", dump_path, "--processes", process_count, "--out", tmp_path / f"{process_count}.jsonl")
    assert (tmp_path / "1.jsonl").read_bytes() == (tmp_path / "2.jsonl").read_bytes()
    run_forxa("split", tmp_path / "2.jsonl", "--train", tmp_path / "train", "--dev", tmp_path / "dev")
    assert [article["title"] for article in read_articles(tmp_path / "train")] == [f"A{index}" for index in range(285)]
    assert [article["title"] for article in read_articles(tmp_path / "dev")] == [
        f"A{index}" for index in range(285, 300)
    ]


def test_extract_of_real_dump_has_no_residual_markup(tmp_path, forxa_json):
    dump_path = require_test_data("data/dumps/itwiki-small-dump.xml.gz")
    counts = forxa_json("extract", dump_path, "--out", tmp_path / "out.jsonl")
    assert (counts["pages"], counts["articles"] + counts["empty"]) == (747, 608)
    text = "\n".join(article["text"] for article in read_articles(tmp_path / "out.jsonl"))
    assert not re.findall(r" \(\)|\( ?[,;]|formula_\d|codice_\d|&\w+;|\{\{|\[\[|<ref|[\x00-\x09]", text)
    assert len(text.split()) == counts["words"] > 465_000


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (
            "apostrophe-italics",
            "Scrisse per l'Eco del porto con il nome di Gabbiano per anni.\nLa nave parte dall'isola verde ogni sera.",
        ),
        ("category-alias", "Мост је од камена."),
        ("colon-links", "Joukkue nousi SM:n loppuotteluun keväällä.\nJuhlapäivä on lokakuussa."),
        ("converter-markup", "图书馆有三台打印机，放在后门旁边。"),
        ("exponents", "O encoro garda 4 × 10⁷ litros de auga."),
        ("local-switches", "Die Mühle steht am Bach.\nSie ist alt."),
        ("nowiki-braces", "Un modelo ábrese con {{ no texto.\nO río pasa baixo a ponte.\nE péchase con }} ao final."),
        ("other-brackets", "青池は山の中の池である。白川（しらかわ）がそこから流れる。"),
        (
            "template-glue",
            "The mill worked in 1820–1861 and ground 40 sacks a day.\nThe wheel – made of oak – still turns.",
        ),
        (
            "template-words",
            "The canal runs for 14 km below the mill.\nIts builders called it fossa nova in their letters.\n"
            "It froze three times that winter.",
        ),
        ("unclosed-links", "Primeira frase boa."),
    ],
    ids=lambda value: value if re.fullmatch("[a-z-]+", value) else "",
)
def test_extract_gives_the_text_that_a_reader_sees(tmp_path, case, expected):
    run_forxa("extract", Path(__file__).with_name("dumps") / f"{case}.xml", "--out", tmp_path / "out.jsonl")
    assert [article["text"] for article in read_articles(tmp_path / "out.jsonl")] == [expected]


def test_extract_of_parts_equals_extract_of_whole_dump(tmp_path):
    pages = [
        make_page("A", "Ten {{superficie|4}} de monte."),
        make_page("Modelo:Área", "{{{1}}} km²", namespace=10),
        make_page("B", "Ten {{Modelo:área|5}} de prado."),
        make_page("Modelo:Superficie", "", namespace=10, extra='<redirect title="Modelo:Área"/>'),
    ]
    (tmp_path / "parts").mkdir()
    part_paths = [write_file(tmp_path / f"parts/{index}.xml", make_dump(*pages[index : index + 2])) for index in (0, 2)]

    def extract_texts(*arguments):
        run_forxa("extract", *arguments, "--out", tmp_path / "out.jsonl")
        return [article["text"] for article in read_articles(tmp_path / "out.jsonl")]

    expected = ["Ten 4 km² de monte.", "Ten 5 km² de prado."]
    assert extract_texts(write_file(tmp_path / "whole.xml", make_dump(*pages))) == expected
    assert extract_texts(tmp_path / "parts") == expected
    assert [extract_texts(path, "--templates", tmp_path / "parts")[0] for path in part_paths] == expected


def test_ctrl_c_prints_no_traceback_and_leaves_no_process(tmp_path):
    dump_path = write_file(
        tmp_path / "dump.xml", make_dump(*[make_page("A", "Un texto curto que ocupa unha liña.\n" * 500)] * 500)
    )
    command = [sys.executable, "-m", "forxa", "extract", dump_path, "--processes=1", "--out", tmp_path / "out.jsonl"]
    with psutil.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background test run inherits SIG_IGN
    ) as process:
        while len(children := process.children(recursive=True)) < 4 and process.poll() is None:
            time.sleep(0.02)  # until the renderer, wikiextractor and its two processes run
        os.killpg(process.pid, signal.SIGINT)
        assert (process.communicate(timeout=60)[1], process.returncode) == ("", 130)
    assert not any(child.is_running() for child in children)
    assert list(tmp_path.iterdir()) == [dump_path]


def test_extract_on_a_full_disk_stops_with_the_cause(generated, tmp_path):
    output_path = tmp_path / "articles.jsonl"
    result = subprocess.run(
        [sys.executable, "-m", "forxa", "extract", generated / "dump.xml", "--out", output_path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (result.returncode, result.stderr) == (1, f"forxa extract: cannot write {output_path}: File too large\n")
    assert not [*tmp_path.iterdir()]
