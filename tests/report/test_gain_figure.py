import warnings

from forxa.report.gain_figure import plot_gains, render_gain_figure
from forxa.report.scores import Cell, ScoreTable


def make_table(data="D"):
    cells = {
        "base": {"las": Cell("70.00")},
        "gain": {"las": Cell("72.50", "0.10", "0.01", "0.02", "+1.00", "+4.00")},
        "loss": {"las": Cell("69.00", "0.10", "0.01", "0.02", "-3.00", "+1.00")},
    }
    return ScoreTable({"columns": ["las"], "baseline": "base", "datasets": [], "data": data}, cells, {"test"}, {})


def test_figure_plots_gains_and_intervals_and_fills_only_supported_points():
    lines = plot_gains(make_table()).axes[0].lines
    assert [list(line.get_xdata()) for line in lines[:4]] == [[1, 4], [2.5], [-3, 1], [-1]]
    assert [line.get_markerfacecolor() == "white" for line in lines[1:4:2]] == [False, True]


def test_figure_is_reproducible_and_its_caption_is_literal_text():
    table = make_table("$\\unknown{$ שלום")
    with warnings.catch_warnings(action="error", category=UserWarning):  # raised for a missing glyph
        assert render_gain_figure(table) == render_gain_figure(table)
