"""A MediaWiki dump reader. It uses an XML parser, so that a corrupt dump raises instead of truncating the corpus."""

import lzma
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from forxa.corpus.wikitext.site import CANONICAL_NAME_BY_KEY, Site
from forxa.errors import ForxaError
from forxa.files import DECOMPRESSORS, SIGNATURE_LENGTH, is_compressed, reject_binary_content
from forxa.progress import Progress

ARTICLE_NAMESPACE_KEY, TEMPLATE_NAMESPACE_KEY = "0", "10"
LANGUAGE_ATTRIBUTE = "{http://www.w3.org/XML/1998/namespace}lang"


class Page(NamedTuple):
    id: str
    title: str
    wikitext: str


def list_dump_parts(directory: Path) -> list[Path]:
    """Return the XML files in page order. Excludes the index of a multistream dump, and RSS feeds."""
    paths = [path for path in directory.glob("[!.]*.[xX][mM][lL]*") if not path.name.lower().endswith("-rss.xml")]
    if not paths:
        raise ForxaError(f"{directory}: no filename in this directory contains .xml")
    return sorted(paths, key=lambda path: ([*map(int, re.findall(r"\d+", path.name))], path.name))


def get_local_name(element: ElementTree.Element) -> str:
    """Return the tag without its XML namespace."""
    return element.tag.rpartition("}")[2]


def get_last_revision(page: ElementTree.Element) -> ElementTree.Element:
    return (page.findall("{*}revision") or [page])[-1]


def read_site(paths: Sequence[Path]) -> Site:
    """Read the header and the templates of a dump. This takes a pass of its own, since they may follow their uses."""
    reader = DumpReader(paths)
    site = reader.site
    for page in reader.read_pages("reading templates of"):
        if page.findtext("{*}ns") == TEMPLATE_NAMESPACE_KEY:
            name = site.normalize_template_name(page.findtext("{*}title", ""))
            if (redirect := page.find("{*}redirect")) is not None:
                site.template_redirects[name] = site.normalize_template_name(redirect.get("title", ""))
            else:
                site.templates[name] = get_last_revision(page).findtext("{*}text", "")
    return site


class DumpReader:
    """Streams articles. `counts`, the header fields of `site`, and `newest_revision` are updated during iteration."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.part_paths = [part for path in paths for part in (list_dump_parts(path) if path.is_dir() else [path])]
        self.current_path = self.part_paths[0]
        self.counts = Counter({"pages": 0, "other_namespaces": 0, "redirects": 0})
        self.site = Site()
        self.newest_revision = ""

    def read_articles(self) -> Iterator[Page]:
        for page in self.read_pages("extracting"):
            self.counts["pages"] += 1
            revision = get_last_revision(page)
            self.newest_revision = max(self.newest_revision, revision.findtext("{*}timestamp", ""))
            if page.findtext("{*}ns") != ARTICLE_NAMESPACE_KEY:
                self.counts["other_namespaces"] += 1
            elif page.find("{*}redirect") is not None:
                self.counts["redirects"] += 1
            else:
                title = unicodedata.normalize("NFC", page.findtext("{*}title", ""))
                yield Page(page.findtext("{*}id", ""), title, revision.findtext("{*}text", ""))

    def read_pages(self, progress_label: str) -> Iterator[ElementTree.Element]:
        for path in self.part_paths:
            self.current_path = path
            yield from self.read_part(path, progress_label)

    def read_part(self, path: Path, progress_label: str) -> Iterator[ElementTree.Element]:
        progress = Progress(f"{progress_label} {path.name}, byte", path.stat().st_size)
        with path.open("rb") as raw_file:
            try:
                for page in self.parse_pages(raw_file):
                    progress.advance(raw_file.tell() - progress.completed_count)
                    yield page
            except EOFError:
                raise ForxaError(f"{path}: the file is truncated; download it again") from None
            except (OSError, zlib.error, lzma.LZMAError) as error:
                raise ForxaError(f"{path}: corrupt, or not {path.suffix} data ({error})") from None
            except ElementTree.ParseError as error:
                raise ForxaError(f"{path}: the XML is truncated or malformed ({error})") from None

    def parse_pages(self, raw_file: BufferedReader) -> Iterator[ElementTree.Element]:
        path = self.current_path
        if raw_file.peek().lstrip().lower().startswith((b"<!doctype html", b"<html")):
            raise ForxaError(f"{path}: expected a dump, got an HTML page, probably an error response from a server")
        xml_file = DECOMPRESSORS[path.suffix.lower()](raw_file) if is_compressed(path) else raw_file
        first_bytes = xml_file.peek(SIGNATURE_LENGTH)
        if b"<\0" in first_bytes[:5]:
            raise ForxaError(f"{path}: the dump is UTF-16; dumps must be UTF-8, as Wikimedia publishes them")
        reject_binary_content(path, first_bytes)
        events = ElementTree.iterparse(xml_file, ("start", "end"))
        _, root = next(events)
        if get_local_name(root) != "mediawiki":
            raise ForxaError(f"{path}: not a MediaWiki dump; its root element is <{root.tag}>")
        for event, element in events:
            if event != "end":
                continue
            name = get_local_name(element)
            if name == "siteinfo":
                self.read_header(element, root.get(LANGUAGE_ATTRIBUTE, ""))
            elif name == "page":
                yield element
                root.clear()

    def read_header(self, siteinfo: ElementTree.Element, language: str) -> None:
        self.site.set_language(siteinfo.findtext("{*}dbname", "").removesuffix("wiki").replace("_", "-") or language)
        for namespace in siteinfo.iterfind("{*}namespaces/{*}namespace"):
            if namespace.text and (canonical_name := CANONICAL_NAME_BY_KEY.get(namespace.get("key", ""))):
                self.site.add_namespace(namespace.text, canonical_name)
