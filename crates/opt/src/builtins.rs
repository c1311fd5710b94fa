//! Replaces calls to a few C functions, and short copies and fills, by plain instructions.
//!
//! ```text
//! call @memcpy(p, q, 4)   →   v:i32 = load q; store p, v
//! ```
//!
//! A name counts only where the module leaves it undefined and the call has the C function's signature.

use crate::pipeline::Context;
use smallvec::SmallVec;
use tinsmith_ir::Type::{F32, F64, I32, I64};
use tinsmith_ir::{AbiType, Declarations, Editor, Flags, FloatCondition, Function, Node, Opcode, Type, Value};

/// A longer `memcpy` is left to the C library.
const LONGEST_COPY: u64 = 128;
/// A copy to or from a slot becomes loads and stores up to this length, so that the slot can be split.
const LONGEST_SPLIT: u64 = 64;
const LONGEST_MOVE: u64 = 32;
const LONGEST_FILL: u64 = 64;

#[derive(Clone, Copy)]
enum Builtin {
    Memcpy,
    Memmove,
    Memset,
    Fabs,
    Sqrt,
    /// A function that only reads memory.
    Reader,
}

pub fn run(Context { function, unit, .. }: &mut Context<'_>) -> bool {
    let (mut changed, mut roots) = (false, Vec::new());
    for inst in function.values() {
        let op = function[inst].op;
        if matches!(op, Opcode::Copy | Opcode::Move | Opcode::Fill | Opcode::Call | Opcode::CallIndirect)
            && function.block_of(inst).is_some()
        {
            changed |= match recognize(function, unit.declarations, inst).filter(|_| unit.settings.builtins) {
                Some(Builtin::Sqrt) if !unit.settings.is_for_engine => {
                    roots.push(inst);
                    false
                }
                Some(builtin) => expand(function, inst, builtin),
                None => match op {
                    Opcode::Copy => split_copy(function, inst),
                    Opcode::Move => expand(function, inst, Builtin::Memmove),
                    Opcode::Fill => expand(function, inst, Builtin::Memset),
                    _ => false,
                },
            };
        }
    }
    if !roots.is_empty() {
        // Splitting a block moves what follows the call, so the last call goes first.
        let insts = function.blocks().flat_map(|block| function.insts_reversed(block));
        for call in insts.filter(|inst| roots.binary_search(inst).is_ok()).collect::<Vec<_>>() {
            changed |= guard_square_root(function, call);
        }
    }
    changed
}

fn recognize(function: &Function, declarations: &Declarations, call: Value) -> Option<Builtin> {
    let callee =
        matches!(function[call].op, Opcode::Call | Opcode::CallIndirect).then(|| function.callee(call)).flatten()?;
    let symbol = Some(&declarations.symbols[callee]).filter(|symbol| !symbol.is_defined())?;
    let (builtin, params, result): (_, &[Type], _) = match symbol.name() {
        "memcpy" => (Builtin::Memcpy, &[I64, I64, I64], I64),
        "memmove" => (Builtin::Memmove, &[I64, I64, I64], I64),
        "memset" => (Builtin::Memset, &[I64, I32, I64], I64),
        "memcmp" | "strncmp" => (Builtin::Reader, &[I64, I64, I64], I32),
        "strcmp" => (Builtin::Reader, &[I64, I64], I32),
        "strlen" => (Builtin::Reader, &[I64], I64),
        "fabs" => (Builtin::Fabs, &[F64], F64),
        "fabsf" => (Builtin::Fabs, &[F32], F32),
        "sqrt" => (Builtin::Sqrt, &[F64], F64),
        "sqrtf" => (Builtin::Sqrt, &[F32], F32),
        _ => return None,
    };
    let signature = &declarations.signatures[function[call].signature()];
    let is_plain = |each: &AbiType, ty: Type| AbiType { ty: each.ty.erased(), ..*each } == ty.into();
    let has_params = signature.params.len() == params.len()
        && signature.params.iter().zip(params).all(|(each, &ty)| is_plain(each, ty));
    let has_result = signature.results.len() <= 1 && signature.results.iter().all(|each| is_plain(each, result));
    (has_params && has_result && signature.fixed_params.is_none()).then_some(builtin)
}

