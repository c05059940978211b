"""Commands that filter a corpus."""

from argparse import ArgumentParser, Namespace

from forxa.cli.options import add_settings_arguments, parse_settings
from forxa.cli.output import write_json_output
from forxa.cli.path_types import BINARY_OUTPUT, REGULAR_INPUT_FILE, TEXT_OUTPUT
from forxa.corpus.filters.settings import DEFAULT_FILTER_NAMES, FilterSettings
from forxa.errors import ForxaError
from forxa.runtime.cpu import count_usable_cores


def add_filter_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "articles", type=REGULAR_INPUT_FILE, nargs="+", help="from forxa extract or import-text; the preferred first"
    )
    parser.add_argument("--language", default="", metavar="CODE", help="Wikipedia or ISO 639 code")
    add_settings_arguments(parser, "filters", FilterSettings)
    parser.set_defaults(**dict.fromkeys(DEFAULT_FILTER_NAMES, True))


def parse_filter_settings(args: Namespace) -> FilterSettings:
    settings = parse_settings(args, FilterSettings)
    if settings.other_languages and not args.language:
        raise ForxaError("give --language, or --other-languages=false to keep every language")
    return settings


def run_filter(parser: ArgumentParser, argv: list[str]) -> None:
    add_filter_arguments(parser)
    parser.add_argument(
        "--out", type=TEXT_OUTPUT, action="append", required=True, help="once, or repeated for each article file"
    )
    parser.add_argument("--statistics", type=TEXT_OUTPUT, help="JSON file for what was removed (standard output)")
    parser.add_argument(
        "--scan", type=REGULAR_INPUT_FILE, action="append", help="from forxa filter-scan; repeat for each shard"
    )
    parser.add_argument("--processes", type=int, default=count_usable_cores(), help="for scanning, without --scan")
    args = parser.parse_args(argv)
    if len(args.out) not in (1, len(args.articles)):
        parser.error(f"expected one --out, or one for each of {len(args.articles)} article files, got {len(args.out)}")
    settings, process_count = parse_filter_settings(args), max(min(args.processes, count_usable_cores()), 1)
    from forxa.corpus.filters.run import filter_articles

    statistics = filter_articles(args.articles, args.language, settings, args.out, args.scan or [], process_count)
    write_json_output(statistics, args.statistics)


def run_filter_scan(parser: ArgumentParser, argv: list[str]) -> None:
    add_filter_arguments(parser)
    parser.add_argument("--shard", type=int, default=1, help="from 1 to --shards")
    parser.add_argument("--shards", type=int, default=1)
    parser.add_argument("--out", type=BINARY_OUTPUT, required=True, help="for forxa filter --scan")
    args = parser.parse_args(argv)
    if not 1 <= args.shard <= args.shards:
        parser.error(f"--shard must be between 1 and --shards ({args.shards}), got {args.shard}")
    settings = parse_filter_settings(args)
    from forxa.corpus.filters.scan import scan_shard

    scan_shard(args.articles, args.language, settings, args.shard, args.shards, args.out)
