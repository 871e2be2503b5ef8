// The suspects under review. A decision shows at once and is saved behind, in order.
import { _, api, toast } from "/static/common.js";

const STANDINGS = {
  confirmed: _("Confirmed"),
  rejected: _("Rejected"),
  dismissed: _("Not cocoa"),
  sent: _("Sent to a scout"),
  held: _("Confirmed, on hold"),
  contested: _("Verdicts contradict"),
};
const STATUSES = { confirmed: "confirmed", held: "confirmed", rejected: "rejected", dismissed: "rejected" };

// Fires "change" whenever a decision is made, saved or refused.
export class Decisions extends EventTarget {
  suspects = new Map();
  // The order stays as the page found it, so that a decision never moves a suspect from under the reader.
  order = [];
  #unsaved = [];
  #saving = Promise.resolve();

  constructor(listed) {
    super();
    this.#take(listed);
    addEventListener("beforeunload", (event) => this.isSaving && event.preventDefault());
  }

  get isSaving() {
    return this.#unsaved.length > 0;
  }

  standingOf(id) {
    const pending = this.#unsaved.flat().findLast((verdict) => verdict.id === id && !verdict.corners);
    if (!pending) return this.suspects.get(id).standing;
    return pending.action === "reopened" ? null : pending.action;
  }

  statusOf(id) {
    return STATUSES[this.standingOf(id)] ?? "suspected";
  }

  isOpen(id) {
    return this.suspects.has(id) && !this.standingOf(id);
  }

  // By a scout, whom the desk cannot overrule.
  isJudged(id) {
    return ["confirmed", "rejected", "held", "contested"].includes(this.standingOf(id));
  }

  badgeOf(id) {
    const standing = this.standingOf(id);
    return { textContent: STANDINGS[standing] ?? _("To check"), className: `badge ${standing === "sent" ? "good" : this.statusOf(id)}` };
  }

  // The verdicts are kept or refused together. Resolves to the first id that changed, or to nothing if refused.
  save(...verdicts) {
    this.#unsaved.push(verdicts);
    this.dispatchEvent(new Event("change"));
    this.#saving = this.#saving.then(() => this.#send(verdicts));
    return this.#saving;
  }

  async #send(verdicts) {
    try {
      const json = verdicts.map((verdict) => ({ seen: this.suspects.get(verdict.id)?.state, ...verdict }));
      const answer = await api("review.json", { json });
      this.#take(answer.suspects);
      return answer.id;
    } catch (error) {
      const id = verdicts.map((verdict) => verdict.id).join(", ");
      toast(_("{id} Not saved: {why}", { id, why: error.message }), { bad: true });
      await api("review.json").then((now) => this.#take(now.suspects), () => {});
    } finally {
      this.#unsaved.shift();
      this.dispatchEvent(new Event("change"));
    }
  }

  #take(listed) {
    this.suspects = new Map(listed.map((suspect) => [suspect.id, suspect]));
    this.order = [...new Set([...this.order.filter((id) => this.suspects.has(id)), ...this.suspects.keys()])];
  }
}
