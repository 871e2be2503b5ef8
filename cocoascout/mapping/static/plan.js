// The preview of a flight plan. A route's track is its take-off point and then its photos.

const ROUTE_COLOURS = ["#1c5fd0", "#c2410c", "#7e22ce", "#0e7490", "#be185d", "#854d0e"];
const GROUND_COLOUR = "#7fb069";
// A phone cannot hover, so names stay on the map, unless there are so many that they would hide it.
const PLOT_NAME = DATA.plots.features.length <= 40 ? { permanent: true, direction: "center" } : { sticky: true };
const canvas = L.canvas();

map.getContainer().style.background = "#eeeadf";
map.fitBounds(DATA.bounds);
L.geoJSON(DATA.ground, { renderer: canvas, interactive: false, style: { stroke: false, color: GROUND_COLOUR, fillOpacity: 0.55 } }).addTo(map);
L.geoJSON(DATA.plots, {
  style: { renderer: canvas, color: "#2f5d2b", weight: 2, fillOpacity: 0 },
  pointToLayer: (feature, at) => L.circleMarker(at, { radius: 6 }),
  onEachFeature: ({ properties }, layer) => layer.bindTooltip(el("span", {}, properties.label), PLOT_NAME),
}).addTo(map);

DATA.routes.forEach((route, index) => {
  const [takeoff, ...photos] = route.track;
  route.colour = ROUTE_COLOURS[index % ROUTE_COLOURS.length];
  const style = { renderer: canvas, color: route.colour, weight: 2, interactive: false };
  L.polyline([photos.at(-1), takeoff, photos[0]], { ...style, weight: 1.5, dashArray: "4 6" }).addTo(map);
  if (route.takeoff_area) {
    L.geoJSON(route.takeoff_area, { interactive: false, style: { ...style, weight: 3, dashArray: "0 7", fill: false } }).addTo(map);
    L.circleMarker(route.lowest, { ...style, radius: 6, fillColor: "#fff", fillOpacity: 1 }).addTo(map);
  }
  L.polyline(photos, style).addTo(map);
  for (const at of photos) L.circleMarker(at, { ...style, radius: 2.5, stroke: false, fillOpacity: 1 }).addTo(map);
  const icon = L.divIcon({ className: "", html: numbered(index), iconSize: [26, 26] });
  L.marker(photos[0], { icon, keyboard: false }).addTo(map);
});

function numbered(index) {
  const look = "flex: none; display: grid; place-items: center; width: 26px; height: 26px; border: 2px solid #fff; border-radius: 50%; color: #fff";
  return el("b", { style: `${look}; background: ${DATA.routes[index].colour}` }, index + 1);
}

function routeRow(route, index) {
  const [lat, lon] = route.track[0].map((degrees) => degrees.toFixed(5));
  const facts = [route.plots, say(route.summary), _("Starts at {lat}, {lon}", { lat, lon })];
  const lines = facts.filter(Boolean).map((fact) => el("small", { style: "white-space: normal" }, fact));
  const notes = route.notes.map((note) => el("small", { style: "white-space: normal; color: inherit; font-weight: 600" }, say(note)));
  const what = el("span", { className: "what" }, el("b", { className: "name" }, route.file), lines, notes);
  return el("button", { className: "row", onclick: () => map.fitBounds(route.track, { padding: [30, 30] }) }, numbered(index), what);
}

const total = (value) => DATA.routes.reduce((sum, route) => sum + value(route), 0);
Page.key.open = innerWidth > 1100;
Page.start(() => ({
  title: DATA.name,
  subtitle: _("Flight plan"),
  legend: [
    Page.legendRow(_("Ground to photograph"), `background: ${GROUND_COLOUR}`),
    Page.legendRow(_("Photo"), `background: radial-gradient(circle, ${ROUTE_COLOURS[0]} 3px, #fff0 4px)`),
    Page.legendRow(_("First photo"), `background: radial-gradient(circle, ${ROUTE_COLOURS[0]} 7px, #fff0 8px)`),
    Page.legendRow(_("Out and back"), `height: 0; border-radius: 0; border-top: 2px dashed ${ROUTE_COLOURS[0]}`),
    ...(DATA.routes.some((route) => route.takeoff_area) ? [
      Page.legendRow(_("Where to take off"), `background: none; border: 3px dotted ${ROUTE_COLOURS[0]}`),
      Page.legendRow(_("Its lowest known ground"), `background: radial-gradient(circle, #fff 4px, ${ROUTE_COLOURS[0]} 5px 6px, #fff0 7px)`),
    ] : []),
  ],
  panel: [
    Page.figures([
      [number(total((route) => route.minutes)), _("minutes")],
      [DATA.routes.length, DATA.routes.length > 1 ? _("flights") : _("flight")],
      [number(total((route) => route.track.length - 1)), _("photos")],
      [hectares(DATA.ground_ha), "ha"],
    ]),
    el("p", { className: "notice" }, say(DATA.notes[0])),
    el("h2", {}, _("One file for each battery")),
    ...DATA.routes.map(routeRow),
    el("ul", {}, DATA.notes.slice(1).map((note) => el("li", {}, say(note)))),
  ],
}));
map.fitBounds(DATA.bounds, { padding: [30, 30], animate: false });
