// The live map: ground covered, zones, suspects and the aircraft. It follows the flight until the user moves it.
import { _, $, element, language } from "/static/common.js";

const ARROW = '<svg viewBox="0 0 32 32" width="32" height="32"><path d="M16 3 27 28 16 22 5 28Z"/></svg>';
const map = L.map("map", { attributionControl: false, maxZoom: 23, zoomSnap: 0.25, zoomAnimation: false });
const [ground, markers] = [L.layerGroup().addTo(map), L.layerGroup().addTo(map)];
const trail = L.polyline([], { color: "#1668dc", weight: 3, interactive: false }).addTo(map);
const icon = L.divIcon({ className: "aircraft", html: ARROW, iconSize: [32, 32] });
const aircraft = L.marker([0, 0], { icon, interactive: false, keyboard: false, zIndexOffset: 2000 });
const follow = element("button", { hidden: true, onclick: () => setFollowing(true) }, _("Follow the flight"));
let mapped = null;

function control(position, content) {
  L.DomEvent.disableClickPropagation(content);
  Object.assign(L.control({ position }), { onAdd: () => content }).addTo(map);
}

function setFollowing(following) {
  follow.hidden = following;
  frame(true);
}

function frame(always) {
  const points = [...(mapped ?? []), ...trail.getLatLngs().slice(0, 1)];
  if (!follow.hidden || !points.length) return;
  const bounds = L.latLngBounds(points).extend(L.latLngBounds(points).getCenter().toBounds(100));
  if (always || !map.getBounds().contains(bounds)) map.fitBounds(bounds.pad(0.12), { animate: false });
}

map.setView([0, 0], 23);
L.control.scale({ imperial: false }).addTo(map);
control("topright", follow);
const keys = ["outbreak", "removal", "cordon", "unseen"].map((kind) => {
  const { colour, name } = Layers.styles[kind];
  return element("span", {}, element("i", { style: `background: ${colour}` }), name[language]);
});
control("bottomright", element("div", { className: "key" }, ...keys));
map.on("dragstart dblclick", () => setFollowing(false));
for (const [target, event] of [["#map", "wheel"], [".leaflet-control-zoom", "pointerdown"]]) {
  $(target).addEventListener(event, () => setFollowing(false), { passive: true, capture: true });
}

export async function drawLayers({ sites, zones, plots, bounds }) {
  const pictures = sites.flatMap((site) => [Layers.imagery(site), Layers.heat(site)]);
  // Decoded first, or the map would blink at every update.
  const urls = sites.flatMap(({ imagery }) => (imagery ? [imagery.url, imagery.mask] : []));
  await Promise.allSettled(urls.map((src) => element("img", { src }).decode()));
  ground.clearLayers();
  const lines = [Layers.zones(zones), Layers.plots(plots), ...sites.map(({ track }) => Layers.track(track))];
  for (const layer of [...pictures, ...lines]) ground.addLayer(layer);
  trail.bringToFront();
  mapped = bounds;
  frame(false);
}

export function drawSuspects(alerts) {
  markers.clearLayers();
  for (const { id, place } of alerts) if (place) markers.addLayer(Layers.marker(place.at, "suspected", id));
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

export function goTo(at) {
  setFollowing(false);
  map.setView(at, 20);
}
