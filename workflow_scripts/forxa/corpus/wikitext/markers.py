"""Characters that carry state between the stages of rendering. XML forbids them, so no dump contains one."""

import re

OMISSION = "\x02"  # visible content that cannot be rendered
BLOCK_OMISSION = "\x03"  # the same, but outside the sentence if it starts a line: a gallery, a multi-line template
BARE_OMISSION = "\x04"  # an undefined template with no positional argument; an annotation if it is attached to a word
FOOTNOTE = "\x05"
SEPARATOR = "\x06"  # invisible; prevents the characters on its two sides from forming markup
RESIDUAL_MARKUP = "\x07"  # markup that is unclosed or malformed

OMISSIONS = OMISSION + BLOCK_OMISSION + BARE_OMISSION + RESIDUAL_MARKUP
ANY_OMISSION = re.compile(f"[{OMISSIONS}]")
MARKUP_CHARACTER = re.compile(r"[][{}<>|'_=*#:;!-]|&#?\w{1,32};")


def escape_markup(text: str) -> str:
    """Replace the markup characters of `text` by character references. Existing references are unchanged."""
    return MARKUP_CHARACTER.sub(lambda match: match[0] if match[0][1:] else f"&#{ord(match[0])};", text)
