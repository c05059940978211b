"""The user's choice of columns, from `--column ROLE=NAME` or a dataset's `columns`."""

from collections.abc import Collection, Sequence

from forxa.errors import ForxaError

ColumnNames = dict[str, str]  # by role, a header name in any letter case or a 1-based column number
WORD_ROLES = ("form", "label")
RECORD_ROLES = ("text", "text2", "label")


def format_column_option(role: str, name: object = "NAME") -> str:
    """Return both spellings of the option that assigns the column `name` to `role`, for error messages."""
    return f"--column {role}={name} (in a study, columns: {{{role}: {name}}})"


def require_known_roles(location: object, columns: ColumnNames, roles: Collection[str]) -> None:
    if unknown_roles := [role for role in columns if role not in roles]:
        raise ForxaError(f"{location}: the column role {unknown_roles[0]!r} is not one of: {', '.join(roles)}")


def find_column_index(location: object, role: str, name: str, header: Sequence[str], column_count: int) -> int:
    """Return the 0-based index of the column `name`. `header` is empty if the file has none."""
    folded_name = str(name).strip().casefold()
    folded_header = [cell.strip().casefold() for cell in header]
    if folded_name in folded_header:
        return folded_header.index(folded_name)
    if folded_name in map(str, range(1, column_count + 1)):
        return int(folded_name) - 1
    names = f", or one of: {', '.join(header)}" if header else ""
    raise ForxaError(f"{location}: there is no column {role}={name}; expected a number from 1 to {column_count}{names}")
