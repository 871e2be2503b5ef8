// Where the scout is on a survey's map, and how far and which way a suspect lies. The position never leaves the phone.

const Whereabouts = {
  here: null,
  chosen: null,
  watch: null,
  fault: null,
  button: el("button", { onclick: () => (Whereabouts.watch === null ? Whereabouts.start() : Whereabouts.stop()) }),
  readout: el("p", { role: "status" }),
  marks: L.layerGroup(),

  start() {
    Whereabouts.fault = null;
    Whereabouts.watch = navigator.geolocation.watchPosition(Whereabouts.moved, Whereabouts.failed, { enableHighAccuracy: true });
    Whereabouts.draw();
  },

  stop() {
    navigator.geolocation.clearWatch(Whereabouts.watch);
    Whereabouts.watch = Whereabouts.here = null;
    Whereabouts.draw();
  },

  moved({ coords }) {
    const isFirst = !Whereabouts.here;
    Whereabouts.here = { at: L.latLng(coords.latitude, coords.longitude), error_m: coords.accuracy };
    Whereabouts.fault = null;
    const { at } = Whereabouts.here, goal = Whereabouts.goal();
    if (isFirst) map.fitBounds(at.toBounds(60).extend(goal?.at ?? at), { padding: [40, 40], animate: false });
    Whereabouts.draw();
  },

  // Under trees the fix comes and goes, so only a refusal ends the watch. An old position is not shown as the present one.
  failed(error) {
    Whereabouts.here = null;
    Whereabouts.fault = error.code === error.PERMISSION_DENIED ? "refused" : null;
    if (Whereabouts.fault) Whereabouts.stop();
    else Whereabouts.draw();
  },

  // The suspect that was last opened, or else the nearest that waits for a verdict.
  goal() {
    const away = (suspect) => Whereabouts.here.at.distanceTo(suspect.at);
    return Whereabouts.chosen ?? DATA.suspects.filter(({ status }) => status === "suspected").sort((a, b) => away(a) - away(b))[0];
  },

  directions() {
    const { at, error_m } = Whereabouts.here, goal = Whereabouts.goal();
    const accuracy = _("Your position is good to {metres} m.", { metres: number(error_m) });
    if (!goal) return accuracy;
    const north = goal.at[0] - at.lat, east = (goal.at[1] - at.lng) * Math.cos((at.lat * Math.PI) / 180);
    const bearing = Math.round((Math.atan2(east, north) * 180) / Math.PI + 360) % 360;
    const point = _("N NE E SE S SW W NW").split(" ")[Math.round(bearing / 45) % 8];
    const way = _("{id}: {metres} m at {bearing}° ({point})", { id: goal.id, metres: number(at.distanceTo(goal.at)), bearing, point });
    return [el("b", {}, way), accuracy];
  },

  draw() {
    const { here, watch, fault, button, readout, marks } = Whereabouts;
    button.textContent = watch === null ? _("Where am I?") : _("Hide my position");
    const waiting = fault ? _("This browser does not give this page your position. Allow it, or use the kit's form or KML.") : watch !== null && _("Waiting for the GPS…");
    readout.replaceChildren(...[here ? Whereabouts.directions() : waiting].flat().filter(Boolean));
    marks.clearLayers();
    if (!here) return;
    const look = { color: "#fff", fillColor: "#1a73e8", interactive: false }, goal = Whereabouts.goal();
    if (goal) L.polyline([here.at, goal.at], { ...look, weight: 2, dashArray: "2 6" }).addTo(marks);
    L.circle(here.at, { ...look, radius: here.error_m, weight: 1, fillOpacity: 0.2 }).addTo(marks);
    L.circleMarker(here.at, { ...look, radius: 7, weight: 2, fillOpacity: 1, className: "scout" }).addTo(marks);
  },
};

// Inside the web app the map is in a frame, which a browser gives no position.
if (navigator.geolocation && self === top) {
  const control = L.control({ position: "bottomright" });
  control.onAdd = () => el("div", { id: "whereabouts" }, Whereabouts.readout, Whereabouts.button);
  L.DomEvent.disableClickPropagation(control.addTo(map).getContainer());
  Whereabouts.marks.addTo(map);
}
