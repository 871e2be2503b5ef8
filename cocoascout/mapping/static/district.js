// A district: one dot for each plot from afar, and boundaries and zones from close by.

const DETAIL_ZOOM = 15, ROWS_AT_A_TIME = 100, MOSTLY_JUDGED = 0.95, LINKS = 2, ROUNDING_HA = 1e-4;
const COLOURS = {
  confirmed: Layers.styles.confirmed.colour,
  suspected: "#e8930c",
  unseen: "#8b929c",
  none: "#5b9a6b",
};
const renderer = L.canvas({ tolerance: 4 });
const links = new Map(DATA.links);
const [overview, detail] = [L.layerGroup(), L.layerGroup()];
const view = { order: null, search: "", rows: ROWS_AT_A_TIME };
const plain = (text) => text.normalize("NFD").replace(/[^\p{L}\p{N}]/gu, "").toLowerCase();

const provisional = (all_ha, confirmed_ha) => Math.max(0, all_ha - confirmed_ha - ROUNDING_HA);

// Ground that was not judged never looks healthy.
function stateOf(plot) {
  if (plot.confirmed || plot.confirmed_removal_ha) return "confirmed";
  if (plot.suspected || plot.outbreak_ha) return "suspected";
  return plot.area_ha && plot.unseen_ha < (1 - MOSTLY_JUDGED) * plot.area_ha ? "none" : "unseen";
}

function openLink(flight) {
  return links.get(flight) && el("a", { className: "open", href: links.get(flight) }, _("Open the map of {flight}", { flight }));
}

function plotCard(plot) {
  const facts = Page.facts([
    [_("Farmer"), plot.farmer],
    [_("Flown"), plot.flights.length ? plot.flown && day(plot.flown) : _("not yet")],
    [_("Area"), plot.area_ha ? `${hectares(plot.area_ha)} ha` : _("a point with no boundary")],
    [_("Outbreaks"), plot.confirmed + plot.suspected > 0 && _("{confirmed} confirmed, {suspected} to check", plot)],
    [_("Beside a confirmed outbreak"), plot.reached_by.join(", ")],
    [_("Removal, confirmed"), plot.confirmed_removal_ha > 0 && `${hectares(plot.confirmed_removal_ha)} ha`],
    [_("Removal, provisional"), plot.provisional_ha > 0 && `${hectares(plot.provisional_ha)} ha`],
    [_("Work orders"), plot.orders.join(", ")],
    [say(Layers.styles.unseen.name), plot.unseen_ha > 0 && `${hectares(plot.unseen_ha)} ha`],
  ]);
  return el("div", {}, el("h3", {}, plot.plot), facts, plot.flights.slice(0, LINKS).map(openLink));
}

function outbreakCard(outbreak) {
  const facts = Page.facts([
    [_("Status"), say(Layers.styles[outbreak.status].name)],
    [_("Area"), `${number(outbreak.area_m2)} m²`],
    [_("Plot"), outbreak.plot],
    [_("Also seen as"), outbreak.seen_as.slice(1).map(({ id }) => id).join(", ")],
  ]);
  const flights = new Set(outbreak.seen_as.map(({ flight }) => flight));
  return el("div", {}, el("h3", {}, outbreak.id), facts, [...flights].map(openLink));
}

function popUp(at, card) {
  map.openPopup(card, at, { minWidth: 230 });
}

function visit(plot) {
  map.fitBounds(plot.bounds, { padding: [60, 60], maxZoom: 19, animate: false });
  popUp([plot.bounds[1][0], plot.centre.lng], plotCard(plot));
}

function dot(at, colour, radius) {
  return L.circleMarker(at, { renderer, radius, color: "#fff", weight: 1, fillColor: colour, fillOpacity: 1 });
}

// The worst come first in the table, and last here so that they lie on top.
for (const plot of [...DATA.plots].reverse()) {
  const colour = COLOURS[stateOf(plot)];
  plot.centre = L.latLngBounds(plot.bounds).getCenter();
  plot.provisional_ha = provisional(plot.removal_ha, plot.confirmed_removal_ha);
  plot.text = plain([plot.plot, plot.farmer, ...plot.flights].join(" "));
  dot(plot.centre, colour, Math.min(3.5 + Math.sqrt(plot.confirmed + plot.suspected), 8)).on("click", () => visit(plot)).addTo(overview);
  const ground = plot.rings.length ? L.polygon(plot.rings, { renderer, color: colour, weight: 2, fillOpacity: 0.12 }) : dot(plot.centre, colour, 5);
  ground.on("click", ({ latlng }) => popUp(latlng, plotCard(plot))).addTo(detail);
}
for (const kind of ["unseen", "removal", "outbreak"]) {
  for (const { status, rings } of DATA.zones.filter((zone) => zone.kind === kind)) {
    const look = { color: COLOURS[status ?? kind], weight: kind === "removal" ? 1.5 : 0, fillOpacity: kind === "removal" ? 0.15 : 0.55 };
    L.polygon(rings, { renderer, interactive: false, dashArray: status === "suspected" ? "4 4" : null, ...look }).addTo(detail);
  }
}
for (const outbreak of DATA.outbreaks) {
  dot(outbreak.at, COLOURS[outbreak.status], 4.5).on("click", () => popUp(outbreak.at, outbreakCard(outbreak))).addTo(detail);
  if (outbreak.plot === null) dot(outbreak.at, COLOURS[outbreak.status], 3).on("click", () => map.setView(outbreak.at, 18)).addTo(overview);
}
map.on("zoomend", () => {
  const near = map.getZoom() >= DETAIL_ZOOM;
  map.removeLayer(near ? overview : detail).addLayer(near ? detail : overview);
});

