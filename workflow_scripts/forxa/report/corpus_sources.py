"""The report's rows on the sources of the corpus: their sizes, and what each filter removed from them."""

from pathlib import Path
from typing import NamedTuple

from forxa.files import read_json
from forxa.formats.markdown import TableRows
from forxa.report.plans import CorpusSource


class SourceReport(NamedTuple):
    word_counts: TableRows  # one row per source
    removed_examples: TableRows  # one row per example
    notes: list[str]


def build_source_report(sources: list[CorpusSource], filter_statistics_path: str | None) -> SourceReport:
    report = SourceReport([], [], [])
    filter_statistics = read_json(Path(filter_statistics_path)) if filter_statistics_path else {}
    for index, source in enumerate(sources):
        name, statistics = source["name"], read_json(Path(source["statistics"]))
        if statistics.get("capped"):
            report.notes.append(f"{name} was read only up to its max_words.")
        for repository, revision in statistics.get("revisions", {}).items():
            report.notes.append(f"{repository} was read at revision {revision}.")
        filtered = filter_statistics["sources"][index] if filter_statistics else {}
        row = {"source": name, "words": f"{filtered.get('words_before', statistics['words']):,}"}
        for result in filtered.get("filters", []):
            filter_name = result["name"].replace("_", " ")
            row[f"after {filter_name}"] = f"{result['words_after']:,}"
            report.removed_examples.extend(
                {"source": name, "filter": filter_name, "removed text": text} for text in result["examples"]
            )
        report.word_counts.append(row)
    if filter_statistics.get("settings", {}).get("other_languages") and not filter_statistics["language_is_supported"]:
        report.notes.append(f"The language identifier lacks {filter_statistics['language']}, so it removed nothing.")
    return report
