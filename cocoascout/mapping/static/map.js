// The map of one survey.

const SURROUNDINGS_M = 40, ROUNDING_HA = 1e-4;
const sites = (draw) => L.layerGroup(DATA.sites.map(draw));
const layers = {
  imagery: sites(Layers.imagery),
  heat: sites(Layers.heat),
  track: sites((site) => Layers.track(DATA.closeups ? [] : site.track)),
  plots: Layers.plots(DATA.plots).bindTooltip((layer) => el("span", {}, layer.feature?.properties.label), { sticky: true }),
  shade: Layers.shade(DATA.shade).bindPopup((layer) => shadeCard(layer.feature.properties)),
  suspects: L.layerGroup(),
};
for (const kind of ["unseen", "cordon", "replant", "removal", "outbreak"]) {
  const features = DATA.zones.features.filter((zone) => zone.properties.kind === kind);
  layers[kind] = Layers.zones(features).bindPopup((layer) => zoneCard(layer.feature.properties));
}
for (const suspect of DATA.suspects) {
  const width = Math.min(340, innerWidth - 50);
  suspect.marker = Layers.marker(suspect.at, suspect.status, suspect.id.replace(/^\D+/, ""))
    .bindPopup(() => suspectCard(suspect), { minWidth: width, maxWidth: width, offset: [0, -22] })
    .on("popupopen popupclose", ({ type }) => suspect.row && (suspect.row.ariaCurrent = type === "popupopen"))
    .on("popupopen", () => Object.assign(Whereabouts, { chosen: suspect }).draw())
    .addTo(layers.suspects);
}

const nameOf = (key) => say(Layers.styles[key].name);
const metres = (value) => `${number(value, value % 1 ? 1 : 0)} m`;
const count = (status) => DATA.suspects.filter((suspect) => suspect.status === status).length;

function meaning(kind) {
  const { removal_m, cordon_m, larger } = DATA.rules;
  return {
    outbreak: _("Affected canopy, suspected or confirmed."),
    removal: _("The outbreak and everything within {distance} of it.", {
      distance: [removal_m, ...larger.slice(-1).map((step) => step.removal_m)].map(metres).join(" – "),
    }),
    cordon: _("Cleared and left free of cocoa: it is within {distance} of standing cocoa.", { distance: metres(cordon_m) }),
    replant: _("Cleared, and far enough from standing cocoa to replant."),
    unseen: _("This ground was not judged. It may be diseased."),
  }[kind];
}

function zoneCard({ kind, status, reason }) {
  const remark = reason ? _("Reason: {reason}.", { reason: say(reason) }) : status === "suspected" && _("Provisional: there is no order for it yet.");
  return el("div", {}, el("h3", {}, nameOf(kind)), meaning(kind), remark && el("div", { className: "soft" }, remark));
}

function shadeCard({ height_m }) {
  const height = _("It stands {height} m above the cocoa, and raises no suspect.", { height: number(height_m) });
  return el("div", {}, el("h3", {}, _("Shade tree")), height);
}

function statusBadge({ status, decision, held }) {
  const name = held ? (decision ? _("Confirmed, on hold") : _("Verdicts contradict")) : decision === "dismissed" ? _("Not cocoa") : nameOf(status);
  return el("span", { className: `status ${status}`, style: `--colour: ${Layers.styles[status].colour}` }, name);
}

