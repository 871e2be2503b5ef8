// The review page: one suspect at a time with the ground around it, or all of them in a grid.
import { $, _, api, element, number, toast } from "/static/common.js";
import { Decisions } from "/static/decisions.js";
import { SuspectGrid } from "/static/grid.js";
import { LookalikeOffer } from "/static/lookalikes.js";
import { Outline } from "/static/outline.js";

const GRID_HASH = "all";
// By position, since the digits of a French keyboard need Shift.
const DIGITS = ["reopened", "dismissed", "sent", "redraw", "add", "switch"];
const KEYS = { ArrowLeft: "previous", ArrowRight: "next", Enter: "keep", Backspace: "back", Escape: "leave" };
// Leaflet's own keys are ignored while the map is still gliding, which would misplace a corner.
const PANS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const data = await api("review.json");
const map = L.map("map", { attributionControl: false, zoomControl: false, maxZoom: 24, zoomSnap: 0.25, keyboard: false });
const marks = L.layerGroup();
const pictures = new Map();
const decisions = new Decisions(data.suspects);
const offer = new LookalikeOffer(decisions);
const grid = new SuspectGrid($("#grid"), decisions, { open, decide: record });
let current, outline, redrawn;
let isGrid = false;

function picturesOf(id) {
  const { bounds, area_m2 } = decisions.suspects.get(id);
  const key = `${id} ${bounds} ${area_m2}`;
  if (!pictures.has(key)) pictures.set(key, api(`places/${id}/pictures.json`));
  return pictures.get(key).catch((error) => {
    pictures.delete(key);
    toast(error.message, { bad: true });
    return [];
  });
}

async function showPictures(id) {
  $("#picture").replaceChildren();
  $("#others").replaceChildren();
  const urls = await picturesOf(id);
  if (id !== current) return;
  const name = (index) => _("View {number}", { number: index + 1 });
  const enlarge = (index) => {
    $("#picture").replaceChildren(urls.length ? element("img", { src: urls[index], alt: name(index) }) : _("No picture shows this place."));
    buttons.forEach((button, other) => (button.ariaPressed = other === index));
  };
  const buttons = urls.map((src, index) =>
    element("button", { onclick: () => enlarge(index) }, element("img", { src, alt: name(index) })),
  );
  $("#others").replaceChildren(...buttons);
  enlarge(0);
  picturesOf(neighbour(1));
}

function neighbour(step) {
  const { order } = decisions;
  return order.at((order.indexOf(current) + step) % order.length);
}

function open(id) {
  current = id;
  isGrid = false;
  draw();
  if (!id) return;
  history.replaceState(null, "", `#${id}`);
  frame(id, 50);
  showPictures(id);
}

function openGrid() {
  isGrid = true;
  draw();
  history.replaceState(null, "", `#${GRID_HASH}`);
  grid.scrollTo(current);
}

// The suspect, and at least this many metres of ground.
function frame(id, metres) {
  const { at, bounds } = decisions.suspects.get(id);
  map.invalidateSize().fitBounds(L.latLng(at).toBounds(metres).extend(L.latLngBounds(bounds).pad(0.3)), { animate: false });
}

function draw() {
  const single = isGrid ? null : current;
  const standing = single && decisions.standingOf(single);
  const judged = single && decisions.isJudged(single);
  const shown = {
    grid: isGrid,
    views: !isGrid,
    around: !isGrid,
    heading: single,
    none: !current,
    dismissed: single && !standing,
    sent: single && !standing,
    reopened: standing && !judged,
    judged,
    redraw: single && !judged && decisions.statusOf(single) === "suspected",
    add: !isGrid,
    switch: current,
    deciding: !outline,
    drawing: outline,
    hint: outline,
  };
  for (const [id, isShown] of Object.entries(shown)) $(`#${id}`).hidden = !isShown;
  document.body.classList.toggle("drawing", Boolean(outline));
  $("#switch span").textContent = isGrid ? _("One by one") : _("All suspects");
  $("#previous").disabled = $("#next").disabled = Boolean(outline) || decisions.order.length < 2;
  $("#keep").disabled = !(outline?.corners.length >= 3);
  $("#tally").replaceChildren(tally());
  if (single) describe(decisions.suspects.get(single));
  if (isGrid) grid.draw();
  else drawMarks();
}

function tally() {
  const left = decisions.order.filter((id) => decisions.isOpen(id)).length;
  if (decisions.isSaving) return _("Saving…");
  if (left) return _("Left to review: {count}", { count: left });
  return element("a", { href: "scouts" }, current ? _("All reviewed. Prepare the scouts' kit.") : _("Go to the scouts' page"));
}

