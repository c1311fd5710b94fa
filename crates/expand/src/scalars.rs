//! Picks the expansion for an operation on scalars that a target lacks. Every target and format comes through here.

use crate::{bit_counts, floats, fused, narrow, overflow, products, shifts, soft_fma};
use tinsmith_ir::Opcode::{self, *};
use tinsmith_ir::{Editor, Type, Value};

/// Expands `inst` unless the target has it, and gives the value that replaces it. The target may lack the new
/// instructions too.
///
/// `has` gets an opcode with the type of its result. It is asked only about what has an expansion, and never about `i8`
/// and `i16`, whose upper bits are unspecified in a register.
///
/// ```
/// use tinsmith_ir::{Block, Editor, Opcode, text};
///
/// let mut module = text::parse(b"function f(x:i32) -> i32 {\n y = rotl x, 3\n return y\n}")?;
/// let function = module.functions.first_mut().unwrap();
/// let rotation = function.first(Block::ENTRY).unwrap();
/// let shifts = tinsmith_expand::scalars::expand(&mut Editor::before(function, rotation), rotation, |_, _| false);
/// assert_eq!(function[shifts.unwrap()].op, Opcode::Or);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[inline]
pub fn expand(editor: &mut Editor<'_>, inst: Value, has: impl Fn(Opcode, Type) -> bool) -> Option<Value> {
    let node = Some(editor.function[inst]).filter(|node| !node.ty.is_vector())?;
    if let Some(value) = narrow::widen(editor, node) {
        return Some(value);
    }
    let lacks = |editor: &Editor<'_>| !has(node.op, node.ty) || editor.function.ty(node.first()).bytes() < 4;
    Some(match node.op {
        Smulhi | Umulhi if lacks(editor) => products::high(editor, node),
        IaddCarry | IsubBorrow if lacks(editor) => overflow::with_carry(editor, node),
        Rotl | Rotr if lacks(editor) => shifts::rotate(editor, node),
        Bswap if lacks(editor) => shifts::swap_bytes(editor, node.first()),
        Clz | Ctz | Popcnt if lacks(editor) => bit_counts::expand(editor, node),
        Fma if lacks(editor) => soft_fma::expand(editor, node),
        Fmuladd => fused::settle(editor, node, has(Fma, node.ty)),
        Floor | Ceil | Ftrunc | Nearest if lacks(editor) => floats::round(editor, node),
        FloatToSintSat | FloatToUintSat if lacks(editor) => floats::saturate(editor, node),
        op if op.tested().is_some() && lacks(editor) => overflow::test(editor, inst),
        op if op.is_composed() && lacks(editor) => editor.compose(node)?,
        _ => return None,
    })
}
