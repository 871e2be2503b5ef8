// Sends every form that posts without leaving the page, so that a refusal appears beside it and nothing typed is lost.
import { $, $$, api, element, toast } from "/static/common.js";

export function complain(form, error) {
  const notice = element("p", { className: "notice bad refusal", role: "alert" }, error.message);
  if (!form.matches(".card, .stack")) return toast(error.message, { bad: true });
  form.append(notice);
  notice.scrollIntoView({ block: "nearest" });
}

export function follow({ say, go, is_warning }) {
  if (say) sessionStorage.setItem("said", JSON.stringify([say, { stays: is_warning }]));
  if (go && go !== location.pathname) location.assign(go);
  else location.reload();
}

// Only one part of the page is loaded again, so that what is being typed in another form stays.
async function update(selector) {
  const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  $(selector).replaceWith($(selector, page));
}

async function send(event) {
  const form = event.target;
  if (!form.matches("[method=post]")) return;
  event.preventDefault();
  if (form.ariaBusy || (form.dataset.ask && !confirm(form.dataset.ask))) return;
  $(".refusal", form)?.remove();
  form.ariaBusy = true;
  try {
    // Not form.action, which a field named "action" would hide.
    const answer = await api(form.getAttribute("action") ?? location.pathname, { method: "POST", body: new FormData(form) });
    form.reset();
    if (!form.dataset.updates) return follow(answer);
    await update(form.dataset.updates);
  } catch (error) {
    complain(form, error);
  }
  form.ariaBusy = null;
}

addEventListener("submit", send);
for (const form of $$("[data-at-once]")) form.addEventListener("change", () => form.requestSubmit());

for (const field of $$("[data-remember]")) {
  field.defaultValue = sessionStorage.getItem(field.name) ?? "";
  field.onchange = () => sessionStorage.setItem(field.name, field.value);
}

for (const search of $$("[data-filter]")) {
  const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  search.oninput = () => {
    for (const item of $$(search.dataset.filter)) item.hidden = !fold(item.textContent).includes(fold(search.value));
  };
}

for (const button of $$("[data-prints]")) {
  // Loaded afresh: a verdict may have come in from a phone since this page was opened.
  button.onclick = () => {
    const frame = document.getElementById(button.dataset.prints);
    frame.onload = () => frame.contentWindow.print();
    frame.src = frame.src;
  };
}

addEventListener("DOMContentLoaded", () => ($("main").inert = false));
// Going back must not bring up a page from before a verdict.
addEventListener("pageshow", (event) => event.persisted && location.reload());

if (sessionStorage.getItem("said")) toast(...JSON.parse(sessionStorage.getItem("said")));
sessionStorage.removeItem("said");
