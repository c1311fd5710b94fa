//! Builds the vector loop from its plan.

use super::Plan;
use super::recipe::{Action, Step};
use crate::loops::Workshop;
use crate::loops::batches::Batches;
use crate::loops::induction::Induction;
use crate::loops::linear::{Reading, multiply};
use crate::loops::shape::{at_end, branch, jump};
use smallvec::{SmallVec, smallvec};
use tinsmith_ir::{
    Block, Edge, Editor, Function, IdVec, IntCondition, Node, Opcode, Type, Value, Values, VectorSupport,
};

pub fn vector_loop(workshop: &mut Workshop<'_>, induction: &Induction<'_>, plan: &Plan, batches: &Batches, exit: Edge) {
    let Workshop { function, unit, duplicator, .. } = workshop;
    let (&Batches { setup, body, finish, covered, .. }, support) = (batches, unit.settings.vectors);
    let mut emitter =
        Emitter { function, induction, plan, support, setup, body, carried: Vec::new(), parts: IdVec::default() };
    emitter.fill_body(covered, finish);
    let totals = emitter.join_lanes(finish);
    let mut finals: SmallVec<[_; 8]> = plan.reductions.iter().map(|reduction| reduction.next).zip(totals).collect();
    let mut editor = at_end(function, finish);
    for counter in &induction.counters {
        let travel = multiply(&mut editor, covered, counter.step);
        let travel = editor.convert(travel, editor.function.ty(counter.param), Opcode::Zext);
        let next = editor.binary(Opcode::Iadd, counter.initial, travel);
        let last = editor.binary_constant(Opcode::Isub, next, counter.step as u64);
        finals.extend([(counter.next, next), (counter.param, last)]);
    }
    batches.close(function, duplicator, induction.shape, exit, &finals);
}

/// A parameter of the vector loop.
struct Carried {
    step: Step,
    initial: Value,
    current: Value,
}

struct Emitter<'a> {
    function: &'a mut Function,
    induction: &'a Induction<'a>,
    plan: &'a Plan,
    support: VectorSupport,
    setup: Block,
    body: Block,
    carried: Vec<Carried>,
    /// The vectors of each step, with the lowest lanes first.
    parts: IdVec<Step, Values>,
}

