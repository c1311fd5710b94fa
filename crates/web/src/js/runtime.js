// The parts of a generated module that are not the program's. Blank lines divide them. A module holds only those that it
// names, in this order. Each has the name of the first thing in it that starts with a dollar sign. Shared
// variables are declared with `var`, since each read of a `let` checks that it has been set.

// The same members as a WebAssembly.Memory has.
const $memory = {
  buffer: new ArrayBuffer($pages * 65536),
  grow(pages) {
    const old = new Uint8Array(this.buffer);
    if (!(pages >= 0 && old.length / 65536 + pages < 32768)) throw new RangeError("the memory cannot grow by " + pages + " pages");
    $bytes = new Uint8Array(old.length + Math.trunc(pages) * 65536);
    $bytes.set(old);
    $view = new DataView(this.buffer = $bytes.buffer);
    return old.length / 65536;
  },
};
var $bytes = new Uint8Array($memory.buffer);
var $view = new DataView($memory.buffer);

function $text(address, text) {
  $bytes.set(new TextEncoder().encode(text), address);
}

function $binary(address, bytes) {
  for (let index = 0; index < bytes.length; index++) $bytes[address + index] = bytes.charCodeAt(index);
}

function $trap(reason, code) {
  return Object.assign(new Error(reason), { name: "Trap", code });
}

function $allocate(size, alignment) {
  const address = ($stack - size) & -alignment;
  if (address < 1024) throw $trap("stack_overflow", 1);
  return $stack = address;
}

function $span(address, length) {
  if ((address >>> 0) + (length >>> 0) > $bytes.length) throw $trap("out_of_bounds", 2);
  return address + length;
}

function $move(to, from, length) {
  $span(to, length);
  $bytes.copyWithin(to, from, $span(from, length));
}

function $fill(to, byte, length) {
  $bytes.fill(byte, to, $span(to, length));
}

function $imported(env, name, type) {
  const value = env[name];
  if (value === Object.prototype[name] || typeof value.valueOf() !== type) {
    throw new TypeError(`the import "${name}" must be a ${type}`);
  }
  return value.valueOf();
}

// A tail call returns this, and the loop of the function that was called first goes on with it.
const $next = { callee: null, args: null };

function $jump(callee, ...args) {
  $next.callee = callee.$step ?? callee;
  $next.args = args;
  return $next;
}

function $run(result) {
  while (result === $next) result = $next.callee.apply(undefined, $next.args);
  return result;
}

function $unlinked() {
  throw new TypeError("the module calls an import before it is linked");
}

const $scratch = new DataView(new ArrayBuffer(8));

function $f64FromBits(bits) {
  $scratch.setBigInt64(0, bits);
  return $scratch.getFloat64(0);
}

function $bitsOfF64(x) {
  $scratch.setFloat64(0, x);
  return $scratch.getBigInt64(0);
}

// A conversion would change a signaling NaN, so a NaN's bits are moved one by one.
function $f32FromBits(bits) {
  $scratch.setInt32(0, bits);
  if ((bits & 0x7fffffff) <= 0x7f800000) return $scratch.getFloat32(0);
  $scratch.setInt32(0, (bits >> 3) | 0x70000000);
  $scratch.setInt32(4, bits << 29);
  return $scratch.getFloat64(0);
}

function $bitsOfF32(x) {
  if (x === x) {
    $scratch.setFloat32(0, x);
    return $scratch.getInt32(0);
  }
  $scratch.setFloat64(0, x);
  const high = $scratch.getInt32(0);
  return (high & 0x80000000) | ((high << 3) & 0x7fffffff) | ($scratch.getInt32(4) >>> 29);
}

function $loadF32(address) {
  const x = $view.getFloat32(address, true);
  return x === x ? x : $f32FromBits($view.getInt32(address, true));
}

function $storeF32(address, x) {
  if (x === x) $view.setFloat32(address, x, true);
  else $view.setInt32(address, $bitsOfF32(x), true);
}

function $toF32(x) {
  return (x = +x) === x ? Math.fround(x) : x;
}

// Unlike the operator, this is sure to flip the sign of a NaN.
function $negate(x) {
  if (x === x) return -x;
  $scratch.setFloat64(0, x);
  $scratch.setUint8(0, $scratch.getUint8(0) ^ 0x80);
  return $scratch.getFloat64(0);
}

function $copysign(magnitude, sign) {
  $scratch.setFloat64(0, sign);
  const bit = $scratch.getUint8(0) & 0x80;
  $scratch.setFloat64(0, magnitude);
  $scratch.setUint8(0, ($scratch.getUint8(0) & 0x7f) | bit);
  return $scratch.getFloat64(0);
}

// Unlike a literal, this array keeps the bits of a NaN.
function $results(...values) {
  return values;
}

function $nearest(x) {
  const up = Math.round(x);
  return up - x === 0.5 && up % 2 !== 0 ? up - 1 : up;
}

function $toI64(x) {
  return Number.isFinite(x) ? BigInt.asIntN(64, BigInt(Math.trunc(x))) : 0n;
}

// The bits that a double has no room for become one sticky bit, so that only the last step rounds.
function $bigToF32(x) {
  const isExact = -(1n << 53n) < x && x < 1n << 53n;
  return Math.fround(Number(isExact || (x & 0x7ffn) === 0n ? x : (x & ~0x7ffn) | 0x800n));
}
