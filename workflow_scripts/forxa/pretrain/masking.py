"""BERT's masking, by subword or by whole word."""

from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from forxa.tokenization.vocabulary import Vocabulary

# Of the selected subwords; the remaining 10% are left unchanged.
MASK_TOKEN_FRACTION, RANDOM_TOKEN_FRACTION = 0.8, 0.1


def mark_word_starts(tokenizer: Tokenizer) -> Tensor:
    """Return, by token id, whether it starts a word. WordPiece marks continuations, and others a leading space."""
    tokens = [tokenizer.id_to_token(index) or "" for index in range(tokenizer.get_vocab_size())]
    if prefix := getattr(tokenizer.model, "continuing_subword_prefix", None):
        return torch.tensor([not token.startswith(prefix) for token in tokens])
    return torch.tensor([token.startswith(("\u2581", "\u0120")) for token in tokens])


class Masker:
    """Runs on `device`, with static shapes."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        device: torch.device,
        generator: torch.Generator | None = None,
        whole_words: bool = False,
    ) -> None:
        self.generator, self.special_ids = generator, vocabulary.special_ids
        is_special = torch.zeros(vocabulary.size, dtype=torch.bool)
        is_special[list(self.special_ids.values())] = True
        self.is_special, self.regular_ids = is_special.to(device), torch.where(~is_special)[0].to(device)
        self.is_word_start = (mark_word_starts(vocabulary.tokenizer) | is_special).to(device) if whole_words else None

    def rank_whole_words(self, ids: Tensor, noise: Tensor, mask_count: int, is_word_start: Tensor) -> Tensor:
        """Return scores whose lowest `mask_count` per row cover whole words, topped up with single-subword words."""
        is_special = self.is_special[ids]
        starts_word = is_word_start[ids] | is_special.roll(1, 1)
        noise = noise.gather(1, starts_word.cumsum(1) - 1)
        is_selected = noise < (noise + is_special).topk(mask_count + 1, largest=False).values[:, -1:]
        is_single_subword = starts_word & starts_word.roll(-1, 1)
        return noise + ~is_selected * (2 - is_single_subword.float()) + 3 * is_special

    def __call__(self, sequences: Tensor, mask_probability: float) -> tuple[Tensor, Tensor, Tensor]:
        """Return the corrupted input ids, the selected positions in each row, and the original ids at those."""
        ids = functional.pad(sequences, (1, 1), value=self.special_ids["sep_token"])
        ids[:, 0].fill_(self.special_ids["cls_token"])
        rng_options: dict[str, Any] = {"generator": self.generator, "device": sequences.device}
        # Every row gets the same count, as in the original BERT. Special tokens rank last.
        noise, mask_count = torch.rand(ids.shape, **rng_options), max(round(mask_probability * sequences.shape[1]), 1)
        if self.is_word_start is not None:
            noise = self.rank_whole_words(ids, noise, mask_count, self.is_word_start)
        positions = (noise + self.is_special[ids]).topk(mask_count, largest=False).indices
        targets, corruption_noise = ids.gather(1, positions), torch.rand(positions.shape, **rng_options)
        random_ids = self.regular_ids[torch.randint(len(self.regular_ids), positions.shape, **rng_options)]
        corrupted_ids = random_ids.where(corruption_noise < MASK_TOKEN_FRACTION + RANDOM_TOKEN_FRACTION, targets)
        corrupted_ids.masked_fill_(corruption_noise < MASK_TOKEN_FRACTION, self.special_ids["mask_token"])
        return ids.scatter_(1, positions, corrupted_ids), positions, targets
