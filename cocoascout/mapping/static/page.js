// The frame of every map page. It finds map, DATA, TRANSLATIONS and LANGUAGE already defined.
// A page's own script ends with Page.start(draw); draw() runs again whenever the language changes.

const Page = {
  language: LANGUAGE !== "en" ? LANGUAGE : navigator.language.startsWith("fr") ? "fr" : "en",
  tab: 0,
  panel: el("aside", { id: "panel" }),
  header: el("header"),
  key: el("details", { id: "legend", open: innerWidth > 760 }),

  // draw() returns { title, subtitle, badge, panel: [elements], legend: [Page.legendRow(...)] }.
  start(draw) {
    document.body.prepend(Page.header);
    document.body.append(Page.panel);
    const legend = L.control({ position: "topright" });
    legend.onAdd = () => Page.key;
    legend.addTo(map);
    L.DomEvent.disableClickPropagation(Page.key).disableScrollPropagation(Page.key);
    L.control.scale({ imperial: false, maxWidth: Math.min(140, innerWidth / 3) }).addTo(map);
    let zoom;
    Page.refresh = () => {
      document.documentElement.lang = Page.language;
      const { title, subtitle, badge, panel, legend } = draw();
      const heading = el("div", {}, el("h1", {}, title), el("p", {}, badge && el("b", { className: "badge" }, badge), subtitle));
      Page.header.replaceChildren(heading, Page.languages());
      Page.panel.replaceChildren(...panel.filter(Boolean));
      Page.key.replaceChildren(el("summary", {}, _("Legend")), ...legend.filter(Boolean));
      zoom?.remove();
      zoom = L.control.zoom({ zoomInTitle: _("Zoom in"), zoomOutTitle: _("Zoom out") }).addTo(map);
    };
    Page.refresh();
    map.invalidateSize();
  },

  languages() {
    const choose = (code) => {
      Page.language = code;
      map.closePopup();
      Page.refresh();
    };
    const buttons = Object.keys(TRANSLATIONS).map((code) =>
      el("button", { lang: code, ariaPressed: code === Page.language, onclick: () => choose(code) }, code.toUpperCase()),
    );
    return el("nav", { ariaLabel: _("Language") }, buttons);
  },

  // Each tab is [name, function that returns its elements].
  tabs(tabs) {
    const body = el("div", { className: "tab-body", role: "tabpanel" });
    const open = (index) => {
      Page.tab = index;
      buttons.forEach((button, other) => (button.ariaSelected = other === index));
      body.replaceChildren(el("div", {}, tabs[index][1]()));
    };
    const buttons = tabs.map(([name], index) => el("button", { role: "tab", onclick: () => open(index) }, name));
    open(Page.tab);
    return el("section", {}, el("div", { role: "tablist" }, buttons), body);
  },

  // Each figure is [value, caption].
  figures(figures) {
    const tiles = figures.map(([value, caption]) => el("div", {}, el("b", {}, value), caption));
    return el("div", { className: "figures" }, tiles);
  },

  // Each fact is [name, value]; those with no value are left out.
  facts(facts) {
    const known = facts.filter(([, value]) => value || value === 0);
    return el("dl", {}, known.map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]));
  },

  // `look` is the swatch's CSS. With a layer, the row switches it on and off.
  legendRow(name, look, layer) {
    const toggle = ({ target }) => (target.checked ? layer.addTo(map) : layer.remove());
    const box = layer ? el("input", { type: "checkbox", checked: map.hasLayer(layer), onchange: toggle }) : el("u");
    return el("label", {}, box, el("i", { style: look }), name);
  },

  zoneLook(kind, line = "solid") {
    const { colour, fill } = Layers.styles[kind];
    if (kind === "unseen") return `background: repeating-linear-gradient(135deg, ${colour} 0 2px, #d9dce1 2px 5px)`;
    return fill && kind !== "outbreak" ? `background: ${colour}aa` : `border: 2.5px ${line} ${colour}`;
  },

  enlarge(picture) {
    const dialog = el("dialog", { onclick: () => dialog.close(), onclose: () => dialog.remove() }, picture);
    document.body.append(dialog);
    dialog.showModal();
  },
};

// Children are elements, text or arrays of them. Text is never read as HTML.
function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

function _(template, values = {}) {
  return (TRANSLATIONS[Page.language][template] ?? template).replace(/\{(\w+)\}/g, (field, name) => values[name]);
}

// Text that Python's in_each_language() sent.
function say(texts) {
  return texts[Page.language];
}

const NUMBER_FORMATS = {};

function number(value, decimals = 0) {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return (NUMBER_FORMATS[Page.language + decimals] ??= new Intl.NumberFormat(Page.language, digits)).format(value);
}

// A small area never rounds to nothing.
function hectares(value) {
  return value > 0 && value < 0.005 ? `<${number(0.01, 2)}` : number(value, 2);
}

function day(iso) {
  return new Date(iso).toLocaleDateString(Page.language === "en" ? "en-GB" : "fr", { dateStyle: "long", timeZone: "UTC" });
}
