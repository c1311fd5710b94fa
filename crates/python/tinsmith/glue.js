const $kindNames = ["none", "bool", "int", "float"];
const $words = new DataView(new ArrayBuffer(8));

// The arguments that stand for a value: the value itself if its kind is fixed, and otherwise its bits and its kind.
function $argument(value, fixedKind) {
  const kind = value === null ? 0 : ["", "boolean", "bigint", "number"].indexOf(typeof value);
  if (kind < 0 || (fixedKind !== null && fixedKind !== $kindNames[kind])) {
    throw new TypeError(`an argument is ${typeof value}, but has to be ${fixedKind ?? $kindNames.join(" or ")}`);
  }
  if (kind === 2 && BigInt.asIntN(64, value) !== value) {
    throw Object.assign(new Error(`the argument ${value} does not fit 64 bits`), { name: "OverflowError" });
  }
  if (fixedKind !== null) return kind === 0 ? [] : [value];
  if (kind === 3) $words.setFloat64(0, value);
  return [kind === 3 ? $words.getBigInt64(0) : BigInt(value ?? 0), BigInt(kind)];
}

function $call(...values) {
  if (values.length !== $settings.kinds.length) {
    throw new TypeError(`the function takes ${$settings.kinds.length} arguments, not ${values.length}`);
  }
  try {
    const [bits, kind] = tinsmith_entry(...values.flatMap((value, at) => $argument(value, $settings.kinds[at])));
    $words.setBigInt64(0, bits);
    return [null, bits !== 0n, bits, $words.getFloat64(0)][kind];
  } catch (error) {
    // Nothing but an exhausted stack makes the engine throw a RangeError here.
    const trap = error instanceof RangeError ? "stack_overflow" : error.name === "Trap" && error.message;
    if (trap) [error.name, error.message] = $settings.errors[trap];
    throw error;
  }
}
