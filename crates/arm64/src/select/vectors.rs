//! Operations on vectors, in NEON. Those that `vector_support` expands do not come here.

use super::Selector;
use super::operands::{compute, computed, read};
use crate::instructions::Op::*;
use crate::instructions::{Inst, Op, Size, Tail, field};
use crate::vector_support::widened_factors;
use tinsmith_ir::{FloatCondition, IntCondition, Node, Opcode, Type, Value};
use tinsmith_machine::Virtual;

/// The type for operations on bits.
pub const BYTES: Type = Type::I8x16;

pub fn operation(selector: &mut Selector<'_>, inst: Value, node: Node) {
    // A constant is made where it is used.
    if selector.function.as_lanes(inst).is_some() {
        return;
    }
    let result = Steps(selector).operation(node);
    selector.redirect_result(result, inst);
}

/// `extract_lane`, a reduction, or `popcnt`, for which only vectors have an instruction.
pub fn to_scalar(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (result, mut vector) = (selector.register(inst), selector.register(node.first()));
    let (mut steps, mut ty, mut lane) = (Steps(selector), node.ty, 0);
    match node.op {
        Opcode::ExtractLane => lane = node.lane(),
        Opcode::Popcnt => {
            let moved = steps.emit(Inst::new(MovToFloat, Size::of(ty), Tail::None), &[vector]);
            let counts = steps.on(Cnt, BYTES, &[moved]);
            (vector, ty) = (steps.on(Addv, BYTES, &[counts]), BYTES);
        }
        Opcode::ReduceAdd => vector = steps.on(Addv, ty, &[vector]),
        Opcode::ReduceSmin => vector = steps.on(Sminv, ty, &[vector]),
        Opcode::ReduceSmax => vector = steps.on(Smaxv, ty, &[vector]),
        Opcode::ReduceUmin => vector = steps.on(Uminv, ty, &[vector]),
        _ => vector = steps.on(Umaxv, ty, &[vector]),
    }
    compute(
        selector,
        Inst::on_lanes(if ty.is_float() { ExtractFloat } else { ExtractInt }, ty, lane),
        result,
        &[vector],
    );
}

/// Each method emits instructions, and gives the new register with the result of the last.
pub struct Steps<'s, 'a>(pub &'s mut Selector<'a>);

impl Steps<'_, '_> {
    /// The first input of an instruction that keeps some of its destination is that destination.
    pub fn emit(&mut self, inst: Inst, inputs: &[Virtual]) -> Virtual {
        let result = self.0.temporary_for(BYTES);
        if inst.op.row().slots[0].is_read {
            self.0.reads(field::D, inputs[0]);
            read(self.0, &inputs[1..]);
            self.0.overwrites_first(result);
            self.0.emit(inst);
        } else {
            compute(self.0, inst, result, inputs);
        }
        result
    }

    pub fn on(&mut self, op: Op, ty: Type, inputs: &[Virtual]) -> Virtual {
        self.emit(Inst::on_lanes(op, ty, 0), inputs)
    }

    pub fn of_values(&mut self, inst: Inst, values: &[Value]) -> Virtual {
        let mut inputs = [Virtual::default(); 3];
        inputs.iter_mut().zip(values).for_each(|(input, &value)| *input = self.0.register(value));
        self.emit(inst, &inputs[..values.len()])
    }

    pub fn on_values(&mut self, op: Op, ty: Type, values: &[Value]) -> Virtual {
        self.of_values(Inst::on_lanes(op, ty, 0), values)
    }

