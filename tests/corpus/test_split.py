import json
import random

from support import run_forxa, write_file


def write_random_articles(path, rng):
    """Write 100 articles of 4 paragraphs, sampled with replacement from 900."""
    texts = ["\n".join(str(rng.randrange(900)) for _ in range(4)) for _ in range(100)]
    return write_file(path, "".join(json.dumps({"text": text}) + "\n" for text in texts))


def read_paragraphs(*paths):
    lines = [line for path in paths for line in path.read_text().splitlines()]
    return [paragraph for line in lines for paragraph in json.loads(line)["text"].split("\n")]


def test_split_balances_shards_and_deduplicates_across_sources(tmp_path):
    rng = random.Random(1)
    source_paths = [write_random_articles(tmp_path / f"source{index}", rng) for index in range(2)]
    output_paths = first_shard, second_shard, dev_path = [tmp_path / name for name in ("first", "second", "dev")]
    command = ["split", *source_paths, "--train", first_shard, "--train", second_shard, "--dev", dev_path]
    run_forxa(*command)
    assert [len(read_paragraphs(path)) for path in output_paths] == [380, 380, 40]
    run_forxa(*command, "--deduplicate")
    assert sorted(read_paragraphs(*output_paths)) == sorted(set(read_paragraphs(*source_paths)))
