"""Word counts that are comparable between scripts with and without spaces."""

import re
from collections.abc import Sequence

HAN_RANGES = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
UNSPACED_RANGES = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff"  # Thai, Lao, Tibetan, Myanmar, Khmer, kana
HAN_WORD_LENGTH = 2  # characters
UNSPACED_WORD_LENGTH = 4
HAN_CHARACTER = re.compile(f"[{HAN_RANGES}]")
UNSPACED_CHARACTER = re.compile(f"[{HAN_RANGES}{UNSPACED_RANGES}]")
ESTIMATED_WORD = re.compile(
    rf"[{HAN_RANGES}]{{1,{HAN_WORD_LENGTH}}}|[{UNSPACED_RANGES}]{{1,{UNSPACED_WORD_LENGTH}}}"
    rf"|[^\s{HAN_RANGES}{UNSPACED_RANGES}]+"
)
# No character of those ranges starts with one of these in UTF-8. Deleting them is ten times faster than a search.
OTHER_BYTES = bytes([*range(0xE0), 0xE2])


def count_paragraph_words(paragraphs: Sequence[str]) -> list[int]:
    """Count whitespace-separated strings, and estimate from the length where a script has no spaces."""
    text = "".join(paragraphs)
    has_unspaced_script = text.encode().translate(None, OTHER_BYTES) and UNSPACED_CHARACTER.search(text)
    return list(map(len, map(ESTIMATED_WORD.findall if has_unspaced_script else str.split, paragraphs)))


def count_words(text: str) -> int:
    return count_paragraph_words([text])[0]
