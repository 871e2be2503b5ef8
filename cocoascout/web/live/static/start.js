import { $, api } from "/static/common.js";

const form = $("main form");
form.onsubmit = async (event) => {
  event.preventDefault();
  $("button", form).disabled = true;
  try {
    await api(form.action, { method: "POST", body: new FormData(form) });
    location.reload();
  } catch (error) {
    Object.assign($(".notice", form), { textContent: error.message, hidden: false });
    $("button", form).disabled = false;
  }
};
