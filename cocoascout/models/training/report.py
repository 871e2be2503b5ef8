"""Writes an evaluation as `report.json` and as one `report.html` that needs no network."""

import base64
import io
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from cocoascout.core.files import write_text
from cocoascout.core.i18n import _, language
from cocoascout.models.opinions import EVIDENCE_RGB
from cocoascout.models.pictures import read_picture
from cocoascout.models.training.dataset import Dataset
from cocoascout.models.training.metrics import FIGURE_NAMES
from cocoascout.models.training.results import FORMAT, Mistake, Result

THUMBNAIL_PX = 320
MARKERS = "o^sDv"


def write_report(out: Path, data: Dataset, results: Sequence[Result]) -> Path:
    counts = Counter(example.label for example in data.examples)
    record = {
        "format": FORMAT,
        "data": data.name,
        "classes": {label: counts[label] for label in data.classes},
        "groups": len(set(data.groups)) if data.grouped else 0,
        "skipped": [{"file": skip.file, "reason": str(skip.reason)} for skip in data.skipped],
        "results": [asdict(result) for result in results],
    }
    pages = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    page = pages.get_template("report.html").render(
        record,
        results=results,
        _=_,
        language=language(),
        names={key: name for key, name in FIGURE_NAMES.items() if any(key in r.left_out.figures for r in results)},
        curve_plot=_curve_plot,
        map_plot=lambda result: _map_plot(result, data.classes),
        thumbnail=_thumbnail,
        file_name=lambda file: Path(file).name,
    )
    out.mkdir(parents=True, exist_ok=True)
    write_text(out / "report.json", json.dumps(record, indent=1, ensure_ascii=False, allow_nan=False))
    write_text(out / "report.html", page)
    return out / "report.html"


def _data_url(file: io.BytesIO, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def _axes() -> Axes:
    axes = Figure((5, 3.6), layout="constrained").subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _png(axes: Axes) -> str:
    file, figure = io.BytesIO(), axes.get_figure(root=True)
    assert figure
    figure.savefig(file, format="png", dpi=150)
    return _data_url(file, "png")


def _curve_plot(result: Result) -> str:
    axes, labels = _axes(), [point.labels for point in result.curve]
    axes.semilogx(labels, [point.value for point in result.curve], "o-")
    axes.set_xticks(labels, [str(count) for count in labels], rotation=45)
    axes.minorticks_off()
    axes.grid(axis="y", alpha=0.3)
    axes.set(xlabel=_("Labels"), ylabel=str(FIGURE_NAMES[next(iter(result.left_out.figures))]))
    return _png(axes)


def _map_plot(result: Result, classes: Sequence[str]) -> str:
    axes, (x, y, label) = _axes(), np.array(result.map_xy).T
    marks = [
        axes.scatter(x[label == index], y[label == index], s=12, alpha=0.7, marker=MARKERS[index % len(MARKERS)], lw=0)
        for index in range(len(classes))
    ]
    for text in axes.legend(marks, classes, frameon=False, loc="upper left", bbox_to_anchor=(1, 1)).get_texts():
        text.set_parse_math(False)
    axes.set_axis_off()
    return _png(axes)


def _thumbnail(mistake: Mistake) -> str:
    picture, file = Image.fromarray(read_picture(Path(mistake.file))), io.BytesIO()
    if mistake.box_px:
        x0, y0, x1, y1 = mistake.box_px
        x, y, reach = (x0 + x1) // 2, (y0 + y1) // 2, max(x1 - x0, y1 - y0, 1)
        ImageDraw.Draw(picture).rectangle(mistake.box_px, outline=EVIDENCE_RGB, width=1 + reach // 100)
        picture = picture.crop((x - reach, y - reach, x + reach, y + reach))
    picture.thumbnail((THUMBNAIL_PX, THUMBNAIL_PX))
    picture.save(file, "JPEG", quality=80)
    return _data_url(file, "jpeg")
