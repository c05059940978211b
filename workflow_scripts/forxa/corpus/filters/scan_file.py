"""The file that `forxa filter-scan` writes: an Arrow record batch per block, with a row per article."""

import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from forxa.corpus.filters.minhash import BAND_COUNT
from forxa.errors import ForxaError

# A paragraph's verdict is KEPT, or the 1-based index in FILTER_NAMES of the filter that removes it.
KEPT, OTHER_LANGUAGE, NEAR_DUPLICATE, BOILERPLATE, DUPLICATE_PARAGRAPH = range(5)
PARAGRAPH_COLUMNS = {"word_count": np.uint32, "verdict": np.uint8, "pattern": np.uint64, "exact_hash": np.uint64}
BAND_COLUMNS = [f"band_{band}" for band in range(BAND_COUNT)]
SCHEMA = pa.schema(
    [("checksum", pa.uint32()), ("paragraph_count", pa.int32()), ("name_fraction", pa.float32())]
    + [(name, pa.list_(pa.from_numpy_dtype(dtype))) for name, dtype in PARAGRAPH_COLUMNS.items()]
    + [(name, pa.uint32()) for name in BAND_COLUMNS]
)
METADATA_KEY = b"forxa"

ScanBlock = dict[str, NDArray[Any]]  # a paragraph column is flat, with the paragraphs of all articles


def compute_checksums(lines: Sequence[bytes]) -> NDArray[np.uint32]:
    return np.fromiter(map(zlib.crc32, lines), np.uint32, len(lines))


def get_article_indices(block: ScanBlock) -> NDArray[np.intp]:
    """Return the index in `block` of each paragraph's article."""
    return np.repeat(np.arange(len(block["paragraph_count"])), block["paragraph_count"])


def write_scan(path: Path, header: dict[str, Any], blocks: Iterator[ScanBlock]) -> None:
    schema = SCHEMA.with_metadata({METADATA_KEY: json.dumps(header)})
    with path.open("wb") as file, pa.ipc.new_file(file, schema) as writer:
        for block in blocks:
            offsets = np.pad(np.cumsum(block["paragraph_count"], dtype=np.int32), (1, 0))
            columns = [
                pa.ListArray.from_arrays(offsets, block[name]) if name in PARAGRAPH_COLUMNS else block[name]
                for name in schema.names
            ]
            writer.write_batch(pa.record_batch(columns, schema))


class ScanReader:
    """Reads the blocks of all shards in the order of the sources."""

    def __init__(self, paths: Sequence[Path], expected_header: dict[str, Any]) -> None:
        headers = list(map(read_header, paths))
        for path, header in zip(paths, headers, strict=True):
            for key, expected in (expected_header | {"shards": len(paths)}).items():
                if header.get(key) != expected:
                    raise ForxaError(f"--scan {path} was written with {key} {header.get(key)}, expected {expected}")
        paths_by_shard = {header["shard"]: path for header, path in zip(headers, paths, strict=True)}
        if len(paths_by_shard) < len(paths):
            raise ForxaError(
                f"expected one --scan for each of {len(paths)} shards, got shards {sorted(paths_by_shard)}"
            )
        self.paths = [path for _, path in sorted(paths_by_shard.items())]
        self.is_language_supported: bool = headers[0]["language_is_supported"]

    def read_blocks(self, *column_names: str) -> Iterator[ScanBlock]:
        """Read only `column_names` from the disk."""
        fields = sorted(map(SCHEMA.get_field_index, column_names))
        options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=False)
        with ExitStack() as stack:
            files = [stack.enter_context(pa.OSFile(str(path))) for path in self.paths]
            readers = [pa.ipc.open_file(file, options=options) for file in files]
            for batches in zip_longest(*(map(r.get_batch, range(r.num_record_batches)) for r in readers)):
                for batch in batches:
                    if batch is not None:
                        yield {
                            name: (batch[name].values if name in PARAGRAPH_COLUMNS else batch[name]).to_numpy()
                            for name in column_names
                        }


def read_header(path: Path) -> dict[str, Any]:
    try:
        with pa.OSFile(str(path)) as file:
            return json.loads(pa.ipc.open_file(file).schema.metadata[METADATA_KEY])
    except (pa.ArrowInvalid, KeyError, TypeError):
        raise ForxaError(f"--scan {path}: truncated, or not an output of forxa filter-scan") from None
