//! Narrows every address to an `i32`, and with it all `i64` arithmetic whose high half nothing needs.
//!
//! ```text
//! load (a + (sext i << 2))    →    load (trunc a + (i << 2))
//! ```
//!
//! The need for a high half spreads from uses to operands, and through block parameters. A value that stays wide gets
//! one `trunc`, next to its definition.

use tinsmith_graph::Cfg;
use tinsmith_ir::Type::{I32, I64};
use tinsmith_ir::{Block, Effects, Function, Graph, IdVec, Node, Opcode, Value};

#[derive(Clone, Copy, Default)]
struct State {
    needs_high: bool,
    /// Its low half, once that is known.
    low: Value,
    /// For a parameter: its position among those of its block.
    index: u32,
}

#[derive(Default)]
pub struct Narrower {
    values: IdVec<Value, State>,
    work: Vec<Value>,
}

/// Whether an `i64` result's low half depends on the low halves of the operands alone.
fn keeps_halves_apart(function: &Function, node: &Node) -> bool {
    use Opcode::*;
    node.ty == I64
        && match node.op {
            Iadd | Isub | Imul | Ineg | And | Or | Xor | Select => true,
            Shl => function.as_int(node.second()).is_some_and(|count| count < 32),
            _ => false,
        }
}

/// Whether an instruction takes only the low half of the operand at this position.
fn takes_low(node: &Node, position: usize) -> bool {
    use Opcode::*;
    match node.op {
        Copy | Move | Fill | Alloca | Release | Trunc => true,
        Load | Store | CallIndirect | TailCallIndirect => position == 0,
        op => op.is_shift() && position == 1 && node.ty != I64,
    }
}

impl Narrower {
    pub fn run(&mut self, function: &mut Function, cfg: &Cfg) {
        self.values.reset(function.value_count(), State::default());
        self.find_needs(function, cfg);
        for &block in &cfg.reverse_postorder()[1..] {
            for index in 0..function.params(block).len() {
                let param = function.params(block)[index];
                if function.ty(param) == I64 && !self.values[param].needs_high {
                    (function[param].ty, self.values[param].low) = (I32, param);
                }
            }
        }
        for &block in cfg.reverse_postorder() {
            let mut cursor = function.first(block);
            while let Some(inst) = cursor {
                cursor = function.next(inst);
                self.narrow(function, inst);
            }
            for edge in function.edges(block) {
                for index in 0..function.args(edge).len() {
                    if function.ty(function.params(function.target(edge))[index]) == I32 {
                        function.args_mut(edge)[index] = self.low(function, function.args(edge)[index]);
                    }
                }
            }
        }
    }

    fn find_needs(&mut self, function: &Function, cfg: &Cfg) {
        for &block in cfg.reverse_postorder() {
            function.params(block).iter().zip(0..).for_each(|(&param, index)| self.values[param].index = index);
            for inst in function.insts(block).filter(|&inst| !keeps_halves_apart(function, &function[inst])) {
                for (position, &operand) in function.operands(inst).iter().enumerate() {
                    if !takes_low(&function[inst], position) {
                        self.need_high(function, operand);
                    }
                }
            }
        }
        while let Some(value) = self.work.pop() {
            let node = &function[value];
            if keeps_halves_apart(function, node) {
                node.operands().iter().for_each(|&operand| self.need_high(function, operand));
            } else if let Some(block) = function.block_of(value).filter(|_| node.op == Opcode::Param) {
                for incoming in cfg.incoming(block) {
                    self.need_high(function, function.args(incoming.edge)[self.values[value].index as usize]);
                }
            }
        }
    }

    fn need_high(&mut self, function: &Function, value: Value) {
        if function.ty(value) == I64 && !std::mem::replace(&mut self.values[value].needs_high, true) {
            self.work.push(value);
        }
    }

    fn narrow(&mut self, function: &mut Function, inst: Value) {
        function.resolve_uses(inst);
        let node = function[inst];
        let is_unneeded = node.ty == I64 && self.values.get(inst).is_some_and(|state| !state.needs_high);
        let is_narrowed = is_unneeded && keeps_halves_apart(function, &node);
        for position in 0..function.operands(inst).len() {
            if is_narrowed || takes_low(&node, position) {
                function.operands_mut(inst)[position] = self.low(function, function.operands(inst)[position]);
            }
        }
        let operand = function[inst].first();
        match node.op {
            Opcode::Trunc if node.ty == I32 => function.replace(inst, operand),
            Opcode::Sext | Opcode::Zext if node.ty == I64 && function.ty(operand) == I32 => {
                self.values[inst].low = operand;
            }
            op => {
                let is_plain_load = op == Opcode::Load && !node.effects().any(Effects::OBSERVABLE);
                if is_narrowed || (is_unneeded && (is_plain_load || matches!(op, Opcode::Sext | Opcode::Zext))) {
                    (function[inst].ty, self.values[inst].low) = (I32, inst);
                }
            }
        }
    }

    /// The low half of an `i64`, and any other value as it is.
    fn low(&mut self, function: &mut Function, value: Value) -> Value {
        let node = function[value];
        if node.ty != I64 {
            return value;
        }
        if self.values[value].low == Value::NONE {
            self.values[value].low = match node.op {
                Opcode::Iconst => function.constant(I32, node.bits()),
                op if op.is_constant() => function.intern(node.with_type(I32)),
                op => {
                    let block = function.block_of(value).unwrap_or(Block::ENTRY);
                    let next = match op {
                        Opcode::Param => function.first(block),
                        _ => function.next(function.later_results(value).last().unwrap_or(value)),
                    };
                    function.insert_before(next.expect("a terminator follows"), Node::unary(Opcode::Trunc, I32, value))
                }
            };
        }
        self.values[value].low
    }
}
