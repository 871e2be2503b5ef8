// The page that starts a survey, or adds files to one. The latter has no name and no plots.
import { $, $$, _, api, number, toast } from "/static/common.js";
import { complain, follow } from "/static/forms.js";
import { pickFolder } from "/static/picker.js";
import { arePlotFiles } from "/static/plot_files.js";
import { dropped, upload } from "/static/upload.js";

const form = $("#new");
const { name: nameField, plots: plotsField } = form.elements;
const sending = $("#sending");
// Either { files, bytes } to upload, or { path } to use in place.
let flight = null;

function size(bytes) {
  return bytes < 1e9 ? _("{size} MB", { size: number(bytes / 1e6, bytes < 1e7 ? 1 : 0) }) : _("{size} GB", { size: number(bytes / 1e9, 2) });
}

function choose(chosen, name = "", description = "") {
  flight = chosen;
  $("#drop").hidden = Boolean(flight);
  $("#chosen").hidden = $("#start").disabled = !flight;
  $("#chosen p").textContent = description;
  $(".refusal", form)?.remove();
  if (nameField) nameField.defaultValue = name.replace(/\.(zip|mp4|mov|jpe?g|srt|tiff?)$/i, "").slice(0, nameField.maxLength);
  (flight ? (nameField ?? $("#start")) : $("#drop button")).focus();
}

async function chooseFiles(files) {
  if (!files.length) return complain(form, new Error(_("That folder is empty. Choose another.")));
  if (plotsField && (await arePlotFiles(files))) return choosePlots(files);
  const bytes = files.reduce((sum, { file }) => sum + file.size, 0);
  const name = files[0].path.split("/")[0];
  choose({ files, bytes }, name, _("{name} · Files: {count} · {size}", { name, count: number(files.length), size: size(bytes) }));
}

function choosePlots(files) {
  const chosen = new DataTransfer();
  for (const { file } of files) chosen.items.add(file);
  plotsField.files = chosen.files;
  plotsField.dispatchEvent(new Event("change"));
  toast(_("Taken as the plot boundaries."));
}

function choosePath(path) {
  const name = path.split(/[\\/]/).filter(Boolean).at(-1);
  choose({ path }, name, _("{path}, used where it is. Leave it there until the survey ends.", { path }));
}

function gauge(total) {
  let first;
  return (sent) => {
    first ??= { sent, at: performance.now() };
    const elapsed = (performance.now() - first.at) / 1000;
    const left = ((total - sent) * elapsed) / (sent - first.sent);
    const rounded = left < 90 ? `${5 * Math.ceil(left / 5)} s` : `${Math.round(left / 60)} min`;
    const time = _("About {time} left in this step", { time: rounded });
    $("progress", sending).value = sent / Math.max(total, 1);
    $(".soft", sending).textContent = `${size(sent)} / ${size(total)}` + (elapsed > 2 && isFinite(left) ? ` · ${time}` : "");
  };
}

function showSending(shown) {
  form.hidden = shown;
  sending.hidden = !shown;
  for (const notice of $$(".waiting")) notice.hidden = shown;
  window.onbeforeunload = shown ? (event) => event.preventDefault() : null;
}

form.onsubmit = async (event) => {
  event.preventDefault();
  if (form.ariaBusy) return;
  const fields = new FormData(form);
  $(".refusal", form)?.remove();
  form.ariaBusy = true;
  try {
    if (flight.path) {
      fields.set("path", flight.path);
      return follow(await api("/in-place", { method: "POST", body: fields }));
    }
    showSending(true);
    if (nameField && nameField.value === nameField.defaultValue) fields.set("has_usual_name", "");
    const lost = (isLost) => ($(".notice", sending).hidden = !isLost);
    const answer = await upload(flight.files, { to: form.dataset.to, fields, show: gauge(flight.bytes), lost });
    window.onbeforeunload = null;
    follow(answer);
  } catch (error) {
    form.ariaBusy = null;
    showSending(false);
    complain(form, error);
  }
};

for (const button of $$("[data-opens]")) {
  const input = document.getElementById(button.dataset.opens);
  button.onclick = () => input.click();
  input.onchange = () => {
    chooseFiles([...input.files].map((file) => ({ path: file.webkitRelativePath || file.name, file })));
    input.value = "";
  };
}
$("#change").onclick = () => choose(null);
$("#browse")?.addEventListener("click", () => pickFolder(choosePath));
$("#pause").onclick = () => void (window.onbeforeunload = null);

// Anywhere on the page, since a near miss would make the browser open the file. The plot field keeps its own drops.
for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, (event) => {
    if (event.target.name === "plots") return;
    event.preventDefault();
    $("#drop").classList.toggle("over", kind === "dragover");
    const entries = kind === "drop" ? [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()) : [];
    if (entries.some(Boolean) && !form.hidden) {
      dropped(entries.filter(Boolean)).then(chooseFiles, (error) => complain(form, error));
    }
  });
}
