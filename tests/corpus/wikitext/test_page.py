# ruff: noqa: RUF001
import random
import re
from collections import Counter

import pytest

from extraction import PATHOLOGICAL_TEMPLATES, build_pathological_pages
from forxa.corpus.wikitext.page import STATISTIC_NAMES, render_page
from forxa.corpus.wikitext.site import Site

TEMPLATES = {
    "Greet": "<noinclude>Documentation.</noinclude><includeonly>hello {{{1|you}}}{{{end|}}}</includeonly>",
    "Only": "Documentation <onlyinclude>kept</onlyinclude> more",
    "Outer": "{{greet|{{{name}}}}}",
    "Lua": "{{#invoke:Module|main}}",
    "Lang": "{{#invoke:Lang|lang}}",
    "Nowrap": "«{{{1}}}»",
    "Age": "{{#expr:{{CURRENTYEAR}}-{{{1}}}}}",
    "Guarded": "{{#if:{{#invoke:a|b}}|yes|no}}",
    "Unsourced": '<sup class="noprint">[<i>source?</i>]</sup>[[Category:{{#time:Y}}]]',
    "Infobox": '{| class="infobox"\n|-\n| {{{1}}}\n|}',
    "Banner": '<div class="box">This article is a stub.</div>',
    "Lead": "'''{{PAGENAME}}''' has {{formatnum:{{{1}}}}} inhabitants.",
    "Tint": '{{#if:{{{2|}}}|<span style="color:{{{2}}}">}}{{{1}}}{{#if:{{{2|}}}|</span>}}',
    **PATHOLOGICAL_TEMPLATES,
}


def render(wikitext, language="en", templates=None):
    site, counts = Site(templates=templates or {}, template_redirects={"Hi": "Greet"}), Counter()
    site.set_language(language)
    text = "\n".join(block.text for block in render_page(site, "Lugo", wikitext, counts))
    assert set(counts) <= set(STATISTIC_NAMES)
    return text, +counts


@pytest.mark.parametrize(
    ("wikitext", "expected"),
    [
        ("Per l'''Eco'' con '''Gabbiano''' e ''altri''.", "Per l'Eco con Gabbiano e altri."),
        ("Tra l'''Eco'' e dell'''Isola'' e l''''Arca'''.", "Tra l'Eco e dell'Isola e l'Arca."),
        ("The ''Mill'''s wheel and '''''both''''' turn.", "The Mill's wheel and both turn."),
        ("''Hamlet'''s end and ''Lear'''s.", "Hamlet's end and Lear's."),
        ("Lugo ({{lang-la|Lucus}}; {{IPA|x}}) is old.", "Lugo (Lucus) is old."),
        ("L'[[Eco|''Eco'']] e ''[[A|''b'']]''.", "L'Eco e b."),
        ("It is 10<sup>7</sup>, 10<sup>&minus;3</sup> or 10<sup>2.5</sup>.", "It is 10⁷, 10⁻³ or 10^(2.5)."),
        ("H<sub>2</sub>O in the 19<sup>th</sup> m<sup>2</sup>, 2<sup>n</sup>.", "H₂O in the 19th m², 2ⁿ."),
        ("So <math>\\sigma^2 = m_1</math> holds.", "So σ² = m₁ holds."),
        (
            "Use <code>__init__ __FILE__</code> or <nowiki>[[a]] ''b''</nowiki>.",
            "Use __init__ __FILE__ or [[a]] ''b''.",
        ),
        ("See [http://example.org the site] and [[:en:Town|a town]].", "See the site and a town."),
        ("See [[http://example.org the site]] or [[Media:a.ogg|listen]].", "See [the site] or listen."),
        ("See [[:Category:Mills]] and [[wikt:mill|mill]]s.", "See Category:Mills and mills."),
        ("A mill. [[File:a.jpg|thumb|An [[old]]\nmill [http://a.org b]]] It turns.", "A mill. It turns."),
        ("A mill.<ref>Smith</ref>It turns <ref name=a/>.", "A mill. It turns."),
        ("One<br>two <small>(three)</small> <span style='display:none'>0</span>four.", "One two (three) four."),
        ("{{Infobox|id=1}}\n\nxterm is old.", "xterm is old."),
        ("A mill\nthat turns.\nIt is old.", "A mill that turns.\nIt is old."),
        ("A mill.\n{|\n|a\n{|\n|b\n|}\nc\n|}\n* d\n<table><tr><td>e</td></tr></table>It turns.", "A mill.\nIt turns."),
        ("{{Infobox\n|a=b\n}}'''Lugo''' is old.{{unknown|a}} It is{{unknown}} large.", "Lugo is old. It is large."),
        ("It is {{convert|10|to|20|km|mi}} or {{convert|6|ft|2|in|m}}.", "It is 10 to 20 km or 6 ft 2 in."),
        ("It is {{convert|5|-|7|C}} or {{frac|1|1|2}}.", "It is 5–7 °C or 1 1⁄2."),
        ("{{nihongo|Tokyo|東京|Tōkyō}} is {{lang-la|magna}}.", "Tokyo (東京, Tōkyō) is magna."),
        ("<ruby>池<rp>(</rp><rt>いけ</rt><rp>)</rp></ruby>がある。＿＿目次＿＿", "池がある。"),
        ("Текст. __БЕЗ_ОГЛАВЛЕНИЯ__ __بی\u200cفهرست__ __notoc__", "Текст."),
        ("有-{H|zh-cn:a;zh-tw:b}--{A|zh-hans:[[机]];zh-hant:機;}-和-{R|a:b}-。", "有机和a:b。"),
        ("有{{lang|zh|-{A|zh-hans:-{机}-;zh-hant:機}-}}。", "有机。"),
        ("القاهرة ({{IPA|x}}، مصر) مدينة.", "القاهرة (مصر) مدينة."),
        ("池（{{IPA|x}}、いけ）がある。", "池（いけ）がある。"),
        ("او نامه&zwnj;ای و نامه\u200cای و ශ්\u200dරී", "او نامه\u200cای و نامه\u200cای و ශ්\u200dරී"),
        ("AT&amp;T, &amp;lt; and a?b=1&copy=2.", "AT&T, &lt; and a?b=1&copy=2."),
    ],
)
def test_markup_is_rendered_as_a_reader_sees_it(wikitext, expected):
    text, counts = render(wikitext)
    assert text == expected
    assert "dropped_sentences" not in counts