function plotTable() {
  const columns = { plot: _("Plot"), suspected: _("To check"), confirmed_removal_ha: _("Confirmed ha"), provisional_ha: _("Provisional ha"), unseen_ha: _("Unseen ha") };
  const holder = el("div");
  const change = (wanted) => {
    Object.assign(view, wanted);
    const plots = DATA.plots.filter((plot) => plot.text.includes(plain(view.search)));
    const byName = (a, b) => a.plot.localeCompare(b.plot, Page.language, { numeric: true });
    if (view.order) plots.sort(view.order === "plot" ? byName : (a, b) => b[view.order] - a[view.order]);
    const headings = Object.entries(columns).map(([order, name]) => {
      const ariaSort = order === view.order ? (order === "plot" ? "ascending" : "descending") : null;
      return el("th", { ariaSort }, el("button", { onclick: () => change({ order }) }, name));
    });
    const rows = plots.slice(0, view.rows).map((plot) => {
      const name = el("button", { title: plot.plot }, el("i", { style: `background: ${COLOURS[stateOf(plot)]}` }), plot.plot);
      const found = plot.flights.length || plot.removal_ha ? [plot.suspected, hectares(plot.confirmed_removal_ha), hectares(plot.provisional_ha)] : ["–", "–", "–"];
      return el("tr", { onclick: () => visit(plot) }, [name, ...found, hectares(plot.unseen_ha)].map((cell) => el("td", {}, cell)));
    });
    const more = el("button", { className: "more", onclick: () => change({ rows: 3 * view.rows }) }, _("Show more ({count} left)", { count: plots.length - rows.length }));
    holder.replaceChildren(el("table", {}, el("thead", {}, el("tr", {}, headings)), el("tbody", {}, rows)), plots.length > rows.length ? more : "");
  };
  change({});
  const hint = _("Find a plot, farmer or flight");
  const search = el("input", { type: "search", value: view.search, placeholder: hint, ariaLabel: hint, oninput: () => change({ search: search.value }) });
  const outside = DATA.outside_plots > 0 && el("p", { className: "soft" }, _("On the map but in no plot: {count}.", { count: DATA.outside_plots }));
  return [el("div", { className: "tools" }, search, DATA.links.some(([, href]) => href) && el("a", { href: "plots.csv" }, "CSV")), holder, outside];
}

function flightList() {
  const failed = DATA.failed.map(([flight, reason]) => el("li", {}, el("b", {}, flight), " — ", say(reason)));
  return [
    failed.length > 0 && [el("h2", {}, _("Failed")), el("ul", {}, failed)],
    el("h2", {}, _("Surveyed")),
    el("ul", {}, DATA.links.map(([flight, href]) => el("li", {}, href ? el("a", { href }, flight) : flight))),
  ];
}

const total = (ha) => (ha < 100 ? hectares(ha) : number(ha));
function totals() {
  const figures = Page.figures([
    [number(DATA.suspects.suspected), _("to check")],
    [number(DATA.suspects.confirmed), _("confirmed")],
    [total(DATA.confirmed_hectares.removal), _("ha of removal, confirmed")],
    [total(provisional(DATA.hectares.removal, DATA.confirmed_hectares.removal)), _("ha of removal, provisional")],
    [total(DATA.hectares.unseen), _("ha unseen")],
  ]);
  figures.classList.add("two-lines");
  return figures;
}

const counted = (name, count) => `${name} (${number(count)})`;
Page.start(() => ({
  title: DATA.name || _("District survey of swollen shoot"),
  subtitle: DATA.name && _("District survey of swollen shoot"),
  badge: DATA.simulated && _("Simulated flight"),
  legend: [
    Page.legendRow(_("Confirmed outbreak, or its removal"), `background: ${COLOURS.confirmed}`),
    Page.legendRow(_("Suspect to check"), `background: ${COLOURS.suspected}`),
    Page.legendRow(_("No suspect seen"), `background: ${COLOURS.none}`),
    Page.legendRow(_("Not judged, or only in part"), `background: ${COLOURS.unseen}`),
  ],
  panel: [
    totals(),
    DATA.failed.length > 0 && el("p", { className: "notice" }, _("Flights that failed: {count}. The Flights tab says why.", { count: DATA.failed.length })),
    Page.tabs([[counted(_("Plots"), DATA.plots.length), plotTable], [counted(_("Flights"), DATA.flights), flightList]]),
  ],
}));
map.fitBounds(DATA.bounds ?? [[4, -9], [11, 2]], { padding: [24, 24], maxZoom: 19, animate: false });
