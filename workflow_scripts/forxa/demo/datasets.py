"""A dump and a labelled data set for every task kind, in the synthetic language. No sentence occurs twice in them."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, islice, pairwise
from pathlib import Path
from xml.sax.saxutils import escape

from forxa.demo.language import CONTRACTIONS, ENTITY_TITLES, SyntheticLanguage, Word
from forxa.files import write_text_atomically
from forxa.formats.records import TextRecord, serialize_records
from forxa.formats.squad import Answer, Question, serialize_questions

ARTICLE_COUNT = 400
SENTENCES_PER_PARAGRAPH = 12
SENTENCES_PER_CONTEXT = 4
PAIR_COUNTS = {"train": 300, "test": 60}
QUESTION_COUNTS = {"train": 200, "test": 40}
DUMP_FILENAME = "dump.xml"
SentenceStream = Iterator[list[Word]]
SentenceFormatter = Callable[[int, list[Word]], list[str]]  # (sentence id, words) -> lines


def join_forms(words: list[Word]) -> str:
    return " ".join(word.form for word in words)


def format_word_row(words: list[Word], index: int, misc: str = "_") -> str:
    word = words[index]
    head = words.index(word.head) + 1 if word.head else 0
    fields = (index + 1, word.form, word.lemma, word.upos, word.xpos, word.features, head, word.relation, "_", misc)
    return "\t".join(map(str, fields))


def format_comments(sentence_id: int, text: str) -> list[str]:
    return [f"# sent_id = generated-{sentence_id}", f"# text = {text}"]


def format_conllu(sentence_id: int, words: list[Word]) -> list[str]:
    rows = [format_word_row(words, index) for index in range(len(words))]
    return format_comments(sentence_id, join_forms(words)) + rows


def format_running_conllu(sentence_id: int, words: list[Word]) -> list[str]:
    """Return a sentence whose text has contractions and no space before its full stop."""
    rows, text = [], join_forms(words[:-1]) + words[-1].form
    for index, (word, next_word) in enumerate(pairwise(words)):
        if contraction := CONTRACTIONS.get(phrase := join_forms([word, next_word])):
            rows.append(f"{index + 1}-{index + 2}\t{contraction}" + "\t_" * 8)
            text = text.replace(f" {phrase} ", f" {contraction} ", 1)
        rows.append(format_word_row(words, index, "SpaceAfter=No" if next_word is words[-1] else "_"))
    return [*format_comments(sentence_id, text), *rows, format_word_row(words, len(words) - 1)]


def format_columns(label_attribute: str, _sentence_id: int, words: list[Word]) -> list[str]:
    return [f"{word.form}\t{getattr(word, label_attribute)}" for word in words]


# filename: (formatter, sentence count)
WORD_LEVEL_DATASETS: dict[str, tuple[SentenceFormatter, int]] = {
    "pos-train.tsv": (partial(format_columns, "xpos"), 400),
    "pos-test.tsv": (partial(format_columns, "xpos"), 100),
    "ner-train.tsv": (partial(format_columns, "entity"), 400),
    "ner-test.tsv": (partial(format_columns, "entity"), 100),
    "large-train.conllu": (format_conllu, 400),
    "large-dev.conllu": (format_conllu, 50),
    "large-test.conllu": (format_conllu, 100),
    "small-train.conllu": (format_running_conllu, 150),
    "small-test.conllu": (format_running_conllu, 100),
}
FILES = [DUMP_FILENAME, *WORD_LEVEL_DATASETS]


def generate_unique_sentences(language: SyntheticLanguage) -> SentenceStream:
    seen_texts = set()
    while True:
        words = language.generate_sentence()
        text = join_forms(words)
        if text not in seen_texts:
            seen_texts.add(text)
            yield words


def generate_paragraph(sentences: SentenceStream) -> str:
    """Return wikitext in which proper nouns are links."""
    words = [word for sentence in islice(sentences, SENTENCES_PER_PARAGRAPH) for word in sentence]
    return " ".join(f"[[{word.form}]]" if word.upos == "PROPN" else word.form for word in words)


def generate_page(page_id: int, sentences: SentenceStream) -> str:
    introduction, section = generate_paragraph(sentences), generate_paragraph(sentences)
    # The infobox is last: above a lower-case paragraph, extraction would take it for the start of a sentence.
    wikitext = f"{introduction}<ref>generated</ref>\n\n== Dom ==\n{section}\n\n{{{{Infobox|id={page_id}}}}}"
    revision = f"<revision><text>{escape(wikitext)}</text></revision>"
    return f"<page><title>Generated {page_id}</title><ns>0</ns><id>{page_id}</id>{revision}</page>\n"


def generate_pairs(sentences: SentenceStream, path: Path) -> Iterator[TextRecord]:
    """Yield sentence pairs, labelled by whether the second sentence contains a name. The first is a distractor."""
    for first, second in zip(sentences, sentences, strict=True):
        label = "named" if any(word.upos == "PROPN" for word in second) else "plain"
        fields = {"sentence1": join_forms(first[:3]), "sentence2": join_forms(second), "label": label}
        yield TextRecord(path, 0, fields)


def get_person_words(words: list[Word]) -> list[Word]:
    return [word for word in words if word.entity.endswith("PER")]


def count_persons(words: list[Word]) -> int:
    return sum(word.entity == "B-PER" for word in words)


def generate_questions(sentences: SentenceStream, path: Path) -> Iterator[Question]:
    """Yield questions whose answer is the only person in the context."""
    title = ENTITY_TITLES["PER"]
    for index in count():
        answer_sentence = next(words for words in sentences if count_persons(words) == 1)
        distractors = (words for words in sentences if not get_person_words(words))
        texts = [join_forms(words) for words in islice(distractors, SENTENCES_PER_CONTEXT - 1)]
        texts.insert(index % SENTENCES_PER_CONTEXT, join_forms(answer_sentence))
        context = " ".join(texts)
        name = join_forms(get_person_words(answer_sentence))
        answer = Answer(text=name, answer_start=context.index(f"{title} {name}") + len(f"{title} "))
        yield Question(path, f"{path.stem}-{index}", f"{title} ?", context, [answer])


def generate_datasets(output_directory: Path) -> None:
    sentences = generate_unique_sentences(SyntheticLanguage(seed=1))
    for filename, (format_sentence, sentence_count) in WORD_LEVEL_DATASETS.items():
        with write_text_atomically(output_directory / filename) as file:
            for sentence_id, words in enumerate(islice(sentences, sentence_count), 1):
                print(*format_sentence(sentence_id, words), "", sep="\n", file=file)
    with write_text_atomically(output_directory / DUMP_FILENAME) as file:
        file.write("<mediawiki>\n")
        file.writelines(generate_page(page_id, sentences) for page_id in range(1, ARTICLE_COUNT + 1))
        file.write("</mediawiki>\n")
    for split, pair_count in PAIR_COUNTS.items():
        path = output_directory / f"pairs-{split}.tsv"
        with write_text_atomically(path) as file:
            file.writelines(serialize_records(islice(generate_pairs(sentences, path), pair_count)))
    for split, question_count in QUESTION_COUNTS.items():
        path = output_directory / f"questions-{split}.json"
        with write_text_atomically(path) as file:
            file.writelines(serialize_questions(islice(generate_questions(sentences, path), question_count)))
