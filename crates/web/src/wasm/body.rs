//! Writes the body of a WebAssembly function: its frame, its locals and its control flow.

use super::Indices;
use super::expression::RULES;
use crate::layout::{LOWEST_ADDRESS, Layout};
use crate::lower::Lowered;
use crate::plan::frame::{Frame, STACK_ALIGNMENT};
use crate::plan::{Local, Plan, Planner};
use crate::structure::{Scope, Step, Structure};
use crate::{Class, WebError};
use tinsmith_ir::{Block, Declarations, Function, Graph, IdVec, TrapCode};
use wasm_encoder::{BlockType, Encode, Instruction, InstructionSink, MemArg};

/// Engines take 50,000 locals. Those after this many live in the frame.
const MOST_LOCALS: usize = 49_000;
const SPILL_SIZE: u64 = 16;
/// The limits of engines.
const MOST_BYTES: u64 = 7_654_321;
const LONGEST_TABLE: usize = 65_520;

/// The most bytes of frame that a function's locals can take.
pub fn most_spilled_bytes(function: &Function) -> u64 {
    SPILL_SIZE * function.value_count().saturating_sub(MOST_LOCALS) as u64
}

/// How deep the label is that leaves a scope, and the one that repeats it.
#[derive(Clone, Copy, Default)]
struct Depths {
    exit: u32,
    start: Option<u32>,
    labels: u32,
}

#[derive(Default)]
pub struct Scratch {
    bytes: Vec<u8>,
    scopes: IdVec<Scope, Depths>,
    /// The locals that the plan does not know of.
    extra_locals: Vec<Class>,
}

pub struct Body<'a> {
    pub plan: Plan<'a>,
    pub declarations: &'a Declarations,
    pub layout: &'a Layout,
    pub indices: &'a Indices,
    pub frame: Frame,
    /// The locals that hold the bottom of the frame, and the stack pointer from before it.
    pub frame_pointer: u32,
    caller_stack: u32,
    label: u32,
    spare: [Option<u32>; Class::ALL.len()],
    spill_offset: u32,
    /// A `local.set` that is held back, since a `local.get` of the same makes it a `local.tee`.
    pending_set: Option<u32>,
    depth: u32,
    scratch: &'a mut Scratch,
}

pub fn function(
    lowered: &Lowered,
    declarations: &Declarations,
    layout: &Layout,
    indices: &Indices,
    planner: &mut Planner,
    scratch: &mut Scratch,
) -> Result<Vec<u8>, WebError> {
    let (plan, structure) = planner.plan(&lowered.function, declarations, RULES, None);
    scratch.bytes.clear();
    scratch.extra_locals.clear();
    scratch.scopes.reset(structure.counts.len(), Depths::default());
    let (frame_pointer, caller_stack, label, spare, spill_offset, pending_set, depth) = Default::default();
    let frame = lowered.frame.clone();
    #[rustfmt::skip]
    let mut body = Body {
        plan, declarations, layout, indices, frame, scratch,
        frame_pointer, caller_stack, label, spare, spill_offset, pending_set, depth,
    };
    body.enter(structure);
    let mut rest = &structure.steps[..];
    while !rest.is_empty() {
        rest = body.step(rest, structure);
    }
    if !matches!(structure.steps.last(), Some(Step::Code(_))) {
        body.code().unreachable();
    }
    body.code().end();

    let params = plan.function.params(Block::ENTRY).len();
    let locals = plan.locals().iter().take(MOST_LOCALS).skip(params).chain(&scratch.extra_locals);
    let mut bytes =
        wasm_encoder::Function::new_with_locals_types(locals.map(|class| class.wasm_type())).into_raw_body();
    bytes.extend(&scratch.bytes);
    let what = || format!("the function `{}`", declarations.symbols[plan.function.symbol].name());
    WebError::check_size(bytes.len() as u64, MOST_BYTES, "bytes", what).map(|()| bytes)
}

