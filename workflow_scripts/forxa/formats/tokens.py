"""Surface tokens: the substrings of running text, of which a multiword token stands for several words."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from forxa.formats.conllu import ConlluSentence, is_comment_row, normalize_form
from forxa.formats.sentence import Sentence

PARAGRAPH_COMMENTS = ("newpar", "newdoc")


class TokenSpan(NamedTuple):
    """A token as character offsets into a text."""

    start: int
    end: int
    words: tuple[str, ...] = ()  # empty unless it is a multiword token


class Token(NamedTuple):
    """A token of a treebank, in NFC and with single spaces."""

    form: str
    words: tuple[str, ...]  # empty unless it is a multiword token
    has_space_after: bool


def get_tokens(sentence: Sentence) -> list[Token]:
    """Spacing comes from `# text` if that consists of the tokens' forms, and otherwise from SpaceAfter."""
    if not isinstance(sentence, ConlluSentence):
        return [Token(form, (), True) for form in map(normalize_form, sentence.get_column("form")) if form]
    tokens, misc_index = [], sentence.layout.indices.get("misc")
    for row_index, form, words in sentence.iterate_tokens():
        attributes = [] if misc_index is None else sentence.rows[row_index][misc_index].lower().split("|")
        if form := normalize_form(form):
            words = list(filter(None, map(normalize_form, words)))
            tokens.append(Token(form, tuple(words) if len(words) > 1 else (), "spaceafter=no" not in attributes))
    _, *texts = sentence.get_texts()
    return align_spacing(tokens, normalize_form(texts[0])) if texts else tokens


def align_spacing(tokens: list[Token], text: str) -> list[Token]:
    """A `text` with a space after every token is tokenized, and does not override SpaceAfter."""
    if text == " ".join(token.form for token in tokens):
        return tokens
    aligned, offset = [], 0
    for token in tokens:
        if not text.startswith(token.form, offset):
            return tokens
        offset += len(token.form)
        has_space_after = text[offset] == " " if offset < len(text) else token.has_space_after
        aligned.append(token._replace(has_space_after=has_space_after))
        offset += has_space_after
    return aligned


def has_running_text(sentences: Iterable[Sentence]) -> bool:
    """Test whether a segmenter can be learnt: in some sentence, two tokens have no space between them."""
    return any(not token.has_space_after for sentence in sentences for token in get_tokens(sentence)[:-1])


def join_tokens(tokens: Iterable[Token]) -> str:
    return "".join(token.form + " " * token.has_space_after for token in tokens)


def is_paragraph_start(sentence: Sentence) -> bool:
    return any(is_comment_row(row) and row[0].lstrip("# ").startswith(PARAGRAPH_COMMENTS) for row in sentence.rows)


def build_running_text(sentences: Sequence[Sentence]) -> str:
    """Return a treebank's text, in which only `# newpar` and `# newdoc` leave a boundary: a blank line."""
    paragraphs: list[list[Token]] = [[]]
    for sentence in sentences:
        if is_paragraph_start(sentence):
            paragraphs.append([])
        paragraphs[-1] += get_tokens(sentence)
    return "\n\n".join(join_tokens(tokens).rstrip() for tokens in paragraphs if tokens) + "\n"
