"""Extraction of plain-text articles from a MediaWiki dump."""

import gc
import json
import os
import signal
import subprocess
import threading
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from multiprocessing import get_context, parent_process
from pathlib import Path
from typing import Any, TextIO

from forxa.corpus.readers.wikipedia import DumpReader, Page, read_site
from forxa.corpus.wikiextractor import XML_HEADER, build_command, decode_articles, encode_articles, format_article
from forxa.corpus.wikitext.page import STATISTIC_NAMES, render_page
from forxa.corpus.wikitext.site import Site
from forxa.errors import ForxaError
from forxa.files import compute_sha256, write_text_atomically

BATCH_CHARACTERS = 100_000
PENDING_BATCHES_PER_PROCESS = 4
RenderedBatch = tuple[bytes, Counter[str]]
worker_site = Site()  # set in each worker process


def extract_articles(
    dump_paths: Sequence[Path], output_path: Path, process_count: int, template_paths: Sequence[Path] = ()
) -> dict[str, Any]:
    """Write one JSON article per line to `output_path`, and return the corpus statistics.

    Templates are read from `dump_paths` and from `template_paths`, whose articles are not extracted.
    """
    reader = DumpReader(dump_paths)
    site = read_site([*dump_paths, *template_paths])
    with write_text_atomically(output_path) as output_file:
        counts = run_pipeline(reader, site, output_file, process_count)
        if not counts["articles"]:
            page_count = reader.counts["pages"]
            raise ForxaError(f"{reader.current_path}: none of its {page_count} pages is an article with text")
    return {
        "dump": " ".join(path.name for path in reader.part_paths),
        "sha256": " ".join(map(compute_sha256, reader.part_paths)),
        "newest_revision": reader.newest_revision or None,
        **reader.counts,
        **{name: counts[name] for name in ("empty", "articles", "words", *STATISTIC_NAMES)},
        "template_definitions": len(site.templates),
    }


@contextmanager
def block_sigint() -> Iterator[None]:
    """Child processes started in this context never receive Ctrl-C; they exit when their input ends."""
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def initialize_worker(site: Site) -> None:
    global worker_site
    worker_site = site
    gc.freeze()  # collections would copy the memory pages that are shared with the parent
    threading.Thread(target=exit_with_parent, daemon=True).start()


def exit_with_parent() -> None:
    """An idle worker of a ProcessPoolExecutor would otherwise outlive a parent that is killed."""
    parent = parent_process()
    assert parent
    parent.join()
    os._exit(1)


def render_batch(index: int, batch: list[Page]) -> RenderedBatch:
    """Return wikiextractor's input for `batch`. Every heading counts as dropped until wikiextractor returns it."""
    articles, counts = [], Counter(rendered_pages=len(batch))
    for page in batch:
        blocks = render_page(worker_site, page.title, page.wikitext, counts)
        counts["dropped_headings"] += sum(block.heading_level > 0 for block in blocks)
        articles.append(format_article(page, blocks))
    return encode_articles(index, articles), counts


def split_batches(pages: Iterable[Page]) -> Iterator[list[Page]]:
    batch, character_count = [], 0
    for page in pages:
        batch.append(page)
        character_count += len(page.title) + len(page.wikitext)
        if character_count >= BATCH_CHARACTERS:
            yield batch
            batch, character_count = [], 0
    yield batch


def render_batches(pages: Iterable[Page], pool: ProcessPoolExecutor, process_count: int) -> Iterator[RenderedBatch]:
    """Yield the results in page order. Executor.map would read the whole dump into memory."""
    pending: deque[Future[RenderedBatch]] = deque()
    for index, batch in enumerate(split_batches(pages), 1):
        pending.append(pool.submit(render_batch, index, batch))
        while pending and (pending[0].done() or len(pending) > PENDING_BATCHES_PER_PROCESS * process_count):
            yield pending.popleft().result()
    yield from (future.result() for future in pending)


def run_pipeline(reader: DumpReader, site: Site, output_file: TextIO, process_count: int) -> Counter[str]:
    """Render the articles and pipe them through wikiextractor, which runs as a subprocess because it is AGPL.

    It deadlocks if one of its writes fails, so it writes only to a pipe, which is read to the end even after an error.
    """
    counts: Counter[str] = Counter()
    with ExitStack() as stack:
        with block_sigint():
            pool = ProcessPoolExecutor(process_count, get_context("fork"), initialize_worker, (site,))
            stack.callback(pool.shutdown, cancel_futures=True)
            pool.submit(int)  # forks the workers now, so that they do not inherit wikiextractor's pipes
            process = subprocess.Popen(build_command(process_count), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            stack.enter_context(process)
            assert process.stdin and process.stdout
            executor = stack.enter_context(ThreadPoolExecutor(max_workers=1))
            writer = executor.submit(write_articles, process.stdout, output_file)
            executor.submit(deque, process.stdout, 0)  # discards the lines that remain if `writer` fails
            stack.enter_context(suppress(BrokenPipeError))  # the exit status is reported below
            stack.enter_context(process.stdin).write(XML_HEADER.encode())
            process.stdin.flush()  # wikiextractor starts its workers when it has read the header
        try:
            for encoded_batch, batch_counts in render_batches(reader.read_articles(), pool, process_count):
                if writer.done():
                    break
                process.stdin.write(encoded_batch)
                counts.update(batch_counts)
        except BrokenExecutor:
            raise ForxaError(f"{reader.current_path}: a worker process was killed, probably for memory") from None
    if process.returncode:
        raise ForxaError(f"{reader.current_path}: wikiextractor failed with exit status {process.returncode}")
    counts.update(writer.result())
    if (output_count := counts["articles"] + counts["empty"]) != (input_count := counts["rendered_pages"]):
        raise ForxaError(f"{reader.current_path}: wikiextractor returned {output_count} of {input_count} articles")
    return counts


def write_articles(extractor_lines: Iterable[bytes], output_file: TextIO) -> Counter[str]:
    counts: Counter[str] = Counter()
    for article, heading_count in chain.from_iterable(map(decode_articles, extractor_lines)):
        counts["articles" if article["text"] else "empty"] += 1
        counts["words"] += len(article["text"].split())
        counts["dropped_headings"] -= heading_count
        if article["text"]:
            print(json.dumps(article, ensure_ascii=False), file=output_file)
    return counts
