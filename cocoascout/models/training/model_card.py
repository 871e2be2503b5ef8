"""The model card: a README in the model's folder, written from its manifest."""

from pathlib import Path

from cocoascout.core.files import write_text
from cocoascout.models.manifest import Manifest


def write_card(folder: Path, manifest: Manifest) -> None:
    scale = "Close-up photos" if manifest.m_per_px is None else f"Seen from above, at {manifest.m_per_px:g} m per pixel"
    lines = [
        f"# Model card: {manifest.name}",
        "",
        manifest.description,
        "",
        f"- Classes: {', '.join(manifest.classes)}. The threshold is {manifest.threshold:.2f}.",
        f"- Scale: {scale}. It refuses pictures coarser than {manifest.max_m_per_px:g} m per pixel.",
        "",
        "## Data",
        "",
        *(f"- **{data.name}**: {data.description} {data.credit}".rstrip() for data in manifest.training_data),
        "",
        "## Figures",
        "",
        "| Measure | Value | Measured on |",
        "|---|---|---|",
        *(f"| {figure.name} | {figure.value:.3g} | {figure.measured_on} |" for figure in manifest.figures),
        "",
        "## What it cannot do",
        "",
        *(f"- {limit}" for limit in manifest.limits),
    ]
    write_text(folder / "README.md", "\n".join(lines) + "\n")