    fn operation(&mut self, node: Node) -> Virtual {
        let from = node.operands().first().map_or(node.ty, |&first| self.0.function.ty(first));
        let (op, ty) = match node.op {
            Opcode::Iadd => return self.add(node),
            Opcode::Isub => (SubLanes, from),
            Opcode::Imul => return self.multiply(node),
            Opcode::Iabs => (Abs, from),
            Opcode::Popcnt => (Cnt, from),
            Opcode::SaddSat => (Sqadd, from),
            Opcode::UaddSat => (Uqadd, from),
            Opcode::SsubSat => (Sqsub, from),
            Opcode::UsubSat => (Uqsub, from),
            Opcode::Uavg => (Urhadd, from),
            Opcode::SmulFixed => (Sqrdmulh, from),
            Opcode::Ineg => (NegLanes, from),
            Opcode::And => (AndLanes, BYTES),
            Opcode::Or => (OrrLanes, BYTES),
            Opcode::Xor => (EorLanes, BYTES),
            Opcode::Smin => (Smin, from),
            Opcode::Smax => (Smax, from),
            Opcode::Umin => (Umin, from),
            Opcode::Umax => (Umax, from),
            Opcode::Fadd => (FaddLanes, from),
            Opcode::Fsub => (FsubLanes, from),
            Opcode::Fmul => (FmulLanes, from),
            Opcode::Fdiv => (FdivLanes, from),
            Opcode::Fneg => (FnegLanes, from),
            Opcode::Fabs => (FabsLanes, from),
            Opcode::Sqrt => (FsqrtLanes, from),
            Opcode::Fmin => (FminLanes, from),
            Opcode::Fmax => (FmaxLanes, from),
            Opcode::Floor => (FrintmLanes, from),
            Opcode::Ceil => (FrintpLanes, from),
            Opcode::Ftrunc => (FrintzLanes, from),
            Opcode::Nearest => (FrintnLanes, from),
            Opcode::FpromoteLow => (Fcvtl, from),
            Opcode::FpromoteHigh => (Fcvtl2, from),
            Opcode::SintToFloat => (Scvtf, from),
            Opcode::UintToFloat => (Ucvtf, from),
            Opcode::FloatToSint | Opcode::FloatToSintSat => (Fcvtzs, from),
            Opcode::FloatToUint | Opcode::FloatToUintSat => (Fcvtzu, from),
            Opcode::SextLow => (Sshll, from),
            Opcode::SextHigh => (Sshll2, from),
            Opcode::ZextLow => (Ushll, from),
            Opcode::ZextHigh => (Ushll2, from),
            Opcode::Narrow => (Uzp1, node.ty),
            Opcode::Splat => (if from.is_float() { DupLane } else { DupInt }, from),
            _ => return self.irregular(node, from),
        };
        self.on_values(op, ty, node.operands())
    }

    fn irregular(&mut self, node: Node, from: Type) -> Virtual {
        let ty = node.ty;
        match node.op {
            Opcode::Smulhi | Opcode::Umulhi => {
                let ops = if node.op == Opcode::Smulhi { [SmullLanes, Smull2] } else { [UmullLanes, Umull2] };
                let products = ops.map(|op| self.on_values(op, ty, node.operands()));
                self.on(Uzp2, ty, &products)
            }
            Opcode::SdotPairs | Opcode::UdotPairs => self.dot_pairs(node, from),
            Opcode::NarrowSat => self.narrow([Sqxtn, Sqxtn2], node),
            Opcode::NarrowUsat => self.narrow([Sqxtun, Sqxtun2], node),
            Opcode::Fnarrow => self.narrow([Fcvtn, Fcvtn2], node),
            Opcode::FromWords => self.join_words(node),
            Opcode::Shuffle => self.shuffle(node),
            Opcode::Shl | Opcode::Ushr | Opcode::Sshr => self.shift(node),
            Opcode::Fma => match self.0.fused_operands(node) {
                ([left, right, addend], 1) => self.on_values(Fmls, ty, &[addend, left, right]),
                _ => self.on_values(Fmla, ty, &[node.third(), node.first(), node.second()]),
            },
            Opcode::InsertLane => {
                let op = if ty.lane().is_float() { InsertFloat } else { InsertInt };
                self.of_values(Inst::on_lanes(op, ty, node.lane()), node.operands())
            }
            Opcode::IcmpMask => self.compare_ints(node.int_condition(), ty, [node.first(), node.second()]),
            Opcode::FcmpMask => self.compare_floats(node.float_condition(), from, [node.first(), node.second()]),
            // `bsl` overwrites the mask, and `bit` what is chosen where it has zeros.
            Opcode::Bitselect if self.0.has_one_use(node.first()) => self.on_values(Bsl, BYTES, node.operands()),
            Opcode::Bitselect => self.on_values(Bit, BYTES, &[node.third(), node.second(), node.first()]),
            _ => unreachable!("`{}` on `{ty}` does not reach instruction selection", node.op.name()),
        }
    }

    fn add(&mut self, node: Node) -> Virtual {
        let orders = [(node.first(), node.second()), (node.second(), node.first())];
        let product =
            |value| self.0.foldable(value, Opcode::Imul).filter(|&it| widened_factors(self.0.function, it).is_none());
        match orders.into_iter().find_map(|(addend, other)| Some((addend, product(other)?))) {
            Some((addend, product)) => self.on_values(Mla, node.ty, &[addend, product.first(), product.second()]),
            None => self.on_values(AddLanes, node.ty, node.operands()),
        }
    }

