"""One-file map pages that need no network, in English and French."""

import html
import json
import re
from collections.abc import Sequence
from pathlib import Path

from cocoascout.core.i18n import LANGUAGES, catalogue, in_each_language, language
from cocoascout.mapping.styles import HEAT_COLOURS, STATUS_STYLES, ZONE_STYLES

STATIC = Path(__file__).with_name("static")
NO_NETWORK = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"


def build_page(title: str, data: object, scripts: Sequence[Path], styles: Sequence[Path] = ()) -> str:
    """A map with a header and a side panel. The scripts fill them from `DATA`, with the help of `static/page.js`."""
    from cocoascout.mapping.folium_page import MAP_NAME, render_page  # folium takes long to import

    code = _read(STATIC / "page.js", *scripts)
    spoken = {name: {k: v for k, v in catalogue(name).items() if f'_("{k}"' in code} for name in LANGUAGES}
    head = (
        f'<meta http-equiv="Content-Security-Policy" content="{NO_NETWORK}">\n'
        f'<title>{html.escape(title)}</title>\n<link rel="icon" href="data:,">\n'
        f"<style>{leaflet_css()}{_read(STATIC / 'page.css', *styles)}</style>\n<script>{leaflet_js()}</script>\n"
    )
    script = (
        f"const map = {MAP_NAME}, LANGUAGE = {script_json(language())};\n"
        f"const TRANSLATIONS = {script_json(spoken)};\nconst DATA = {script_json(data)};\n{code}"
    )
    return render_page(head, script)


def leaflet_js() -> str:
    """Leaflet, and `Layers`, which draws zones, plots, suspects and imagery alike on every map."""
    styles = {
        name: {"name": in_each_language(style.name), "colour": style.colour, "fill": style.fill}
        for name, style in (*ZONE_STYLES.items(), *STATUS_STYLES.items())
    }
    library = re.sub(r"//# sourceMappingURL=.*", "", _read(STATIC / "vendor" / "leaflet.js"))
    given = script_json(styles | {"heat": HEAT_COLOURS})
    return f"{library}\nconst LAYER_STYLES = {given};\n{_read(STATIC / 'layers.js')}"


def leaflet_css() -> str:
    # Leaflet's own icons are files beside its stylesheet. None is used.
    library = re.sub(r"url\(images/[^)]*\)", "none", _read(STATIC / "vendor" / "leaflet.css"))
    return library + _read(STATIC / "layers.css")


def script_json(data: object) -> str:
    """JSON that cannot end the script element around it."""
    return json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def _read(*paths: Path) -> str:
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)