fn expand(function: &mut Function, call: Value, builtin: Builtin) -> bool {
    let args: SmallVec<[Value; 3]> = function.operands(call)[usize::from(function[call].op.is_call())..].into();
    let length = args.get(2).and_then(|&length| function.as_int(length));
    let has_result = function.ty(call) != Type::Void;
    let mut editor = Editor::before(function, call);

    match (builtin, length) {
        (Builtin::Memcpy, Some(length @ ..=LONGEST_COPY)) => {
            let copy = editor.insert(Node::copy(args[0], args[1], length as u32));
            split_copy(function, copy);
        }
        (Builtin::Memmove, Some(length @ ..=LONGEST_MOVE)) => {
            let loaded: SmallVec<[_; 8]> =
                pieces(length).map(|(offset, ty)| (offset, editor.load(ty, args[1], offset))).collect();
            loaded.into_iter().for_each(|(offset, value)| editor.store(args[0], offset, value));
        }
        (Builtin::Memset, Some(length @ ..=LONGEST_FILL)) => {
            let byte = editor.convert(args[1], I64, Opcode::Zext);
            let byte = editor.binary_constant(Opcode::And, byte, 0xff);
            let repeated = editor.binary_constant(Opcode::Imul, byte, u64::MAX / 0xff);
            for (offset, ty) in pieces(length) {
                let value = editor.convert(repeated, ty, Opcode::Zext);
                editor.store(args[0], offset, value);
            }
        }
        (Builtin::Fabs | Builtin::Sqrt, _) if has_result => {
            let op = if matches!(builtin, Builtin::Fabs) { Opcode::Fabs } else { Opcode::Sqrt };
            function[call] = Node::unary(op, function.ty(call), args[0]);
            return true;
        }
        (Builtin::Reader, _) => {
            return std::mem::replace(&mut function[call].flags, Flags::READ_ONLY) != Flags::READ_ONLY;
        }
        _ => return false,
    }
    if has_result {
        function.redefine_as(call, args[0])
    } else {
        function.remove(call)
    }
    true
}

/// `sqrt` sets `errno` for a negative operand, so that case keeps the call, in a cold block.
fn guard_square_root(function: &mut Function, call: Value) -> bool {
    let Some(block) = function.block_of(call).filter(|&block| !function.is_cold(block)) else { return false };
    let (node, location, operand) = (function[call], function.location(call), function.operands(call)[1]);
    if node.ty == Type::Void {
        return false;
    }
    let mut editor = Editor::before(function, call);
    let (root, zero) = (editor.unary(Opcode::Sqrt, node.ty, operand), editor.function.constant(node.ty, 0));
    let is_negative = editor.insert(Node::fcmp(FloatCondition::Lt, operand, zero));
    let (negative, rest) = (function.create_block(), function.create_block());
    function.move_tail(call, rest);
    function.turn_into_param(call, rest);
    let branch = function.brnz_node(is_negative, (negative, &[]), (rest, &[root]));
    function.append(block, branch, location);
    let called = function.append(negative, node, location);
    let jump = function.jump_node(rest, &[called]);
    function.append(negative, jump, location);
    function.set_cold(negative);
    true
}

fn split_copy(function: &mut Function, copy: Value) -> bool {
    let node = function[copy];
    let has_slot = node.operands().iter().any(|&address| function[address].op == Opcode::SlotAddr);
    let length = u64::from(node.length());
    if length > if has_slot { LONGEST_SPLIT } else { 8 } {
        return false;
    }
    let mut editor = Editor::before(function, copy);
    for (offset, ty) in pieces(length) {
        let value = editor.load(ty, node.second(), offset);
        editor.store(node.first(), offset, value);
    }
    function.remove(copy);
    true
}

/// The offsets and types that cover a length, widest first.
fn pieces(length: u64) -> impl Iterator<Item = (i32, Type)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let ty = Type::int_of_bytes(1 << (length - offset).checked_ilog2()?.min(3))?;
        offset += u64::from(ty.bytes());
        Some((offset as i32 - ty.bytes() as i32, ty))
    })
}
