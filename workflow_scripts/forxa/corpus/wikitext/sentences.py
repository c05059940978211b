"""Removal of the sentences that contain an omission marker.

A boundary is accepted only on clear evidence, because a false one would leave half a sentence in the corpus, whereas a
missed one only removes an intact sentence as well.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

from forxa.corpus.wikitext.markers import ANY_OMISSION, BARE_OMISSION, OMISSIONS, RESIDUAL_MARKUP

# Full-width, Arabic, Urdu, Devanagari, Armenian, Ethiopic, Myanmar, Khmer, Tibetan and Ol Chiki marks.
UNSPACED_TERMINATORS = "\u3002\uff01\uff1f\uff61\u061f\u06d4\u0964\u0965\u0589\u1362\u1367\u104b\u17d4\u0f0d\u1c7e"
TERMINATORS = ".!?…\uff0e" + UNSPACED_TERMINATORS
OPENING_BRACKETS, CLOSING_BRACKETS = "([\uff08\uff3b\u3010\u3014", ")]\uff09\uff3d\u3011\u3015"
CLOSERS = CLOSING_BRACKETS + "\"'»”“\u2019\u203a」』"
COLONS = ":\uff1a"
COMMAS = ",\uff0c\u3001\u060c"
ITEM_SEPARATORS = COMMAS + ";\uff1b\u061b"
MAX_ABBREVIATION_LENGTH = 4
MAX_ABBREVIATION_LENGTH_BEFORE_OMISSION = 6  # as in "approx."; the omitted word gives no evidence
CONTEXT_LENGTH = 40

WORD = re.compile(r"[^\W_]+")
BRACKETS = re.escape(OPENING_BRACKETS + CLOSING_BRACKETS)
PARENTHESIS = re.compile(
    rf"( ?)([{re.escape(OPENING_BRACKETS)}])([^{BRACKETS}]*+)([{re.escape(CLOSING_BRACKETS)}])",
)
FILLER = f" {ITEM_SEPARATORS}{COLONS}"
# Leading items of a parenthesis that have no word, such as a pronunciation before a date of birth.
EMPTY_LEADING_ITEMS = re.compile(rf"[{FILLER}{OMISSIONS}/\"«»“”]*(?:[{ITEM_SEPARATORS}] ?|$)")
EMPTY_LAST_ITEM = re.compile(rf"[;\uff1b\u061b] ?/?[{OMISSIONS}]/?$")
EMPTY_PARENTHESIS_HINT = re.compile(rf"[()\uff08\uff09](?:(?<=[(\uff08])[{FILLER})\uff09]|(?<=[{FILLER}][)\uff09]))")
ATTACHED_ANNOTATION = re.compile(rf"(?<=[^\W\d_]|[,;)\"»”]){BARE_OMISSION}++(?=[ .,;:)]|$)")
TERMINATOR_OR_BRACKET = re.compile(
    rf"([{TERMINATORS}]++)([{re.escape(CLOSERS)}]*+)([{OMISSIONS}]++(?= |$))?( ?)|[{BRACKETS}]"
)


def is_cased(character: str) -> bool:
    return character.lower() != character.upper()


def is_terminated(text: str) -> bool:
    return text.rstrip(f" {CLOSERS}{OMISSIONS}").endswith(tuple(TERMINATORS))


def is_continuation(text: str) -> bool:
    """Return whether `text` cannot start a sentence. Georgian letters are lower case, but have no title case."""
    if text.startswith(tuple(ITEM_SEPARATORS + ".")):
        return not text.startswith("..")
    word = WORD.match(text)
    return bool(word and word[0].islower() and word[0][0].title() != word[0][0])


def repair_parentheses(text: str, counts: Counter[str]) -> str:
    """Remove a parenthesis that has no word, or its wordless items at the start or after the last semicolon."""

    def repair_parenthesis(match: re.Match[str]) -> str:
        space, opening, content, closing = match.groups()
        previous = text[max(match.start() - 1, 0) : match.start()]
        is_function_call = not space and (is_cased(previous) or previous.isdigit())
        if is_function_call or RESIDUAL_MARKUP in content or (opening == "[" and not ANY_OMISSION.search(content)):
            return match[0]
        if leading_items := EMPTY_LEADING_ITEMS.match(content):
            if not ANY_OMISSION.search(leading_items[0]) and leading_items[0].strip(FILLER):
                return match[0]
            counts["dropped_asides"] += bool(ANY_OMISSION.search(leading_items[0]))
            content = content[leading_items.end() :]
        content, removed_count = EMPTY_LAST_ITEM.subn("", content.rstrip(FILLER).lstrip())
        counts["dropped_asides"] += removed_count
        return f"{space}{opening}{content}{closing}" if content else ""

    return PARENTHESIS.sub(repair_parenthesis, text)


def is_sentence_boundary(text: str, match: re.Match[str], words: set[str]) -> bool:
    terminator, closers, annotation, space = match.groups()
    following = text[match.end() : match.end() + CONTEXT_LENGTH]
    if not following.strip(f" {OMISSIONS}") or (terminator[-1] in UNSPACED_TERMINATORS + "\uff0e" and not closers):
        return not (terminator == "\uff0e" and following[:1].isdigit())
    if not space or is_continuation(following):
        return False
    if terminator != "." or closers or annotation:
        return True
    token = text[max(match.start() - CONTEXT_LENGTH, 0) : match.start()].rpartition(" ")[2].rpartition("'")[2]
    token = token.lstrip(OPENING_BRACKETS + '"«“')
    if token.endswith(tuple(CLOSERS + OMISSIONS)):
        return True
    if token.isdigit():  # a short number may be an ordinal
        return len(token) > 2
    if following[0] in OMISSIONS:
        return len(token) > MAX_ABBREVIATION_LENGTH_BEFORE_OMISSION and "." not in token
    if len(token) > MAX_ABBREVIATION_LENGTH and "." not in token:
        return True
    following_word = WORD.match(following)
    if len(token) < 2 or "." in token or following[0].isdigit():
        return False
    if following_word and is_cased(following[0]) and len(following_word[0]) > 1 and following_word[0].lower() in words:
        return True  # a capitalized common word
    return not token.istitle() and len(token) >= (3 if following_word else MAX_ABBREVIATION_LENGTH)


def split_sentences(text: str, counts: Counter[str]) -> Iterator[str]:
    """Yield each sentence with its trailing space. Markers attached to a terminator are removed as annotations."""
    words = set(WORD.findall(text))
    start = depth = 0
    for match in TERMINATOR_OR_BRACKET.finditer(text):
        if not match[1]:
            depth = depth + 1 if match[0] in OPENING_BRACKETS else max(depth - 1, 0)
            continue
        depth = max(depth - sum(map(match[2].count, CLOSING_BRACKETS)), 0)
        if not depth and is_sentence_boundary(text, match, words):
            annotation = match[3] or ""
            has_residual_markup = RESIDUAL_MARKUP in annotation
            counts["footnotes"] += 0 if has_residual_markup else len(annotation)
            yield text[start : match.end(2)] + match[4]
            start = match.end(2) if has_residual_markup else match.end()
    yield text[start:]


def remove_damaged_sentences(text: str, counts: Counter[str]) -> str:
    """Return the paragraph `text` without omission markers, and add what is removed to `counts`."""
    if not ANY_OMISSION.search(text):
        return repair_parentheses(text, counts).strip() if EMPTY_PARENTHESIS_HINT.search(text) else text

    def remove_annotation(match: re.Match[str]) -> str:
        previous = text[match.start() - 1]
        if unicodedata.east_asian_width(previous) == "W" or "\u0e00" <= previous <= "\u17ff":
            return match[0]  # in a script without spaces, every template is attached to a word
        counts["footnotes"] += len(match[0])
        return ""

    counts["lines_with_markup"] += RESIDUAL_MARKUP in text
    kept_sentences = []
    for sentence in split_sentences(
        repair_parentheses(ATTACHED_ANNOTATION.sub(remove_annotation, text), counts), counts
    ):
        omission_count = len(ANY_OMISSION.findall(sentence))
        if not omission_count:
            kept_sentences.append(sentence)
        elif WORD.search(sentence):
            counts["unmended_holes"] += omission_count
            counts["dropped_sentences"] += 1
            counts["dropped_words"] += len(ANY_OMISSION.sub("", sentence).split())
        else:
            counts["dropped_blocks"] += omission_count
    return " ".join("".join(kept_sentences).split())
