// Builds elements. Text only ever becomes text nodes, so that no name can turn into markup.

const SVG_TAGS = new Set(["svg", "line", "text", "polyline", "circle", "title"]);
const isShown = (child) => child !== null && child !== undefined && child !== false;

export function h(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (isShown(value)) node.setAttribute(key, value);
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(isShown));
  return node;
}

export const stack = (...children) => h("div.stack", null, children);
export const row = (...children) => h("div.row", null, children);
export const card = (title, ...children) =>
  h("section", null, title && h("h2", null, title), children);
export const faint = (...text) => h("p.faint", null, text);
export const notice = (text) => h("p.notice", { role: "status" }, text);
export const alarm = (error) => h("p.notice", { role: "alert" }, error.message);
export const tag = (text, isBad) => h(isBad ? "span.tag.bad" : "span.tag", null, text);
export const field = (label, control) => h("label", null, label, control);
export const wide = (label, control) => h("label.grow", null, label, control);
export const button = (text, onclick, disabled) =>
  h("button", { type: "button", onclick, disabled }, text);

export const number = (value) => value?.toLocaleString("en", { maximumFractionDigits: 3 }) ?? "";
export const time = (text) => text?.slice(0, 19).replace("T", " ") ?? "";

export function signed(value) {
  if (!value) return null;
  return h(
    value > 0 ? "span.good" : "span.bad",
    null,
    (value > 0 ? "+" : "−") + number(Math.abs(value)),
  );
}

export function choice(options, chosen, onchange) {
  const items = options.map((one) => (Array.isArray(one) ? one : [one, one]));
  return h(
    "select",
    { onchange: (event) => onchange?.(event.target.value) },
    items.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
}

export function figures(named) {
  const item = ([name, value]) => h("div", null, h("dt", null, name), h("dd", null, value));
  return h("dl", null, Object.entries(named).map(item));
}

// Each column is named "Heading" or "Heading|class", and makes its cell from a row.
// One that is empty in every row is left out.
export function table(columns, rows, { empty = "None.", marked } = {}) {
  if (!rows.length) return faint(empty);
  const used = Object.entries(columns)
    .map(([name, make]) => [...`${name}|`.split("|", 2), rows.map(make)])
    .filter(([, , cells]) => cells.some((cell) => isShown(cell) && cell !== ""));
  const cell = (kind, classes, content) => h(classes ? `${kind}.${classes}` : kind, null, content);
  const line = (one, at) =>
    h(
      marked?.(one) ? "tr.marked" : "tr",
      null,
      used.map(([, classes, cells]) => cell("td", classes, cells[at])),
    );
  const head = h(
    "tr",
    null,
    used.map(([heading, classes]) => cell("th", classes, heading)),
  );
  return h(
    "div.scroll",
    null,
    h("table", null, h("thead", null, head), h("tbody", null, rows.map(line))),
  );
}