@pytest.mark.parametrize(
    ("wikitext", "expected"),
    [
        ("It is old. It runs for {{length|14}} below. It froze.", "It is old. It froze."),
        ("It froze in January. {{name|a}} built it.", "It froze in January."),
        ("It is approx. {{length|1}} long. It froze.", "It froze."),
        ("Then Dr. Smith and J. R. Jones ran {{length|1}} there. It froze.", "It froze."),
        ("Am 3. Mai lief er {{length|1}} weit. Sie ist alt.", "Sie ist alt."),
        ("It ran (see above. Or below) for {{length|1}}. It froze.", "It froze."),
        ("It ran (for {{length|1}}) there. It froze.", "It froze."),
        ("It opened in 1820{{dash}}1861. It froze.", "It froze."),
        ("It holds 10{{power}} litres. It froze.", "It froze."),
        ("It is {{convert|3|furlong}} long. It froze.", "It froze."),
        ("The canal runs\nfor {{length|14}} below. It froze.", "It froze."),
        ("The canal was built by\n{{name|a}}\nSmith in winter. It froze.", "It froze."),
        ("It froze. Its area is\n:<math>\\frac{a}{b}</math>\nwhere a is large. It melted.", "It froze.\nIt melted."),
        ("{{Biography|name=A}}\nand a miller. It froze.", "It froze."),
        ("It froze. Its parts are:\n* a\n* b\nIt melted.", "It froze.\nIt melted."),
        ("Press [[File:key.svg|12px]] to start. It froze.", "It froze."),
        ("It has an [[unclosed link. It froze.", "It froze."),
        ("It has an {{unclosed call.\n\nIt froze.\n\nIt ends }} here.", "It froze."),
        ("池がある。長さは{{長さ}}、深い。川が流れる。", "池がある。川が流れる。"),
        ("هل هي قديمة؟ طولها {{طول|1}} تقريبا. هي كبيرة.", "هل هي قديمة؟ هي كبيرة."),
        ("यह पुराना है। यह {{x|1}} लंबा है। यह बड़ा है।", "यह पुराना है। यह बड़ा है।"),
        ("ქალაქი ძველია. სიგრძე {{x|1}} არის.", "ქალაქი ძველია."),
    ],
)
def test_damaged_sentence_is_dropped_whole_and_counted(wikitext, expected):
    text, counts = render(wikitext)
    assert text == expected
    assert counts["unmended_holes"] >= counts["dropped_sentences"] >= 1 and counts["dropped_words"] >= 1


