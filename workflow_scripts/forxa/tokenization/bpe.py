"""SentencePiece's byte-pair encoding, converted to WordPiece tokens."""

import io
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import sentencepiece

WORD_START_MARKER = "\u2581"
MAX_WORD_LENGTH = 100  # WordPiece maps a longer word to [UNK]


def train_bpe_tokens(word_counts: Counter[str], size: int) -> list[str]:
    """Return tokens in merge order. Training reads counts, so memory is linear in the number of distinct words."""
    model_buffer = io.BytesIO()
    with TemporaryDirectory() as temporary_directory:
        counts_path = Path(temporary_directory, "words.tsv")
        with counts_path.open("w", encoding="utf-8") as file:
            file.writelines(
                f"{word}\t{count}\n" for word, count in sorted(word_counts.items()) if len(word) <= MAX_WORD_LENGTH
            )
        sentencepiece.SentencePieceTrainer.train(
            input=str(counts_path),
            input_format="tsv",
            model_writer=model_buffer,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            normalization_rule_name="identity",
            character_coverage=0.9999,
            minloglevel=2,
        )
    processor = sentencepiece.SentencePieceProcessor(model_proto=model_buffer.getvalue())
    subwords = [
        processor.id_to_piece(index)
        for index in range(len(processor))
        if not (processor.is_control(index) or processor.is_unknown(index))
    ]
    return [
        subword[1:] if subword[0] == WORD_START_MARKER else f"##{subword}"
        for subword in subwords
        if subword != WORD_START_MARKER
    ]
