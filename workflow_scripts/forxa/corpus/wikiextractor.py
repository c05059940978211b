"""The exchange format of wikiextractor, which assembles the sections of a rendered page.

The text is already rendered, so GUARD is inserted wherever wikiextractor would read it as markup or delete a space.
"""

import html
import json
import re
import sys
from collections.abc import Iterator, Sequence

from forxa.corpus.readers.wikipedia import Page
from forxa.corpus.wikitext.page import Block
from forxa.corpus.wikitext.sentences import is_terminated

GUARD, HEADING_END, ARTICLE_START = "\x01", "\x08", "\x0e"  # XML forbids these, so no dump contains them
# GUARD is inserted after the first character of each.
MISREAD_STRINGS = ("<", ">", "[", "{", "&", "=", "'", "_", "..", "« ", " »", " :", " ]")
WORD_INITIAL_PUNCTUATION = re.compile(r"[.,](?<= .)(?=\w)")
# wikiextractor drops titles that start with the template namespace's name, which is empty unless it is declared.
XML_HEADER = '<mediawiki>\n<siteinfo>\n<namespace key="10">#</namespace>\n</siteinfo>\n'
PAGE_TEMPLATE = "<page>\n<title>Articles</title>\n<ns>0</ns>\n<id>{id}</id>\n<text>{text}\n</text>\n</page>\n"


def build_command(process_count: int) -> list[str]:
    command = [sys.executable, "-m", "wikiextractor.WikiExtractor", "/dev/stdin", "--output", "-", "--json", "--quiet"]
    return [*command, "--no-templates", "--html-safe", "", "--processes", str(process_count)]


def format_block(block: Block) -> str:
    text = GUARD + WORD_INITIAL_PUNCTUATION.sub(lambda match: GUARD + match[0], block.text) + GUARD
    for string in MISREAD_STRINGS:
        text = text.replace(string, string[0] + GUARD + string[1:])
    if not block.heading_level:
        return text
    delimiter = "=" * (block.heading_level + 2)
    return f"{delimiter}{text}{HEADING_END}{delimiter}"


def format_article(page: Page, blocks: Sequence[Block]) -> str:
    """Start with a top-level section, which ends the sections of the previous article and holds the id and title."""
    header = f"=={ARTICLE_START}a==\n{f'{page.id} {page.title}'.encode().hex()}"
    return "\n".join([header, *map(format_block, blocks)])


def encode_articles(index: int, articles: Sequence[str]) -> bytes:
    """Return one page with all `articles`, since wikiextractor has a high cost per page.

    `index` must differ between consecutive calls, or it takes the pages for revisions of one page.
    """
    return PAGE_TEMPLATE.format(id=index, text=html.escape("\n".join(articles), quote=False)).encode()


def decode_articles(json_line: bytes) -> Iterator[tuple[dict[str, str], int]]:
    """Yield each article in a line of wikiextractor's output, with its number of headings."""
    for section in json.loads(json_line)["text"].replace(GUARD, "").split(ARTICLE_START)[1:]:
        _, encoded_title, *section_lines = section.split("\n")
        lines, heading_count = [], 0
        for line in section_lines:
            text, heading_end, period = line.partition(HEADING_END)
            if text:
                lines.append(text if not heading_end or is_terminated(text) else text + period)
                heading_count += bool(heading_end)
        page_id, title = bytes.fromhex(encoded_title).decode().split(" ", 1)
        yield {"id": page_id, "title": title, "text": "\n".join(lines)}, heading_count
