import openpyxl
import pytest

from forxa.errors import ForxaError
from forxa.formats.reader import describe_sentence_layout, read_sentences, serialize_sentences
from forxa.formats.registry import SENTENCES, detect_format
from support import FILE_VARIANTS, run_expecting_error, run_forxa, write_file

GOLD = [[("Uxía", "B-PER"), ('"', "O"), ("#", "O"), (",", "O"), ("Lugo", "B-LOC")], [("#festa", "O"), ("1", "O")]]
# By name: the text before the first sentence, before each sentence, a row, and the text after each sentence.
LAYOUTS = {
    "documented": ("", "", "{word}\t{label}", "\n"),
    "comments": ("# Exported on Monday\n\n", "# sent_id = 1\n# text = a b\n", "{word}\t{label}", "\n"),
    "comments and spaces": ("", "# newdoc\n# source unknown\n", "{word} {label}", "\n"),
    "index": ("", "", "{index}\t{word}\t{label}", "\n"),
    "index without blank lines": ("", "", "{index}\t{word}\t{label}", ""),
    "index, POS and chunk": ("", "", "{index} {word} NN B-NP {label}", "\n"),
    "Universal NER": ("# newdoc id = a\n", "# sent_id = a-1\n", "{index}\t{word}\t{label}\t-\t-", "\n"),
    "GermEval": ("", "#\thttp://example.org/a\t[2009-10-17]\n", "{index}\t{word}\t{label}\tB-ORG", "\n"),
    "CoNLL-2003": ("-DOCSTART- -X- -X- O\n\n", "# sent_id = 1\n", "{word} NN B-NP {label}", "\n"),
    "label before POS": ("", "", "{word}\t{label}\tNOUN", "\n"),
    "label before dashes": ("", "", "{word}\t{label}\t-", "\n"),
    "label first": ("", "", "{label}\t{word}", "\n"),
    "header": ("Tag\tTOKEN\tnote\n", "", "{label}\t{word}", "\n"),
    "records header": ("text\tlabel\n", "", "{word}\t{label}", "\n"),
    "unknown header": ("Vocábulo\tClase\n", "", "{word}\t{label}", "\n"),
    "title": ("My corpus\n\nword\tner\n", "", "{word}\t{label}", "\n"),
    "spreadsheet quotes": ("", "", "{escaped}\t{label}", "\t\n"),
    "all quoted": ('"word"\t"tag"\n', "", '{quoted}\t"{label}"', '""\t""\n'),
    "commas": ("", "", "{escaped},{label}", ",\n"),
    "commas without quotes": ("", "", "{word},{label}", "\n"),
    "semicolons": ("Corpus;;\n#;Word;NER\n", "", "{index};{escaped};{label}", ";;\n"),
    "sentence numbers": ("Sentence #,Word,POS,Tag\n", "", "{sentence},{escaped},NN,{label}", ""),
}


def format_file(name, relabel=lambda label: label):
    file_prefix, sentence_prefix, row, sentence_suffix = LAYOUTS[name]
    text = file_prefix
    for number, words in enumerate(GOLD, 1):
        text += sentence_prefix
        for index, (word, label) in enumerate(words, 1):
            quoted = '"' + word.replace('"', '""') + '"'
            cells = {"word": word, "quoted": quoted, "escaped": quoted if word in '",' else word}
            sentence = f"Sentence: {number}" if index == 1 else ""
            text += row.format(index=index, label=relabel(label), sentence=sentence, **cells) + "\n"
        text += sentence_suffix
    return text


def read_words(path, columns=None):
    sentences = read_sentences(path, columns)
    return [list(zip(sentence.get_column("form"), sentence.get_column("ner"), strict=True)) for sentence in sentences]


@pytest.mark.parametrize("variant", ["bom", "crlf", "decomposed", "no final newline"])
@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_words_and_labels(tmp_path, name, variant):
    path = write_file(tmp_path / "gold", FILE_VARIANTS[variant](format_file(name)))
    assert read_words(path) == GOLD
    assert detect_format(path) is SENTENCES


@pytest.mark.parametrize(("replaced", "expected"), [({"B-LOC"}, (100, 50)), ({"B-LOC", "B-PER"}, (0, 0))])
@pytest.mark.parametrize("name", LAYOUTS)
def test_predictions_are_scored_in_the_gold_layout(tmp_path, forxa_json, name, replaced, expected):
    gold_path = write_file(tmp_path / "gold", format_file(name))
    predictions = [
        sentence.strip_annotations().replace_column("ner", ["O" if label in replaced else label for _, label in words])
        for sentence, words in zip(read_sentences(gold_path), GOLD, strict=True)
    ]
    external_text = format_file(name, lambda label: "O" if label in replaced else label)
    for text in ("".join(serialize_sentences(predictions)), external_text):
        scores = forxa_json("score", gold_path, write_file(tmp_path / "predicted", text))
        assert (scores["precision"], scores["recall"]) == expected


@pytest.mark.parametrize("name", ["index", "Universal NER", "GermEval", "CoNLL-2003", "header", "commas"])
def test_blanked_labels_are_filled_in_the_gold_column(tmp_path, name):
    sentences = read_sentences(write_file(tmp_path / "blank", format_file(name, lambda _: "_")))
    filled = [
        sentence.replace_column("ner", [label for _, label in words])
        for sentence, words in zip(sentences, GOLD, strict=True)
    ]
    gold = read_sentences(write_file(tmp_path / "gold", format_file(name)))
    assert "".join(serialize_sentences(filled)) == "".join(serialize_sentences(gold))


