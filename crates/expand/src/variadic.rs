//! Expands `va_arg`, for the conventions whose `va_list` walks a register save area and then the stack.

use tinsmith_ir::{Editor, IntCondition, Opcode, Type, Value};

/// Where in a `va_list` the state for one class of registers is.
pub struct Fields {
    /// Holds the signed 32-bit offset of the next saved register.
    pub offset_field: i32,
    /// Holds the address that the offset counts from.
    pub base_field: i32,
    /// Holds the address of the next argument on the stack.
    pub stack_field: i32,
    /// The bytes that a saved register takes.
    pub step: u32,
    /// The offset past the last saved register.
    pub end: u32,
}

/// Reads from the register save area while that lasts, and then from the stack.
pub fn next_argument(editor: &mut Editor<'_>, list: Value, ty: Type, fields: Fields) -> Value {
    let offset = editor.load(Type::I32, list, fields.offset_field);
    let address = next_words(editor, list, offset, 1, fields);
    editor.load(ty, address, 0)
}

/// The address of an aligned pair of integers. With `starts_even`, its first register has an even number.
pub fn next_pair(editor: &mut Editor<'_>, list: Value, starts_even: bool, fields: Fields) -> Value {
    let offset = editor.load(Type::I32, list, fields.offset_field);
    let offset = if starts_even { align_for_pair(editor, offset) } else { offset };
    next_words(editor, list, offset, 2, fields)
}

/// Rounds an offset or an address up to a multiple of 16.
pub fn align_for_pair(editor: &mut Editor<'_>, value: Value) -> Value {
    let raised = editor.binary_constant(Opcode::Iadd, value, 15);
    editor.binary_constant(Opcode::And, raised, !15)
}

/// The address of an argument that takes `count` registers if they are all left, and otherwise as many words of stack.
fn next_words(editor: &mut Editor<'_>, list: Value, offset: Value, count: u32, fields: Fields) -> Value {
    let save_area = editor.load(Type::I64, list, fields.base_field);
    let on_stack = editor.load(Type::I64, list, fields.stack_field);
    let limit = u64::from(fields.end).wrapping_sub(((count - 1) * fields.step).into());
    let is_saved = editor.compare_constant(IntCondition::Slt, offset, limit);

    let advanced = editor.binary_constant(Opcode::Iadd, offset, (count * fields.step).into());
    let next_offset = editor.select(is_saved, advanced, offset);
    editor.store(list, fields.offset_field, next_offset);
    let start = if count > 1 { align_for_pair(editor, on_stack) } else { on_stack };
    let advanced = editor.binary_constant(Opcode::Iadd, start, (8 * count).into());
    let next_on_stack = editor.select(is_saved, on_stack, advanced);
    editor.store(list, fields.stack_field, next_on_stack);

    let offset = editor.unary(Opcode::Sext, Type::I64, offset);
    let saved = editor.binary(Opcode::Iadd, save_area, offset);
    editor.select(is_saved, saved, start)
}
