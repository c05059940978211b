"""A tokenizer with its files, parsed once and passed between stages as an object."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from tokenizers import Tokenizer

from forxa.errors import ForxaError
from forxa.tokenization.wordpiece import (
    BERT_ORTHOGRAPHY,
    SPECIAL_TOKENS,
    VOCAB_FILENAME,
    Orthography,
    build_tokenizer_files,
    is_cased,
    read_vocab_file,
)

TOKENIZER_FILENAME = "tokenizer.json"
TOKENIZER_CONFIG_FILENAME = "tokenizer_config.json"
MAX_UNKNOWN_RATE = 0.1  # above this fraction of unknown tokens, a vocabulary does not cover the text's script


@dataclass(frozen=True)
class Vocabulary:
    files: dict[str, str]  # content by filename
    source_path: Path  # the file that defines the tokens

    @classmethod
    def from_directory(cls, directory: Path) -> Self:
        """Read a Hugging Face tokenizer, or a bare vocab.txt as some models are released."""
        if (directory / VOCAB_FILENAME).exists() and not (directory / TOKENIZER_FILENAME).exists():
            tokens = read_vocab_file(directory)
            return cls(build_tokenizer_files(tokens, lowercase=not is_cased(tokens)), directory / VOCAB_FILENAME)
        optional_names = [name for name in (TOKENIZER_CONFIG_FILENAME, VOCAB_FILENAME) if (directory / name).exists()]
        files = {name: (directory / name).read_text(encoding="utf-8") for name in (TOKENIZER_FILENAME, *optional_names)}
        return cls(files, directory / TOKENIZER_FILENAME)

    @classmethod
    def from_tokens(cls, tokens: list[str], lowercase: bool, orthography: Orthography = BERT_ORTHOGRAPHY) -> Self:
        return cls(build_tokenizer_files(tokens, lowercase, orthography), Path(VOCAB_FILENAME))

    @property
    def directory(self) -> Path:
        return self.source_path.parent

    @property
    def size(self) -> int:
        return self.tokenizer.get_vocab_size()

    @cached_property
    def tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_str(self.files[TOKENIZER_FILENAME])
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # a literal "[MASK]" in the input is tokenized as ordinary text
        return tokenizer

    @cached_property
    def special_ids(self) -> dict[str, int]:
        """Token ids by role, such as "mask_token", since vocabularies spell and number them differently."""
        config, token_ids = json.loads(self.files.get(TOKENIZER_CONFIG_FILENAME, "{}")), self.tokenizer.get_vocab()
        if missing_roles := [role for role in SPECIAL_TOKENS if config.get(role) not in token_ids]:
            config_path = self.directory / TOKENIZER_CONFIG_FILENAME
            raise ForxaError(f"{config_path} names no {missing_roles[0]}, which pre-training needs")
        return {role: token_ids[config[role]] for role in SPECIAL_TOKENS}

    def save(self, directory: Path) -> None:
        for name, content in self.files.items():
            (directory / name).write_text(content, encoding="utf-8")
