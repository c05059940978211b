"""Comments and the tags whose content is not wikitext. MediaWiki resolves them before any other markup."""

import re

from forxa.corpus.wikitext.formulas import render_formula
from forxa.corpus.wikitext.markers import (
    BLOCK_OMISSION,
    FOOTNOTE,
    OMISSION,
    RESIDUAL_MARKUP,
    SEPARATOR,
    escape_markup,
)

REPLACEMENT_BY_TAG = {
    "ref": FOOTNOTE,
    **dict.fromkeys(["chem", "ce", "hiero", "score", "maplink"], OMISSION),
    **dict.fromkeys(["pre", "source", "syntaxhighlight", "gallery", "timeline", "imagemap", "graph"], BLOCK_OMISSION),
    **dict.fromkeys(["mapframe", "inputbox", "categorytree"], BLOCK_OMISSION),
    **dict.fromkeys(["references", "templatestyles", "templatedata", "section", "indicator"], ""),
}
TAG_NAMES = (*REPLACEMENT_BY_TAG, "math", "nowiki", "includeonly", "noinclude", "onlyinclude")
OPENING_TAG = re.compile(rf"<(?:!--|({'|'.join(TAG_NAMES)})((?:\s[^<>]*|/)?)>)", re.IGNORECASE | re.ASCII)
CLOSING_TAGS = {name: re.compile(rf"</{name}\s*>", re.IGNORECASE) for name in TAG_NAMES}
TRANSCLUSION_TAG = re.compile(r"</?(?:includeonly|noinclude|onlyinclude)\s*/?>", re.IGNORECASE)


def render_extension_tag(name: str, attributes: str, content: str) -> str:
    if name == "nowiki" or (name in ("source", "syntaxhighlight") and "inline" in attributes):
        return SEPARATOR + escape_markup(content.replace("\n", " ")) + SEPARATOR
    if name == "math":
        return render_formula(content)
    return REPLACEMENT_BY_TAG.get(name, "")


def resolve_extension_tags(wikitext: str, is_transcluded: bool = False) -> str:
    """Remove comments, and replace each extension tag by its text or by a marker."""
    if is_transcluded and "<onlyinclude>" in wikitext:
        wikitext = "".join(part.partition("</onlyinclude>")[0] for part in wikitext.split("<onlyinclude>")[1:])
    excluded_name = "noinclude" if is_transcluded else "includeonly"
    fragments, position = [], 0
    unclosed_names = set()  # a failed search for a closing tag is not repeated, so the time is linear
    while opening := OPENING_TAG.search(wikitext, position):
        fragments.append(wikitext[position : opening.start()])
        name, attributes, position = (opening[1] or "").lower(), opening[2], opening.end()
        if not name:
            end = wikitext.find("-->", position)
            position = len(wikitext) if end < 0 else end + len("-->")
            if fragments[-1].endswith("\n") and wikitext.startswith("\n", position):
                position += 1  # a comment on a line of its own does not end the paragraph
        elif attributes.endswith("/"):
            fragments.append(render_extension_tag(name, attributes, ""))
        elif name.endswith(("include", "includeonly")) and name != excluded_name:
            continue
        elif name not in unclosed_names and (closing := CLOSING_TAGS[name].search(wikitext, position)):
            fragments.append(render_extension_tag(name, attributes, wikitext[position : closing.start()]))
            position = closing.end()
        elif name == excluded_name:
            position = len(wikitext)
        else:
            unclosed_names.add(name)
            fragments.append(RESIDUAL_MARKUP)
    return TRANSCLUSION_TAG.sub("", "".join(fragments) + wikitext[position:])
