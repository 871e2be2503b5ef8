"""folium makes the page and its Leaflet map. It gets no user's text as a template: it would run a name's `{{ }}`."""

from typing import Any

import folium

MAP_NAME = "map_main"


class _OfflineMap(folium.Map):
    def __init__(self) -> None:
        super().__init__(tiles=None, zoom_control=False, attribution_control=False, max_zoom=24, zoom_snap=0.25)
        self.default_js, self.default_css, self.glyphicons_css = [], [], ""

    def get_name(self) -> str:
        """It is random otherwise, and no two runs would write the same file."""
        return MAP_NAME


class _Verbatim(folium.Element):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = text

    def render(self, **_options: Any) -> str:
        return self.text


def render_page(head: str, script: str) -> str:
    """The script runs once the map exists."""
    page = folium.Figure()
    _OfflineMap().add_to(page).render()  # which puts its own styles and script in the page, ahead of ours
    page.header.add_child(_Verbatim(head))
    page.script.add_child(_Verbatim(script))
    return str(page.render())
