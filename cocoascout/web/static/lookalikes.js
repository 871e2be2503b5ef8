// After a dismissal: offers the suspects that look the same, to dismiss together, and one step to undo it all.
import { $, $$, _, api, element } from "/static/common.js";
import { suspectCaption, suspectPicture } from "/static/grid.js";

// A picture has been seen once this much of it has stayed on the screen this long. Scrolling past is not looking.
const SEEN_SHARE = 0.8;
const SEEN_AFTER_MS = 400;

export class LookalikeOffer {
  // The last dismissal: `states` holds each place as it was left, and `alike` the ids to offer, once they are known.
  #last = null;
  #onScreen;

  constructor(decisions) {
    this.decisions = decisions;
    decisions.addEventListener("change", () => this.#draw());
    $("#see-alike").onclick = () => this.#showPictures();
    $("#undo-dismissal").onclick = () => this.#undo();
    $("#close-offer").onclick = () => this.#forget();
    $("#dismiss-alike").onclick = () => this.#dismissTicked();
    $("#keep-alike").onclick = () => $("#alike").close();
    $("#alike").onchange = () => this.#countTicks();
    $("#alike").onclose = () => this.#onScreen.disconnect();
  }

  async dismiss(id) {
    const last = (this.#last = { example: id, states: new Map(), alike: null });
    if (!(await this.#save(last, [id])) || last !== this.#last) return;
    try {
      last.alike = await api(`places/${id}/lookalikes.json`);
    } catch (error) {
      last.fault = error.message;
    }
    this.#draw();
  }

  async #save(last, ids) {
    const isSaved = await this.decisions.save(...ids.map((id) => ({ id, action: "dismissed" })));
    if (isSaved) for (const id of ids) last.states.set(id, this.decisions.suspects.get(id).state);
    this.#draw();
    return isSaved;
  }

  // Those that nobody has changed since.
  get #dismissed() {
    const isAsLeft = ([id, state]) => this.decisions.suspects.get(id)?.state === state;
    return [...(this.#last?.states ?? [])].filter(isAsLeft).map(([id]) => id);
  }

  get #offered() {
    return (this.#last?.alike ?? []).filter((id) => this.decisions.isOpen(id));
  }

  #draw() {
    const dismissed = this.#dismissed;
    $("#offer").hidden = !dismissed.length;
    if (!dismissed.length) return;
    const { alike, fault } = this.#last;
    const what = dismissed.length > 1 ? _("Not cocoa: {count} suspects.", { count: dismissed.length }) : _("Not cocoa: {id}.", { id: dismissed[0] });
    const search = fault ?? (alike ? "" : _("Finding look-alikes…"));
    $("#offer p").textContent = `${what} ${search}`.trim();
    $("#see-alike").hidden = !this.#offered.length;
    $("#see-alike").textContent = _("See look-alikes ({count})", { count: this.#offered.length });
  }

  // If a scout has judged one meanwhile, the whole step is refused, and is then offered for the rest.
  async #undo() {
    const last = this.#last;
    const undoing = this.#dismissed.map((id) => ({ id, action: "reopened", seen: last.states.get(id) }));
    this.#forget();
    if (await this.decisions.save(...undoing)) return;
    this.#last ??= last;
    this.#draw();
  }

  #forget() {
    this.#last = null;
    this.#draw();
  }

  #showPictures() {
    const example = this.decisions.suspects.get(this.#last.example);
    this.#onScreen = new IntersectionObserver((changes) => changes.forEach(this.#watch), { threshold: SEEN_SHARE });
    $("#example").replaceChildren(suspectPicture(example));
    $("#alike h2").textContent = _("Do these look like {id}?", { id: example.id });
    $("#alike ul").replaceChildren(...this.#offered.map((id) => this.#choice(this.decisions.suspects.get(id))));
    this.#countTicks();
    $("#alike").showModal();
    $("#alike ul").scrollTop = 0;
  }

  // It cannot be ticked until its picture has loaded and been seen. Then it is ticked for the reader.
  #choice(suspect) {
    const picture = suspectPicture(suspect);
    picture.onload = () => this.#onScreen.observe(picture);
    const tick = element("input", { type: "checkbox", value: suspect.id, disabled: true, ariaLabel: suspect.id });
    return element("li", { className: "tile" }, element("label", {}, picture, tick, suspectCaption(suspect)));
  }

  #watch = ({ target: picture, intersectionRatio }) => {
    clearTimeout(picture.waiting);
    if (intersectionRatio < SEEN_SHARE) return;
    picture.waiting = setTimeout(() => {
      this.#onScreen.unobserve(picture);
      Object.assign($("input", picture.parentElement), { disabled: false, checked: true });
      this.#countTicks();
    }, SEEN_AFTER_MS);
  };

  #countTicks() {
    const ticked = $$("#alike :checked").length;
    const unseen = $$("#alike input:disabled").length;
    $("#dismiss-alike").textContent = _("Dismiss the ticked ({count})", { count: ticked });
    $("#dismiss-alike").disabled = !ticked;
    $("#unseen").textContent = unseen ? _("Scroll to see {count} more. None is dismissed unseen.", { count: unseen }) : "";
  }

  #dismissTicked() {
    const ticked = $$("#alike :checked").map((tick) => tick.value).filter((id) => this.decisions.isOpen(id));
    const spared = $$("#alike input:enabled:not(:checked)").map((tick) => tick.value);
    this.#last.alike = this.#last.alike.filter((id) => !spared.includes(id));
    $("#alike").close();
    if (ticked.length) this.#save(this.#last, ticked);
  }
}
