// Steps through the suspects. A decision moves on at once and is saved behind, in order.
import { $, _, api, element, number, toast } from "/static/common.js";
import { Outline } from "/static/outline.js";

const STANDINGS = {
  confirmed: _("Confirmed"),
  rejected: _("Rejected"),
  dismissed: _("Not cocoa"),
  sent: _("Sent to a scout"),
  held: _("Confirmed, on hold"),
  contested: _("Verdicts contradict"),
};
// By position, since the digits of a French keyboard need Shift.
const DIGITS = ["reopened", "dismissed", "sent", "redraw", "add"];
const KEYS = { ArrowLeft: "previous", ArrowRight: "next", Enter: "keep", Backspace: "back", Escape: "leave" };
// Leaflet's own keys are ignored while the map is still gliding, which would misplace a corner.
const PANS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const data = await api("review.json");
const map = L.map("map", { attributionControl: false, zoomControl: false, maxZoom: 24, zoomSnap: 0.25, keyboard: false });
const marks = L.layerGroup();
const pictures = new Map();
// The order stays as the page found it, so that a decision never moves a suspect from under the reader.
const order = [];
const unsaved = [];
let suspects, current, outline, redrawn;
let saving = Promise.resolve();

function take(listed) {
  suspects = new Map(listed.map((suspect) => [suspect.id, suspect]));
  const ids = new Set([...order.filter((id) => suspects.has(id)), ...suspects.keys()]);
  order.splice(0, order.length, ...ids);
}

function standingOf(id) {
  const pending = unsaved.findLast((verdict) => verdict.id === id && !verdict.corners);
  return pending ? (pending.action === "reopened" ? null : pending.action) : suspects.get(id).standing;
}

function statusOf(id) {
  return { confirmed: "confirmed", held: "confirmed", rejected: "rejected", dismissed: "rejected" }[standingOf(id)] ?? "suspected";
}

function picturesOf(id) {
  const key = `${id} ${suspects.get(id).bounds} ${suspects.get(id).area_m2}`;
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
  return order.at((order.indexOf(current) + step) % order.length);
}

function open(id) {
  current = id;
  draw();
  if (!id) return;
  history.replaceState(null, "", `#${id}`);
  frame(id, 50);
  showPictures(id);
}

// The suspect, and at least this many metres of ground.
function frame(id, metres) {
  const { at, bounds } = suspects.get(id);
  map.invalidateSize().fitBounds(L.latLng(at).toBounds(metres).extend(L.latLngBounds(bounds).pad(0.3)), { animate: false });
}

function draw() {
  const standing = current && standingOf(current);
  const judged = ["confirmed", "rejected", "held", "contested"].includes(standing);
  const left = order.filter((id) => !standingOf(id)).length;
  const shown = {
    heading: current,
    none: !current,
    dismissed: current && !standing,
    sent: current && !standing,
    reopened: standing && !judged,
    judged,
    redraw: current && !judged && statusOf(current) === "suspected",
    deciding: !outline,
    drawing: outline,
    hint: outline,
  };
  for (const [id, isShown] of Object.entries(shown)) $(`#${id}`).hidden = !isShown;
  document.body.classList.toggle("drawing", Boolean(outline));
  $("#previous").disabled = $("#next").disabled = Boolean(outline) || order.length < 2;
  $("#keep").disabled = !(outline?.corners.length >= 3);
  const onwards = element("a", { href: "scouts" }, current ? _("All reviewed. Prepare the scouts' kit.") : _("Go to the scouts' page"));
  $("#tally").replaceChildren(unsaved.length ? _("Saving…") : left ? _("Left to review: {count}", { count: left }) : onwards);
  if (current) describe(suspects.get(current), standing);
  drawMarks();
}

function describe({ id, area_m2, trees, score, plot }, standing) {
  $("#name").textContent = `${id} · ${order.indexOf(id) + 1}/${order.length}`;
  $("#standing").textContent = STANDINGS[standing] ?? _("To check");
  $("#standing").className = `badge ${standing === "sent" ? "good" : statusOf(id)}`;
  $("#judged").href = `places/${id}`;
  const facts = [`${number(area_m2)} m²`, _("Trees: about {count}", { count: trees })];
  if (score !== null) facts.push(_("Score {score}", { score: number(score, 2) }));
  $("#facts").textContent = [...facts, plot].filter(Boolean).join(" · ");
}

function drawMarks() {
  marks.clearLayers();
  for (const [id, suspect] of suspects) {
    const status = statusOf(id);
    const color = status === "rejected" ? "#d9dce1" : Layers.styles.outbreak.colour;
    const style = { color, weight: id === current ? 3.5 : 1.5, fill: false, dashArray: status === "confirmed" ? null : "7 6" };
    L.geoJSON(suspect.outline, { style, interactive: false }).addTo(marks);
    if (outline || id === current) continue;
    const marker = Layers.marker(suspect.at, status, id).on("click", () => open(id));
    L.setOptions(marker, { keyboard: false, title: id });
    marker.addTo(marks);
  }
}

// Resolves to the id that changed, or to nothing if the verdict was refused.
function save(verdict) {
  unsaved.push(verdict);
  saving = saving.then(async () => {
    try {
      const answer = await api("review.json", { json: { ...verdict, seen: suspects.get(verdict.id)?.state } });
      take(answer.suspects);
      return answer.id;
    } catch (error) {
      toast(_("{id} Not saved: {why}", { id: verdict.id, why: error.message }), { bad: true });
      await api("review.json").then((now) => take(now.suspects), () => {});
    } finally {
      unsaved.shift();
      if (current && !suspects.has(current)) open(order[0]);
      else draw();
    }
  });
  return saving;
}

function decide(action) {
  save({ id: current, action });
  const at = order.indexOf(current);
  const next = [...order.slice(at + 1), ...order.slice(0, at)].find((id) => !standingOf(id));
  if (next && action !== "reopened") open(next);
  else draw();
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
  $("#keep").disabled = true;
  const id = await save({ id: redrawn, action: redrawn ? "redrawn" : "added", corners: outline.corners });
  if (!id) return;
  stopDrawing();
  open(id);
}

function press(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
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
  keep: keepOutline,
  back: () => outline.undo(),
  leave: stopDrawing,
};
for (const [id, handler] of Object.entries(handlers)) $(`#${id}`).onclick = handler;
addEventListener("keydown", press);
addEventListener("beforeunload", (event) => unsaved.length && event.preventDefault());

map.fitBounds(data.bounds ?? [[4, -9], [11, 2]]);
map.on("click", ({ latlng }) => outline?.add(latlng));
L.control.zoom({ zoomInTitle: _("Zoom in"), zoomOutTitle: _("Zoom out"), position: "bottomright" }).addTo(map);
L.control.scale({ imperial: false }).addTo(map);
for (const site of data.sites) Layers.imagery(site).addTo(map);
Layers.zones({ ...data.zones, features: data.zones.features.filter((zone) => zone.properties.kind === "unseen") }).addTo(map);
Layers.plots(data.plots).addTo(map);
marks.addTo(map);
take(data.suspects);
const asked = location.hash.slice(1);
open(suspects.has(asked) ? asked : (order.find((id) => !standingOf(id)) ?? order[0]));
