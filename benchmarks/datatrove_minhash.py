"""Run datatrove's four MinHash stages with its default configuration. It needs datatrove and xxhash<4."""

import argparse
from pathlib import Path

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.dedup import (
    MinhashConfig,
    MinhashDedupBuckets,
    MinhashDedupCluster,
    MinhashDedupFilter,
    MinhashDedupSignature,
)
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter
from datatrove.utils.word_tokenizers import WordTokenizer


class WhitespaceTokenizer(WordTokenizer):
    """The fastest tokenizer that datatrove can be given."""

    def word_tokenize(self, text: str) -> list[str]:
        return text.split()

    def sent_tokenize(self, text: str) -> list[str]:
        return [text]

    def span_tokenize(self, text: str) -> list[tuple[int, int]]:
        return [(0, len(text))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input_directory", type=Path, help="one JSON lines file per process")
    parser.add_argument("output_directory", type=Path)
    args = parser.parse_args()
    signatures, buckets, removed, kept, logs = (
        str(args.output_directory / name) for name in ("signatures", "buckets", "removed", "kept", "logs")
    )
    reader, process_count = JsonlReader(str(args.input_directory)), len(list(args.input_directory.iterdir()))
    stages = [
        ([reader, MinhashDedupSignature(signatures, language=WhitespaceTokenizer())], process_count),
        ([MinhashDedupBuckets(signatures, buckets)], MinhashConfig().num_buckets),
        ([MinhashDedupCluster(buckets, removed)], 1),
        ([reader, MinhashDedupFilter(removed), JsonlWriter(kept, compression=None)], process_count),
    ]
    for index, (pipeline, task_count) in enumerate(stages):
        worker_count = min(task_count, process_count)
        LocalPipelineExecutor(pipeline, task_count, worker_count, f"{logs}/{index}", start_method="fork").run()


if __name__ == "__main__":
    main()
