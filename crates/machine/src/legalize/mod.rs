//! Expands what a target lacks into what it has. It runs after optimization.
//!
//! Afterward no slot is aligned beyond the stack, the operations that would see a narrow integer's unspecified upper
//! bits work on `i32`, and every `switch` is a jump table whose `i64` operand is in range.

pub(crate) mod unread_slots;

use crate::frame::STACK_ALIGNMENT;
use crate::{Cpu, Settings, Target};
use tinsmith_expand::{atomics, fused, pairing, scalars, spans, switches, vectors};
use tinsmith_ir::{Block, Editor, Function, Node, Opcode, SlotData, Type, Value};

pub(crate) fn run<T: Target>(function: &mut Function, Settings { cpu, fp_contract, .. }: Settings) {
    if fp_contract && T::has(Opcode::Fma, cpu) {
        fused::contract(function);
    }
    let is_legal = function.values().all(|value| is_always_legal(&function[value]));
    if !is_legal && function.values().any(|value| function.ty(value).is_vector()) {
        vectors::legalize(function, T::vector_support(cpu), |editor, inst| T::legalize_vector(editor, inst, cpu));
    }
    if function.slots.iter().any(|slot| slot.alignment > STACK_ALIGNMENT) {
        align_slots(function);
    }
    if !is_legal {
        expand_scalars::<T>(function, cpu);
    }
}

fn expand_scalars<T: Target>(function: &mut Function, cpu: Cpu) {
    let (mut forwarded, mut are_tests_paired) = (false, false);
    let mut branching = Vec::new();
    for block in function.blocks() {
        let mut cursor = function.first(block);
        while let Some(inst) = cursor {
            if is_always_legal(&function[inst]) {
                cursor = function.next(inst);
                continue;
            }
            let node = function[inst];
            if node.op.tested().is_some() && !std::mem::replace(&mut are_tests_paired, true) {
                pairing::pair_tests(function);
            } else if T::MULTIPLIES_WIDE && matches!(node.op, Opcode::Smulhi | Opcode::Umulhi) && node.ty == Type::I64 {
                pairing::pair_halves(function, inst);
            }
            cursor = function.next(inst);
            if node.op == Opcode::Switch {
                switches::lower(function, block);
                break;
            }
            let is_atomic_loop = matches!(node.op, Opcode::AtomicRmw | Opcode::AtomicCas) && !T::has_atomic(node);
            if is_atomic_loop || matches!(node.op, Opcode::Move | Opcode::Fill) {
                branching.push(inst);
            }
            let (previous, mut editor) = (function.previous(inst), Editor::before(function, inst));
            let simpler = scalars::expand(&mut editor, inst, |op, _| T::has(op, cpu));
            if let Some(value) = simpler.or_else(|| T::legalize(&mut editor, node)) {
                function.replace(inst, value);
                forwarded = true;
            }
            // The target may lack the new operations too.
            if simpler.is_some() {
                cursor = previous.map_or(function.first(block), |previous| function.next(previous));
            }
        }
    }
    if forwarded {
        function.resolve_all();
    }
    // Splitting a block moves all that follows, so the last goes first.
    for inst in branching.into_iter().rev() {
        match function[inst].op {
            Opcode::Move | Opcode::Fill => {
                spans::expand(function, inst, T::vector_support(cpu).bytes > 0, T::SHORTEST_SELECTED_SPAN)
            }
            _ => atomics::by_compare_exchange(function, inst),
        }
    }
}

/// Whether it is among the common nodes that every target selects as they are. Many functions have no others.
#[inline]
fn is_always_legal(node: &Node) -> bool {
    use Opcode::*;
    let is_common = match node.op {
        Iconst | SymbolAddr | SlotAddr | Param | Forward | Load | Store | Iadd | Isub | Imul | And | Or | Xor => true,
        Icmp | Select | Sext | Zext | Trunc | Call | CallIndirect | Jump | Brnz | Return | Trap => true,
        Shl | Ushr | Sshr => node.ty >= Type::I32,
        _ => false,
    };
    is_common && !node.ty.is_vector()
}

/// Gives each over-aligned slot room to spare, and rounds its address up when the function starts.
fn align_slots(function: &mut Function) {
    let first = function.first(Block::ENTRY).expect("a block has a terminator");
    let mut aligned = vec![Value::NONE; function.slots.len()];
    for value in function.values() {
        let Some(node) = function.as_op(value, Opcode::SlotAddr) else { continue };
        let SlotData { size, alignment } = function.slots[node.slot()];
        if alignment <= STACK_ALIGNMENT {
            continue;
        }
        let mut editor = Editor::before(function, first);
        let base = &mut aligned[node.slot().0 as usize];
        if *base == Value::NONE {
            let slack = alignment - STACK_ALIGNMENT;
            let roomy = editor.function.slots.push(SlotData { size: size + slack, alignment: STACK_ALIGNMENT });
            let highest = editor.function.intern(Node::slot_addr(Type::I64, roomy, slack as i32));
            *base = editor.binary_constant(Opcode::And, highest, u64::from(alignment).wrapping_neg());
        }
        let address = editor.binary_constant(Opcode::Iadd, *base, i64::from(node.offset()) as u64);
        function.forward(value, address);
    }
    function.resolve_all();
}
