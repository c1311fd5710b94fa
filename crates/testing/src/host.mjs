// Runs the `main` of WebAssembly and JavaScript modules, with the few C functions that test programs call.
//
//   node host.mjs SECONDS FILE... -- ARGUMENT...
//
// After each program's output come a record separator, its status or why it has none, and another separator.

import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { runInNewContext } from "node:vm";

class Exit {
  constructor(status) {
    this.status = status;
  }
}

/** An argument as an address or a size. It is a Number or a BigInt, as the module's signature says. */
const word = (value) => Number(BigInt.asUintN(32, BigInt(value)));
/** A result that suits both `i32` and `i64`, since a string converts to either. */
const either = (number) => String(number);

function formatFloat(conversion, value, precision) {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "nan" : "inf";
  const exponential = (digits) => value.toExponential(digits).replace(/e(.)(.)$/, "e$10$2");
  if (conversion === "e") return exponential(precision);
  if (conversion === "f") return value < 1e21 ? value.toFixed(precision) : `${BigInt(value)}${(0).toFixed(precision).slice(1)}`;
  const digits = Math.max(precision, 1) - 1;
  const exponent = Number(exponential(digits).split("e")[1]);
  const text = exponent < -4 || exponent > digits ? exponential(digits) : value.toFixed(digits - exponent);
  return text.replace(/(\.\d*?)0*(e|$)/, "$1$2").replace(/\.(e|$)/, "$1");
}

/** The C library of one program. Strings hold one byte in each character. */
class Library {
  output = "";
  exports;
  #heap;

  get bytes() {
    return Buffer.from(this.exports.memory.buffer);
  }

  string(address, limit = Infinity) {
    const [bytes, start] = [this.bytes, word(address)];
    return bytes.latin1Slice(start, Math.min(bytes.indexOf(0, start), start + limit));
  }

