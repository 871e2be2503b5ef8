// The dialog that browses this computer's folders.
import { $, _, api, element } from "/static/common.js";

const dialog = $("#picker");
const field = $("[name=path]", dialog);
const status = $("[role=status]", dialog);

export function pickFolder(choose) {
  const pick = (path) => {
    dialog.close();
    choose(path);
  };

  async function open(path) {
    try {
      const folder = await api("/folders", { method: "POST", body: new URLSearchParams({ path }) });
      const button = (item, className) =>
        element("button", { className, onclick: () => (item.is_folder ? open : pick)(item.path) }, item.name);
      field.value = folder.path;
      field.scrollLeft = field.scrollWidth;
      $(".places", dialog).replaceChildren(...folder.places.map((place) => button(place, "")));
      $(".items", dialog).replaceChildren(...folder.items.map((item) => button(item, item.is_folder ? "folder" : "")));
      Object.assign($(".parent", dialog), { disabled: !folder.parent, onclick: () => open(folder.parent) });
      status.textContent = folder.is_results ? _("A finished survey") : _("Files here: {count}", { count: folder.files });
      if (!dialog.contains(document.activeElement)) ($(".items button", dialog) ?? $(".primary", dialog)).focus();
    } catch (error) {
      status.textContent = error.message;
    }
  }

  $("form", dialog).onsubmit = (event) => {
    event.preventDefault();
    open(field.value);
  };
  $(".close", dialog).onclick = () => dialog.close();
  $(".primary", dialog).onclick = () => field.value && pick(field.value.trim().replace(/^"|"$/g, ""));
  dialog.showModal();
  open(field.value);
}
