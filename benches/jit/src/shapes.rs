//! The functions that both compile.

pub type Compiled = unsafe extern "C" fn(i64, i64) -> i64;

/// Both have 20 instructions besides their constants.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// 19 operations and a `return`.
    Straight,
    /// A `jump`, a loop with 15 operations, a step, a comparison and a branch, and a `return`.
    Loop,
}

#[derive(Clone, Copy)]
pub enum Operation {
    Add,
    Xor,
    Multiply,
    ShiftRight,
    Subtract,
}

/// Applies `count` operations, each to the latest value and to the one before it or a constant.
pub fn mix<V: Copy>(count: usize, mut values: [V; 2], mut apply: impl FnMut(Operation, V, Result<V, i64>) -> V) -> V {
    use Operation::*;
    for step in 0..count {
        let (operation, operand) = match step % 5 {
            0 => (Add, Ok(values[0])),
            1 => (Multiply, Err(1_000_003 + 2 * step as i64)),
            2 => (ShiftRight, Err(3 + step as i64)),
            3 => (Xor, Ok(values[0])),
            _ => (Subtract, Ok(values[0])),
        };
        values = [values[1], apply(operation, values[1], operand)];
    }
    values[1]
}
