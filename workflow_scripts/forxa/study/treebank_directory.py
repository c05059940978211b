"""Assignment of the files in a treebank directory to splits, by their names."""

import re
from pathlib import Path

from forxa.errors import ForxaError
from forxa.study.schema import SPLITS

TREEBANK_SUFFIX = re.compile(r"\.conllup?(\.txt)?(\.bz2|\.gz|\.xz)?$")
# UD names the parts of a split train-a, train-ca or train-a-1. A version, as in train-v2, is not a part.
STEM_PATTERN = re.compile(r"(?P<prefix>(.*[\W_])?)(?P<split>train|dev|test)(?P<part>-(?!v\d)[a-z]{1,2}\d?(-\d+)?)?")
DERIVED_FILE_WORDS = {"bak", "backup", "copy", "pred", "preds", "predicted", "prediction", "predictions"}


def find_treebank_files(directory: Path) -> dict[str, list[str]]:
    """Return the paths of each split: one file, or its parts. Backups and predictions are ignored."""
    paths = [path for path in sorted(directory.glob("[!.~]*")) if not path.is_dir()]
    stems = {path: stem for path in paths if (stem := strip_treebank_suffix(path.name))}
    matches = {path: match for path, stem in stems.items() if (match := STEM_PATTERN.fullmatch(stem))}
    # A prefix that train and test share is the treebank's name, which can itself contain "test".
    train_prefixes, test_prefixes = (
        {match["prefix"] for match in matches.values() if match["split"] == split} for split in ("train", "test")
    )
    split_paths: dict[str, list[Path]] = {split: [] for split in SPLITS}
    for path, stem in stems.items():
        words = set(re.split(r"[\W_]", stem))
        is_named_by_prefix = path in matches and matches[path]["prefix"] in train_prefixes & test_prefixes
        splits = {matches[path]["split"]} if is_named_by_prefix else words.intersection(SPLITS)
        if not splits or words & DERIVED_FILE_WORDS:
            continue
        if len(splits) > 1:
            raise make_treebank_error(directory, "a filename names more than one split", [path])
        split_paths[splits.pop()].append(path)

    ambiguous_paths = [
        path
        for candidates in split_paths.values()
        if len(candidates) > 1 and not are_parts([stems[path] for path in candidates])
        for path in candidates
    ]
    if ambiguous_paths:
        raise make_treebank_error(directory, "a split has several files, which are not its parts", ambiguous_paths)
    if not (split_paths["train"] and split_paths["test"]):
        raise make_treebank_error(directory, "expected train and test .conllu files, got", paths)
    return {split: list(map(str, split_paths[split])) for split in SPLITS}


def strip_treebank_suffix(filename: str) -> str:
    """Return the lower-case stem of a CoNLL-U filename, or "" for any other, such as train.conllu.bak."""
    stem, suffix_count = TREEBANK_SUFFIX.subn("", filename.lower())
    return stem if suffix_count else ""


def are_parts(stems: list[str]) -> bool:
    """Return whether `stems` name distinct parts of the same file."""
    prefixes = {match["prefix"] if match and match["part"] else None for match in map(STEM_PATTERN.fullmatch, stems)}
    return len(prefixes) == 1 and None not in prefixes and len(set(stems)) == len(stems)


def make_treebank_error(directory: Path, cause: str, paths: list[Path]) -> ForxaError:
    filenames = ", ".join(path.name for path in paths) or "no file"
    return ForxaError(
        f"treebank {directory}: {cause}: {filenames}. "
        "Keep one file for each split, or list the files under the dataset's train, dev and test instead of treebank"
    )