// Cut from the mosaic that is already in the page, so it adds nothing to the file.
function surroundings(suspect) {
  const index = DATA.sites.findIndex(({ imagery }) => imagery && L.latLngBounds(imagery.bounds).contains(suspect.at));
  if (index < 0) return null;
  const { url, mask, bounds } = DATA.sites[index].imagery;
  const own = L.latLngBounds(suspect.bounds);
  const view = own.getCenter().toBounds(SURROUNDINGS_M + own.getNorthWest().distanceTo(own.getSouthEast()));
  const canvas = el("canvas", { width: 480, height: 480, role: "img", ariaLabel: _("Surroundings") });
  const box = ([[south, west], [north, east]]) => {
    const x = 480 / (view.getEast() - view.getWest()), y = 480 / (view.getNorth() - view.getSouth());
    return [(west - view.getWest()) * x, (view.getNorth() - north) * y, (east - west) * x, (north - south) * y];
  };
  const [mosaic, cover] = (DATA.sites[index].images ??= [url, mask].map((src) => el("img", { src })));
  Promise.all([mosaic.decode(), cover.decode()]).then(() => {
    const pen = Object.assign(canvas.getContext("2d"), { strokeStyle: "#fff", lineWidth: 4 });
    pen.drawImage(cover, ...box(bounds));
    pen.globalCompositeOperation = "source-in";
    pen.drawImage(mosaic, ...box(bounds));
    pen.globalCompositeOperation = "source-over";
    pen.strokeRect(...box(suspect.bounds));
  });
  return canvas;
}

function suspectCard(suspect) {
  const makers = [...suspect.pictures.map((src) => () => el("img", { src, alt: _("Picture from the flight") })), () => surroundings(suspect)];
  const pictures = makers.map((make) => {
    const picture = make();
    return picture && el("button", { title: _("Enlarge"), onclick: () => Page.enlarge(make()) }, picture);
  });
  const remark = {
    dismissed: _("Dismissed from the pictures as not cocoa"),
    sent: _("Sent to a scout"),
    redrawn: _("Outline redrawn at the desk"),
    added: _("Added at the desk"),
    unsure: _("Unsure"),
    not_found: _("Not found"),
  }[suspect.last_action];
  const judged = suspect.score !== null;
  const facts = Page.facts([
    [_("Score"), judged ? _("{score} (views: {views})", { score: number(suspect.score, 2), views: suspect.views }) : _("not judged")],
    [_("Size"), _("{area} m² (trees: about {trees})", { area: number(suspect.area_m2), trees: number(suspect.trees) })],
    [_("Height"), suspect.shade ? _("Under a shade tree") : suspect.height_m !== null && _("{height} m from the cocoa's level", { height: (suspect.height_m > 0 ? "+" : "") + number(suspect.height_m, 1) })],
    [_("Position"), suspect.at.map((degrees) => degrees.toFixed(6)).join(", ")],
    [_("Error radius"), judged && `${number(suspect.error_m, 1)} m`],
    [_("Plot"), suspect.plot],
    [_("Extent"), suspect.extent && _("Declining throughout")],
    [_("To settle"), suspect.held && say(suspect.held)],
    [_("Other cause"), suspect.cause_name ? say(suspect.cause_name) : suspect.cause],
    [_("History"), suspect.earlier && say(suspect.earlier)],
    [_("Note"), [remark, suspect.note].filter(Boolean).join(". ")],
  ]);
  return el("div", {}, el("h3", {}, suspect.id, statusBadge(suspect)), el("div", { className: "pictures" }, pictures), facts);
}

const errorCircle = L.circle([0, 0], { color: "#fff", weight: 1.5, fillOpacity: 0.15, interactive: false });
map.on("popupclose", () => errorCircle.remove());
for (const { marker, at, error_m } of DATA.suspects.filter((suspect) => suspect.error_m)) {
  marker.on("popupopen", () => errorCircle.setLatLng(at).setRadius(error_m).addTo(map));
}

function visit(suspect) {
  layers.suspects.addTo(map);
  map.fitBounds(L.latLng(suspect.at).toBounds(70).extend(suspect.bounds), { animate: false });
  suspect.marker.openPopup();
}

function suspectList() {
  if (!DATA.sites.length) return el("p", {}, _("This flight had no positions, so no ground was judged."));
  if (!DATA.judged_ha && !DATA.suspects.length) return el("p", {}, _("No ground could be judged. Select the hatched ground to see why."));
  if (!DATA.suspects.length) return el("p", {}, _("No suspect on the ground that was judged. Trees can carry the virus long before it shows from above."));
  return DATA.suspects.map((suspect, index) => {
    const size = [`${number(suspect.area_m2)} m²`, suspect.plot ?? (DATA.areas.some((plot) => plot.area_ha) && _("outside the plots"))].filter(Boolean).join(" · ");
    return (suspect.row = el(
      "button",
      { className: "row", onclick: () => visit(suspect) },
      suspect.pictures.length ? el("img", { src: suspect.pictures[0], alt: "" }) : el("span", { className: "thumb" }, index + 1),
      el("span", { className: "what" }, el("b", {}, suspect.id), statusBadge(suspect), el("small", {}, size)),
      el("span", { className: "score" }, el("b", {}, suspect.score === null ? "–" : number(suspect.score, 2)), el("small", {}, _("Score"))),
    ));
  });
}

