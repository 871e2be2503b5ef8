// What changed between two surveys. Imagery 0 is the earlier flight's and 1 the later's.

const imagery = DATA.imagery.map((sites) => L.layerGroup(sites.map(Layers.imagery)));
const BREACH_LOOK = "border: 2px solid #fff; box-shadow: 0 0 0 1px #555; background: #e11d48";
const ofKind = (kind) => DATA.features.felling.features.filter((patch) => patch.properties.kind === kind);
const squareMetres = (ha) => `${number(ha * 1e4)} m²`;
const area = (ha) => ha > 0 && `${number(ha, 3)} ha (${squareMetres(ha)})`;
const position = ({ lat, lon }) => `${lat.toFixed(6)}, ${lon.toFixed(6)}`;
let showing = 1;

function chip({ name, colour }) {
  return el("span", { className: "status confirmed", style: `--colour: ${colour}; white-space: nowrap` }, say(name));
}

function patchCard(name, meaning, patch) {
  const facts = Page.facts([[_("Area"), area(patch.area_m2 / 1e4)], [_("Position"), position(patch)]]);
  return el("div", {}, el("h3", {}, name), meaning, facts);
}

function changeCard(outbreak) {
  const trend = DATA.trends[outbreak.change];
  const facts = Page.facts([
    [_("Before"), area(outbreak.before_ha)],
    [_("After"), area(outbreak.after_ha)],
    [_("Spread"), outbreak.change === "grown" && area(outbreak.gained_ha)],
    [_("Position"), position(outbreak)],
    [_("Plot"), outbreak.plot],
    [_("In the later survey"), outbreak.after_ids.filter((id) => id !== outbreak.id).join(", ")],
  ]);
  return el("div", {}, el("h3", {}, outbreak.id, chip(trend)), say(trend.meaning), facts);
}

const layers = { unflown: Layers.zones(DATA.unflown) };
for (const [kind, { colour, name, meaning }] of Object.entries(DATA.grounds)) {
  const style = { color: colour, weight: kind === "cleared" || kind === "overhang" ? 0 : 2, fillOpacity: 0.2 };
  const hatched = kind === "unseen" ? Layers.zoneStyle({ kind }) : {};
  layers[kind] = L.geoJSON(ofKind(kind), { style: { ...style, ...hatched } });
  layers[kind].bindPopup(({ feature }) => patchCard(say(name), say(meaning), feature.properties));
}
layers.cordon = L.geoJSON([...ofKind("removal"), ...ofKind("cordon")], {
  interactive: false,
  style: { color: "#fff", weight: 1.5, dashArray: "5 5", fill: false },
});
layers.breach = L.geoJSON(ofKind("breach"), { style: { color: "#fff", weight: 3, fillColor: "#e11d48", fillOpacity: 0.15 } });
layers.breach.bindPopup(({ feature }) =>
  patchCard(_("Cordon breach"), _("A crown stands in the cordon, where nothing may grow that carries the virus."), feature.properties),
);
// Outlines have no fill, so that the felling under them can still be selected.
layers.changes = L.geoJSON(DATA.features.changes, {
  interactive: false,
  style: ({ properties }) => ({ color: DATA.trends[properties.change].colour, weight: 3, fill: false }),
});
for (const outbreak of DATA.outbreaks) {
  outbreak.marker = Layers.marker([outbreak.lat, outbreak.lon], "confirmed", outbreak.id.replace(/^\D+/, ""))
    .bindPopup(() => changeCard(outbreak), { minWidth: 260, offset: [0, -22] })
    .addTo(layers.changes);
  outbreak.marker.options.icon.options.html.style.setProperty("--colour", DATA.trends[outbreak.change].colour);
}

function changeList() {
  if (!DATA.outbreaks.length) return el("p", {}, _("Neither survey has a suspect on the ground that it judged."));
  return DATA.outbreaks.map((outbreak) => {
    const visit = () => {
      layers.changes.addTo(map);
      map.fitBounds(L.latLng(outbreak.lat, outbreak.lon).toBounds(60), { animate: false });
      outbreak.marker.openPopup();
    };
    const before = outbreak.change === "first_seen" ? "?" : squareMetres(outbreak.before_ha);
    const after = ["not_seen", "leafless"].includes(outbreak.change) ? "?" : squareMetres(outbreak.after_ha);
    const detail = [`${before} → ${after}`, outbreak.plot].filter(Boolean).join(" · ");
    const what = el("span", { className: "what" }, el("b", {}, outbreak.id), chip(DATA.trends[outbreak.change]), el("small", {}, detail));
    return el("button", { className: "row", onclick: visit }, what);
  });
}