@pytest.mark.parametrize(
    ("language", "wikitext", "expected"),
    [
        ("sr", "Мост [[Kategorija:Mostovi|Kameni]] је ту.", "Мост је ту."),
        ("de", "Die [[Bild:Mühle|mini|Rad]] Mühle.", "Die Mühle."),
        ("unknown", "Мост је ту. [[Kategorija:Mostovi|Kameni]] [[en:Bridge]]", "Мост је ту."),
        ("fi", "[[YK:n päivä|Juhla]] ja [[SM:n ottelu]]un.", "Juhla ja SM:n otteluun."),
    ],
)
def test_link_prefix_is_resolved_by_language(language, wikitext, expected):
    assert render(wikitext, language)[0] == expected


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("{{greet}}", "hello you"),
        ("{{ Template:greet |[[a|b=c]]| end = ! }}", "hello b=c!"),
        ("{{hi|1=a=b}}", "hello a=b"),
        ("{{outer|name={{only}}}}", "hello kept"),
        ("{{lang|la|fossa}}", "fossa"),
        ("{{nowrap|a}}", "«a»"),
        ("{{tint|a|red}}", "a"),
        ("a{{unsourced}}", "a"),
        ("{{#switch:b|a=1|b|c=2|#default=3}} {{#switch:z|a=1|4}} {{#switch:01|1=5}}", "2 4 5"),
        ("{{#ifeq:1.0|1|a|b}} {{#if: |a|b}} {{#ifexpr:2>1|c|d}} {{#iferror:{{#expr:1/0}}|e}}", "a b c e"),
        ("{{ucfirst:a}} {{padleft:7|3}} {{safesubst:lc:B}} {{#tag:ref|c}}d", "A 007 b d"),
    ],
)
def test_defined_template_is_expanded(call, expected):
    assert render(f"Say {call} now.", templates=TEMPLATES)[0] == f"Say {expected} now."


@pytest.mark.parametrize(
    "call",
    ["{{lua}}", "{{age|1990}}", "{{guarded}}", "{{#time:Y}}", "{{outer}}", "{{loop}}", "{{Bomb30}}", "{{#expr:1/0}}"],
)
def test_template_that_cannot_be_expanded_drops_only_its_sentence(call):
    text, counts = render(f"Say {call} now. Then {{{{greet}}}}.", templates=TEMPLATES)
    assert (text, counts["dropped_sentences"]) == ("Then hello you.", 1)


def test_defined_template_that_fails_is_not_taken_for_an_annotation():
    assert render("It opened in{{lua}}. It froze.", templates=TEMPLATES)[0] == "It froze."


def test_everything_left_out_is_counted():
    wikitext = "{{banner}}\n{{infobox|a}}\n{{lead|98000}}<ref>a</ref> It ({{IPA|b}}) is old.\n* c\n[[File:d.png]]\n|e"
    text, counts = render(wikitext, templates=TEMPLATES)
    assert text == "Lugo has 98000 inhabitants. It is old."
    names = ["dropped_blocks", "tables", "footnotes", "dropped_asides", "list_items", "images", "lines_with_markup"]
    assert counts == dict.fromkeys(names, 1)


def test_pathological_markup_leaves_the_preceding_paragraph():
    for label, wikitext in build_pathological_pages(3000).items():
        assert render(f"It froze.\n\n{wikitext}", templates=TEMPLATES)[0].startswith("It froze."), label


def test_random_markup_leaves_no_marker_and_keeps_other_paragraphs():
    fragments = [
        *("{{", "}}", "{{{", "}}}", "[[", "]]", "[", "]", "|", "=", "''", "'''", "<ref>", "</ref>", "<sup>", "</sup>"),
        *("<b>", "<math>", "</math>", "-{", "}-", "(", ")", ".", ",", ":", "&#2;"),
        *("greet", "#if:", "File:", "http://a.org ", "Word", "word", " ", " ", "\n", "\n\n", "{{x}}", "{{x|1}}", "。"),
    ]
    rng = random.Random(0)
    for _ in range(2000):
        wikitext = "".join(rng.choices(fragments, k=rng.randint(1, 25)))
        text, _ = render(f"It froze.\n\n{wikitext}", "unknown", TEMPLATES)
        assert text.startswith("It froze.") and not re.search(r"[\x00-\x09]", text), wikitext