function totals() {
  const hasCrowns = DATA.crowns_ha !== null;
  const figures = Page.figures([
    [count("suspected"), _("to check")],
    [count("confirmed"), _("confirmed")],
    [hectares(DATA.judged_ha), _("ha judged")],
    hasCrowns && [hectares(DATA.crowns_ha), _("ha of crowns")],
    [hectares(DATA.hectares.unseen), _("ha unseen")],
  ].filter(Boolean));
  figures.classList.toggle("two-lines", hasCrowns);
  return figures;
}

function plotList() {
  const kinds = ["outbreak", "removal", "cordon", "replant"];
  const line = (name, areaOf) => el("tr", {}, el("th", {}, name), kinds.map((kind) => el("td", {}, hectares(areaOf(kind)))));
  const figures = (areas) => [
    el(
      "table",
      { className: "hectares" },
      el("tr", {}, el("td"), kinds.map((kind) => el("th", {}, nameOf(kind)))),
      line(_("Confirmed"), (kind) => areas.confirmed[kind]),
      line(_("Provisional"), (kind) => Math.max(0, areas[kind] - areas.confirmed[kind] - ROUNDING_HA)),
    ),
    el("small", {}, `${hectares(areas.unseen)} ${_("ha unseen")}`),
  ];
  const row = (name, detail, areas, onclick) =>
    el("button", { className: "row", onclick }, el("span", { className: "what" }, el("b", { className: "name", title: name }, name), el("small", {}, detail), areas && figures(areas)));
  const plots = DATA.plots.features.map((feature, index) => ({ feature, ...DATA.areas[index] })).sort((a, b) => b.flown - a.flown);
  return [
    el("p", { className: "soft" }, _("Hectares. Only confirmed ones are ordered. Cordon and replant make up the removal.")),
    row(_("Whole survey"), null, { ...DATA.hectares, confirmed: DATA.confirmed_hectares }, showAll),
    DATA.sites.length > 1 &&
      DATA.sites.map(({ heat }, index) => row(_("Flown area {number}", { number: index + 1 }), null, null, () => map.fitBounds(heat.bounds))),
    plots.map((plot) => {
      const size = plot.area_ha ? `${hectares(plot.area_ha)} ha` : _("a point with no boundary");
      const crowns = plot.flown && plot.crowns_ha !== null && `${hectares(plot.crowns_ha)} ${_("ha of crowns")}`;
      const judged = crowns && `${hectares(plot.judged_ha)} ${_("ha judged")}`;
      const shade = plot.shade && _("shade trees: {count} ({share}% shade)", { count: number(plot.shade.trees), share: number(100 * plot.shade.share) });
      const detail = [size, judged, crowns, shade, plot.area_ha && !plot.flown && _("not judged"), plot.farmer].filter(Boolean).join(" · ");
      const show = () => map.fitBounds(L.geoJSON(plot.feature).getBounds(), { padding: [20, 20], maxZoom: 20 });
      return row(plot.feature.properties.label, detail, plot.flown && plot, show);
    }),
    DATA.plots_not_flown > 0 && el("p", { className: "soft" }, _("Plots of the file that were not flown: {count}.", { count: number(DATA.plots_not_flown) })),
  ];
}

