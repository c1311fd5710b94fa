//! Moves lanes and bytes: from scalars into vectors, and within vectors.

use super::operands::address;
use super::vectors::{BYTES, Steps};
use crate::instructions::Op::*;
use crate::instructions::{Inst, Op, Size, Tail};
use crate::moves;
use tinsmith_expand::vectors::Picks;
use tinsmith_ir::{Node, Type, Value};
use tinsmith_machine::Virtual;
use tinsmith_machine::select::Constant;

const LANES: [Type; 4] = [Type::I64, Type::I32, Type::I16, Type::I8];

impl Steps<'_, '_> {
    /// Writing the low 64 bits clears the others.
    pub(super) fn join_words(&mut self, node: Node) -> Virtual {
        let low = match self.0.fold_load(node.first()) {
            Some(load) => {
                let memory = address(self.0, load.first(), load.offset(), Some(3));
                self.emit(moves::load(Type::F64, memory.tail), &memory.registers)
            }
            None => self.of_values(Inst::new(MovToFloat, Size::Double, Tail::None), &[node.first()]),
        };
        if self.0.function.as_int(node.second()) == Some(0) {
            return low;
        }
        let high = self.0.register(node.second());
        self.emit(Inst::on_lanes(InsertInt, Type::I64, 1), &[low, high])
    }

    /// With indices that vary, the second operand is zero. A table of two would need adjacent registers.
    pub(super) fn shuffle(&mut self, node: Node) -> Virtual {
        let Some(picks) = Picks::of(self.0.function, node) else {
            return self.on_values(Tbl, BYTES, &[node.first(), node.third()]);
        };
        if let Some((inst, inputs)) = pattern(picks) {
            let inputs = inputs.map(|input| match input.some() {
                Some(input) => self.0.register(input),
                None => self.0.constant(Constant::Bits(BYTES, 0)),
            });
            return self.emit(inst, &inputs[..inst.op.row().slots.len() - 1]);
        }
        let mut result = None;
        for source in picks.sources() {
            let (table, indices) = (self.0.register(source), self.0.lanes_constant(BYTES, picks.indices_into(source)));
            result = Some(match result {
                Some(earlier) => self.on(Tbx, BYTES, &[earlier, table, indices]),
                None => self.on(Tbl, BYTES, &[table, indices]),
            });
        }
        result.expect("a pattern covers the shuffle that gives only zeros")
    }
}

/// One instruction that does a shuffle, with its inputs.
fn pattern(picks: Picks) -> Option<(Inst, [Value; 2])> {
    let for_lanes = |ty: Type| {
        let (width, count) = (ty.bytes() as usize, 16 / ty.bytes() as usize);
        let first = picks.lane(width, 0);
        let reversed = |op: Op, group: usize| (op, picks.inputs_for(width, |lane| lane ^ (group / width - 1)));
        let reversals = [(Rev64, 8), (Rev32, 4), (Rev16, 2)].into_iter().filter(|&(_, group)| group > width);
        let others = [
            (DupLane, picks.inputs_for(width, |_| first)),
            (Zip1, picks.interleaved(width, false)),
            (Zip2, picks.interleaved(width, true)),
            (Uzp1, picks.inputs_for(width, |lane| 2 * lane)),
            (Uzp2, picks.inputs_for(width, |lane| 2 * lane + 1)),
            (Trn1, picks.inputs_for(width, |lane| (lane & !1) + lane % 2 * count)),
            (Trn2, picks.inputs_for(width, |lane| (lane | 1) + lane % 2 * count)),
        ];
        let mut all = others.into_iter().chain(reversals.map(|(op, group)| reversed(op, group)));
        all.find_map(|(op, inputs)| {
            Some((Inst::on_lanes(op, ty, if op == DupLane { first as u8 } else { 0 }), inputs?))
        })
    };
    let window = || picks.window().map(|(inputs, start)| (Inst::on_lanes(Ext, BYTES, start), inputs));
    LANES.into_iter().find_map(for_lanes).or_else(window)
}
