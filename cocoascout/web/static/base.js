// Runs on every page behind the access code.
import { $$, _, element } from "/static/common.js";

// A file field speaks the browser's language, not the page's. It stays on top, unseen, to take clicks and drops.
for (const input of $$("input[type=file]:not([hidden])")) {
  const names = element("span", { ariaHidden: true });
  const field = element("span", { className: "file" }, element("b", { ariaHidden: true }, _("Choose…")), names);
  const show = () => (names.textContent = [...input.files].map((file) => file.name).join(", ") || _("No file"));
  input.replaceWith(field);
  field.append(input);
  input.addEventListener("change", show);
  input.form?.addEventListener("reset", () => setTimeout(show));
  show();
}
