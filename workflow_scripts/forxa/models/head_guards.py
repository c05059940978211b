"""Makes transformers refuse to load a fine-tuned model as a class whose head was never trained.

transformers initializes a missing tensor at random, but raises an error for one of the wrong shape. So config.json
points it to a second shard, in which each untrained head has an empty tensor. forxa reads only the first shard.
"""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import torch

from forxa.files import write_json
from forxa.models.architectures import is_bert, is_modernbert
from forxa.models.encoder import Encoder
from forxa.storage.model_directory import WEIGHTS_FILENAME
from forxa.storage.weights import write_weights

WEIGHTS_CONFIG_KEY = "transformers_weights"
INDEX_FILENAME = "transformers.safetensors.index.json"
GUARDS_FILENAME = "untrained_heads.safetensors"
LINEAR_HEAD = "classifier.weight"
# Listed, because the fast path does not import transformers.
BERT_HEADS = {LINEAR_HEAD, "qa_outputs.weight", "cls.predictions.transform.dense.weight", "bert.pooler.dense.weight"}
ROBERTA_HEADS = {LINEAR_HEAD, "qa_outputs.weight", "lm_head.dense.weight", "classifier.dense.weight"}
MODERNBERT_HEADS = {LINEAR_HEAD, "head.dense.weight", "head.norm.weight"}
AUTO_CLASS_TASKS = (
    *("TokenClassification", "SequenceClassification", "QuestionAnswering", "MultipleChoice"),
    *("MaskedLM", "CausalLM", "PreTraining", "NextSentencePrediction"),
)


class HeadWeights(NamedTuple):
    names: set[str]  # of weights that the Auto classes add to the encoder
    has_linear_token_head: bool  # whether the token classifier is one linear layer, like forxa's


def find_head_weights(encoder: Encoder) -> HeadWeights:
    if is_bert(encoder.config):
        return HeadWeights(BERT_HEADS if encoder.config["model_type"] == "bert" else ROBERTA_HEADS, True)
    if is_modernbert(encoder.config):
        return HeadWeights(MODERNBERT_HEADS, False)
    import transformers

    names_by_task = {}
    for task in AUTO_CLASS_TASKS:
        with suppress(ValueError), torch.device("meta"):  # the architecture has no such class
            config = transformers.AutoConfig.for_model(**encoder.config)
            model = getattr(transformers, f"AutoModelFor{task}").from_config(config)
            names_by_task[task] = {
                name
                for name, _ in model.named_parameters()
                if name.endswith(".weight") and (".pooler." in name or not name.startswith(model.base_model_prefix))
            }
    names = set().union(*names_by_task.values())
    return HeadWeights(names, names_by_task.get("TokenClassification") == {LINEAR_HEAD})


def write_head_guards(
    directory: Path, encoder: Encoder, weight_prefix: str, stored_names: Collection[str]
) -> dict[str, str]:
    """Write the second shard and the index, given the tensor names of the first. Return the keys for config.json."""
    # A class with a head strips one prefix and finds its pooler. AutoModel finds nothing, and so still loads.
    names = {
        f"{weight_prefix}.{name}" if name.startswith(f"{weight_prefix}.") else name
        for name in find_head_weights(encoder).names
    }
    guards = {name: torch.empty(0) for name in sorted(names.difference(stored_names))}
    write_weights(guards, directory / GUARDS_FILENAME)
    weight_map = dict.fromkeys(stored_names, WEIGHTS_FILENAME) | dict.fromkeys(guards, GUARDS_FILENAME)
    write_json(directory / INDEX_FILENAME, {"metadata": {}, "weight_map": weight_map})
    return {WEIGHTS_CONFIG_KEY: INDEX_FILENAME}
