// Runs on every page.
import { $$, _, element } from "/static/common.js";

for (const button of $$(".languages button")) {
  button.onclick = () => {
    document.cookie = `cocoascout_language=${button.lang}; path=/; max-age=31536000; samesite=lax`;
    location.reload();
  };
}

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
