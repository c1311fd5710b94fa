//! Translates the body of a loop into steps on lanes, without touching the function.
//!
//! Each value is asked for in the lanes that its user needs. A sum that is stored as a byte is computed in bytes, and
//! `(a * k) >> 8` in 16 bits.

use super::reductions::{Reduction, extreme};
use crate::loops::bounds::Bounds;
use crate::loops::induction::Induction;
use crate::loops::linear::Reading;
use smallvec::SmallVec;
use tinsmith_graph::define_id;
use tinsmith_ir::{Function, IdVec, IntCondition, Node, Opcode, Type, Value, VectorCost, VectorSupport};

/// What a short sequence counts for, beside 1 for an instruction.
const COSTLY: u32 = 4;

define_id! {
    /// A step of a recipe.
    pub Step = "step"
}

#[derive(Clone, PartialEq)]
pub enum Action {
    /// A value that no turn changes, cut to the lanes.
    Splat(Value),
    Constant(u64),
    /// A position among the counters.
    Counter(usize),
    /// A position among the reductions.
    Accumulator(usize),
    /// A position among the streams.
    Load(usize),
    Store(usize, Step),
    /// A node whose first operands are to be the steps' results.
    Operation(Node, SmallVec<[Step; 3]>),
    /// To lanes twice as wide.
    Widen(Reading, Step),
    /// To lanes half as wide.
    Narrow(Step),
}

pub struct Recipe {
    /// Each with the type of its lanes, in an order in which they can run.
    pub steps: IdVec<Step, (Action, Type)>,
    /// The next value of each reduction.
    pub results: SmallVec<[Step; 2]>,
    /// How many turns one run of the steps stands for.
    pub turns: u32,
}

impl Recipe {
    /// The loop's loads and stores are its streams, in order.
    pub fn new(
        function: &Function,
        induction: &Induction<'_>,
        reductions: &[Reduction],
        support: VectorSupport,
    ) -> Option<Self> {
        let mut writer =
            Writer { function, induction, reductions, support, steps: IdVec::default(), known: Vec::new() };
        let accesses = induction.shape.accesses(function);
        for (stream, (inst, node)) in accesses.map(|inst| (inst, function[inst])).enumerate() {
            if node.op == Opcode::Load {
                let step = writer.steps.push((Action::Load(stream), node.ty));
                writer.known.push((inst, node.ty, step));
            } else {
                let ty = function.ty(node.second());
                let value = writer.lanes(node.second(), ty)?;
                writer.steps.push((Action::Store(stream, value), ty));
            }
        }
        let results =
            reductions.iter().map(|each| writer.lanes(each.next, function.ty(each.next))).collect::<Option<_>>()?;
        let narrowest = writer.steps.iter().map(|(_, lane)| lane.bytes()).min()?;
        Some(Self { steps: writer.steps, results, turns: support.bytes / narrowest })
    }

    /// How many vectors hold a step's lanes.
    pub fn parts(&self, lane: Type, support: VectorSupport) -> u32 {
        self.turns * lane.bytes() / support.bytes
    }

    /// What one run costs, and what one turn of the scalar loop does. `None` if the target lacks an operation.
    pub fn costs(&self, support: VectorSupport) -> Option<(u32, u32)> {
        let (mut vector, mut scalar) = (0, 1);
        for (action, lane) in self.steps.iter() {
            let (op, operand) = match action {
                Action::Splat(_) | Action::Constant(_) | Action::Accumulator(_) => continue,
                Action::Counter(_) => (Opcode::Iadd, *lane),
                Action::Load(_) => (Opcode::Load, *lane),
                Action::Store(..) => (Opcode::Store, *lane),
                Action::Operation(node, operands) => (node.op, self.steps[operands[0]].1),
                Action::Widen(Reading::Signed, from) => (Opcode::SextLow, self.steps[*from].1),
                Action::Widen(Reading::Unsigned, from) => (Opcode::ZextLow, self.steps[*from].1),
                Action::Narrow(from) => (Opcode::Narrow, self.steps[*from].1),
            };
            let each = match support.cost(op, operand.vector_of(support.bytes)?) {
                VectorCost::Cheap => 1,
                VectorCost::Costly => COSTLY,
                VectorCost::Absent => return None,
            };
            vector += each * self.parts(*lane, support);
            scalar += u32::from(matches!(action, Action::Load(_) | Action::Store(..) | Action::Operation(..)));
        }
        Some((vector, scalar))
    }
}