impl Body<'_> {
    pub fn code(&mut self) -> InstructionSink<'_> {
        let mut code = InstructionSink::new(&mut self.scratch.bytes);
        if let Some(local) = self.pending_set.take() {
            code.local_set(local);
        }
        code
    }

    pub fn write(&mut self, instruction: Instruction<'_>) {
        self.code();
        instruction.encode(&mut self.scratch.bytes);
    }

    fn new_local(&mut self, class: Class) -> u32 {
        self.scratch.extra_locals.push(class);
        (self.plan.locals().len().min(MOST_LOCALS) + self.scratch.extra_locals.len() - 1) as u32
    }

    /// A local for a moment's use.
    pub fn spare(&mut self, class: Class) -> u32 {
        let local = self.spare[class as usize].unwrap_or_else(|| self.new_local(class));
        *self.spare[class as usize].insert(local)
    }

    /// The place in the frame of a local that is past the limit.
    fn spill_place(&self, local: Local) -> Option<MemArg> {
        let position = (local.0 as usize).checked_sub(MOST_LOCALS)? as u64;
        Some(super::instructions::access(u64::from(self.spill_offset) + SPILL_SIZE * position, 1))
    }

    pub fn get(&mut self, local: Local) {
        if let Some(place) = self.spill_place(local) {
            let (frame_pointer, ty) = (self.frame_pointer, self.plan.locals()[local].ir_type());
            super::instructions::load(self.code().local_get(frame_pointer), ty, false, place);
        } else if self.pending_set.take_if(|pending| *pending == local.0).is_some() {
            self.code().local_tee(local.0);
        } else {
            self.code().local_get(local.0);
        }
    }

    /// Takes the top of the operand stack into a local, or drops it.
    pub fn set(&mut self, local: Option<Local>) {
        let Some(local) = local else { return self.write(Instruction::Drop) };
        if let Some(place) = self.spill_place(local) {
            let (frame_pointer, class) = (self.frame_pointer, self.plan.locals()[local]);
            let spare = self.spare(class);
            let mut code = self.code();
            code.local_set(spare).local_get(frame_pointer).local_get(spare);
            super::instructions::store(&mut code, class.ir_type(), place);
        } else {
            self.code();
            self.pending_set = Some(local.0);
        }
    }

    fn enter(&mut self, structure: &Structure) {
        if structure.has_label {
            self.label = self.new_local(Class::I32);
        }
        if let spilled @ 1.. = self.plan.locals().len().saturating_sub(MOST_LOCALS) {
            self.spill_offset = self.frame.reserve(SPILL_SIZE * spilled as u64, STACK_ALIGNMENT);
        }
        if self.frame.exists() {
            (self.frame_pointer, self.caller_stack) = (self.new_local(Class::I32), self.new_local(Class::I32));
            let (stack_pointer, caller_stack) = (self.indices.stack_pointer, self.caller_stack);
            let size = self.frame.rounded_size() as i32;
            self.code().global_get(stack_pointer).local_tee(caller_stack).i32_const(size);
            self.allocate(self.frame.mask(), Some(self.frame_pointer));
        }
    }

    /// Takes the stack pointer and a size from the operand stack, and moves the stack pointer down by that. The new one
    /// goes to a local too, which is given.
    pub fn allocate(&mut self, mask: Option<i32>, local: Option<u32>) -> u32 {
        let (stack_pointer, local) = (self.indices.stack_pointer, local.unwrap_or_else(|| self.spare(Class::I32)));
        self.code().i32_sub();
        if let Some(mask) = mask {
            self.code().i32_const(mask).i32_and();
        }
        self.code().local_tee(local).i32_const(LOWEST_ADDRESS).i32_lt_s();
        self.trap_if(TrapCode::StackOverflow);
        self.code().local_get(local).global_set(stack_pointer);
        local
    }

    /// Gives the frame back.
    pub fn leave(&mut self) {
        if self.frame.exists() {
            let (stack_pointer, caller_stack) = (self.indices.stack_pointer, self.caller_stack);
            self.code().local_get(caller_stack).global_set(stack_pointer);
        }
    }

    pub fn trap(&mut self, code: TrapCode) {
        let global = self.indices.trap_code;
        self.code().i32_const(code.number() as i32).global_set(global).unreachable();
    }

    /// Traps if the top of the operand stack is not zero.
    pub fn trap_if(&mut self, code: TrapCode) {
        self.code().if_(BlockType::Empty);
        self.trap(code);
        self.code().end();
    }

    /// Writes the first step, or a few that go together. Gives those that are left.
    fn step<'s>(&mut self, steps: &'s [Step], structure: &Structure) -> &'s [Step] {
        match *steps {
            [Step::If(block, holds), Step::Break(scope), Step::END_IF, Step::End(closed), ref rest @ ..]
                if scope == closed && self.scratch.scopes[scope].start.is_some() =>
            {
                self.condition(self.plan.choice(block), !holds);
                self.code().br_if(0);
                self.close(scope);
                return rest;
            }
            [Step::If(block, holds), jump @ (Step::Break(_) | Step::Continue(_)), Step::END_IF, ref rest @ ..] => {
                self.condition(self.plan.choice(block), holds);
                let distance = self.distance(jump);
                self.code().br_if(distance);
                return rest;
            }
            [jump @ (Step::Break(_) | Step::Continue(_)), ref rest @ ..] => {
                let distance = self.distance(jump);
                self.code().br(distance);
                return self.after_leaving(rest);
            }
            [Step::Code(block), ref rest @ ..] => {
                self.plan.statements(block).for_each(|inst| self.statement(inst));
                return if self.plan.edges(block).len() == 0 { self.after_leaving(rest) } else { rest };
            }
            [Step::Switch(scope, block), ref rest @ ..] => {
                return self.switch(scope, block, structure.counts[scope].cases as usize, rest);
            }
            [Step::Moves(edge), ..] => {
                self.plan.moves(edge).for_each(|(_, value)| self.push(value));
                self.plan.moves(edge).rev().for_each(|(local, _)| self.set(Some(local)));
            }
            [Step::SetLabel(number), ..] => {
                let label = self.label;
                self.code().i32_const(number as i32).local_set(label);
            }
            [Step::Block(scope), ..] => self.open_exit(scope),
            [Step::Loop(scope), ..] => {
                if structure.counts[scope].breaks > 0 {
                    self.open_exit(scope);
                }
                self.code().loop_(BlockType::Empty);
                self.depth += 1;
                self.scratch.scopes[scope].start = Some(self.depth);
                self.scratch.scopes[scope].labels += 1;
            }
            [Step::If(block, holds), ..] => {
                self.condition(self.plan.choice(block), holds);
                self.code().if_(BlockType::Empty);
                self.depth += 1;
            }
            [Step::Else, ..] => _ = self.code().else_(),
            [Step::END_IF | Step::Case(_), ..] => self.end(),
            [Step::End(scope), ..] => {
                if self.scratch.scopes[scope].start.is_some() {
                    self.code().br(0);
                }
                self.close(scope);
            }
            [] => return steps,
        }
        &steps[1..]
    }

    /// Control does not get to `rest`. If that closes a loop, it needs no branch back.
    fn after_leaving<'s>(&mut self, rest: &'s [Step]) -> &'s [Step] {
        match *rest {
            [Step::End(scope), ref rest @ ..] if scope != Scope::NONE => {
                self.close(scope);
                rest
            }
            _ => rest,
        }
    }

    fn open_block(&mut self) -> u32 {
        self.code().block(BlockType::Empty);
        self.depth += 1;
        self.depth
    }

    fn open_exit(&mut self, scope: Scope) {
        self.scratch.scopes[scope] = Depths { exit: self.open_block(), start: None, labels: 1 };
    }

    fn end(&mut self) {
        self.code().end();
        self.depth -= 1;
    }

    fn close(&mut self, scope: Scope) {
        (0..self.scratch.scopes[scope].labels).for_each(|_| self.end());
    }

    /// How deep the label of a `Break` or a `Continue` is.
    fn depth_of(&self, jump: Step) -> Option<u32> {
        match jump {
            Step::Break(scope) => Some(self.scratch.scopes[scope].exit),
            Step::Continue(scope) => self.scratch.scopes[scope].start,
            _ => None,
        }
    }

    fn distance(&self, jump: Step) -> u32 {
        self.depth - self.depth_of(jump).expect("a jump names an open scope")
    }

    /// Opens a block for each case that is more than a jump, which its `Case` then ends, and writes the table.
    fn switch<'s>(&mut self, scope: Scope, block: Option<Block>, count: usize, mut rest: &'s [Step]) -> &'s [Step] {
        self.open_exit(scope);
        let mut depths = vec![None; count];
        while let [Step::Case(position), jump, ref after @ ..] = *rest
            && let Some(depth) = self.depth_of(jump)
        {
            (depths[position as usize], rest) = (Some(depth), after);
        }
        for position in std::iter::once(0).chain((1..count).rev()) {
            depths[position] = depths[position].or_else(|| Some(self.open_block()));
        }
        let distances: Vec<u32> = depths.into_iter().flatten().map(|depth| self.depth - depth).collect();
        let table = match block {
            None => {
                let label = self.label;
                self.code().local_get(label);
                distances.clone()
            }
            Some(block) => {
                self.push(self.plan.choice(block));
                let mut table = Vec::new();
                for case in self.plan.function.cases(block) {
                    table.resize(case.low as usize, distances[0]);
                    table.resize(case.high as usize + 1, distances[case.edge as usize]);
                }
                table
            }
        };
        self.branch_table(&table, distances[0]);
        rest
    }

    /// Branches by the top of the operand stack. A table that is too long goes on in another.
    fn branch_table(&mut self, mut table: &[u32], default: u32) {
        while let Some((part, rest)) = table.split_at_checked(LONGEST_TABLE).filter(|parts| !parts.1.is_empty()) {
            let index = self.spare(Class::I32);
            let mut code = self.code();
            code.local_set(index).block(BlockType::Empty).local_get(index);
            code.br_table(part.iter().map(|distance| distance + 1), 0).end();
            code.local_get(index).i32_const(LONGEST_TABLE as i32).i32_sub();
            table = rest;
        }
        self.code().br_table(table.iter().copied(), default);
    }
}