impl Emitter<'_> {
    fn vector(&self, lane: Type) -> Type {
        lane.vector_of(self.support.bytes).unwrap_or(lane)
    }

    fn fill_body(&mut self, covered: Value, finish: Block) {
        let Plan { recipe, streams, direction, repeats, .. } = self.plan;
        let index = self.function.add_param(self.body, Type::I64);
        let mut addresses = Values::new();
        for stream in streams {
            let lowest = stream.first.offset(stream.step.min(0) * i64::from(recipe.turns - 1));
            let base = lowest.emit(&mut at_end(self.function, self.setup));
            let mut editor = at_end(self.function, self.body);
            let bytes = multiply(&mut editor, index, stream.access.size.into());
            addresses.push(editor.binary(Opcode::Iadd, base, bytes));
        }
        self.parts.reset(recipe.steps.len(), Values::new());
        recipe.steps.ids().for_each(|step| self.prepare(step));
        for repeat in 0..*repeats {
            recipe
                .steps
                .ids()
                .for_each(|step| self.run(step, &addresses, direction * i64::from(repeat * recipe.turns)));
            self.advance();
        }
        let end = multiply(&mut at_end(self.function, self.setup), covered, *direction);
        let mut editor = at_end(self.function, self.body);
        let next = editor.binary_constant(Opcode::Iadd, index, (direction * i64::from(repeats * recipe.turns)) as u64);
        let goes_on = editor.insert(Node::icmp(IntCondition::Ne, next, end));
        let zero = self.function.constant(Type::I64, 0);
        let initial: Values = std::iter::once(zero).chain(self.carried.iter().map(|each| each.initial)).collect();
        let again: Values = std::iter::once(next).chain(self.carried.iter().map(|each| each.current)).collect();
        jump(self.function, self.setup, (self.body, &initial));
        branch(self.function, self.body, goes_on, (self.body, &again), (finish, &[]));
    }

    /// Does a step's work before the loop.
    fn prepare(&mut self, step: Step) {
        let (recipe, direction) = (&self.plan.recipe, self.plan.direction);
        let (action, lane) = &recipe.steps[step];
        let (ty, count) = (self.vector(*lane), recipe.parts(*lane, self.support) as usize);
        let mut editor = at_end(self.function, self.setup);
        let splat = |editor: &mut Editor<'_>, value| {
            let value = editor.convert(value, *lane, Opcode::Zext);
            editor.unary(Opcode::Splat, ty, value)
        };
        let (initial, params) = match *action {
            Action::Splat(value) => return self.parts[step] = smallvec![splat(&mut editor, value); count],
            Action::Constant(bits) => return self.parts[step] = smallvec![editor.function.constant(ty, bits); count],
            Action::Counter(position) => {
                let counter = self.induction.counters[position];
                let first_turn = if direction > 0 { 0 } else { i64::from(recipe.turns - 1) };
                let first = editor.binary_constant(Opcode::Iadd, counter.initial, (first_turn * counter.step) as u64);
                let (first, mut spread) =
                    (splat(&mut editor, first), editor.insert(Node::new(Opcode::LaneIndices, ty, &[])));
                if counter.step != direction {
                    spread = editor.binary_constant(Opcode::Imul, spread, (counter.step * direction) as u64);
                }
                (editor.binary(Opcode::Iadd, first, spread), 1)
            }
            Action::Accumulator(position) => match self.plan.reductions[position] {
                reduction if reduction.is_idempotent() => (splat(&mut editor, reduction.initial), count),
                _ => (editor.function.constant(ty, 0), count),
            },
            _ => return,
        };
        for _ in 0..params {
            self.carried.push(Carried { step, initial, current: self.function.add_param(self.body, ty) });
        }
    }

    /// Does a step's work in the loop, for the elements from some distance after the index.
    fn run(&mut self, step: Step, addresses: &[Value], elements: i64) {
        let (action, lane) = &self.plan.recipe.steps[step];
        let (ty, count) = (self.vector(*lane), self.plan.recipe.parts(*lane, self.support) as usize);
        let (mut editor, parts) = (at_end(self.function, self.body), &self.parts);
        let mut current = self.carried.iter().filter(|each| each.step == step).map(|each| each.current).cycle();
        let mut results = Values::new();
        for part in 0..count {
            let offset = (elements * i64::from(lane.bytes())) as i32 + part as i32 * ty.bytes() as i32;
            let region = |stream: usize| self.plan.streams[stream].access.region;
            let node = match *action {
                Action::Splat(_) | Action::Constant(_) => return,
                Action::Counter(position) => {
                    let lanes_on = self.plan.direction * i64::from(ty.lanes()) * part as i64;
                    let travel = (lanes_on * self.induction.counters[position].step) as u64;
                    results.extend(current.next().map(|first| editor.binary_constant(Opcode::Iadd, first, travel)));
                    continue;
                }
                Action::Accumulator(_) => {
                    results.extend(current.next());
                    continue;
                }
                Action::Load(stream) => Node::load(ty, addresses[stream], offset).with_region(region(stream)),
                Action::Store(stream, value) => {
                    Node::store(addresses[stream], offset, parts[value][part]).with_region(region(stream))
                }
                Action::Operation(template, ref operands) => (operands.iter().enumerate())
                    .fold(template.with_type(ty), |node, (position, &operand)| {
                        node.with_operand(position, parts[operand][part])
                    }),
                Action::Widen(reading, from) => {
                    let halves = match reading {
                        Reading::Signed => [Opcode::SextLow, Opcode::SextHigh],
                        Reading::Unsigned => [Opcode::ZextLow, Opcode::ZextHigh],
                    };
                    Node::unary(halves[part % 2], ty, parts[from][part / 2])
                }
                Action::Narrow(from) => {
                    Node::binary(Opcode::Narrow, ty, parts[from][2 * part], parts[from][2 * part + 1])
                }
            };
            results.push(editor.insert(node));
        }
        self.parts[step] = results;
    }

    /// Moves the counters and the accumulators past one run of the recipe.
    fn advance(&mut self) {
        let (mut editor, recipe) = (at_end(self.function, self.body), &self.plan.recipe);
        for group in self.carried.chunk_by_mut(|one, other| one.step == other.step) {
            for (part, carried) in group.iter_mut().enumerate() {
                carried.current = match recipe.steps[carried.step].0 {
                    Action::Counter(position) => {
                        let travel = self.induction.counters[position].step * i64::from(recipe.turns);
                        editor.binary_constant(Opcode::Iadd, carried.current, travel as u64)
                    }
                    Action::Accumulator(position) => self.parts[recipe.results[position]][part],
                    _ => carried.current,
                };
            }
        }
    }

    /// The value of each reduction after the vector loop.
    fn join_lanes(&mut self, finish: Block) -> Values {
        let mut editor = at_end(self.function, finish);
        let join = |(reduction, &result): (&super::Reduction, &Step)| {
            let parts = &self.parts[result];
            let joined = parts[1..].iter().fold(parts[0], |joined, &part| editor.binary(reduction.op, joined, part));
            let total = editor.unary(reduction.across_lanes, editor.function.ty(reduction.param), joined);
            if reduction.is_idempotent() { total } else { editor.binary(reduction.op, reduction.initial, total) }
        };
        self.plan.reductions.iter().zip(&self.plan.recipe.results).map(join).collect()
    }
}
