"""The study.yaml that `forxa init` writes."""

import json
import re
from pathlib import Path
from textwrap import indent

import yaml

from forxa.corpus.filters.settings import DEFAULT_FILTER_NAMES
from forxa.settings import load_defaults
from forxa.sources.languages import find_wiki_name, get_script_code, get_web_source, normalize_language_code
from forxa.sources.treebanks import TreebankRelease
from forxa.study.overlays import merge_overlays, read_overlay
from forxa.study.packaged import WORKFLOW
from forxa.study.shorthand import require_treebank_directory

STUDY_TEMPLATE = """\
# A forxa study. `forxa plan` says what it will cost, and `forxa run` runs it.
# Keys that are not here keep their defaults; docs/configuration.md lists them.
results: results
language: {language}
contact: {contact} # your e-mail address, which Wikimedia asks for

study:
  models: [{models}]
  baseline: xlmr # the others are tested against it
  datasets: [{names}] # each gets a task and a table; name here those that you declare below
  seeds: [1, 2, 3]
  tasks: []
  tables: []
  figures: [curves]
  compare_with_paper: false
  data: {data}

corpus:
  dump: {dump}
  filters: {{{filters}}}
{texts}
# A treebank is REPOSITORY@RELEASE or a folder. With no dev set, a tenth of train becomes one.
datasets:{datasets}
  # entities: {{title: My entities, format: columns, kind: ner, train: ner/train.tsv, test: ner/test.tsv}}

models:
  xlmr: {{encoder: FacebookAI/xlm-roberta-base}}
  adapted: # XLM-R, pre-trained further on the corpus
    init: xlmr
    vocabulary: {vocabulary}
    pretrain: {adaptation_recipe}
  fast: {{}} # a BERT of the same size, pre-trained from nothing

# The fast recipe. Each model stops at the first of max_epochs, tokens and hours.
pretrain:
  max_epochs: 20
  keep_best: true # the weights with the lowest dev loss
{recipe}
figures:
  curves: [adapted, fast]
"""
# The ISO 15924 codes of the scripts of XLM-R's training text. Its vocabulary lacks most characters of the others.
XLMR_SCRIPTS = {
    *("Arab", "Armn", "Beng", "Cyrl", "Deva", "Ethi", "Geor", "Grek", "Gujr", "Guru", "Hang", "Hani", "Hans", "Hant"),
    *("Hebr", "Hira", "Jpan", "Kana", "Khmr", "Knda", "Kore", "Laoo", "Latn", "Mlym", "Mymr", "Orya", "Sinh", "Taml"),
    *("Telu", "Thai"),
}
TRIMMED_VOCABULARY = "trim # keeps the subwords that the corpus uses; for a script that XLM-R lacks, use replace"
REPLACED_VOCABULARY = "replace # trains a new one, since XLM-R lacks the script {script}"
NO_TEXTS = "  texts: [] # files, directories, globs, archives, URLs or hf://datasets/ paths\n"
WEB_TEXTS_TEMPLATE = """\
  texts:
    - source: {source}
      max_words: 1000000000
  licence: {licence}
  shards: 16 # parallel jobs for filtering and tokenization
  train_share: 0.99

vocabulary:
  sample_mb: 1000
"""
NO_DUMP = "null # this language has no Wikipedia; to pre-train, list texts and have adapted in study.models"


def render_study_template(
    language_code: str, treebanks: list[str], should_add_web: bool = False, contact: str | None = None
) -> str:
    language = normalize_language_code(language_code)
    wiki, script = find_wiki_name(language), get_script_code(language)
    has_corpus = wiki or should_add_web
    datasets = assign_dataset_names(treebanks)
    dataset_lines = [
        f"\n  {quote_yaml_string(name)}: {{treebank: {quote_yaml_string(treebank)}}}"
        for name, treebank in datasets.items()
    ]
    fast_overlay = read_overlay(WORKFLOW / "experiments/fast.yaml")
    adaptation_recipe = fast_overlay["models"]["continued"]["pretrain"]
    licence = "CC BY-SA and ODC-By 1.0" if wiki else "ODC-By 1.0"
    text = STUDY_TEMPLATE.format(
        language=quote_yaml_string(language),
        contact=quote_yaml_string(contact) if contact else "null",
        models="xlmr, adapted, fast" if has_corpus else "xlmr, mbert",
        data="XLM-R, and encoders pre-trained to a budget" if has_corpus else "multilingual encoders",
        dump=load_defaults()["corpus"]["dump"].format(wiki=wiki) if wiki else NO_DUMP,
        filters=", ".join(f"{name}: true" for name in DEFAULT_FILTER_NAMES),
        texts=WEB_TEXTS_TEMPLATE.format(source=get_web_source(language), licence=licence)
        if should_add_web
        else NO_TEXTS,
        names=", ".join(map(quote_yaml_string, datasets)),
        datasets="".join(dataset_lines) or "\n  # main: {treebank: UD_Language-Name@r2.14}",
        vocabulary=TRIMMED_VOCABULARY if script in XLMR_SCRIPTS else REPLACED_VOCABULARY.format(script=script),
        adaptation_recipe=yaml.safe_dump(adaptation_recipe, sort_keys=False, default_flow_style=True).strip(),
        recipe=indent(yaml.safe_dump(fast_overlay["pretrain"], sort_keys=False), "  "),
    )
    merge_overlays([yaml.safe_load(text)])  # raises if the study is invalid, before the file is written
    return text


def assign_dataset_names(treebanks: list[str]) -> dict[str, str]:
    """Return `treebanks` by unique dataset name, with directories made absolute."""
    defaults = load_defaults()
    # An overlay entry with one of these names would be merged into the default entry.
    reserved_names = {*defaults["datasets"], *defaults["tasks"], *defaults["tables"]}
    datasets: dict[str, str] = {}
    for treebank in treebanks:
        if release := TreebankRelease.from_string(treebank):
            release.require_known_name()
        else:
            require_treebank_directory(Path(treebank).expanduser())
        base_name = release.name if release else Path(treebank).name
        name = re.sub("[^a-z0-9]+", "_", base_name.lower()).strip("_")
        if not name or name in datasets or name in reserved_names:
            name = f"treebank{len(datasets) + 1}"
        datasets[name] = str(release or Path(treebank).expanduser().resolve())
    return datasets


def quote_yaml_string(text: str) -> str:
    """Quote `text` only if YAML would not parse it as that string: Norwegian's code `no` parses as false."""
    is_plain_scalar = re.fullmatch(r"\w[\w.@-]*", text) and yaml.safe_load(text) == text
    return text if is_plain_scalar else json.dumps(text, ensure_ascii=False)
