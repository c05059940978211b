import shutil

import torch
from safetensors.torch import load_file

from forxa.files import compute_sha256
from forxa.tokenization.vocabulary import Vocabulary
from support import run_expecting_error, run_forxa


def test_legacy_checkpoint_import_is_cased_and_deterministic(encoder, tmp_path):
    legacy_directory = tmp_path / "legacy"
    legacy_directory.mkdir()
    shutil.copy(encoder / "config.json", legacy_directory)
    torch.save(load_file(encoder / "model.safetensors"), legacy_directory / "pytorch_model.bin")
    assert "tokenizer" in run_expecting_error("import-encoder", legacy_directory, "--out", tmp_path / "first")

    shutil.copy(encoder / "vocab.txt", legacy_directory)
    for name in ("first", "second"):
        run_forxa("import-encoder", legacy_directory, "--out", tmp_path / name)
    assert compute_sha256(tmp_path / "first/model.safetensors") == compute_sha256(tmp_path / "second/model.safetensors")
    text = "os mábes en kas Toti Ranu"
    imported, original = (Vocabulary.from_directory(path).tokenizer for path in (tmp_path / "first", encoder))
    assert imported.encode(text).ids == original.encode(text).ids
