"""The figure of each model's gain over the baseline, with its confidence interval."""

from io import BytesIO
from typing import Any, NamedTuple

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from forxa.report.display import format_column_name
from forxa.report.figures import add_caption
from forxa.report.scores import ScoreTable, has_one_sign

# Okabe and Ito's colors, which color-blind readers can tell apart. The markers differ too, for grayscale printing.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = ("o", "s", "D", "^", "v", "P")
FIGURE_WIDTH = 4.6  # inches; narrow enough to be legible on a phone
POINT_HEIGHT = 0.12
GROUP_GAP = 1.2  # between two columns of the table, in units of POINT_HEIGHT
MAX_LEGEND_CHARACTERS = 48  # per line
LEGEND_HANDLE_CHARACTERS = 6


class GainFigure(NamedTuple):
    svg: bytes
    pdf: bytes  # with a caption that names the data, since it is used apart from the report


def plot_gains(table: ScoreTable) -> Figure:
    """Plot a group of points for each column of `table`. Given intervals, a point is filled if its own excludes 0."""
    tested_cells = table.list_tested_cells()
    models, columns = (list(dict.fromkeys(names)) for names in zip(*tested_cells, strict=True))
    names = list(map(table.format_model_name, models))
    styles: list[dict[str, Any]] = [
        {"color": COLORS[index % len(COLORS)], "marker": MARKERS[index % len(MARKERS)], "markersize": 5}
        for index in range(len(models))
    ]
    group_height = len(models) + GROUP_GAP
    legend_column_count = max(MAX_LEGEND_CHARACTERS // (max(map(len, names)) + LEGEND_HANDLE_CHARACTERS), 1)
    height = 0.9 + POINT_HEIGHT * group_height * len(columns) + 0.2 * len(models) / legend_column_count
    figure = Figure(figsize=(FIGURE_WIDTH, height), layout="constrained")
    axes = figure.subplots()
    for model, column in tested_cells:
        model_index, interval = models.index(model), table.cells[model][column].get_interval()
        y = columns.index(column) + (model_index - (len(models) - 1) / 2) / group_height
        style = styles[model_index]
        if interval:
            axes.plot(interval, (y, y), color=style["color"], linewidth=1.2)
        fill_color = style["color"] if has_one_sign(interval) or not table.has_intervals() else "white"
        axes.plot(table.compute_gain(model, column), y, markerfacecolor=fill_color, **style)
    for index in range(0, len(columns), 2):
        axes.axhspan(index - 0.5, index + 0.5, color="0.95", linewidth=0, zorder=0)
    axes.axvline(0, color="0.2", linewidth=1, zorder=1)
    axes.set_yticks(range(len(columns)), map(format_column_name, columns))
    axes.set(ylim=(len(columns) - 0.5, -0.5), xlabel=f"Gain over {table.plan['baseline']}, in points")
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", alpha=0.3)
    axes.spines[["left", "right", "top"]].set_visible(False)
    handles = [Line2D([], [], linewidth=0, **style) for style in styles]
    figure.legend(
        handles, names, loc="outside upper center", ncols=legend_column_count, frameon=False, handletextpad=0.1
    )
    return figure


@rc_context({"text.parse_math": False, "svg.hashsalt": "forxa"})
def render_gain_figure(table: ScoreTable) -> GainFigure:
    """The files have no date and no random identifier, so the same scores give the same bytes."""
    figure, svg_file, pdf_file = plot_gains(table), BytesIO(), BytesIO()
    figure.savefig(svg_file, format="svg", metadata={"Date": None})
    add_caption(figure, "; ".join([*table.plan["datasets"], table.plan["data"]]))
    figure.savefig(pdf_file, format="pdf", metadata={"CreationDate": None})
    return GainFigure(svg_file.getvalue(), pdf_file.getvalue())
