// Loads compiled modules, and prints what each call gives. The calls are appended to this.
import { readFileSync } from "node:fs";

const scratch = new DataView(new ArrayBuffer(8));
const lines = [];
let exports;

function float(bits) {
  scratch.setBigUint64(0, BigInt(bits));
  return scratch.getFloat64(0);
}

// The last bit of a power depends on the library, so the known ones come from the reference.
async function load(path, powers) {
  const known = new Map(powers.map((power) => power.map(float)).map(([x, y, result]) => [`${x} ${y}`, result]));
  const imports = { env: { pow: (x, y) => (x === 0 ? undefined : known.get(`${x} ${y}`)) ?? x ** y } };
  if (path.endsWith(".wasm")) {
    exports = (await WebAssembly.instantiate(readFileSync(path), imports)).instance.exports;
  } else {
    exports = await import(path);
    exports.__link?.(imports);
  }
}

function call(name, ...args) {
  try {
    lines.push(exports[name](...args).join(" "));
  } catch (error) {
    lines.push(`trap ${error.code ?? exports.__trap_code.value}`);
  }
}

function finish() {
  console.log(lines.join("\n"));
}

