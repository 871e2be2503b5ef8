// Asks for the watch's state several times a second, and shows it.
import { _, $, api, element, language, number, pause, toast } from "/static/common.js";
import { drawAircraft, drawLayers, drawSuspects, goTo, resize } from "./chart.js";

const POLL_MS = 100, RETRY_MS = 1000, OLD_S = 3;
const seconds = (value) => (value == null ? "–" : `${number(value, value < 10 ? 1 : 0)} s`);
const cards = new Map(), shown = {};
let audio;

function isNew(name, value) {
  const text = JSON.stringify(value), differs = shown[name] !== text;
  shown[name] = text;
  return differs;
}

// One download of each kind at a time. If the browser is slow, it skips to the newest.
const loading = new Set();
async function load(name, version, work) {
  if (version == null || loading.has(name) || !isNew(name, version)) return;
  loading.add(name);
  await work().catch(() => delete shown[name]);
  loading.delete(name);
}

function figure(id, text, bad = false) {
  Object.assign($(id), { textContent: text, className: bad ? "bad" : "" });
}

function showPhase(text, kind, notices) {
  Object.assign($("#phase"), { textContent: text, className: `badge ${kind}` });
  if (isNew("notices", notices)) {
    $("#problems").replaceChildren(...notices.map((notice) => element("p", { className: `notice ${kind}` }, notice)));
  }
}

function showHealth({ health, unjudged, trail, heading_deg }) {
  const frameIsOld = health.frame_age_s > OLD_S, positionIsOld = (health.position_age_s ?? Infinity) > OLD_S;
  figure("#rate", number(health.frames_per_s), !health.frames_per_s);
  figure("#frame-age", seconds(health.frame_age_s), frameIsOld);
  figure("#position-age", seconds(health.position_age_s), positionIsOld);
  figure("#delay", health.position_age_s == null ? "–" : seconds(health.delay_s));
  figure("#drops", number(health.stale + health.damaged));
  $("#delay-name").textContent = health.is_delay_measured ? _("video delay") : _("video delay (assumed)");
  $("#link").textContent = _("Frames received: {decoded}. Too late: {stale}. Damaged: {damaged}. Breaks: {interruptions}.", health);
  $("#frame").classList.toggle("old", frameIsOld);
  Object.assign($("#caption"), { hidden: !unjudged, textContent: _("Not judged: {reason}.", { reason: unjudged }) });
  drawAircraft(trail, heading_deg, positionIsOld);
}

function card({ id, at_s, place, number: onMap, picture: version }) {
  const picture = `/live/alerts/${id}.jpg?${version}`, time = new Date(at_s * 1000).toLocaleTimeString(language);
  if (!cards.has(id)) cards.set(id, element("button", {}, element("img", { alt: "" }), element("span")));
  if (isNew(`picture ${id}`, version)) $("img", cards.get(id)).src = picture;
  const size = place ? _("{area} m², {views} views", { area: number(place.area_m2), views: place.views }) : _("No position");
  const name = place ? id : _("Alert {number}", { number: onMap });
  $("span", cards.get(id)).replaceChildren(name, element("small", {}, size), element("small", {}, time));
  return Object.assign(cards.get(id), { onclick: () => (place ? goTo(place.at) : open(picture)) });
}

function showAlerts({ alerts, raised }) {
  if (isNew("alerts", alerts)) {
    const list = alerts.map(card);
    for (const old of [...$("#alerts").children]) if (!list.includes(old)) old.remove();
    $("#alerts").prepend(...list.filter((button) => !button.isConnected));
    $("#quiet").hidden = alerts.length > 0;
    drawSuspects(alerts);
  }
  const isFirstLook = shown.raised === undefined;
  if (isNew("raised", raised) && !isFirstLook) {
    toast(_("New alert: declining canopy."));
    chime();
  }
}

// Browsers allow sound only after a click, hence the tick box.
function chime() {
  if (!$("#sound").checked) return;
  audio ??= new AudioContext();
  const tone = new OscillatorNode(audio, { frequency: 880 });
  tone.connect(new GainNode(audio, { gain: 0.3 })).connect(audio.destination);
  tone.start();
  tone.stop(audio.currentTime + 0.3);
}

function reveal(selector, isShown) {
  if ($(selector)) $(selector).hidden = !isShown;
}

function showPictureMap({ is_without_position, picture_map }) {
  reveal("#picture-map", is_without_position);
  reveal("#map", !is_without_position);
  if (isNew("is_without_position", is_without_position)) resize();
  const picture = $("#picture-map img");
  load("picture map", picture_map, () => Object.assign(picture, { src: `/live/picture-map.jpg?${picture_map}`, hidden: false }).decode());
}

function showCutShort() {
  showPhase(_("Cut short"), "bad", [_("cocoascout stopped during this watch. What was recorded until then is kept.")]);
  for (const selector of ["#stop", "#push"]) reveal(selector, false);
  reveal("#results", true);
}

function show(state) {
  const { phase, failure, problems, assumptions } = state;
  if (failure) showPhase(_("Stopped"), "bad", [failure]);
  else if (phase === "ended") showPhase(_("Stopped"), state.has_had_video ? "good" : "bad", [state.ending]);
  else if (phase === "stopping") showPhase(_("Saving…"), "warn", []);
  else showPhase(state.health.frames_per_s ? _("Live") : _("Waiting"), problems.length ? "warn" : "good", problems);
  $("#stop").hidden = phase !== "watching";
  reveal("#results", phase === "ended" && state.has_had_video);
  reveal("#again", phase === "ended" && !state.has_had_video);
  reveal("#push", phase === "watching" && !state.health.frames_per_s);
  showPictureMap(state);
  if (phase === "watching") showHealth(state);
  showAlerts(state);
  if (isNew("assumptions", assumptions)) $("#assumptions").replaceChildren(...assumptions.map((text) => element("li", {}, text)));
  load("frame", state.frame, () => Object.assign($("#frame"), { src: `/live/frame.jpg?${state.frame}`, hidden: false }).decode());
  load("map", state.map, async () => {
    if (isNew("opened", true)) await drawLayers(await api("/live/layers?saved"));
    const layers = await api("/live/layers");
    figure("#judged", layers.sites.length ? `${number(layers.judged.properties.hectares, 2)} ha` : "–");
    await drawLayers(layers);
  });
}

$("#sound").onchange = chime;
$("#stop").onclick = () => $("dialog").showModal();
$("dialog [value=stop]").onclick = () => api("/live/stop", { json: {} }).catch((error) => toast(error.message, { bad: true }));

for (let phase; phase !== "ended" && phase !== "gone"; await pause(POLL_MS)) {
  try {
    const state = await api(`/live/state?watch=${$(".live").dataset.watch}`);
    if (state.phase === "gone") showCutShort();
    else show(state);
    ({ phase } = state);
  } catch (error) {
    showPhase(_("Waiting"), "bad", [error.message]);
    $("#frame").classList.add("old");
    await pause(RETRY_MS);
  }
}
