//! Turns the operations on `i128` that are too long to repeat into calls, unless their constants make them short.

use crate::runtime;
use tinsmith_ir::Opcode::{And, Call, FloatToSint, FloatToSintSat, FloatToUint, FloatToUintSat, Fpromote};
use tinsmith_ir::Opcode::{SintToFloat, Udiv, UintToFloat, Urem, Ushr};
use tinsmith_ir::{BuildError, Editor, Function, Module, Node, Opcode, Type, Value, eval};

pub fn call_for_long_operations(module: &mut Module) -> Result<(), BuildError> {
    let is_conversion =
        |op| matches!(op, FloatToSint | FloatToUint | FloatToSintSat | FloatToUintSat | SintToFloat | UintToFloat);
    call(module, Opcode::is_division, include_str!("../runtime/i128_division.tin"))?;
    call(module, is_conversion, include_str!("../runtime/i128_floats.tin"))
}

fn call(module: &mut Module, is_in_source: fn(Opcode) -> bool, source: &str) -> Result<(), BuildError> {
    let mut callers = Vec::new();
    for id in module.functions.ids() {
        let function = &mut module.functions[id];
        for inst in function.values().take(if function.has_i128() { usize::MAX } else { 0 }) {
            let is_long =
                is_in_source(function[inst].op) && function.block_of(inst).is_some() && function.involves_i128(inst);
            if is_long && shorten(function, inst).is_none() {
                callers.push((id, inst));
            }
        }
    }
    if callers.is_empty() {
        return Ok(());
    }
    let helpers = runtime::add(module, source)?;
    for (id, inst) in callers {
        let function = &mut module.functions[id];
        let (mut node, mut editor) = (function[inst], Editor::before(function, inst));
        if editor.function.ty(node.first()) == Type::F32 {
            node = node.with_operand(0, editor.unary(Fpromote, Type::F64, node.first()));
        }
        let helper = helpers[&format!("tinsmith.{}.{}", node.op.name(), node.ty)];
        let signature = module.declarations.symbols[helper].signature.expect("a helper is a function");
        let callee = function.intern(Node::symbol_addr(Type::Ptr, helper, 0));
        function[inst] = function.call_node(Call, node.ty, signature, &[&[callee], node.operands()].concat());
    }
    Ok(())
}

/// `7 / 2` → `3 & 3`, `x /u 8` → `x >> 3`, and `x %u 8` → `x & 7`
fn shorten(function: &mut Function, inst: Value) -> Option<()> {
    let node = Some(function[inst]).filter(|node| node.op.is_division())?;
    let divisor = function.as_i128(node.second())?;
    if let Some(dividend) = function.as_i128(node.first()) {
        let result = function.constant_i128(eval::evaluate_i128(&node, node.ty, [dividend, divisor, 0]).ok()?);
        function[inst] = Node::binary(And, node.ty, result, result);
        return Some(());
    }
    (matches!(node.op, Udiv | Urem) && divisor.is_power_of_two()).then_some(())?;
    let (op, operand) = if node.op == Udiv { (Ushr, divisor.ilog2().into()) } else { (And, divisor - 1) };
    function[inst] = Node::binary(op, node.ty, node.first(), function.constant_i128(operand));
    Some(())
}
