"""Initialization of new tokens from the shared tokens that have similar contexts, after FOCUS (Dobler and de Melo).

The auxiliary embeddings are a truncated SVD of the corpus's positive pointwise mutual information, not fastText.
"""

from collections.abc import Iterable

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor
from torch.nn import functional

MAX_SAMPLE_TOKENS = 10_000_000
SAMPLE_BLOCK_TOKENS = 10_000
CONTEXT_DISTANCES = (1, 2)
CONTEXT_SMOOTHING = 0.75
AUXILIARY_SIZE = 100
MIN_TOKEN_COUNT = 10  # rarer tokens have no auxiliary embedding
MAX_NEIGHBORS = 128  # bounds the support of sparsemax
SIMILARITY_CHUNK_ROWS = 1024
NEIGHBOR_WEIGHT = 0.5  # FOCUS has 1, but these auxiliary embeddings ignore spelling, which the initial row reflects


def sample_tokens(token_ids: NDArray[np.integer]) -> NDArray[np.int32]:
    """Return evenly spaced blocks of `token_ids`, of at most about MAX_SAMPLE_TOKENS in total."""
    stride = max(SAMPLE_BLOCK_TOKENS * len(token_ids) // MAX_SAMPLE_TOKENS, SAMPLE_BLOCK_TOKENS)
    blocks = [token_ids[start : start + SAMPLE_BLOCK_TOKENS] for start in range(0, len(token_ids), stride)]
    return np.concatenate(blocks).astype(np.int32)


def compute_ppmi(token_ids: NDArray[np.int32], vocab_size: int) -> sparse.csr_array:
    """Return a row for each token, and a column for each token at each distance to its left and to its right."""
    blocks = []
    for distance in CONTEXT_DISTANCES:
        pairs = token_ids[:-distance], token_ids[distance:]
        counts = sparse.csr_array((np.ones(len(pairs[0]), np.float32), pairs), (vocab_size, vocab_size))
        blocks += [counts, counts.T.tocsr()]
    matrix = sparse.hstack(blocks, format="csr")
    context_weights = matrix.sum(0) ** CONTEXT_SMOOTHING
    row_totals = np.repeat(matrix.sum(1), np.diff(matrix.indptr))
    expected_counts = row_totals * (context_weights / context_weights.sum())[matrix.indices]
    matrix.data = np.log(matrix.data / expected_counts).clip(min=0)
    matrix.eliminate_zeros()
    return matrix


def compute_auxiliary_embeddings(ppmi: sparse.csr_array) -> Tensor:
    """Return unit vectors, from a randomized SVD with one power iteration."""
    generator = np.random.default_rng(0)
    basis = generator.standard_normal((ppmi.shape[0], min(AUXILIARY_SIZE, ppmi.shape[0])), np.float32)
    for _ in range(2):
        basis = torch.linalg.qr(torch.from_numpy(ppmi @ (ppmi.T @ basis))).Q.contiguous().numpy()
    projection = torch.from_numpy(ppmi.T @ basis)
    eigenvalues, eigenvectors = torch.linalg.eigh(projection.T @ projection)
    return functional.normalize(torch.from_numpy(basis) @ eigenvectors * eigenvalues.clamp(min=0) ** 0.25)


def compute_sparsemax(sorted_scores: Tensor) -> Tensor:
    """Project each row, which is in descending order, onto the probability simplex."""
    thresholds = (sorted_scores.cumsum(1) - 1) / torch.arange(1, sorted_scores.shape[1] + 1)
    return (sorted_scores - thresholds.amax(1, keepdim=True)).clamp(min=0)


def blend_with_neighbors(tables: Iterable[Tensor], is_shared: Tensor, token_ids: NDArray[np.integer]) -> None:
    """In each of `tables`, move the row of each frequent new token towards the rows of its nearest shared tokens."""
    sample = sample_tokens(token_ids)
    is_frequent = torch.from_numpy(np.bincount(sample, minlength=len(is_shared)) >= MIN_TOKEN_COUNT)
    [new_ids], [shared_ids] = torch.where(is_frequent & ~is_shared), torch.where(is_frequent & is_shared)
    if not (len(new_ids) and len(shared_ids)):
        return
    embeddings = compute_auxiliary_embeddings(compute_ppmi(sample, len(is_shared)))
    shared_embeddings, matrices = embeddings[shared_ids], [table.view(len(table), -1) for table in tables]
    for ids in new_ids.split(SIMILARITY_CHUNK_ROWS):
        similarities, indices = (embeddings[ids] @ shared_embeddings.T).topk(min(MAX_NEIGHBORS, len(shared_ids)))
        weights = compute_sparsemax(similarities)
        for matrix in matrices:
            mixtures = functional.embedding_bag(shared_ids[indices], matrix, mode="sum", per_sample_weights=weights)
            matrix[ids] = matrix[ids].lerp(mixtures, NEIGHBOR_WEIGHT)
