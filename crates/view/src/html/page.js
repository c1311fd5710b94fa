// Shows the chosen function, folds columns, and lights a value or a block in every column.

const COLOURS = ["#ffe45c", "#8fe3ff", "#ffb3e6", "#b5f58a", "#ffc48a", "#cdb8ff"];
// A chunk is plain text, which the browser can search, until it comes into view.
const CHUNK_LINES = 100;
const main = document.querySelector("main");
const lights = new Map();
let [columns, shown, lightsUsed] = [[], -1, 0];

// The work that waits until an element comes into view.
const pending = new WeakMap();
const observer = new IntersectionObserver((entries) => {
  for (const { isIntersecting, target } of entries) if (isIntersecting) complete(target);
});

function defer(element, work) {
  pending.set(element, work);
  observer.observe(element);
}

function complete(element) {
  observer.unobserve(element);
  pending.get(element)?.();
  pending.delete(element);
}

function addColumn(column) {
  const { name, lines, picture, unchanged } = column;
  const width = lines.reduce((most, line) => Math.max(most, line.length + (line[0] === "\t" ? 14 : 0)), 0);
  const strip = (name) => `<section class=unchanged><h2>${escaped(name)} <small>no change</small></h2></section>`;
  const markup = `<section>
    <h2><button aria-expanded=true>${escaped(name)}</button> <small>${lines.length} lines</small></h2>
    <div class=stage>${picture ? "<figure></figure>" : ""}<pre style="--width:${width}ch"></pre></div>
    </section>${unchanged.map(strip).join("")}`;
  const fragment = document.createRange().createContextualFragment(markup);
  const [pre, figure] = [fragment.querySelector("pre"), fragment.querySelector("figure")];
  Object.assign(column, { pre, figure });
  for (let start = 0; start < lines.length; start += CHUNK_LINES) {
    const [chunk, end] = [pre.appendChild(document.createElement("div")), Math.min(start + CHUNK_LINES, lines.length)];
    chunk.style.height = `${end - start}lh`;
    chunk.textContent = lines.slice(start, end).join("\n");
    defer(chunk, () => (chunk.innerHTML = linesHtml(column, start, end)));
  }
  main.append(fragment);
  if (figure) {
    defer(figure, () => {
      figure.innerHTML = pictureHtml(picture);
      // A graph that is wider than its column opens on its entry.
      reveal(figure, figure.querySelector("[data-name=block0]"));
    });
  }
}

function showLights() {
  const rules = [...lights].map(([name, colour]) => `[data-name=${name}] { --light: ${colour}; --ink: #000; }`);
  document.querySelector("#lights").textContent = rules.join("\n");
}

function toggleLight(clicked) {
  const { name } = clicked.dataset;
  if (!lights.delete(name)) lights.set(name, COLOURS[lightsUsed++ % COLOURS.length]);
  showLights();
  if (!lights.has(name)) return;
  const mentionIn = (element) => element.querySelector(`[data-name=${name}]`);
  for (const column of columns) {
    const { pre, figure } = column;
    if (figure && !figure.contains(clicked) && name.startsWith("block")) {
      complete(figure);
      reveal(figure, mentionIn(figure));
    }
    const line = pre.contains(clicked) ? -1 : findLine(column, name);
    if (line >= 0) {
      const chunk = pre.children[Math.floor(line / CHUNK_LINES)];
      complete(chunk);
      reveal(pre, mentionIn(chunk.children[line % CHUNK_LINES]));
    }
  }
}

// Scrolls only this column, so that the one that was clicked stays under the pointer.
function reveal(column, mention) {
  if (!mention) return;
  const [outer, inner] = [column, mention].map((each) => each.getBoundingClientRect());
  if (inner.top < outer.top || inner.bottom > outer.bottom) {
    column.scrollTop += inner.top - outer.top - outer.height / 3;
  }
  if (inner.left < outer.left || inner.right > outer.right) {
    column.scrollLeft += inner.left - outer.left - outer.width / 2;
  }
}

function clearLights() {
  lights.clear();
  showLights();
}

function applyControls() {
  document.body.classList.toggle("no-graphs", !document.querySelector("input").checked);
  const chosen = document.querySelector("select").selectedIndex;
  if (chosen === shown) return;
  shown = chosen;
  observer.disconnect();
  main.replaceChildren();
  clearLights();
  columns = readColumns(JSON.parse(document.querySelectorAll("[type='application/json']")[chosen].textContent));
  columns.forEach(addColumn);
}

document.addEventListener("click", ({ target }) => {
  const [mention, button] = [target.closest("[data-name]"), target.closest("h2")?.querySelector("button")];
  if (mention) toggleLight(mention);
  button?.setAttribute("aria-expanded", !button.closest("section").classList.toggle("folded"));
});
document.addEventListener("keydown", ({ key }) => key === "Escape" && clearLights());
document.addEventListener("change", applyControls);
// Also when a reload has restored the controls.
window.addEventListener("pageshow", applyControls);
