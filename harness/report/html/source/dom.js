// Builds elements. A string is always text, never markup.

function filled(element, classes, parts) {
  if (classes.length) element.setAttribute("class", classes.join(" "));
  for (const part of parts) {
    if (Array.isArray(part)) {
      filled(element, [], part);
    } else if (part instanceof Node || typeof part === "number" || (part && typeof part === "string")) {
      element.append(part);
    } else if (part) {
      for (const [name, value] of Object.entries(part)) {
        if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
        else if (value !== undefined) element.setAttribute(name, value);
      }
    }
  }
  return element;
}

/** An element from `tag.class.class`, then its attributes and children in any order. */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return filled(document.createElement(tag), classes, parts);
}

export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

const numbers = new Intl.NumberFormat("en");

export const number = (value) => numbers.format(value);

const compactNumbers = new Intl.NumberFormat("en", { notation: "compact" });

export const compact = (value) => compactNumbers.format(value);

/** A number in about `digits` figures. */
export function brief(value, digits = 3) {
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "∞");
  if (Number.isInteger(value) && Math.abs(value) < 10 ** (digits + 2)) return String(value);
  const words = String(Number(value.toPrecision(digits)));
  return words.length > digits + 3 ? value.toExponential(Math.max(digits - 3, 0)) : words;
}

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const listed = (names, most = 3) =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${number(names.length - most)} more` : "");

export const heading = (title, ...aside) =>
  h("div.heading", h("h2", { tabindex: -1 }, title), h("span.muted", aside));

export const nothing = (words) => h("p.card.nothing", words);

/** The attributes that let the keyboard scroll a box with no link in it. */
export const scrollable = (name) => ({ tabindex: 0, role: "group", "aria-label": name });

export const table = (kind, headings, rows) =>
  h(
    `table.${kind}`,
    h(
      "thead",
      h(
        "tr",
        headings.map((each) => h("th", { scope: "col" }, each)),
      ),
    ),
    h("tbody", rows),
  );

export const terms = (pairs) =>
  h(
    "dl",
    pairs.map(([term, value]) => value && [h("dt", term), h("dd", value)]),
  );

export function command(text) {
  const code = h("code", text);
  async function copy({ target }) {
    try {
      await navigator.clipboard.writeText(text);
      target.textContent = "Copied";
    } catch {
      // A page served without TLS has no clipboard.
      getSelection().selectAllChildren(code);
      target.textContent = "Selected";
    }
  }
  return h(
    "div.command",
    code,
    h("button", { type: "button", onclick: copy, "aria-live": "polite" }, "Copy"),
  );
}
