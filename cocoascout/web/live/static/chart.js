// The live map: ground covered, zones, suspects and the aircraft. It follows the flight until the user moves it.
import { _, $, element, language } from "/static/common.js";

const ARROW = '<svg viewBox="0 0 32 32" width="32" height="32"><path d="M16 3 27 28 16 22 5 28Z"/></svg>';
const COVERED = "#a9c4e8", HATCH = "repeating-linear-gradient(135deg, #5b6470 0 2px, #d9dce1 2px 5px)";
const map = L.map("map", { attributionControl: false, maxZoom: 23, zoomSnap: 0.25, zoomAnimation: false });
const [imagery, ground, markers] = [0, 1, 2].map(() => L.layerGroup().addTo(map));
const trail = L.polyline([], { color: "#1668dc", weight: 3, interactive: false }).addTo(map);
const icon = L.divIcon({ className: "aircraft", html: ARROW, iconSize: [32, 32] });
const aircraft = L.marker([0, 0], { icon, interactive: false, keyboard: false, zIndexOffset: 2000 });
const follow = element("button", { hidden: true, onclick: () => setFollowing(true) }, _("Follow the flight"));
let mapped = null, plotBounds = null;

function control(position, content) {
  L.DomEvent.disableClickPropagation(content);
  Object.assign(L.control({ position }), { onAdd: () => content }).addTo(map);
}

function refill(group, layers) {
  group.clearLayers();
  for (const layer of layers) group.addLayer(layer);
}

function setFollowing(following) {
  follow.hidden = following;
  frame(true);
}

function frame(always) {
  const flight = [...(mapped ?? []), ...trail.getLatLngs().slice(0, 1)];
  const points = flight.length ? flight : (plotBounds ?? []);
  if (!follow.hidden || !points.length || $("#map").hidden) return;
  const bounds = L.latLngBounds(points).extend(L.latLngBounds(points).getCenter().toBounds(100));
  const isTooFarOut = map.getBoundsZoom(bounds) > map.getZoom() + 1;
  if (always || isTooFarOut || !map.getBounds().contains(bounds)) map.fitBounds(bounds.pad(0.12), { animate: false });
}

map.setView([0, 0], 23).createPane("beneath").style.zIndex = 100;
L.control.scale({ imperial: false, position: "topright" }).addTo(map);
control("topright", follow);
const key = (name, background) => element("span", {}, element("i", { style: `background: ${background}` }), name);
const keys = ["outbreak", "removal", "cordon"].map((kind) => key(Layers.styles[kind].name[language], Layers.styles[kind].colour));
keys.push(key(Layers.styles.unseen.name[language], HATCH), key(_("Just covered"), COVERED));
control("bottomright", element("div", { className: "key" }, ...keys));
map.on("dragstart dblclick", () => setFollowing(false));
for (const [target, event] of [["#map", "wheel"], [".leaflet-control-zoom", "pointerdown"]]) {
  $(target).addEventListener(event, () => setFollowing(false), { passive: true, capture: true });
}

export async function drawLayers({ sites, judged, zones, plots, bounds }) {
  // Imagery comes with only some updates. It is decoded first, or the map would blink.
  const urls = sites.flatMap((site) => (site.imagery ? [site.imagery.url, site.imagery.mask] : []));
  await Promise.allSettled(urls.map((src) => element("img", { src }).decode()));
  if (urls.length) refill(imagery, sites.map(Layers.imagery));
  refill(ground, [
    L.geoJSON(judged, { pane: "beneath", style: { stroke: false, fillColor: COVERED, fillOpacity: 1 } }),
    ...sites.flatMap((site) => [Layers.heat(site), Layers.track(site.track)]),
    Layers.zones(zones),
    Layers.plots(plots),
  ]);
  trail.bringToFront();
  // Until some ground is judged, the bounds are those of the plots, which may be a whole district's.
  [mapped, plotBounds] = judged.properties.hectares > 0 ? [bounds, null] : [null, bounds];
  frame(false);
}

export function drawSuspects(alerts) {
  refill(markers, alerts.filter(({ place }) => place).map(({ id, place }) => Layers.marker(place.at, "suspected", id)));
}

export function drawAircraft(points, headingDeg, isOld) {
  if (points.length) {
    trail.setLatLngs(points);
    aircraft.setLatLng(points[0]).addTo(map);
    $(".aircraft svg").style.rotate = `${headingDeg ?? 0}deg`;
    frame(false);
  }
  $(".aircraft svg")?.classList.toggle("old", isOld);
}

export function resize() {
  map.invalidateSize();
  frame(true);
}

export function goTo(at) {
  setFollowing(false);
  map.setView(at, 20);
}
