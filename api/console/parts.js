// The small parts that pages are made of.

import { h } from "./dom.js";

/** @type {(...children: Content[]) => Element} */
export const row = (...children) => h("div.row", null, children);
/** @type {(...children: Content[]) => Element} */
export const pair = (...children) => h("div.pair", null, children);
/** @type {(...children: Content[]) => Element} */
export const faint = (...children) => h("p.faint", null, children);
/** @type {(...children: Content[]) => Element} */
export const warning = (...children) => h("p.notice.warning", null, children);
/** @param {unknown} error */
export const alarm = (error) =>
  h("p.notice.bad", { role: "alert" }, error instanceof Error ? error.message : String(error));
/** @param {string} text @param {"good" | "bad" | "plain"} tone */
export const tag = (text, tone = "good") => h(`span.tag.${tone}`, null, text);

/** @type {(title: Content, ...beside: Content[]) => Element} */
export const heading = (title, ...beside) =>
  h("div.row.middle.heading", null, h("h1", { tabindex: -1 }, title), beside);
/** @type {(title: Content, ...children: Content[]) => Element} */
export const card = (title, ...children) =>
  h("section", null, title && h("h2", null, title), children);

/** @param {Record<string, Content>} named */
export function figures(named) {
  const given = Object.entries(named).filter(([, value]) => value || value === 0);
  const items = given.map(([name, one]) => h("div", null, h("dt", null, name), h("dd", null, one)));
  return h("dl", null, items);
}

/**
 * A button without an action is greyed, but keeps the focus.
 * @param {string} text
 * @param {(() => unknown) | false} onclick
 */
export const button = (text, onclick, kind = "plain") =>
  h(
    `button.${kind}`,
    { type: "button", onclick: onclick || null, "aria-disabled": !onclick },
    text,
  );
/** @param {Element} parent */
export function disableButtons(parent) {
  for (const one of parent.querySelectorAll("button[type=button]"))
    Object.assign(one, { onclick: null, ariaDisabled: "true" });
}
/** @param {string} text */
export const submit = (text, kind = "plain") => h(`button.${kind}`, { type: "submit" }, text);

/** @param {string} label @param {Element} control */
export const field = (label, control) => h("label", null, h("span", null, label), control);
/** @param {string} label @param {string} name @param {Record<string, unknown>} attributes */
export const input = (label, name, attributes = {}) =>
  field(label, h("input", { name, autocomplete: "off", ...attributes }));
/** @param {string} label @param {string} name */
export const checkbox = (label, name, checked = false) =>
  h("label.check", null, h("input", { type: "checkbox", name, checked }), label);

/**
 * @param {(string | [value: string, text: string])[]} options
 * @param {string | null | undefined} chosen
 * @param {Record<string, unknown>} attributes
 */
export function choice(options, chosen, attributes) {
  const pairs = options.map((one) => (Array.isArray(one) ? one : [one, one]));
  const items = pairs.map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text),
  );
  return h("select", attributes, items);
}

/**
 * A labelled choice that acts at once.
 * @param {string} label
 * @param {Parameters<typeof choice>[0]} options
 * @param {string | undefined} chosen
 * @param {(value: string) => void} pick
 */
export function picker(label, options, chosen, pick) {
  /** @param {{ target: HTMLSelectElement }} event */
  const onchange = ({ target }) => pick(target.value);
  return field(label, choice(options, chosen, { name: label, "aria-label": label, onchange }));
}

/** @param {string} id @param {string[]} values */
export const hints = (id, values) =>
  h(
    "datalist",
    { id },
    values.map((value) => h("option", { value })),
  );

/** @type {(name: string, act: (values: Record<string, string>) => unknown, ...children: Content[]) => Element} */
export function form(name, act, ...children) {
  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    act(valuesOf(/** @type {HTMLFormElement} */ (event.target)));
  };
  return h(name, { onsubmit }, children);
}

/** @param {HTMLFormElement} filled */
export const valuesOf = (filled) =>
  Object.fromEntries(
    [...new FormData(filled)].map(([name, value]) => [name, String(value).trim()]),
  );

/** Whether no other revision of its match outranks this one. @param {{ state: string }} revision */
export const prevails = (revision) => ["stands", "held", "barred"].includes(revision.state);
