"""Plots of dev perplexity against pre-training step."""

import textwrap
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.ticker import EngFormatter, LogFormatter

from forxa.errors import ForxaError
from forxa.files import write_atomically
from forxa.report.display import replace_control_characters
from forxa.report.writers import write_tsv
from forxa.storage.model_directory import read_manifest

COLORS = ("tab:red", "tab:gray")  # as in the paper, for the first and second pre-training phase
CAPTION_CHARACTERS_PER_INCH = 15
CAPTION_LINE_HEIGHT = 0.14  # inches
REGULAR_FONT_WEIGHT = 400
PLACEHOLDER_FONTS = ("Last Resort High-Efficiency", ".LastResort")  # they map every character to a box


def write_perplexity_figure(encoder_directories: list[Path], data_note: str, output_path: Path) -> None:
    """Plot one panel per encoder to `output_path`, and write sibling .pdf and .tsv files."""
    panel_count = len(encoder_directories)
    figure = Figure(figsize=(4.5 * panel_count, 3.6), layout="constrained")
    panels = figure.subplots(1, panel_count, squeeze=False)[0]
    histories = []
    for index, directory in enumerate(encoder_directories):
        pretraining = read_manifest(directory).get("pretraining")
        if not pretraining or not pretraining["history"]:
            raise ForxaError(f"{directory} has no pre-training history to plot")
        history, settings = pd.DataFrame(pretraining["history"]), pretraining["settings"]
        title = f"{directory.name} ({settings['layers']} x {settings['width']}, length {settings['length']})"
        plot_perplexity(panels[index], history, title, COLORS[index % len(COLORS)])
        histories.append(history.assign(model=directory.name, data=data_note)[["model", *history.columns, "data"]])
    add_caption(figure, data_note)
    for path in (output_path, output_path.with_suffix(".pdf")):
        with write_atomically(path) as temporary_path:
            figure.savefig(temporary_path, dpi=150)
    write_tsv(pd.concat(histories), output_path.with_suffix(".tsv"))


def list_font_families(text: str) -> list[str]:
    """Return the default font family, then installed ones that have the characters of `text` that it lacks."""
    default_font = get_font(findfont(FontProperties()))
    families = [default_font.family_name]
    missing = {character for character in "".join(text.split()) if not default_font.get_char_index(ord(character))}
    fonts = sorted((font.name, font.fname) for font in fontManager.ttflist if font.weight == REGULAR_FONT_WEIGHT)
    for family, path in fonts:
        if missing and family not in PLACEHOLDER_FONTS and Path(path).is_file():  # the list is a cache
            font = get_font(path)
            if covered := {character for character in missing if font.get_char_index(ord(character))}:
                families.append(family)
                missing -= covered
    return families


def add_caption(figure: Figure, text: str) -> None:
    """Write user-supplied `text` below the axes, and make `figure` that much taller."""
    lines = textwrap.wrap(replace_control_characters(text), int(CAPTION_CHARACTERS_PER_INCH * figure.get_figwidth()))
    caption = "\n".join(lines)
    figure.supxlabel(caption, fontsize="small", fontfamily=list_font_families(caption), parse_math=False)
    figure.set_figheight(figure.get_figheight() + CAPTION_LINE_HEIGHT * len(lines))


def plot_perplexity(axes: Axes, history: pd.DataFrame, title: str, color: str) -> None:
    axes.plot(history["step"], history["dev_perplexity"], color=color, marker=".")
    axes.set_title(title, parse_math=False)
    axes.set(xlabel="Step", ylabel="Dev perplexity", yscale="log")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(LogFormatter())
    axes.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.5)))
    axes.grid(alpha=0.3, which="both")
