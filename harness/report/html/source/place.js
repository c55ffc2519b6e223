// Keeps the reader's place, though each change of address draws the view anew.
// One address always gives the same links, so a link is remembered by its position among them.

import { h } from "./dom.js";

const view = document.getElementById("view");
const allLinks = () => [...document.querySelectorAll("a[href]")];
const scrollers = () => [...view.querySelectorAll(".scroll")];

let followed = -1;
let drawn = null;

addEventListener("click", ({ target }) => {
  followed = allLinks().indexOf(target.closest("a[href]"));
  if (followed < 0) return;
  const sideways = scrollers().map((box) => box.scrollLeft);
  history.replaceState({ ...history.state, left: { link: followed, scroll: scrollY, sideways } }, "");
});

function focusOnHeading() {
  const target = document.body.dataset.view === "overview" ? "h1" : "#view h2";
  const title = document.querySelector(target);
  title?.setAttribute("tabindex", -1);
  title?.focus({ preventScroll: true });
}

/** Calls `draw`. `page` differs from the last one if the reader has gone somewhere else. */
export function keepingPlace(page, draw) {
  const focused = document.activeElement;
  const sideways = scrollers().map((box) => box.scrollLeft);
  const [isFirst, hasMoved] = [drawn === null, drawn !== page];
  draw();
  const left = hasMoved || followed < 0 ? history.state?.left : null;
  const same = document.getElementById(focused.id);
  scrollers().forEach((box, at) => {
    box.scrollLeft = (hasMoved ? left?.sideways : sideways)?.[at] ?? 0;
  });
  if (hasMoved && !isFirst) scrollTo(0, left?.scroll ?? 0);
  // What takes the position of a link that is gone, as "Show more" is, is the first of what it brought.
  const link = hasMoved ? allLinks()[left?.link] : (same ?? allLinks()[left?.link ?? followed]);
  if (!isFirst) {
    (link ?? same)?.focus({ preventScroll: true });
    if (!link && !same) focusOnHeading();
    else if (hasMoved && link) link.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
  [drawn, followed] = [page, -1];
}

const firstRow = () => view.querySelector('[role="grid"] [tabindex="0"]');

function skip() {
  if (firstRow()) firstRow().focus();
  else focusOnHeading();
}

function nameTarget({ target }) {
  target.textContent = firstRow() ? "Skip to the table" : "Skip to the content";
}

// A button, since the address's fragment is the view's.
document
  .querySelector(".bar")
  .prepend(h("button.skip", { type: "button", onclick: skip, onfocus: nameTarget }, "Skip to the content"));