  /** Nothing is ever freed, so fresh memory is zeros. The size stands in front. */
  allocate(size) {
    const address = (this.#heap ?? Number(this.exports.__heap_base)) + 16;
    this.#heap = address + Math.ceil(size / 16) * 16;
    const missing = this.#heap - this.bytes.length;
    if (missing > 0) this.exports.memory.grow(Math.ceil(Math.max(missing, this.#heap / 4) / 65536));
    this.bytes.writeUInt32LE(size, address - 4);
    return address;
  }

  place(text, address = this.allocate(text.length + 1)) {
    this.bytes.latin1Write(`${text}\0`, word(address));
    return address;
  }

  /** Each variable argument takes 8 bytes. */
  format(template, rest) {
    let position = word(rest) - 8;
    const integer = (bits) => BigInt.asIntN(bits, this.bytes.readBigInt64LE((position += 8)));
    const count = (text) => (text === "*" ? Number(integer(32)) : Number(text));
    const directive = /%([-+ 0#]*)(\*|\d*)(?:\.(\*|\d*))?(hh|h|ll|[lzjt])?(.)/g;
    return this.string(template).replace(directive, (_, flags, width, precision, size, conversion) => {
      [width, precision] = [count(width), precision === undefined ? undefined : count(precision)];
      const bits = size === undefined ? 32 : ({ hh: 8, h: 16 }[size] ?? 64);
      let [text, isNegative] = ["%", false];
      if (conversion === "s") text = this.string(integer(32), precision);
      else if (conversion === "c") text = String.fromCharCode(Number(integer(8)) & 255);
      else if ("efg".includes(conversion)) {
        const value = this.bytes.readDoubleLE((position += 8));
        [text, isNegative] = [formatFloat(conversion, Math.abs(value), precision ?? 6), this.bytes[position + 7] > 127];
      } else if (conversion !== "%") {
        const value = "di".includes(conversion) ? integer(bits) : BigInt.asUintN(bits, integer(64));
        const digits = (value < 0 ? -value : value).toString({ x: 16, X: 16, p: 16, o: 8 }[conversion] ?? 10);
        [text, isNegative] = [(conversion === "X" ? digits.toUpperCase() : digits).padStart(precision ?? 1, "0"), value < 0];
      }
      const sign = isNegative ? "-" : flags.includes("+") ? "+" : "";
      if (flags.includes("-")) return (sign + text).padEnd(width);
      return flags.includes("0") ? sign + text.padStart(width - sign.length, "0") : (sign + text).padStart(width);
    });
  }

  print(text) {
    this.output += text;
    return text.length;
  }

  imports() {
    const span = (address, length) => this.bytes.subarray(word(address), word(address) + word(length));
    const move = (to, from, length) => (span(from, length).copy(span(to, length)), to);
    const compare = (one, other) => (one < other ? -1 : Number(one > other));
    const exit = (status) => {
      throw new Exit(status);
    };
    const maths = { fabs: Math.abs, sqrt: Math.sqrt, floor: Math.floor, ceil: Math.ceil, sin: Math.sin, cos: Math.cos, pow: Math.pow };
    const env = {
      ...maths,
      ...Object.fromEntries(Object.entries(maths).map(([name, run]) => [`${name}f`, run])),
      printf: (template, rest) => this.print(this.format(template, rest)),
      vprintf: (template, list) => this.print(this.format(template, this.bytes.readUInt32LE(word(list)))),
      puts: (text) => this.print(`${this.string(text)}\n`),
      putchar: (byte) => (this.print(String.fromCharCode(byte & 255)), byte),
      malloc: (size) => either(this.allocate(word(size))),
      calloc: (count, size) => either(this.allocate(word(count) * word(size))),
      realloc: (old, size) => {
        const kept = word(old) === 0 ? 0 : Math.min(word(size), this.bytes.readUInt32LE(word(old) - 4));
        return either(move(this.allocate(word(size)), old, kept));
      },
      free: () => {},
      memcpy: move,
      memmove: move,
      memset: (to, byte, length) => (span(to, length).fill(byte & 255), to),
      memcmp: (one, other, length) => span(one, length).compare(span(other, length)),
      strlen: (text) => either(this.string(text).length),
      strcmp: (one, other) => compare(this.string(one), this.string(other)),
      strspn: (text, set) => either([...`${this.string(text)}\0`].findIndex((each) => !this.string(set).includes(each))),
      strcpy: (to, from) => this.place(this.string(from), to),
      abs: Math.abs,
      labs: (number) => (number < 0 ? -number : number),
      exit,
      abort: () => {
        throw new Error("abort");
      },
    };
    return { env };
  }

  async load(path) {
    if (path.endsWith(".wasm")) {
      this.exports = new WebAssembly.Instance(new WebAssembly.Module(readFileSync(path)), this.imports()).exports;
    } else {
      this.exports = await import(pathToFileURL(path));
      this.exports.__link?.(this.imports());
    }
  }

  run(args) {
    const { main, __main_argc_argv, _initialize, _finalize, memory } = this.exports;
    const list = memory ? this.allocate(8 * args.length + 8) : 0;
    const addresses = memory ? args.map((text) => this.place(text)) : [];
    addresses.forEach((address, index) => this.bytes.writeUInt32LE(address, list + 8 * index));
    _initialize?.();
    const status = (main ?? __main_argc_argv)(args.length, either(list), either(0));
    _finalize?.();
    return status;
  }
}

const [seconds, ...words] = process.argv.slice(2);
const divider = words.indexOf("--");
for (const path of words.slice(0, divider)) {
  const library = new Library();
  const run = () => library.run(["program", ...words.slice(divider + 1)]);
  let ending;
  try {
    await library.load(path);
    ending = Number(runInNewContext("run()", { run }, { timeout: 1000 * seconds }) ?? 0) & 255;
  } catch (error) {
    if (error instanceof Exit) ending = error.status & 255;
    else ending = error.code === "ERR_SCRIPT_EXECUTION_TIMEOUT" ? "hangs" : `dies of ${error}`;
  }
  writeFileSync(1, Buffer.from(`${library.output}\x1e${ending}\x1e`, "latin1"));
}