function about() {
  const section = (title, lines) => lines.length > 0 && [el("h2", {}, title), el("ul", {}, lines.map((line) => el("li", {}, line)))];
  const visited = DATA.spots.filter((status) => status !== "suspected");
  const misses = visited.filter((status) => status === "confirmed").length;
  return [
    el("h2", {}, _("Zones")),
    Page.facts(["outbreak", "removal", "cordon", "replant", "unseen"].map((kind) => [nameOf(kind), meaning(kind)])),
    el("h2", {}, _("This survey")),
    Page.facts([
      [_("Model"), DATA.model],
      [_("Threshold"), number(DATA.rules.threshold, 2)],
      [_("Spot checks"), visited.length ? _("{misses} diseased of {visited} visited", { misses, visited: visited.length }) : null],
    ]),
    el("p", { className: "soft" }, _("The score ranks places to visit. It is not the chance of disease. The distances are settings, not official rules.")),
    section(_("Assumptions"), DATA.assumptions.map(say)),
    section(_("Files not used ({count})", { count: DATA.skipped_count }), DATA.skipped.map(([file, reason]) => `${file} — ${say(reason)}`)),
  ];
}

function legend() {
  const zone = (kind, name = nameOf(kind)) => Page.legendRow(name, Page.zoneLook(kind), layers[kind]);
  return [
    Page.legendRow(_("Suspects"), `border: 1px solid #999; background: radial-gradient(${Layers.styles.suspected.colour} 30%, #fff 35%)`, layers.suspects),
    zone("outbreak"),
    zone("removal"),
    zone("cordon", `${nameOf("cordon")} (${metres(DATA.rules.cordon_m)})`),
    zone("replant"),
    Page.legendRow(_("Dashed: provisional"), "border: 2px dashed #6b6358"),
    zone("unseen"),
    Page.legendRow(_("Score, low to high"), `background: linear-gradient(90deg, #fff0, ${Layers.styles.heat})`, layers.heat),
    DATA.shade.features.length > 0 && Page.legendRow(_("Shade trees"), "border: 1.5px solid #e6f4d7; border-radius: 50%; background: #2f5d2b", layers.shade),
    DATA.areas.length > 0 && Page.legendRow(_("Plots"), "border: 2px solid #fff; box-shadow: 0 0 0 1.5px #555, inset 0 0 0 1.5px #555", layers.plots),
    !DATA.closeups && DATA.sites.some((site) => site.track.length) && Page.legendRow(_("Flight track"), "height: 0; border-top: 3px dotted #3aa9d0", layers.track),
    Page.legendRow(_("Flight imagery"), "background: linear-gradient(135deg, #2f5d2b, #7da34f)", layers.imagery),
  ];
}

function showAll() {
  const legendWidth = Page.key.open && innerWidth > 1100 ? 200 : 0;
  if (DATA.bounds) map.fitBounds(DATA.bounds, { paddingTopLeft: [12, 12], paddingBottomRight: [12 + legendWidth, 12], maxZoom: 21, animate: false });
}

// A tag needs about this much screen to itself, on average.
const TAG_ROOM_PX2 = 9000;
map.on("moveend", () => {
  const view = map.getBounds(), inView = DATA.suspects.filter((suspect) => view.contains(suspect.at));
  const spread = L.bounds(inView.map((suspect) => map.latLngToLayerPoint(suspect.at)));
  const crowded = inView.length > 8 && spread.getSize().x * spread.getSize().y < inView.length * TAG_ROOM_PX2;
  map.getContainer().classList.toggle("crowded", crowded);
});

showAll();
for (const name of ["imagery", "heat", "track", "shade", "unseen", "cordon", "replant", "removal", "outbreak", "plots", "suspects"]) layers[name].addTo(map);
Page.start(() => {
  Whereabouts.draw();
  return {
    title: DATA.name || _("Swollen shoot survey"),
    subtitle: [DATA.flown && day(DATA.flown), DATA.name && _("Swollen shoot survey")].filter(Boolean).join(" · "),
    badge: DATA.simulated && _("Simulated flight"),
    legend: legend(),
    panel: [
      totals(),
      el("p", { className: "notice" }, _("A suspect is a place that looks unhealthy in pictures, not a diagnosis: only a scout on the ground can confirm swollen shoot.")),
      Page.tabs([[_("Suspects"), suspectList], [_("Hectares"), plotList], [_("About"), about]]),
    ],
  };
});
showAll();
