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
    let save_area = editor.load(Type::I64, list, fields.base_field);
    let on_stack = editor.load(Type::I64, list, fields.stack_field);
    let is_saved = editor.compare_constant(IntCondition::Slt, offset, fields.end.into());

    let advanced = editor.binary_constant(Opcode::Iadd, offset, fields.step.into());
    let next_offset = editor.select(is_saved, advanced, offset);
    editor.store(list, fields.offset_field, next_offset);
    let advanced = editor.binary_constant(Opcode::Iadd, on_stack, 8);
    let next_on_stack = editor.select(is_saved, on_stack, advanced);
    editor.store(list, fields.stack_field, next_on_stack);

    let offset = editor.unary(Opcode::Sext, Type::I64, offset);
    let saved = editor.binary(Opcode::Iadd, save_area, offset);
    let address = editor.select(is_saved, saved, on_stack);
    editor.load(ty, address, 0)
}
