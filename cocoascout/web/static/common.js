// What every page's script shares: translation, building elements, and talking to the server.
import catalogue from "/catalogue.js";

export const language = document.documentElement.lang;
export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
export const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));

export function _(template, values = {}) {
  return (catalogue[template] ?? template).replace(/\{(\w+)\}/g, (field, name) => values[name]);
}

export function number(value, digits = 0) {
  return value.toLocaleString(language, { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

// Children that are strings become text, never markup.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child != null && child !== false));
  return made;
}

// The server's JSON answer. A refusal throws its message with a `status`; a lost connection has none.
export async function api(url, { json, ...options } = {}) {
  if (json !== undefined) {
    options = { method: "POST", body: JSON.stringify(json), headers: { "Content-Type": "application/json" }, ...options };
  }
  let response, text;
  try {
    response = await fetch(url, options);
    text = await response.text();
  } catch {
    throw new Error(_("cocoascout does not answer. Check that it is still running."));
  }
  const data = response.headers.get("Content-Type") === "application/json" ? JSON.parse(text) : {};
  if (!response.ok) throw Object.assign(new Error(data.error ?? response.statusText), { status: response.status });
  return data;
}

let hiding;

export function toast(text, { bad = false, stays = bad } = {}) {
  const close = () => $("#toast").replaceChildren();
  const button = element("button", { className: "quiet", ariaLabel: _("Close"), onclick: close }, "✕");
  $("#toast").replaceChildren(element("div", { className: bad ? "bad" : "" }, element("span", {}, text), button));
  clearTimeout(hiding);
  if (!stays) hiding = setTimeout(close, 5000);
}
