// Draws a function's graph in SVG, from the layout that `history.rs` describes.

const [BLOCK_WIDTH, BLOCK_HEIGHT, ROW_HEIGHT, ARROW] = [40, 18, 42, 5];
const HALF = BLOCK_HEIGHT / 2;
const middleOf = (row) => (row + 0.5) * ROW_HEIGHT;

function pictureHtml(picture) {
  if (typeof picture === "string") return picture;
  const { width, rows, blocks, edges } = picture;
  const shapes = [...edges.map(edgeHtml), ...blocks.map(blockHtml)].join("");
  return `<svg role=img aria-label="control-flow graph" width=${width} height=${rows * ROW_HEIGHT}>${shapes}</svg>`;
}

function blockHtml([number, row, x, depth, heads]) {
  return `<g data-name=block${number} style="--depth:${depth}" class="${heads && "header"}"
    transform="translate(${x} ${middleOf(row)})"><title>block${number}${heads && `, the header of this ${heads}`}</title>
    <rect x=${-BLOCK_WIDTH / 2} y=${-HALF} width=${BLOCK_WIDTH} height=${BLOCK_HEIGHT} rx=4 /><text>b${number}</text></g>`;
}

function edgeHtml([colour, label, isBack, top, ...centres]) {
  const { path, x, y, rise } = centres.length > 1 ? route(isBack, top, centres) : selfLoop(top, centres[0]);
  return `<g color="${colour}"><title>${label}</title><path class=${isBack ? "back" : "forward"} d="${path}"/>
    <path class=arrow d="M${x} ${y}l-3 ${rise}h6z"/></g>`;
}

// A path from top to bottom, and the tip of its arrow.
function route(isBack, top, centres) {
  // An edge meets a block on the side that it comes from, and a back edge keeps to the corner.
  const port = (block, toward) => {
    const [distance, reach] = [toward - block, BLOCK_WIDTH / 4];
    return block + (isBack ? 1.7 * (distance < 0 ? -reach : reach) : Math.max(-reach, Math.min(distance / 4, reach)));
  };
  const xs = [port(centres[0], centres[1]), ...centres.slice(1, -1), port(centres.at(-1), centres.at(-2))];
  const start = { x: xs[0], y: middleOf(top) + HALF };
  let path = `M${start.x} ${start.y}`;
  for (let step = 1; step < xs.length; step++) {
    const [between, y] = [(top + step) * ROW_HEIGHT, middleOf(top + step) - HALF];
    path += `C${xs[step - 1]} ${between} ${xs[step]} ${between} ${xs[step]} ${y}v${BLOCK_HEIGHT}`;
  }
  if (isBack) return { path, ...start, rise: ARROW };
  return { path, x: xs.at(-1), y: middleOf(top + xs.length - 1) - HALF, rise: -ARROW };
}

function selfLoop(row, centre) {
  const [x, y] = [centre + BLOCK_WIDTH * 0.35, middleOf(row)];
  return { path: `M${x} ${y + HALF}c0 12 14 12 14 -${HALF}s-14 -21 -14 -${HALF}`, x, y: y - HALF, rise: -ARROW };
}
