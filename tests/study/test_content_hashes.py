import hashlib
import os

import pytest

from forxa.study import content_hashes
from forxa.study.content_hashes import MIN_CACHED_BYTES, ContentHasher
from support import write_file


@pytest.fixture
def hasher(tmp_path, monkeypatch):
    monkeypatch.setattr(content_hashes, "MIN_CACHED_AGE_SECONDS", -1)
    return ContentHasher(tmp_path / "cache")


def test_large_file_is_read_once(hasher, tmp_path, monkeypatch):
    path = write_file(tmp_path / "dump", content := b"a" * MIN_CACHED_BYTES)
    assert hasher.hash_path(path) == hashlib.sha256(content).hexdigest()
    monkeypatch.setattr(content_hashes, "compute_sha256", pytest.fail)
    assert ContentHasher(hasher.cache_directory).hash_path(path) == hashlib.sha256(content).hexdigest()


def test_replacement_with_equal_size_and_date_is_hashed_again(hasher, tmp_path):
    path = write_file(tmp_path / "dump", b"a" * MIN_CACHED_BYTES)
    replacement = write_file(tmp_path / "other", content := b"b" * MIN_CACHED_BYTES)
    os.utime(replacement, ns=(path.stat().st_atime_ns, path.stat().st_mtime_ns))
    hasher.hash_path(path)
    replacement.replace(path)
    assert hasher.hash_path(path) == hashlib.sha256(content).hexdigest()


def test_directory_hash_ignores_the_model_card_and_hidden_files(hasher, tmp_path):
    (directory := tmp_path / "model").mkdir()
    write_file(directory / "config.json", "{}")
    original_hash = hasher.hash_path(directory)
    write_file(directory / "README.md", "edited")
    write_file(directory / ".snakemake_timestamp", "")
    assert hasher.hash_path(directory) == original_hash
    write_file(directory / "config.json", "[]")
    assert hasher.hash_path(directory) != original_hash
    assert hasher.hash_path(tmp_path / "absent") is None