function fellingList() {
  if (!DATA.felling.length) return el("p", {}, _("The earlier survey has no confirmed outbreak, so there is no felling to check."));
  return DATA.felling.map((audit) => {
    const zone = ofKind("removal").filter((patch) => patch.properties.id === audit.ids[0]);
    const outcome = DATA.outcomes[audit.outcome];
    const facts = Page.facts([
      [_("Removal zone"), area(audit.removal_ha)],
      ...Object.entries(audit.hectares).map(([kind, ha]) => [say(DATA.grounds[kind].name), area(ha)]),
      [_("Cordon breaches"), audit.outcome !== "not_seen" && audit.cordon_breaches],
      [_("Ready to replant"), area(audit.plantable_ha)],
    ]);
    const what = el("div", { className: "what" }, el("b", {}, audit.ids.join(", ")), chip(outcome), el("div", { className: "soft" }, say(outcome.meaning)), facts);
    return el("button", { className: "row", onclick: () => map.fitBounds(L.geoJSON(zone).getBounds(), { padding: [30, 30] }) }, what);
  });
}

function about() {
  const explain = (terms) => Page.facts(Object.values(terms).map(({ name, meaning }) => [say(name), say(meaning)]));
  return [
    el("ul", {}, DATA.notes.map((note) => el("li", {}, say(note)))),
    el("p", { className: "soft" }, _("This is what shows from above. It does not replace a visit before a felling is signed off.")),
    [el("h2", {}, _("Changes")), explain(DATA.trends), el("h2", {}, _("Felling")), explain(DATA.grounds)],
  ];
}

const flightSwitch = el("div", { role: "tablist", className: "leaflet-bar flights" });
Object.assign(L.control({ position: "bottomright" }), { onAdd: () => flightSwitch }).addTo(map);
L.DomEvent.disableClickPropagation(flightSwitch);

function show(flight) {
  showing = flight;
  imagery[1 - flight].remove();
  imagery[flight].addTo(map);
  const button = (name, index) => el("button", { role: "tab", ariaSelected: index === flight, onclick: () => show(index) }, name);
  flightSwitch.replaceChildren(...[_("Before"), _("After")].map(button));
}

function figure(trend) {
  const ha = DATA.hectares[trend];
  const count = DATA.counts[trend] + (trend === "gone" ? DATA.counts.shrunk : 0);
  const name = trend === "gone" ? _("Gone or smaller") : say(DATA.trends[trend].name);
  return [count, [name.toLowerCase(), ha > 0 && el("div", {}, `${number(ha, 3)} ha`)]];
}

function legend() {
  const trends = Object.entries(DATA.trends).filter(([key]) => DATA.counts[key]);
  const grounds = Object.entries(DATA.grounds).filter(([kind]) => ofKind(kind).length);
  return [
    ...trends.map(([, { name, colour }]) => Page.legendRow(say(name), `border: 2.5px solid ${colour}`)),
    ...grounds.map(([kind, { name, colour }]) => Page.legendRow(say(name), kind === "unseen" ? Page.zoneLook(kind) : `background: ${colour}`, layers[kind])),
    ofKind("breach").length && Page.legendRow(_("Cordon breach"), BREACH_LOOK, layers.breach),
    DATA.felling.length && Page.legendRow(_("Edges of the cordon"), "border: 2px dashed #6b6358", layers.cordon),
    DATA.hectares.not_seen_again && Page.legendRow(_("Not flown again"), Page.zoneLook("unseen"), layers.unflown),
  ];
}

map.fitBounds(DATA.bounds);
for (const layer of Object.values(layers)) layer.addTo(map);
Page.start(() => {
  show(showing);
  const [before, after] = [DATA.before, DATA.after].map(({ flown, name }) => (flown ? day(flown) : name));
  return {
    title: DATA.before.name,
    subtitle: _("Changes from {before} to {after}", { before, after }),
    badge: (DATA.before.simulated || DATA.after.simulated) && _("Simulated flight"),
    legend: legend(),
    panel: [
      Page.figures([
        ...["new", "grown", "gone"].map(figure),
        [hectares(DATA.hectares.not_seen_again), _("ha not seen again")],
      ]),
      DATA.registration.some(({ matched }) => !matched) && el("p", { className: "notice" }, say(DATA.notes[0])),
      DATA.felling.some(({ outcome }) => outcome === "incomplete") && el("p", { className: "notice" }, say(DATA.outcomes.incomplete.meaning)),
      Page.tabs([[_("Changes"), changeList], [_("Felling"), fellingList], [_("About"), about]]),
    ],
  };
});
map.fitBounds(DATA.bounds, { padding: [12, 12], animate: false });
