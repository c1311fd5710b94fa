//! Decides which multiplications of floats are fused with an addition.

use tinsmith_ir::{Editor, Function, IdVec, Node, Opcode, Value};

/// `a * b + c` → `fmuladd a, b, c`, and likewise for either difference, where the product has no other use.
pub fn contract(function: &mut Function) {
    let mut uses: IdVec<Value, u32> = IdVec::filled(function.value_count(), 0);
    for inst in function.blocks().flat_map(|block| function.insts(block)) {
        function.for_each_use(inst, |value| uses[value] += 1);
    }
    for sum in function.values() {
        let (node, block) = (function[sum], function.block_of(sum));
        if !matches!(node.op, Opcode::Fadd | Opcode::Fsub) || block.is_none() {
            continue;
        }
        let is_product = |&value: &Value| {
            function[value].op == Opcode::Fmul && uses[value] == 1 && function.block_of(value) == block
        };
        let Some(position) = node.operands().iter().position(is_product) else { continue };
        let product = node.operands()[position];
        let mut operands = [function[product].first(), function[product].second(), node.operands()[1 - position]];
        if node.op == Opcode::Fsub {
            let subtracted = &mut operands[if position == 0 { 2 } else { 0 }];
            *subtracted = Editor::before(function, sum).unary(Opcode::Fneg, node.ty, *subtracted);
        }
        function[sum] = Node::new(Opcode::Fmuladd, node.ty, &operands);
        function.remove(product);
    }
}

/// Turns a `fmuladd` into a `fma`, or else into two operations.
pub fn settle(editor: &mut Editor<'_>, node: Node, has_fma: bool) -> Value {
    if has_fma {
        return editor.insert(Node::new(Opcode::Fma, node.ty, node.operands()));
    }
    let product = editor.binary(Opcode::Fmul, node.first(), node.second());
    editor.binary(Opcode::Fadd, product, node.third())
}
