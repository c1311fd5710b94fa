// Turns a function's history into columns, compares each with its neighbours, and marks up their lines.

const escaped = (text) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

// A column has a stage that changes something, and the names of the stages after it that do not.
function readColumns({ stages, lines }) {
  const columns = [];
  let latestPicture;
  for (const { name, language, runs, picture } of stages) {
    if (!runs) {
      columns.at(-1).unchanged.push(name);
      continue;
    }
    const ids = [];
    for (let run = 0; run < runs.length; run += 2) {
      for (let id = runs[run]; id < runs[run] + runs[run + 1]; id++) ids.push(id);
    }
    latestPicture = picture ?? latestPicture;
    const column = { name, language, ids, lines: ids.map((id) => lines[id]), before: columns.at(-1), unchanged: [] };
    if (language === "ir") column.picture = latestPicture;
    if (column.before) column.before.after = column;
    columns.push(column);
  }
  return columns;
}

// For each line, a number for its text and its block together.
function placesOf({ language, ids, lines }) {
  let block = 0;
  return lines.map((line, index) => {
    if (language === "ir" && line[0] !== " ") block = line.startsWith("block") ? parseInt(line.slice(5)) + 1 : 0;
    return block * 2 ** 28 + ids[index];
  });
}

// A function that says whether a key is among these, and uses it up.
function takerOf(keys) {
  const counts = new Map();
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
  return (key) => counts.get(key) > 0 && Boolean(counts.set(key, counts.get(key) - 1));
}

// Whether another column has each line: "same", "moved" or "absent". Values keep their numbers from pass to pass, so
// equal lines are the same instruction. Counting them tells a moved instruction from a new one, which a diff cannot.
function presenceIn(other, column) {
  if (other?.language !== column.language) return [];
  const [ours, theirs] = [placesOf(column), placesOf(other)];
  const [takeOurs, takeTheirs] = [takerOf(ours), takerOf(theirs)];
  const takeElsewhere = takerOf(other.ids.filter((_, index) => !takeOurs(theirs[index])));
  return ours.map((place, index) => (takeTheirs(place) ? "same" : takeElsewhere(column.ids[index]) ? "moved" : "absent"));
}

// Whole strings and whole words, so that no part of a user's name is taken for a value.
const TOKENS = /"(?:\\.|[^"\\])*"?|(?:@|function )?[\p{L}\p{N}_.$]+|[&<>]/gu;

// Whether a token is a value or a block. Outside the IR only comments have them.
const isName = (token, line, { language }) => (language === "ir" || line[0] === "#") && /^(v|block)\d+$/.test(token);

function linesHtml(column, start, end) {
  column.past ??= presenceIn(column.before, column);
  column.future ??= presenceIn(column.after, column);
  const lineHtml = (line, offset) => {
    const past = { absent: "new", moved: "moved" }[column.past[start + offset]];
    const classes = [past, column.future[start + offset] === "absent" && "gone", line[0] === "#" && "comment"];
    const mark = (token) => (isName(token, line, column) ? `<b data-name=${token}>${token}</b>` : escaped(token));
    return `<span class="${classes.filter(Boolean).join(" ")}">${line.replace(TOKENS, mark)}\n</span>`;
  };
  return column.lines.slice(start, end).map(lineHtml).join("");
}

// The line that defines a name, or else the first that mentions it, or else -1.
function findLine(column, name) {
  // A value is defined where its type follows it, and a block where it starts a line or a comment.
  const defines = ({ index }, line) => (name[0] === "v" ? line[index + name.length] === ":" : index <= 2);
  const mentions = (line) => [...line.matchAll(TOKENS)].filter(([token]) => token === name && isName(token, line, column));
  const find = (accepts) =>
    column.lines.findIndex((line) => line.includes(name) && mentions(line).some((token) => accepts(token, line)));
  const definition = find(defines);
  return definition >= 0 ? definition : find(() => true);
}