    fn multiply(&mut self, node: Node) -> Virtual {
        let Some((widening, factors)) = widened_factors(self.0.function, node) else {
            return self.on_values(MulLanes, node.ty, node.operands());
        };
        let op = match widening {
            Opcode::SextLow => SmullLanes,
            Opcode::SextHigh => Smull2,
            Opcode::ZextLow => UmullLanes,
            _ => Umull2,
        };
        self.on_values(op, self.0.function.ty(factors[0]), &factors)
    }

    fn dot_pairs(&mut self, node: Node, from: Type) -> Virtual {
        let (sum, multiplications) =
            if node.op == Opcode::SdotPairs { (Saddlp, [SmullLanes, Smull2]) } else { (Uaddlp, [UmullLanes, Umull2]) };
        if self.0.function.is_repeated(node.second(), 1) {
            return self.on_values(sum, from, &[node.first()]);
        }
        let products = multiplications.map(|op| self.on_values(op, from, node.operands()));
        self.on(Addp, node.ty, &products)
    }

    /// The first instruction clears the upper half, and the second fills it.
    fn narrow(&mut self, [first, second]: [Op; 2], node: Node) -> Virtual {
        let low = self.on_values(first, node.ty, &[node.first()]);
        if self.0.function.is_repeated(node.second(), 0) {
            return low;
        }
        let high = self.0.register(node.second());
        self.on(second, node.ty, &[low, high])
    }

    /// A count in a register is one for each lane, and shifts right if it is negative.
    fn shift(&mut self, node: Node) -> Virtual {
        let (operand, highest) = (self.0.register(node.first()), node.ty.lane().bits() as u8 - 1);
        if let Some(count) = self.0.function.as_int(node.second()).map(|count| count as u8 & highest) {
            let op = match node.op {
                Opcode::Ushr if count != 0 => Ushr,
                Opcode::Sshr if count != 0 => Sshr,
                _ => Shl,
            };
            return self.emit(Inst::on_lanes(op, node.ty, count), &[operand]);
        }
        let count = self.0.register(node.second());
        let mut count = computed(self.0, Inst::new(And, Size::Word, Tail::Immediate(highest.into())), &[count]);
        if node.op != Opcode::Shl {
            count = computed(self.0, Inst::new(Neg, Size::Word, Tail::REGISTER), &[super::operands::ZERO, count]);
        }
        let counts = self.on(DupInt, BYTES, &[count]);
        self.on(if node.op == Opcode::Sshr { Sshl } else { Ushl }, node.ty, &[operand, counts])
    }

    fn compare_ints(&mut self, condition: IntCondition, ty: Type, [left, right]: [Value; 2]) -> Virtual {
        let op = match condition {
            IntCondition::Eq | IntCondition::Ne => Cmeq,
            IntCondition::Sgt => Cmgt,
            IntCondition::Sge => Cmge,
            IntCondition::Ugt => Cmhi,
            IntCondition::Uge => Cmhs,
            _ => return self.compare_ints(condition.swapped(), ty, [right, left]),
        };
        let mask = self.on_values(op, ty, &[left, right]);
        if condition == IntCondition::Ne { self.on(MvnLanes, BYTES, &[mask]) } else { mask }
    }

    fn compare_floats(&mut self, condition: FloatCondition, ty: Type, [left, right]: [Value; 2]) -> Virtual {
        match condition {
            FloatCondition::Eq => self.on_values(Fcmeq, ty, &[left, right]),
            FloatCondition::Gt => self.on_values(Fcmgt, ty, &[left, right]),
            FloatCondition::Ge => self.on_values(Fcmge, ty, &[left, right]),
            FloatCondition::Lt | FloatCondition::Le => self.compare_floats(condition.swapped(), ty, [right, left]),
            FloatCondition::Ordered => {
                let masks =
                    [FloatCondition::Ge, FloatCondition::Lt].map(|part| self.compare_floats(part, ty, [left, right]));
                self.on(OrrLanes, BYTES, &masks)
            }
            _ => {
                let opposite = self.compare_floats(condition.negated(), ty, [left, right]);
                self.on(MvnLanes, BYTES, &[opposite])
            }
        }
    }
}
