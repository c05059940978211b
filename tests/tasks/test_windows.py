import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from forxa.models.packing import pack_examples
from forxa.storage.model_directory import EncoderMetadata
from forxa.tasks.windows import build_word_windows
from forxa.tokenization.vocabulary import Vocabulary


@pytest.fixture(scope="module")
def tokenizer(encoder):
    return Vocabulary.from_directory(encoder).tokenizer


@pytest.fixture(scope="module")
def metadata(encoder):
    return EncoderMetadata.from_directory(encoder)


@given(
    st.lists(st.lists(st.text("kaob.", min_size=1, max_size=30), min_size=1, max_size=40), max_size=3),
    st.integers(8, 40),
)
def test_each_word_is_output_once_at_its_first_subword(tokenizer, metadata, sentences, max_length):
    words = [word for sentence in sentences for word in sentence]
    examples = build_word_windows(sentences, np.arange(len(words)), tokenizer, metadata, max_length)
    assert [target for example in examples for target in example.targets] == list(range(len(words)))
    output_ids = [token_id for example in examples for token_id in example.ids[example.output_positions]]
    assert output_ids == [tokenizer.encode(word).ids[1] for word in words]
    assert all(len(example.ids) <= max_length for example in examples)


@given(st.lists(st.text("kaob", min_size=1, max_size=30), min_size=1, max_size=40), st.integers(8, 40))
def test_mean_pooling_covers_subwords_of_word_up_to_window_end(tokenizer, metadata, words, max_length):
    examples = build_word_windows([words], np.arange(len(words)), tokenizer, metadata, max_length, pooling="mean")
    batch = pack_examples(examples, torch.device("cpu"))
    pooled_id_groups = batch.ids[batch.output_positions].tensor_split(batch.pool_offsets[1:])
    for word, pooled_ids in zip(words, pooled_id_groups, strict=True):
        subword_ids = tokenizer.encode(word, add_special_tokens=False).ids
        assert pooled_ids.tolist() == subword_ids[: len(pooled_ids)]
        assert len(pooled_ids) >= min(len(subword_ids), (max_length - 2) // 4 + 1)


@given(
    st.lists(st.lists(st.text("kaob.", min_size=1, max_size=9), min_size=1, max_size=20), min_size=1, max_size=4),
    st.integers(8, 40),
    st.sampled_from([1, 5, 10_000]),
)
def test_context_extends_windows_with_adjacent_subwords(tokenizer, metadata, sentences, max_length, context):
    word_ids = [tokenizer.encode(word, add_special_tokens=False).ids for sentence in sentences for word in sentence]
    arguments = sentences, np.cumsum([0, *map(len, word_ids)]), tokenizer, metadata, max_length
    text_ids, context_size = np.concatenate(word_ids), min(context, (metadata.max_length - max_length) // 2)
    for plain, extended in zip(
        build_word_windows(*arguments), build_word_windows(*arguments, context=context), strict=True
    ):
        start = plain.targets[0] - (plain.output_positions[0] - 1)  # a target is the word's offset in `text_ids`
        expected_ids = text_ids[max(start - context_size, 0) : start + len(plain.ids) - 2 + context_size]
        assert extended.ids[1:-1].tolist() == expected_ids.tolist()
        assert (extended.output_positions - plain.output_positions == min(start, context_size)).all()
