// Every suspect at a glance, each with its best view and the desk's buttons.
import { _, element, number } from "/static/common.js";

// The address changes with the outline, so that a redrawn suspect gets a new picture.
function pictureUrl({ id, area_m2, at }) {
  return `places/${id}/picture.jpg?${new URLSearchParams({ area_m2, at })}`;
}

export function suspectPicture(suspect) {
  const picture = element("img", { loading: "lazy", src: pictureUrl(suspect), alt: suspect.id });
  picture.onerror = () => (picture.alt = _("No picture shows this place."));
  return picture;
}

export function suspectCaption({ id, area_m2 }) {
  return element("span", { className: "caption" }, element("b", {}, id), element("small", {}, `${number(area_m2)} m²`));
}

export class SuspectGrid {
  #cards = new Map();

  // `open(id)` shows one suspect in full, and `decide(id, action)` records what was pressed.
  constructor(list, decisions, { open, decide }) {
    Object.assign(this, { list, decisions, open, decide });
  }

  // Cards are kept and not made again, so that a decision neither reloads the pictures nor moves the page.
  draw() {
    const cards = this.decisions.order.map((id) => this.#update(id));
    const isInPlace = cards.length === this.list.children.length && cards.every((card, index) => card === this.list.children[index]);
    if (!isInPlace) this.list.replaceChildren(...cards);
  }

  scrollTo(id) {
    this.#cards.get(id)?.item.scrollIntoView({ block: "center" });
  }

  #update(id) {
    const suspect = this.decisions.suspects.get(id);
    if (this.#cards.get(id)?.url !== pictureUrl(suspect)) this.#cards.set(id, this.#card(suspect));
    const { item, badge, buttons } = this.#cards.get(id);
    const isOpen = this.decisions.isOpen(id);
    item.className = `tile ${this.decisions.statusOf(id)}`;
    Object.assign(badge, this.decisions.badgeOf(id), { hidden: isOpen });
    buttons.dismissed.hidden = buttons.sent.hidden = !isOpen;
    buttons.reopened.hidden = isOpen || this.decisions.isJudged(id);
    return item;
  }

  #card(suspect) {
    // The second click of a double click would land on the button that has taken the first one's place.
    const button = (action, text) => element("button", { onclick: (event) => event.detail < 2 && this.decide(suspect.id, action) }, text);
    const buttons = {
      dismissed: button("dismissed", _("Not cocoa")),
      sent: button("sent", _("Send to a scout")),
      reopened: button("reopened", _("Undo the decision")),
    };
    const badge = element("span");
    const picture = element("button", { className: "view", onclick: () => this.open(suspect.id) }, suspectPicture(suspect), badge);
    const item = element("li", {}, picture, suspectCaption(suspect), element("div", { className: "buttons" }, ...Object.values(buttons)));
    return { url: pictureUrl(suspect), item, badge, buttons };
  }
}
