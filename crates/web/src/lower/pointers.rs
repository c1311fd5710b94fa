//! Makes `ptr` 32 bits wide wherever its width shows: in memory, in comparisons and as an integer.
//!
//! Arithmetic on addresses stays in 64 bits until after optimization, so that alias analysis can follow it.

use tinsmith_ir::Opcode::{AtomicCas, AtomicLoad, AtomicRmw, AtomicStore, Bitcast, Icmp, Load, Store, Trunc, Zext};
use tinsmith_ir::Type::{I32, I64, Ptr};
use tinsmith_ir::{Editor, Module, Node, Value};

/// Rewrites the accesses, comparisons and bit casts of `ptr` in every function. It has to come before `ptr` is
/// erased.
pub fn narrow_pointers(module: &mut Module) {
    for function in module.functions.iter_mut() {
        for inst in function.values() {
            let subject = match function[inst].op {
                Load | AtomicLoad => inst,
                Store | AtomicStore | AtomicRmw | AtomicCas => function[inst].second(),
                Icmp | Bitcast => function[inst].first(),
                _ => continue,
            };
            if function.ty(subject) == Ptr && function.block_of(inst).is_some() {
                function[inst] = narrow(&mut Editor::before(function, inst), inst);
            }
        }
    }
}

fn narrow(editor: &mut Editor<'_>, inst: Value) -> Node {
    let mut node = editor.function[inst];
    let addresses = usize::from(!matches!(node.op, Icmp | Bitcast));
    node.operands_mut()[addresses..].iter_mut().for_each(|operand| *operand = low_half(editor, *operand));
    let low = match node.op {
        Bitcast => node.first(),
        _ if node.ty == Ptr => editor.insert(node.with_type(I32)),
        _ => return node,
    };
    match node.ty {
        I64 => Node::unary(Zext, I64, low),
        ty => Node::unary(Bitcast, ty, editor.unary(Zext, I64, low)),
    }
}

fn low_half(editor: &mut Editor<'_>, pointer: Value) -> Value {
    let integer = editor.unary(Bitcast, I64, pointer);
    editor.unary(Trunc, I32, integer)
}
