"""Formulas that fit on a line of plain text: symbols, operators, and simple superscripts and subscripts."""

import re
from html.entities import html5

from forxa.corpus.wikitext.markers import OMISSION, escape_markup

MAX_FORMULA_LENGTH = 200
STYLE_COMMAND = re.compile(
    r"\\(?:math(?:bf|rm|it|sf|cal)|boldsymbol|text(?:rm|bf|it)?|mbox|operatorname)(?![A-Za-z]) *(?:\{([^{}]*)\})?"
    r"|\\(?:(?:script|display|text)style|left|right)(?![A-Za-z])|\\!"
)
SPACE_COMMAND = re.compile(r"\\[ ,;:]|~")
SYMBOL_COMMAND = re.compile(r"\\([A-Za-z]+)")
# TeX commands that name the same character as the HTML entity; Greek letters are recognized by their code points.
ENTITY_NAMES = ("times", "pm", "le", "leq", "ge", "geq", "ne", "approx", "equiv", "nabla", "rightarrow")
TEXT_BY_COMMAND = {
    **{name[:-1]: text for name, text in html5.items() if name.endswith(";") and "\u0391" <= text <= "\u03f5"},
    **{name: html5[f"{name};"] for name in ENTITY_NAMES},
    **{name: name for name in ("sin", "cos", "tan", "log", "ln", "exp", "min", "max")},
    "cdot": "·",
    "infty": "∞",
}
SCRIPT = re.compile(r"([_^]) *(?:\{([^{}_^\\]*)\}|([^{}_^\\ ]))")
UNSUPPORTED_SYNTAX = re.compile(r"[\\{}_^&%]")
TAG_BY_OPERATOR = {"^": "sup", "_": "sub"}


def render_formula(tex: str) -> str:
    """Return wikitext for `tex`, or OMISSION if it needs a layout, as a fraction or an integral does."""
    if len(tex) > MAX_FORMULA_LENGTH:
        return OMISSION
    tex = SYMBOL_COMMAND.sub(lambda match: TEXT_BY_COMMAND.get(match[1], match[0]), tex)
    tex = STYLE_COMMAND.sub(lambda match: match[1] or "", SPACE_COMMAND.sub(" ", tex))
    if UNSUPPORTED_SYNTAX.search(SCRIPT.sub("", tex := " ".join(tex.split()))):
        return OMISSION
    fragments, position = [], 0
    for script in SCRIPT.finditer(tex):
        tag, content = TAG_BY_OPERATOR[script[1]], escape_markup((script[2] or script[3] or "").strip())
        fragments += [escape_markup(tex[position : script.start()].rstrip()), f"<{tag}>''{content}''</{tag}>"]
        position = script.end()
    return "".join(fragments) + escape_markup(tex[position:])