function describe({ id, area_m2, trees, score, plot, earlier, height_m, shade }) {
  $("#name").textContent = `${id} · ${decisions.order.indexOf(id) + 1}/${decisions.order.length}`;
  Object.assign($("#standing"), decisions.badgeOf(id));
  $("#judged").href = `places/${id}`;
  const facts = [`${number(area_m2)} m²`, _("Trees: about {count}", { count: trees })];
  if (score !== null) facts.push(_("Score {score}", { score: number(score, 2) }));
  if (shade) facts.push(_("Under a shade tree"));
  if (height_m !== null) facts.push(_("{height} m from the cocoa's level", { height: (height_m > 0 ? "+" : "") + number(height_m, 1) }));
  $("#facts").textContent = [...facts, plot, earlier].filter(Boolean).join(" · ");
}

function drawMarks() {
  marks.clearLayers();
  for (const [id, suspect] of decisions.suspects) {
    const status = decisions.statusOf(id);
    const color = status === "rejected" ? "#d9dce1" : Layers.styles.outbreak.colour;
    const style = { color, weight: id === current ? 3.5 : 1.5, fill: false, dashArray: status === "confirmed" ? null : "7 6" };
    L.geoJSON(suspect.outline, { style, interactive: false }).addTo(marks);
    if (outline || id === current) continue;
    const marker = Layers.marker(suspect.at, status, id).on("click", () => open(id));
    L.setOptions(marker, { keyboard: false, title: id });
    marker.addTo(marks);
  }
}

function record(id, action) {
  if (action === "dismissed") offer.dismiss(id);
  else decisions.save({ id, action });
}

// Then moves on at once to the next that is undecided.
function decide(action) {
  record(current, action);
  const at = decisions.order.indexOf(current);
  const next = [...decisions.order.slice(at + 1), ...decisions.order.slice(0, at)].find((id) => decisions.isOpen(id));
  if (next && action !== "reopened") open(next);
}

// A suspect can vanish, as when another outline is drawn over it.
function follow() {
  if (!current || decisions.suspects.has(current)) return draw();
  current = decisions.order[0];
  if (isGrid) draw();
  else open(current);
}

function startDrawing(id) {
  redrawn = id;
  outline = new Outline(map, () => ($("#keep").disabled = outline.corners.length < 3));
  map.doubleClickZoom.disable();
  draw();
  if (id) frame(id, 25);
  else map.invalidateSize();
  $("#map").focus();
}

function stopDrawing() {
  outline?.remove();
  outline = null;
  $("#map").blur();
  draw();
  map.invalidateSize();
}

async function keepOutline() {
  const saving = decisions.save({ id: redrawn, action: redrawn ? "redrawn" : "added", corners: outline.corners });
  $("#keep").disabled = true;
  const id = await saving;
  if (!id) return;
  stopDrawing();
  open(id);
}

function press(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || $("#alike").open) return;
  const isOnControl = event.target.matches("a, button");
  if (outline && event.key === " " && !isOnControl) return outline.add(map.getCenter());
  if (outline && event.key in PANS) {
    event.preventDefault();
    return map.panBy(L.point(PANS[event.key]).multiplyBy(event.shiftKey ? 60 : 15), { animate: false });
  }
  const digit = /^(?:Digit|Numpad)(\d)$/.exec(event.code);
  const button = document.getElementById(digit ? DIGITS[digit[1]] : KEYS[event.key]);
  // A key held down must not decide suspects that nobody has seen.
  if (!button?.offsetParent || button.disabled || (digit && event.repeat) || (event.key === "Enter" && isOnControl)) return;
  event.preventDefault();
  button.click();
}

const handlers = {
  previous: () => open(neighbour(-1)),
  next: () => open(neighbour(1)),
  dismissed: (event) => event.detail < 2 && decide("dismissed"),
  sent: (event) => event.detail < 2 && decide("sent"),
  reopened: () => decide("reopened"),
  redraw: () => startDrawing(current),
  add: () => startDrawing(""),
  switch: () => (isGrid ? open(current) : openGrid()),
  keep: keepOutline,
  back: () => outline.undo(),
  leave: stopDrawing,
};
for (const [id, handler] of Object.entries(handlers)) $(`#${id}`).onclick = handler;
addEventListener("keydown", press);
decisions.addEventListener("change", follow);

map.fitBounds(data.bounds ?? [[4, -9], [11, 2]]);
map.on("click", ({ latlng }) => outline?.add(latlng));
L.control.zoom({ zoomInTitle: _("Zoom in"), zoomOutTitle: _("Zoom out"), position: "bottomright" }).addTo(map);
L.control.scale({ imperial: false }).addTo(map);
for (const site of data.sites) Layers.imagery(site).addTo(map);
Layers.zones({ ...data.zones, features: data.zones.features.filter((zone) => zone.properties.kind === "unseen") }).addTo(map);
Layers.plots(data.plots).addTo(map);
marks.addTo(map);
const asked = location.hash.slice(1);
const firstOpen = decisions.order.find((id) => decisions.isOpen(id)) ?? decisions.order[0];
open(decisions.suspects.has(asked) ? asked : firstOpen);
if (asked === GRID_HASH && current) openGrid();
