// Chooses the function to show, folds columns, and lights a value or a block in every column.
"use strict";

const COLOURS = ["#ffe45c", "#8fe3ff", "#ffb3e6", "#b5f58a", "#ffc48a", "#cdb8ff"];
const MENTIONS = "b, [data-name]";
let lightsUsed = 0;

const nameOf = (mention) => mention.dataset.name ?? mention.textContent;

function toggleLight(clicked) {
  const isLit = !clicked.classList.contains("lit");
  const colour = isLit ? COLOURS[lightsUsed++ % COLOURS.length] : "";
  for (const column of clicked.closest("main").querySelectorAll("pre, figure")) {
    const mentions = [...column.querySelectorAll(MENTIONS)].filter((each) => nameOf(each) === nameOf(clicked));
    for (const mention of mentions) {
      mention.classList.toggle("lit", isLit);
      mention.style.setProperty("--light", colour);
    }
    if (isLit && mentions.length > 0 && !column.contains(clicked)) {
      reveal(column, mentions.find(isDefinition) ?? mentions[0]);
    }
  }
}

// A value is defined where its type follows it, and a block where it starts a line.
function isDefinition(mention) {
  return !mention.previousSibling || mention.nextSibling?.textContent.startsWith(":");
}

// Scrolls only this column, so that the one that was clicked stays under the pointer.
function reveal(column, mention) {
  const [outer, inner] = [column, mention].map((each) => each.getBoundingClientRect());
  if (inner.top < outer.top || inner.bottom > outer.bottom) {
    column.scrollTop += inner.top - outer.top - outer.height / 3;
  }
  if (inner.left < outer.left || inner.right > outer.right) {
    column.scrollLeft += inner.left - outer.left - outer.width / 2;
  }
}

document.addEventListener("click", ({ target }) => {
  const [mention, button] = [target.closest(MENTIONS), target.closest("h2")?.querySelector("button")];
  if (mention) toggleLight(mention);
  button?.setAttribute("aria-expanded", !button.closest("section").classList.toggle("folded"));
});

document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") document.querySelectorAll(".lit").forEach((each) => each.classList.remove("lit"));
});

function applyControls() {
  const chosen = document.querySelector("select").selectedIndex;
  document.querySelectorAll("main").forEach((each, index) => (each.hidden = index !== chosen));
  document.body.classList.toggle("no-graphs", !document.querySelector("input").checked);
  // A graph that is wider than its column opens on its entry.
  for (const entry of document.querySelectorAll("main:not([hidden]) figure [data-name=block0]")) {
    reveal(entry.closest("figure"), entry);
  }
}
document.addEventListener("change", applyControls);
// Also when a reload has restored the controls.
window.addEventListener("pageshow", applyControls);
