//! Counts of bits as shifts and masks, for a processor that has no instruction for them.

use tinsmith_ir::Opcode::{And, Clz, Ctz, Iadd, Imul, Isub, Or, Popcnt, Ushr, Xor};
use tinsmith_ir::{Editor, Node, Value};

/// Leading and trailing zeros become ones, and the ones are counted.
pub fn expand(editor: &mut Editor<'_>, node: Node) -> Value {
    let value = node.first();
    let counted = match node.op {
        Clz => {
            let smeared = (0..node.ty.bits().ilog2()).fold(value, |smeared, step| {
                let lower = editor.binary_constant(Ushr, smeared, 1 << step);
                editor.binary(Or, smeared, lower)
            });
            editor.binary_constant(Xor, smeared, u64::MAX)
        }
        Ctz => {
            let (less, inverse) =
                (editor.binary_constant(Iadd, value, u64::MAX), editor.binary_constant(Xor, value, u64::MAX));
            editor.binary(And, less, inverse)
        }
        _ => return count_ones(editor, value),
    };
    editor.unary(Popcnt, node.ty, counted)
}

/// Sums each two bits, then each four and each eight. A multiplication adds up the bytes.
fn count_ones(editor: &mut Editor<'_>, value: Value) -> Value {
    let in_each_byte = |byte: u8| u64::from_ne_bytes([byte; 8]);
    let odd = editor.binary_constant(Ushr, value, 1);
    let odd = editor.binary_constant(And, odd, in_each_byte(0x55));
    let pairs = editor.binary(Isub, value, odd);
    let upper = editor.binary_constant(Ushr, pairs, 2);
    let [low, high] = [pairs, upper].map(|half| editor.binary_constant(And, half, in_each_byte(0x33)));
    let nibbles = editor.binary(Iadd, low, high);
    let upper = editor.binary_constant(Ushr, nibbles, 4);
    let bytes = editor.binary(Iadd, nibbles, upper);
    let bytes = editor.binary_constant(And, bytes, in_each_byte(0x0f));
    let sums = editor.binary_constant(Imul, bytes, in_each_byte(1));
    editor.binary_constant(Ushr, sums, u64::from(editor.function.ty(value).bits() - 8))
}
