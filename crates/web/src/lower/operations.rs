//! Expands the operations that a format lacks, and refuses those that it cannot have.
//!
//! Afterward conditions are `i32`s, and only extensions, stores and calls read the width of a narrow integer.

use super::switches;
use crate::layout::LOWEST_ADDRESS;
use crate::{Format, Settings, WebError, js, wasm};
use tinsmith_expand::{one_thread, scalars, vectors};
use tinsmith_ir::Type::{F64, I8, I16, I32, I64};
use tinsmith_ir::{
    Declarations, Editor, FloatCondition, Function, Immediate, IntCondition, Node, Opcode, Symbol, TrapCode, Type,
    Value,
};

/// Stands for the address after the last byte of memory, which moves when that grows.
pub const MEMORY_END: Symbol = Symbol::NONE;
/// WebAssembly does a `copy` up to this long as loads and stores, since `memory.copy` calls into the engine.
const LONGEST_SPLIT_COPY: u32 = 128;

pub fn expand(function: &mut Function, declarations: &Declarations, settings: Settings) -> Result<(), WebError> {
    if function.values().any(|value| function.ty(value).is_vector()) {
        let pick = if settings.format == Format::Wasm { wasm::vectors::pick } else { |_: &mut Editor<'_>, _| None };
        vectors::legalize(function, settings.format.vector_support(), pick);
    }
    let mut forwarded = false;
    for block in function.blocks() {
        let mut cursor = function.first(block);
        while let Some(inst) = cursor {
            if forwarded {
                function.resolve_uses(inst);
            }
            let (node, previous) = (function[inst], function.previous(inst));
            check(function, &node, declarations, settings)?;
            cursor = function.next(inst);
            let mut editor = Editor::before(function, inst);
            match simplify(&mut editor, inst, settings.format) {
                None => function[inst] = extend_operands(&mut editor, node),
                Some(value) => {
                    if node.ty == Type::Void {
                        function.remove(inst)
                    } else {
                        function.replace(inst, value)
                    }
                    // The format may lack the new operations too.
                    (cursor, forwarded) =
                        (previous.map_or(function.first(block), |previous| function.next(previous)), true);
                }
            }
            if node.op == Opcode::Switch {
                switches::lower(function, block, settings.format);
            }
        }
    }
    if forwarded {
        function.resolve_all();
    }
    Ok(())
}

fn check(function: &Function, node: &Node, declarations: &Declarations, settings: Settings) -> Result<(), WebError> {
    let name = |symbol: Symbol| declarations.symbols[symbol].name();
    let construct = match node.op {
        _ if settings.single_threaded => return Ok(()),
        Opcode::ThreadAddr => format!("the thread-local data `{}`", name(node.symbol())),
        op if op.row().immediate == Immediate::Atomic => format!("`{}`", op.name()),
        _ => return Ok(()),
    };
    Err(WebError::Threads(format!("{construct}, in the function `{}`", name(function.symbol))))
}

/// The value that stands for an instruction which the format lacks. Any will do for one with no result.
fn simplify(editor: &mut Editor<'_>, inst: Value, format: Format) -> Option<Value> {
    use Opcode::*;
    let (node, is_js) = (editor.function[inst], format == Format::Js);
    if let Some(value) = scalars::expand(editor, inst, if is_js { js::has } else { wasm::has }) {
        return Some(value);
    }
    Some(match node.op {
        op if op.row().immediate == Immediate::Atomic => one_thread::expand(editor, node).unwrap_or(inst),
        Fcmp if matches!(node.float_condition(), FloatCondition::Ordered | FloatCondition::Unordered) => {
            compare_with_themselves(editor, node)
        }
        Copy if !is_js && node.length() <= LONGEST_SPLIT_COPY => split_copy(editor, node),
        Bitcast | Store if is_js => access_as_float(editor, node)?,
        _ => return None,
    })
}

/// `bitcast (load:i64 p)` → `load:f64 p`, and `store p, (bitcast x)` → `store p, x`. Copies of structures leave these,
/// and a BigInt between memory and a float is many times slower.
fn access_as_float(editor: &mut Editor<'_>, node: Node) -> Option<Value> {
    let function = &mut *editor.function;
    if node.op == Opcode::Store {
        let float = function.as_op(node.second(), Opcode::Bitcast)?.first();
        return (function.ty(float) == F64).then(|| editor.insert(node.with_operand(1, float)));
    }
    let load = function.as_op(node.first(), Opcode::Load).filter(|load| !load.effects().is_needed())?;
    (node.ty == F64).then(|| function.insert_before(node.first(), load.with_type(F64)))
}

/// `ordered a, b` → `(a == a) & (b == b)`, and `unordered a, b` → `(a != a) | (b != b)`, on scalars or vectors.
pub fn compare_with_themselves(editor: &mut Editor<'_>, node: Node) -> Value {
    let (condition, join) = match node.float_condition() {
        FloatCondition::Ordered => (FloatCondition::Eq, Opcode::And),
        _ => (FloatCondition::Ne, Opcode::Or),
    };
    let [first, second] = [node.first(), node.second()].map(|value| {
        let mut comparison = Node::fcmp(condition, value, value).with_type(node.ty);
        comparison.op = node.op;
        editor.insert(comparison)
    });
    editor.binary(join, first, second)
}

fn split_copy(editor: &mut Editor<'_>, node: Node) -> Value {
    let mut offset = 0;
    while let Some(bytes) = (node.length() - offset).checked_ilog2().map(|log| 1 << log.min(3)) {
        let value = editor.load(Type::int_of_bytes(bytes).unwrap_or(I64), node.second(), offset as i32);
        editor.store(node.first(), offset as i32, value);
        offset += bytes;
    }
    node.first()
}

/// Gives the instruction operands whose every bit counts, where it reads a narrow integer or takes a condition.
pub fn extend_operands(editor: &mut Editor<'_>, node: Node) -> Node {
    use Opcode::*;
    if !matches!(node.op, Icmp | Brnz | Select | TrapIf | Switch) {
        return node;
    }
    match (node.op, editor.function.ty(node.first())) {
        (Icmp, I8 | I16) => {
            let extension = if node.int_condition().is_signed() { Sext } else { Zext };
            let [left, right] = [node.first(), node.second()].map(|operand| extend(editor, operand, extension));
            Node::icmp(node.int_condition(), left, right)
        }
        (_, I8 | I16) => node.with_operand(0, extend(editor, node.first(), Zext)),
        (Brnz | Select | TrapIf, I64) => {
            node.with_operand(0, editor.compare_constant(IntCondition::Ne, node.first(), 0))
        }
        _ => node,
    }
}

fn extend(editor: &mut Editor<'_>, value: Value, extension: Opcode) -> Value {
    let constant = match extension {
        Opcode::Sext => editor.function.as_signed(value).map(|number| number as u64),
        _ => editor.function.as_int(value),
    };
    match constant {
        Some(bits) => editor.function.constant(I32, bits),
        None => editor.unary(extension, I32, value),
    }
}

/// Makes an access that is marked as trapping check its address, and an `alloca` its size. Nothing else would catch a
/// null pointer or the high half, or say why it traps.
pub fn add_checks(function: &mut Function, inst: Value) {
    let (node, mut editor) = (function[inst], Editor::before(function, inst));
    if let Some(code) = node.trap_code().filter(|_| node.is_trapping_access()) {
        let size = editor.function.ty(if node.op == Opcode::Store { node.second() } else { inst }).bytes();
        let offset = i64::from(node.offset()) - i64::from(LOWEST_ADDRESS);
        let position = editor.binary_constant(Opcode::Iadd, node.first(), offset as u64);
        let last = editor.function.intern(Node::symbol_addr(I64, MEMORY_END, -LOWEST_ADDRESS - size as i32));
        let is_outside = editor.insert(Node::icmp(IntCondition::Ugt, position, last));
        editor.trap_if(is_outside, code);
    } else if node.op == Opcode::Alloca && editor.function.as_int(node.first()).is_none_or(|size| size >> 31 != 0) {
        let is_huge = editor.compare_constant(IntCondition::Ugt, node.first(), i32::MAX as u64);
        editor.trap_if(is_huge, TrapCode::StackOverflow);
    }
}
