"""Source strings: a URL or a local path, followed by ::MEMBER for a file inside an archive."""

from pathlib import PurePosixPath
from urllib.parse import quote, urlsplit

CHECKSUMS_FILENAME = "SHA256SUMS"  # lists the parts in a remote directory, whose URL ends in a slash


def is_url(source: str) -> bool:
    return source.startswith(("https://", "http://"))


def split_archive_member(source: str) -> tuple[str, str]:
    """Return (URL or path, member name). The member name is empty if `source` has none."""
    archive, separator, member = source.rpartition("::")
    return (archive, member) if separator else (source, "")


def get_mirror_path(url: str) -> PurePosixPath:
    """Return HOST/PATH without credentials or ".." segments, so that it stays inside the mirror directory."""
    components = urlsplit(url)
    host = components.netloc.rpartition("@")[2]
    segments = [segment for segment in components.path.split("/") if segment not in ("", ".", "..")]
    query = [quote(components.query, safe="")] if components.query else []
    return PurePosixPath(host, *segments[:-1], *query, *segments[-1:])
