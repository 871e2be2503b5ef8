// Draws cocoascout's layers on any Leaflet map. LAYER_STYLES comes from styles.py.
const Layers = {
  styles: LAYER_STYLES,

  // Dashed zones are provisional: no scout has confirmed their outbreak.
  zoneStyle({ kind, status }) {
    const { colour, fill } = LAYER_STYLES[kind];
    const edged = kind === "outbreak" || kind === "removal";
    return {
      color: colour,
      weight: edged ? 2.5 : 1,
      stroke: kind !== "cordon",
      dashArray: edged && status === "suspected" ? "7 6" : null,
      fill: fill > 0,
      fillColor: kind === "unseen" ? Layers.hatch() : colour,
      fillOpacity: status === "confirmed" ? fill * 1.5 : fill,
    };
  },

  zones(features) {
    return L.geoJSON(features, { style: (feature) => Layers.zoneStyle(feature.properties) });
  },

  // A dark line under the white one keeps a boundary visible off the imagery.
  plots(features) {
    const line = (style) =>
      L.geoJSON(features, {
        style: { fill: false, ...style },
        pointToLayer: (feature, at) => L.circleMarker(at, { radius: 6 }),
      });
    return L.featureGroup([
      line({ color: "#1d1a16", weight: 4.5, opacity: 0.55, interactive: false }),
      line({ color: "#fff", weight: 2 }),
    ]);
  },

  shade(features) {
    return L.geoJSON(features, { style: { color: "#e6f4d7", weight: 1.2, opacity: 0.9, fillOpacity: 0 } });
  },

  // A tag that stands above its point, so that the crowns stay in view.
  marker(at, status, label) {
    const tag = document.createElement("span");
    tag.textContent = label;
    tag.style.setProperty("--colour", LAYER_STYLES[status].colour);
    const icon = L.divIcon({ className: `tag ${status}`, html: tag, iconSize: [44, 30], iconAnchor: [22, 30] });
    return L.marker(at, { icon, riseOnHover: true, zIndexOffset: status === "rejected" ? -1000 : 0 });
  },

  imagery({ imagery }) {
    if (!imagery) return L.layerGroup();
    return L.imageOverlay(imagery.url, imagery.bounds, { pane: "tilePane", zIndex: 1 }).on("add", ({ target }) => {
      const { style } = target.getElement();
      style.mask = style.webkitMask = `url(${imagery.mask}) 0 0 / 100% 100%`;
    });
  },

  heat({ heat }) {
    return L.imageOverlay(heat.url, heat.bounds, { pane: "tilePane", zIndex: 2 });
  },

  track(points) {
    return L.polyline(points, { color: "#9be7ff", weight: 1.5, opacity: 0.8, dashArray: "1 5", interactive: false });
  },

  hatch() {
    if (!document.getElementById("unseen-hatch")) {
      document.body.insertAdjacentHTML(
        "beforeend",
        `<svg width="0" height="0" style="position:absolute" aria-hidden="true">
          <pattern id="unseen-hatch" width="8" height="8" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
            <rect width="8" height="8" fill="#d9dce1"/><rect width="3" height="8" fill="${LAYER_STYLES.unseen.colour}"/>
          </pattern></svg>`,
      );
    }
    return "url(#unseen-hatch)";
  },
};
