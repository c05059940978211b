"""Dynamic masking, and the `whole_words` and `masks` pre-training settings."""

import numpy as np
import pytest
import torch

from forxa.pretrain.masking import Masker
from forxa.pretrain.model import MaskedLanguageModel, build_bert_config
from forxa.pretrain.run import build_pretraining_spec
from forxa.pretrain.sampling import SequenceSampler
from forxa.settings import PretrainSettings, load_defaults
from forxa.tokenization.vocabulary import Vocabulary
from support import make_hardware


def test_masking_is_dynamic_and_selects_15_percent_split_80_10_10(corpus):
    vocabulary = Vocabulary.from_directory(corpus[1])
    masker = Masker(vocabulary, torch.device("cpu"), torch.Generator().manual_seed(0))
    sequences = SequenceSampler(corpus[3], 128, seed=1).read_sequences(0, 2000)
    ids, masked_positions, targets = (tensor.numpy() for tensor in masker(torch.from_numpy(sequences), 0.15))
    corrupted_ids = np.take_along_axis(ids, masked_positions, axis=1)
    assert masked_positions.shape == (2000, 19)
    assert np.array_equal(targets, np.take_along_axis(sequences, masked_positions - 1, axis=1))
    assert (ids[:, 1:-1] != sequences).sum() == (corrupted_ids != targets).sum()
    assert (corrupted_ids == vocabulary.special_ids["mask_token"]).mean() == pytest.approx(0.8, abs=0.01)
    assert (corrupted_ids == targets).mean() == pytest.approx(0.1, abs=0.01)
    assert not np.isin(targets, list(vocabulary.special_ids.values())).any()
    _, next_masked_positions, _ = masker(torch.from_numpy(sequences), 0.15)
    assert not np.array_equal(next_masked_positions[0], masked_positions[0])


def test_whole_word_masking_selects_all_subwords_of_a_word(corpus):
    vocabulary = Vocabulary.from_directory(corpus[1])
    masker = Masker(vocabulary, torch.device("cpu"), torch.Generator().manual_seed(0), whole_words=True)
    sequences = SequenceSampler(corpus[3], 128, seed=1).read_sequences(0, 200)
    _, masked_positions, targets = masker(torch.from_numpy(sequences), 0.15)
    is_masked = torch.zeros(200, 128, dtype=torch.bool).scatter_(1, masked_positions, True)[:, 1:-1].numpy()
    id_to_token = vocabulary.tokenizer.id_to_token
    is_continuation = np.vectorize(lambda token_id: id_to_token(token_id).startswith("##"))(sequences)[:, 1:]
    assert (is_masked[:, 1:] == is_masked[:, :-1])[is_continuation].all()
    assert is_masked[:, 1:][is_continuation].mean() > 0.1
    assert masked_positions.shape[1] == 19
    assert not np.isin(targets, list(vocabulary.special_ids.values())).any()


def test_static_masks_repeat_with_period_of_mask_count(corpus):
    vocabulary, array_path = Vocabulary.from_directory(corpus[1]), corpus[5]
    sequence_count = SequenceSampler(array_path, 32, seed=1).sequence_count
    # batch_size makes each step one epoch.
    overrides = {"layers": 1, "width": 64, "heads": 1, "length": 32, "batch_size": sequence_count, "masks": 3}
    settings = PretrainSettings(**load_defaults()["pretrain"] | overrides)
    model = MaskedLanguageModel(build_bert_config(settings, vocabulary))
    spec = build_pretraining_spec("test", model, vocabulary, array_path, array_path, settings, make_hardware())
    input_ids = [tuple(spec.get_micro_batches(step, 9)[0].ids.tolist()) for step in range(7)]
    assert len(set(input_ids)) == 3
    assert input_ids[:4] == input_ids[3:]