@pytest.mark.parametrize("name", ["documented", "Universal NER", "GermEval", "title"])
def test_tab_separated_file_is_written_back_unchanged(tmp_path, name):
    text = format_file(name)
    assert "".join(serialize_sentences(read_sentences(write_file(tmp_path / "gold", text)))) == text


@pytest.mark.parametrize("name", LAYOUTS)
def test_prepare_and_hold_out_keep_words_and_labels(tmp_path, name):
    source = write_file(tmp_path / "gold", format_file(name))
    run_forxa("prepare", source, source, "--out", tmp_path / "all")
    run_forxa("hold-out", tmp_path / "all", "--share=0.5", "--train", tmp_path / "train", "--dev", tmp_path / "dev")
    assert read_words(tmp_path / "train") == read_words(tmp_path / "dev") == GOLD


@pytest.mark.parametrize(
    ("text", "columns", "expected"),
    [
        ("1\tUni\tB-ORG\tO\n2\tLugo\tI-ORG\tB-LOC\n", {"label": "4"}, [("Uni", "O"), ("Lugo", "B-LOC")]),
        ("Forma;Clase;NER\nvai;VERB;O\n", {"form": "forma", "label": "CLASE"}, [("vai", "VERB")]),
        ("ir\tvai\tVERB\n", {"form": "2"}, [("vai", "VERB")]),
    ],
)
def test_chosen_columns_are_read_and_survive_prepare(tmp_path, text, columns, expected):
    source = write_file(tmp_path / "gold", text)
    run_forxa(
        "prepare", source, *(f"--column={role}={name}" for role, name in columns.items()), "--out", tmp_path / "a"
    )
    assert read_words(source, columns) == read_words(tmp_path / "a") == [expected]


def test_words_with_spaces_do_not_make_a_numbered_file_conllu(tmp_path):
    path = write_file(tmp_path / "gold", "1\tHồ Chí Minh\tB-LOC\t-\t-\n2\tđẹp\tO\t-\t-\n")
    assert read_words(path) == [[("Hồ Chí Minh", "B-LOC"), ("đẹp", "O")]]


def test_workbook_with_a_word_per_row_is_read(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [["My corpus"], ["Word", "Tag"], *GOLD[0], [], ("#festa", "O"), (1, "O")]:
        workbook.active.append(row)
    workbook.save(tmp_path / "gold.xlsx")
    assert read_words(tmp_path / "gold.xlsx") == GOLD


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Universal NER", "tab-separated; words in column 2, labels in column 3 (IOB2)"),
        ("semicolons", "semicolon-separated, header on line 2; words in column 2, labels in column 3 (IOB2)"),
        ("label before POS", "tab-separated; words in column 1, labels in column 3, entity labels in column 2 (IOB2)"),
    ],
)
def test_layout_description(tmp_path, name, expected):
    assert describe_sentence_layout(read_sentences(write_file(tmp_path / "gold", format_file(name)))) == expected


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("1\tvai\tVERB\tir\n", {}, r"gold:1: .* column 3 \('VERB'\) or column 4 \('ir'\).*--column label=3.*label: 3"),
        ("1\tO río baixa cheo\n2\tA ponte é vella\n", {}, "gold:1: column 2 holds sentences"),
        ("tokens,ner_tags\n['a'],['O']\n", {}, "gold:2: column 1 holds sentences"),
        ("word,tag\na,O\nb,\n", {}, "gold:3: this row has no label in column 2"),
        ("a\tO\n#festa\nb\tO\n", {}, "gold:2: this row has 1 column"),
        ("My first corpus\na\tO\nb\tO\n", {}, "gold:1: this row has 3 column"),
        ("1\ta\tO\n\n2\tb\tO\n\n1\tc\tO\n", {}, "gold:3: word 2 follows a blank row"),
        ("1\tO\n2\tO\n3\tB-PER\n", {}, "column 1 holds word indices"),
        ("1\t\tB-PER\tO\n2\t\tO\tO\n", {}, "gold:1: this row has no word in column 2"),
        ("a\tO\n", {"label": "3"}, "no column label=3"),
        ("a\tO\n", {"form": "1", "label": "1"}, "both column 1"),
        ("a\tO\n", {"text": "1"}, "'text' is not one of: form, label"),
    ],
)
def test_unreadable_layout_is_rejected_with_its_cause(tmp_path, text, columns, message):
    with pytest.raises(ForxaError, match=message):
        read_sentences(write_file(tmp_path / "gold", text), columns)


def test_prepare_rejects_files_with_different_columns(tmp_path):
    paths = [write_file(tmp_path / name, format_file(name)) for name in ("documented", "index")]
    assert "differ in number or order" in run_expecting_error("prepare", *paths, "--out", tmp_path / "all")


@pytest.mark.parametrize(("header", "tags"), [("Verba\tClase", "DET NOUN"), ("VERBA\tCLASE", "det noun")])
def test_unknown_header_above_pos_tags_is_never_a_word(tmp_path, header, tags):
    path = write_file(tmp_path / "tags.tsv", "{}\no\t{}\ncan\t{}\n".format(header, *tags.split()))
    with pytest.raises(ForxaError, match=r"tags.tsv:1: .* could be a column name or a label.*label=2"):
        read_sentences(path)
    assert read_sentences(path, {"label": "clase"})[0].get_column("form") == ["o", "can"]
    assert len(read_sentences(path, {"label": "2"})[0]) == 3


@pytest.mark.parametrize("text", ["id,label,source\n1,pos,web\n2,neg,news\n", "id,label\n1,pos\n2,neg\n"])
def test_table_without_words_or_text_is_rejected(tmp_path, text):
    path = write_file(tmp_path / "table.csv", text)
    assert "names no column of words or of text" in run_expecting_error("score", path, path)