struct Writer<'a> {
    function: &'a Function,
    induction: &'a Induction<'a>,
    reductions: &'a [Reduction],
    support: VectorSupport,
    steps: IdVec<Step, (Action, Type)>,
    /// The step that has a value in some type of lanes.
    known: Vec<(Value, Type, Step)>,
}

impl Writer<'_> {
    fn add(&mut self, action: Action, lane: Type) -> Step {
        let step = (action, lane);
        self.steps.ids().find(|&id| self.steps[id] == step).unwrap_or_else(|| self.steps.push(step))
    }

    fn operation(&mut self, op: Opcode, lane: Type, operands: &[Step]) -> Step {
        self.add(Action::Operation(Node::new(op, lane, &[]), operands.into()), lane)
    }

    fn resize(&mut self, mut step: Step, lane: Type, reading: Reading) -> Option<Step> {
        loop {
            let bytes = self.steps[step].1.bytes();
            step = match bytes.cmp(&lane.bytes()) {
                std::cmp::Ordering::Equal => return Some(step),
                std::cmp::Ordering::Less => self.add(Action::Widen(reading, step), Type::int_of_bytes(bytes * 2)?),
                std::cmp::Ordering::Greater => self.add(Action::Narrow(step), Type::int_of_bytes(bytes / 2)?),
            };
        }
    }

    /// A value in lanes of its type, or an integer's low bits in narrower ones.
    fn lanes(&mut self, value: Value, lane: Type) -> Option<Step> {
        let full = self.function.ty(value);
        let find = |ty| self.known.iter().find(|known| (known.0, known.1) == (value, ty)).map(|known| known.2);
        let step = match find(lane) {
            Some(step) => return Some(step),
            None if self.induction.shape.is_invariant(self.function, value) => self.add(Action::Splat(value), lane),
            None if self.function[value].op == Opcode::Load => find(full)?,
            None => self.compute(value, lane)?,
        };
        let step = self.resize(step, lane, Reading::Signed)?;
        self.known.push((value, lane, step));
        Some(step)
    }

    /// The narrowest lanes with some bits, up to `full`, in which an operation is cheap if it is in any.
    fn lanes_for(&self, op: Opcode, bits: u32, full: Type) -> Type {
        let wide_enough =
            [Type::I8, Type::I16, Type::I32].into_iter().filter(|lane| (bits..full.bits()).contains(&lane.bits()));
        let cost = |lane: &Type| lane.vector_of(self.support.bytes).map(|vector| self.support.cost(op, vector));
        wide_enough.chain([full]).min_by_key(cost).unwrap_or(full)
    }

    /// A value in `lane`, in wider lanes, or in narrower ones whose signs extend to it.
    fn compute(&mut self, value: Value, lane: Type) -> Option<Step> {
        use Opcode::*;
        let node = self.function[value];
        let lane = match node.op {
            Param => {
                let counter = self.induction.counters.iter().position(|counter| counter.param == value);
                let reduction = || self.reductions.iter().position(|reduction| reduction.param == value);
                return Some(match counter {
                    Some(position) => self.add(Action::Counter(position), lane),
                    None => self.add(Action::Accumulator(reduction()?), node.ty),
                });
            }
            Trunc => return self.lanes(node.first(), lane),
            Sext | Zext => {
                let source = self.function.ty(node.first());
                let step = self.lanes(node.first(), if source.bytes() < lane.bytes() { source } else { lane })?;
                return self.resize(step, lane, Reading::of_extension(node.op));
            }
            Icmp | Fcmp => {
                let mask = self.mask(value, lane)?;
                return Some(self.operation(Ineg, lane, &[mask]));
            }
            Select => return self.choice(node, lane),
            Shl | Ushr | Sshr | Rotl | Rotr => return self.shift(node, lane),
            Iadd | Isub | Ineg | And | Or | Xor => lane,
            Imul => self.lanes_for(Imul, lane.bits(), node.ty),
            Smulhi | Umulhi | Bswap | Fadd | Fsub | Fmul | Fdiv | Fneg | Fabs | Sqrt => node.ty,
            Fmin | Fmax | Copysign | Floor | Ceil | Ftrunc | Nearest => node.ty,
            Bitcast | SintToFloat | UintToFloat | FloatToSint | FloatToUint | FloatToSintSat | FloatToUintSat => {
                let source = Some(self.function.ty(node.first())).filter(|source| source.bytes() == node.ty.bytes())?;
                let operand = self.lanes(node.first(), source)?;
                return Some(self.operation(node.op, node.ty, &[operand]));
            }
            _ => return None,
        };
        let operands: SmallVec<[Step; 3]> =
            node.operands().iter().map(|&each| self.lanes(each, lane)).collect::<Option<_>>()?;
        Some(self.operation(node.op, lane, &operands))
    }

    fn shift(&mut self, node: Node, lane: Type) -> Option<Step> {
        self.induction.shape.is_invariant(self.function, node.second()).then_some(())?;
        let count = self.function.as_int(node.second()).filter(|&count| count < node.ty.bits().into());
        let needed_bits = match (node.op, count) {
            (Opcode::Shl, Some(count)) => lane.bits().max(count as u32 + 1),
            (Opcode::Ushr | Opcode::Sshr, Some(count)) => lane.bits() + count as u32,
            _ => node.ty.bits(),
        };
        // What a shift brings in from the left does not show in the bits that are asked for.
        let op = if node.op == Opcode::Sshr && count.is_some() && needed_bits <= node.ty.bits() {
            Opcode::Ushr
        } else {
            node.op
        };
        let lane = self.lanes_for(op, needed_bits, node.ty);
        let shifted = self.lanes(node.first(), lane)?;
        let template = Node::binary(op, lane, node.second(), node.second());
        Some(self.add(Action::Operation(template, smallvec::smallvec![shifted]), lane))
    }

    /// The narrowest lanes whose signs extend to both of two integers. Their order is the same there, read either way.
    fn lanes_that_hold(&self, left: Value, right: Value) -> Type {
        let ty = self.function.ty(left);
        let holds = |lane: &Type| {
            let room = Bounds::signed_in(*lane);
            let bounds = |value| self.induction.approach.bounds(self.function, value, Reading::Signed);
            [left, right].map(bounds).iter().all(|&bounds| bounds.within(room) == bounds)
        };
        [Type::I8, Type::I16].into_iter().filter(|_| ty == Type::I32).find(holds).unwrap_or(ty)
    }

    fn choice(&mut self, node: Node, lane: Type) -> Option<Step> {
        if let Some(op) = extreme(self.function, &node) {
            let lane = self.lanes_that_hold(node.second(), node.third());
            let operands = [self.lanes(node.second(), lane)?, self.lanes(node.third(), lane)?];
            return Some(self.operation(op, lane, &operands));
        }
        let mask = self.mask(node.first(), lane.as_int())?;
        let operands = [mask, self.lanes(node.second(), lane)?, self.lanes(node.third(), lane)?];
        Some(self.operation(Opcode::Bitselect, lane, &operands))
    }

    /// All ones where a value is not zero.
    fn mask(&mut self, condition: Value, lane: Type) -> Option<Step> {
        let node = self.function[condition];
        let (template, operands) = match node.op {
            Opcode::Icmp | Opcode::Fcmp if !self.induction.shape.is_invariant(self.function, condition) => {
                let compared = self.lanes_that_hold(node.first(), node.second());
                let operands = [self.lanes(node.first(), compared)?, self.lanes(node.second(), compared)?];
                let template = match node.op {
                    Opcode::Icmp => Node::icmp_mask(compared, node.int_condition(), condition, condition),
                    _ => Node::fcmp_mask(compared, node.float_condition(), condition, condition),
                };
                (template, operands)
            }
            _ => {
                let operands = [self.lanes(condition, node.ty)?, self.add(Action::Constant(0), node.ty)];
                (Node::icmp_mask(node.ty, IntCondition::Ne, condition, condition), operands)
            }
        };
        let mask = self.add(Action::Operation(template, operands[..].into()), template.ty);
        self.resize(mask, lane, Reading::Signed)
    }
}
