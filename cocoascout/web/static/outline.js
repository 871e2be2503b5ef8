// An outline that is being drawn on a Leaflet map, corner by corner.
export class Outline {
  constructor(map, onChange) {
    Object.assign(this, { map, onChange, handles: [] });
    this.shape = L.polygon([], { color: "#fff", weight: 3, fillOpacity: 0.15, interactive: false }).addTo(map);
  }

  add(at) {
    const icon = L.divIcon({ className: "corner", iconSize: [28, 28] });
    const handle = L.marker(at, { icon, draggable: true, keyboard: false, zIndexOffset: 2000 });
    this.handles.push(handle.on("drag", () => this.#draw()).addTo(this.map));
    this.#draw();
  }

  undo() {
    this.handles.pop()?.remove();
    this.#draw();
  }

  remove() {
    for (const layer of [this.shape, ...this.handles]) layer.remove();
  }

  // Longitude first.
  get corners() {
    return this.handles.map((handle) => handle.getLatLng()).map(({ lng, lat }) => [lng, lat]);
  }

  #draw() {
    this.shape.setLatLngs(this.handles.map((handle) => handle.getLatLng()));
    this.onChange();
  }
}
