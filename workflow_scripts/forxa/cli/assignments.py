"""Flags whose values have the form KEY=VALUE."""

from argparse import Action, ArgumentError, ArgumentParser, ArgumentTypeError, Namespace
from typing import Any

from forxa.formats.column_names import RECORD_ROLES, WORD_ROLES


def parse_assignment(text: str) -> tuple[str, str]:
    key, separator, value = text.partition("=")
    if not separator:
        raise ArgumentTypeError(f"expected KEY=VALUE, got {text!r}")
    return key, value


class StoreColumn(Action):
    """Collects ROLE=NAME pairs into ColumnNames."""

    def __call__(self, parser: ArgumentParser, namespace: Namespace, values: Any, option_string: Any = None) -> None:
        role, name = values[0].strip().lower(), values[1]
        columns, roles = getattr(namespace, self.dest) or {}, dict.fromkeys(WORD_ROLES + RECORD_ROLES)
        if role not in roles:
            raise ArgumentError(self, f"the role {role!r} is not one of: {', '.join(roles)}")
        if role in columns:
            raise ArgumentError(self, f"the role {role} is given twice")
        setattr(namespace, self.dest, columns | {role: name})


def add_column_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--column",
        dest="columns",
        type=parse_assignment,
        action=StoreColumn,
        metavar="ROLE=NAME",
        help="a column's header name or number, for every labelled file; may be repeated. Roles: "
        f"{', '.join(WORD_ROLES)} in word files; {', '.join(RECORD_ROLES)} in records",
    )
