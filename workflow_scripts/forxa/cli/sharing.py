"""The commands card, study-cards and publish."""

from argparse import ArgumentParser

from forxa.cli.output import write_json_output
from forxa.cli.path_checks import CommandParser
from forxa.cli.path_types import INPUT_FILE, MODEL_DIRECTORY, TEXT_OUTPUT, list_plan_paths
from forxa.errors import ForxaError
from forxa.files import read_json
from forxa.settings import RunMetadata
from forxa.sources.hub_models import HUB_NAME, HUB_SCHEME
from forxa.sources.languages import normalize_language_code

METADATA_FIELDS = ("language", "data", "licence")


def run_card(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("model", type=MODEL_DIRECTORY, help="directory of an encoder or a tagger")
    for name in METADATA_FIELDS:
        parser.add_argument(f"--{name}", metavar="X", help=f"{RunMetadata.model_fields[name].description} (unchanged)")
    parser.add_argument(
        "--scores", type=INPUT_FILE, nargs="+", action="extend", help="outputs of forxa score on a test set (unchanged)"
    )
    parser.add_argument("--title", help="name of the test set of --scores (each file's name)")
    args = parser.parse_args(argv)
    if args.title and not args.scores:
        parser.error("--title requires --scores")
    if args.language:
        normalize_language_code(args.language)  # raises if it is invalid
    from forxa.report.model_cards import describe_edited_card, read_evaluations
    from forxa.storage.model_card import update_model_card

    metadata = {name: value for name in METADATA_FIELDS if (value := getattr(args, name)) is not None}
    evaluations = read_evaluations(args.model, [(args.title or path.stem, path) for path in args.scores or []])
    if not update_model_card(args.model, metadata, evaluations if args.scores else None):
        raise ForxaError(describe_edited_card(args.model))


def run_study_cards(parser: CommandParser, argv: list[str]) -> None:
    parser.add_argument("--plan", type=INPUT_FILE, required=True, help="JSON file that lists each model's inputs")
    parser.add_argument("--out", type=TEXT_OUTPUT, help="which cards were updated, as JSON (standard output)")
    args = parser.parse_args(argv)
    plans = read_json(args.plan)
    parser.declare_inputs("--plan", list_plan_paths(plans, args))
    from forxa.report.model_cards import update_study_cards

    write_json_output(update_study_cards(plans), args.out)


def run_publish(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("model", type=MODEL_DIRECTORY, help="directory of an encoder, a tagger or an export")
    parser.add_argument("repository", help="OWNER/NAME on the Hugging Face Hub")
    parser.add_argument("--public", action="store_true", help="create a public repository, or upload to one (private)")
    args = parser.parse_args(argv)
    match = HUB_NAME.fullmatch(args.repository.removeprefix(HUB_SCHEME))
    if not match or match["revision"]:
        raise ForxaError(f"expected the repository as OWNER/NAME, got {args.repository!r}")
    from forxa.storage.publishing import publish_model

    print(publish_model(args.model, match["repository"], args.public))
