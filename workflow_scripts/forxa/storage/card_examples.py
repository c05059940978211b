"""The usage example of a model card."""

from typing import Any

PLACEHOLDER_SOURCE = '"path/to/model"'  # forxa publish replaces it with the repository's name

ENCODER_EXAMPLE = f"""\
from transformers import AutoModel, AutoTokenizer

source = {PLACEHOLDER_SOURCE}
tokenizer, model = AutoTokenizer.from_pretrained(source), AutoModel.from_pretrained(source)
print(model(**tokenizer("Your text.", return_tensors="pt")).last_hidden_state.shape)"""
RAW_TEXT_EXAMPLE = """\
for word in model("Your text. It may have several sentences.").words:
    print(word.form, word.lemma, word.upos, word.head, word.deprel)"""
WORDS_EXAMPLE = """\
for words in model.tag([["Your", "words", "."]]):
    print(words)"""
TEXT_EXAMPLE = 'print(list(model.classify(["Your text."])))'
TEXT_PAIR_EXAMPLE = 'print(list(model.classify([("Your first text.", "Your second text.")])))'
QUESTION_EXAMPLE = 'print(model.answer("Your question?", "A text that holds its answer."))'


def select_tagger_example(manifest: dict[str, Any]) -> str:
    tagger = manifest["tagger"]
    if tagger["task"] == "qa":
        return QUESTION_EXAMPLE
    if tagger["task"] == "classify":
        return TEXT_PAIR_EXAMPLE if tagger["texts"] == 2 else TEXT_EXAMPLE
    return RAW_TEXT_EXAMPLE if "segmenter" in manifest["training"] else WORDS_EXAMPLE


def format_usage_example(manifest: dict[str, Any]) -> str:
    if "tagger" not in manifest:
        return f"```python\n{ENCODER_EXAMPLE}\n```\n\nTo train a tagger on it, pass it to `forxa finetune --encoder`."
    code = f"import forxa\n\nmodel = forxa.load({PLACEHOLDER_SOURCE})\n{select_tagger_example(manifest)}"
    return f"```python\n{code}\n```\n\nIn a shell: `forxa tag {PLACEHOLDER_SOURCE} INPUT`."
