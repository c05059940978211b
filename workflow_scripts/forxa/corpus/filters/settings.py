"""The settings of the corpus filters. This module imports no filter, so a study's configuration can include it."""

from pydantic import Field

from forxa.settings import Settings

FILTER_NAMES = ("other_languages", "near_duplicates", "boilerplate", "duplicate_paragraphs")  # in order of application
DEFAULT_FILTER_NAMES = FILTER_NAMES[:3]  # enabled by default in `forxa filter` and in a new study


class FilterSettings(Settings):
    other_languages: bool = Field(False, description="remove articles and paragraphs in another language")
    near_duplicates: bool = Field(False, description="remove articles that are similar to earlier ones")
    boilerplate: bool = Field(False, description="remove menus, and paragraphs that occur min_repeats times")
    duplicate_paragraphs: bool = Field(False, description="keep only the first occurrence of a paragraph")
    similarity: float = Field(0.6, ge=0.3, le=1, description="Jaccard similarity from which articles are duplicates")
    min_repeats: int = Field(10, ge=2, description="number of occurrences from which a paragraph is boilerplate")

    def list_enabled_filters(self) -> list[str]:
        return [name for name in FILTER_NAMES if getattr(self, name)]
