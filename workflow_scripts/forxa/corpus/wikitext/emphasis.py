"""Removal of bold and italic markup, keeping the apostrophes that a reader sees beside it."""

import re

APOSTROPHE_RUN = re.compile("(''+)")
ITALIC, BOLD, BOLD_ITALIC = 2, 3, 5


def remove_emphasis(line: str) -> str:
    if "''" not in line:
        return line
    fragments = APOSTROPHE_RUN.split(line)
    texts, lengths = fragments[::2], [len(run) for run in fragments[1::2]]  # texts[index] precedes lengths[index]
    is_bold = is_italic = False
    for index, length in enumerate(lengths):
        markup_length = BOLD if length == 4 else min(length, BOLD_ITALIC)
        # An elision or a possessive beside italics. MediaWiki resolves one per line, and renders a pair as bold.
        follows_letter = length == BOLD and texts[index][-1:].lower() != texts[index][-1:].upper()
        if follows_letter and not is_bold and lengths[index + 1 : index + 2] == [ITALIC]:
            markup_length = ITALIC
        texts[index] += "'" * (length - markup_length)
        lengths[index] = markup_length
        is_bold ^= markup_length != ITALIC
        is_italic ^= markup_length != BOLD
    bold_indices = [index for index, length in enumerate(lengths) if length == BOLD]
    if is_bold and is_italic and bold_indices:
        texts[min(bold_indices, key=lambda index: rank_apostrophe_position(texts[index]))] += "'"
    return "".join(texts)


def rank_apostrophe_position(preceding_text: str) -> int:
    """MediaWiki reads one bold marker as an apostrophe and italics: after a one-letter word, else after any word."""
    if preceding_text.endswith(" "):
        return 2
    return 0 if preceding_text[-2:-1] == " " else 1
