// What every page is made with. Strings of the report reach the document only as text nodes and attribute values.

const report = JSON.parse(document.getElementById("report").textContent);

// Control characters, and those that reverse the text around them, become escapes as in the command's own output.
function printable(text) {
  return String(text).replace(/(?!\n)[\p{Cc}\p{Bidi_Control}]/gu, (character) => {
    const code = character.codePointAt(0).toString(16);
    return character < "\x80" ? `\\x${code.padStart(2, "0")}` : `\\u${code.padStart(4, "0")}`;
  });
}

// Replaces an element's children. Lists are flattened, and `false`, `null` and `undefined` are left out.
function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child !== false && child != null) element.append(child instanceof Node ? child : printable(child));
  }
  return element;
}

function create(namespace, selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElementNS(`http://www.w3.org/${namespace}`, tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, printable(value));
  }
  return fill(element, children);
}

// html("button.row", {title: "...", click: () => {}}, "text", child)
const html = (...description) => create("1999/xhtml", ...description);
const svg = (...description) => create("2000/svg", ...description);

const number = (value) => value.toLocaleString("en");
const countOf = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const muted = (...children) => html("span.muted", {}, children);

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

// A test of whether a text has every word of the query, in any case.
function matcher(query) {
  const words = query.toLowerCase().split(/\s+/);
  return (text) => {
    const shown = printable(text).toLowerCase();
    return words.every((word) => shown.includes(word));
  };
}

// The "/" key reaches it from anywhere.
function searchBox(label, events) {
  const box = html("input", { type: "search", placeholder: label, "aria-label": label, ...events });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === box) return;
    event.preventDefault();
    box.focus();
  });
  return box;
}

// A list that draws its items a batch at a time, so that its length costs nothing.
function longList(items, draw, batch = 100) {
  const list = html("div");
  let drawn = 0;
  const more = html("button.more", { click: extend });
  function extend() {
    more.remove();
    list.append(...items.slice(drawn, (drawn += batch)).map(draw));
    batch = Math.max(batch, 100);
    if (drawn < items.length) list.append(fill(more, `${number(items.length - drawn)} more`));
  }
  extend();
  return list;
}

function section(title, items, draw, batch) {
  if (items.length === 0) return null;
  const heading = html("h2", {}, title, " ", muted(number(items.length)));
  return html("section", { "aria-label": title }, heading, longList(items, draw, batch));
}

function showPage({ command, subject, facts, verdict }, ...parts) {
  document.title = printable(`${subject} · deputy ${command}`);
  const header = html("header", {},
    html("span.command", {}, `deputy ${command}`),
    html("h1", {}, subject),
    verdict && html(`span.verdict.${verdict.state ?? (verdict.ok ? "passed" : "failed")}`, {}, verdict.text),
    html("span.facts", {}, facts.join(" · ")));
  const widened = (report.widened ?? []).map((text) =>
    html("li", {}, html("span.verdict.known", {}, "widened"), " ", text));
  document.body.append(header, ...(widened.length > 0 ? [html("ul.widened", {}, widened)] : []), ...parts);
}
