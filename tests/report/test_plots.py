import io
import subprocess
import sys

import pytest

from fasteval.report import plots, sheet
from fasteval.report.blocks import Matrix


def test_pictures_hold_the_documents_figures(by_eye):
    figures = plots.figures(by_eye)
    assert list(figures) == [
        "models",
        "differences",
        "confusion",
        "mean-prediction",
        "confusion:far",
        "roc",
        "precision-recall",
    ]
    models = figures["models"].axes[0]
    assert [label.get_text() for label in models.get_yticklabels()] == ["near", "far"]
    assert list(models.lines[0].get_xdata()) == by_eye["models"][1]["rmse_interval"]
    assert models.lines[1].get_xdata() == pytest.approx([0.5**0.5])
    means = figures["mean-prediction"].axes[0].lines[0]
    assert means.get_xydata().tolist() == [[1, 1], [2, 2], [4, 5], [5, 4]]


def test_a_heat_map_has_truth_down_the_side_and_shades_by_row():
    axes = plots.draw(Matrix("", "", ["1", "2"], [[1, 3], [0, 2000]])).axes[0]
    assert (axes.get_ylabel(), axes.get_xlabel()) == ("truth", "prediction")
    assert axes.images[0].get_array().tolist() == [[0.25, 0.75], [0, 1]]
    assert {text.get_position(): text.get_text() for text in axes.texts} == {
        (0, 0): "1",
        (1, 0): "3",
        (1, 1): "2,000",
    }


def test_large_counts_are_shortened_to_fit_their_cells():
    counts = [[9_999, 12_345, 999_600, 25_400_000], *[[0] * 4] * 3]
    axes = plots.draw(Matrix("", "", list("1234"), counts)).axes[0]
    assert [text.get_text() for text in axes.texts] == ["9999", "12k", "1M", "25M"]


def test_histograms_count_every_rating(described):
    assert sum(bar.get_height() for bar in plots.figures(described)["ratings"].axes[0].patches) == 3200


def test_awkward_names_are_drawn_without_complaint(scored, awkward, caplog):
    figures = plots.figures(scored(2, 5))
    for name in ("models", "mean-prediction", "slices:genre", "confusion:기생충 (2019)"):
        figures[name].savefig(io.BytesIO(), format="png")
    legend = [text.get_text() for text in figures["mean-prediction"].legends[0].get_texts()]
    assert legend == ["svd", *awkward.values(), "a perfect model"]
    assert caplog.messages == []


def test_a_long_label_keeps_both_its_ends():
    assert sheet.folded("runs/monday/early/large/seed_12", 12, 2) == "runs/monday/\n…rge/seed_12"


def test_pyplot_is_never_loaded():
    script = (
        "import sys; from fasteval.report import blocks, plots;"
        "plots.draw(blocks.Matrix('', '', ['1'], [[1]])); print('matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
