import pytest
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from forxa.files import write_json
from forxa.study.job_records import JobDescription
from forxa.study.staleness import StalenessChecker
from forxa.study.study import Study
from support import load_overlay

BYTE_LEVEL_TOKENS = {"a": 0, "Ġ": 1, "Ġa": 2}


def make_byte_level_tokenizer(add_prefix_space):
    tokenizer = Tokenizer(models.BPE(BYTE_LEVEL_TOKENS, [("Ġ", "a")]))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space)
    return tokenizer


def make_wordpiece_tokenizer(token, lowercase):
    tokenizer = Tokenizer(models.WordPiece({"[UNK]": 0, "a": 1, token: 2}))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=lowercase)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return tokenizer


@pytest.mark.parametrize(
    ("tokenizer", "manifest", "is_stale"),
    [
        (make_byte_level_tokenizer(add_prefix_space=False), {}, True),
        (make_byte_level_tokenizer(add_prefix_space=False), {"imported": {}}, False),
        (make_byte_level_tokenizer(add_prefix_space=True), {}, False),
        (make_wordpiece_tokenizer("में", lowercase=True), {}, True),
        (make_wordpiece_tokenizer("में", lowercase=False), {}, False),
        (make_wordpiece_tokenizer("b", lowercase=True), {}, False),
    ],
)
def test_earlier_import_is_stale_only_if_its_tokenizer_has_a_defect(tmp_path, tokenizer, manifest, is_stale):
    directory = tmp_path / "encoders/mbert"
    write_json(directory / "forxa.json", {"format": 2} | manifest)
    tokenizer.save(str(directory / "tokenizer.json"))
    checker = StalenessChecker(Study(load_overlay(f"results: {tmp_path}")))
    job = JobDescription(inputs=[], named_inputs={}, outputs=[directory], params=[], wildcards={"model": "mbert"})
    checker.records.write_record(job)
    assert checker.is_up_to_date(job) != is_stale
