//! Writes a JavaScript function: its header, its frame and its control flow.

use super::expression::{Need, RULES};
use super::moves::{Move, Sequencer};
use super::{Names, is_exported_directly};
use crate::Class;
use crate::layout::{Layout, is_exported};
use crate::lower::Lowered;
use crate::plan::frame::{Frame, STACK_ALIGNMENT};
use crate::plan::{Local, Plan, Planner};
use crate::structure::{Scope, Step, Structure};
use std::fmt::Write;
use tinsmith_ir::{Block, Declarations, Edge, Graph, IdVec};

/// Parsers recurse, and Node's overflows its stack at a little over a thousand nested loops.
const DEEPEST_NESTING: usize = 300;
/// Deeper lines are indented no further, so that the text grows with the function and no faster.
const DEEPEST_INDENT: usize = 24;
/// Variables take room on the engine's stack. Those after this many are elements of an array.
const MOST_VARIABLES: u32 = 5000;

#[derive(Clone, Copy, Default)]
struct ScopeState {
    /// Whether a jump has to name it.
    label: Option<u32>,
    is_loop: bool,
    /// For a loop that ends with its only test: the block of that, and the outcome that leaves.
    final_test: Option<(Block, bool)>,
    /// For a switch: its block, and where its cases start in [`Scratch::cases`].
    switch: Option<(Option<Block>, usize)>,
}

#[derive(Default)]
pub struct Scratch {
    scopes: IdVec<Scope, ScopeState>,
    /// The open loops and switches.
    open: Vec<Scope>,
    /// The cases of the open switches, by edge.
    cases: Vec<tinsmith_ir::Case>,
    /// By the number of steps after them: the `If` and the `End` of each conditional that is all of an `else`.
    chained: Vec<bool>,
    sequencer: Sequencer,
}

pub struct Body<'a> {
    pub plan: Plan<'a>,
    pub declarations: &'a Declarations,
    pub layout: &'a Layout,
    pub names: &'a Names,
    pub frame: &'a Frame,
    pub text: String,
    depth: usize,
    scratch: &'a mut Scratch,
}

pub fn function(
    lowered: &Lowered,
    declarations: &Declarations,
    layout: &Layout,
    names: &Names,
    planner: &mut Planner,
    scratch: &mut Scratch,
) -> String {
    let (plan, structure) = planner.plan(&lowered.function, declarations, RULES, Some(DEEPEST_NESTING));
    let text = String::with_capacity(24 * plan.function.value_count());
    let mut body = Body { plan, declarations, layout, names, frame: &lowered.frame, text, depth: 0, scratch };
    body.survey_scopes(structure);
    body.find_chains(&structure.steps);
    body.header(structure);
    let mut rest = &structure.steps[..];
    while !rest.is_empty() {
        rest = body.step(rest);
    }
    if body.frame.exists() {
        body.depth -= 1;
        body.open("} finally {");
        body.line("$stack = $base;");
        body.close();
    }
    body.text += if plan.function.tail_calls().next().is_some() { "};\n" } else { "}\n" };
    body.text
}

impl Body<'_> {
    /// Starts a line.
    pub fn indent(&mut self) {
        self.text.extend(std::iter::repeat_n("  ", self.depth.min(DEEPEST_INDENT)));
    }

    fn line(&mut self, text: &str) {
        self.indent();
        self.text.extend([text, "\n"]);
    }

    fn open(&mut self, text: &str) {
        self.line(text);
        self.depth += 1;
    }

    fn close(&mut self) {
        self.depth -= 1;
        self.line("}");
    }

    pub fn number(&mut self, number: impl itoa::Integer) {
        self.text += itoa::Buffer::new().format(number);
    }

    pub fn local(&mut self, local: Local) {
        match local.0.checked_sub(MOST_VARIABLES) {
            _ if local == Local::NONE => self.text += "$spare",
            Some(index) => _ = write!(self.text, "$more[{index}]"),
            None => {
                self.text.push('v');
                self.number(local.0);
            }
        }
    }

    fn list_locals(&mut self, locals: impl Iterator<Item = Local>) {
        for (position, local) in locals.enumerate() {
            self.text += if position > 0 { ", " } else { "" };
            self.local(local);
        }
    }

    fn header(&mut self, structure: &Structure) {
        let (function, locals) = (self.plan.function, self.plan.locals());
        let (symbol, name) = (&self.declarations.symbols[function.symbol], &self.names[function.symbol]);
        let params = function.params(Block::ENTRY).len();
        self.text.extend([if is_exported_directly(symbol, name) { "export " } else { "" }, "function ", name, "("]);
        self.list_locals(locals.ids().take(params));
        self.text += ") {\n";
        self.depth = 1;
        for local in locals.ids().take(if is_exported(symbol) { params } else { 0 }) {
            self.indent();
            self.local(local);
            self.text += " = ";
            self.coerce(locals[local], |body| body.local(local));
            self.text += ";\n";
        }
        if function.tail_calls().next().is_some() {
            self.start_steps(name, params);
        }
        if locals.len() > params {
            self.indent();
            self.text += "let ";
            self.list_locals(locals.ids().take(MOST_VARIABLES as usize).skip(params));
            self.text += ";\n";
        }
        if let Some(more) = locals.len().checked_sub(MOST_VARIABLES as usize) {
            self.line(&format!("const $more = new Array({more}).fill(null);"));
        }
        if structure.has_label {
            self.line("let $label = 0;");
        }
        if self.frame.exists() {
            let (size, alignment) = (self.frame.rounded_size(), self.frame.alignment.max(STACK_ALIGNMENT));
            self.line(&format!("const $base = $stack, $frame = $allocate({size}, {alignment});"));
            self.open("try {");
        }
    }

    /// A function with tail calls is a loop around a second function, which returns the call to make next.
    fn start_steps(&mut self, name: &str, params: usize) {
        let params = self.plan.locals().ids().take(params);
        let run = |body: &mut Self| {
            body.text.extend(["$run(", name, ".$step("]);
            body.list_locals(params.clone());
            body.text += "))";
        };
        self.text += "  return ";
        match self.declarations.signatures[self.plan.function.signature].results[..] {
            [result] => self.coerce(Class::of(result.ty), run),
            _ => run(self),
        }
        self.text.extend([";\n}\n", name, ".$step = function ("]);
        self.list_locals(params);
        self.text += ") {\n";
    }

    /// Makes a value of the host's what WebAssembly would.
    pub fn coerce(&mut self, class: Class, write: impl FnOnce(&mut Self)) {
        let (before, after) = match class {
            Class::I64 => ("BigInt.asIntN(64, ", ")"),
            Class::F32 if self.layout.features.float_bits => ("$toF32(", ")"),
            Class::F32 => ("Math.fround(", ")"),
            Class::F64 => ("+", ""),
            _ => ("", " | 0"),
        };
        self.text += before;
        write(self);
        self.text += after;
    }

    /// Finds the scopes that need labels, and the loops that can be written with `do`.
    fn survey_scopes(&mut self, structure: &Structure) {
        let Scratch { scopes, open, .. } = self.scratch;
        scopes.reset(structure.counts.len(), ScopeState::default());
        let mut loops = Vec::new();
        for (position, &step) in structure.steps.iter().enumerate() {
            match step {
                Step::Loop(scope) | Step::Switch(scope, _) => {
                    scopes[scope].is_loop = step == Step::Loop(scope);
                    open.push(scope);
                    loops.extend(scopes[scope].is_loop.then_some(scope));
                }
                Step::Break(scope) if open.last() != Some(&scope) => scopes[scope].label = Some(0),
                Step::Continue(scope) if loops.last() != Some(&scope) => scopes[scope].label = Some(0),
                Step::End(scope) => {
                    open.pop_if(|innermost| *innermost == scope);
                    if let [.., Step::If(block, holds), Step::Break(left), Step::END_IF] = structure.steps[..position]
                        && loops.last() == Some(&left)
                        && (left, structure.counts[left].continues) == (scope, 0)
                    {
                        scopes[scope].final_test = Some((block, holds));
                    }
                    loops.pop_if(|innermost| *innermost == scope);
                }
                _ => {}
            }
        }
        scopes.iter_mut().filter_map(|scope| scope.label.as_mut()).zip(1..).for_each(|(label, number)| *label = number);
    }

    fn find_chains(&mut self, steps: &[Step]) {
        let (chained, mut open) = (&mut self.scratch.chained, Vec::new());
        chained.clear();
        chained.resize(steps.len(), false);
        for (position, step) in steps.iter().enumerate() {
            if matches!(step, Step::If(..)) {
                open.push(position);
            } else if let Some(start) = open.pop_if(|_| *step == Step::END_IF)
                && steps[..start].last() == Some(&Step::Else)
                && steps.get(position + 1) == Some(&Step::END_IF)
            {
                [start, position].into_iter().for_each(|position| chained[steps.len() - 1 - position] = true);
            }
        }
    }

    /// Writes the first step, or a few that go together. Gives those that are left.
    fn step<'s>(&mut self, steps: &'s [Step]) -> &'s [Step] {
        match *steps {
            [Step::Loop(scope), ref rest @ ..] => return self.start_loop(scope, rest),
            [Step::If(block, holds), Step::Break(scope), Step::END_IF, Step::End(closed), ref rest @ ..]
                if scope == closed && self.scratch.scopes[scope].final_test.is_some() =>
            {
                self.scratch.open.pop();
                self.depth -= 1;
                self.indent();
                self.test("} while (", block, !holds, ");\n");
                return rest;
            }
            [Step::If(block, holds), jump @ (Step::Break(_) | Step::Continue(_)), Step::END_IF, ref rest @ ..] => {
                self.indent();
                self.test("if (", block, holds, ") ");
                self.jump(jump);
                return rest;
            }
            [jump @ (Step::Break(_) | Step::Continue(_)), ..] => {
                self.indent();
                self.jump(jump);
            }
            [Step::Code(block), ref rest @ ..] => {
                self.plan.statements(block).for_each(|inst| self.statement(inst, rest.is_empty()))
            }
            [Step::Moves(edge), ..] => self.moves(edge),
            [Step::SetLabel(number), ..] => self.line(&format!("$label = {number};")),
            [Step::Block(scope), ..] => {
                self.start_scope(scope);
                self.text += "{\n";
            }
            [Step::Switch(scope, block), ..] => self.start_switch(scope, block),
            [Step::Case(position), ..] => self.case(position),
            [Step::If(block, holds), ..] => {
                self.indent();
                self.test("if (", block, holds, ") {\n");
                self.depth += 1;
            }
            [Step::Else, Step::If(block, holds), ref rest @ ..] if self.scratch.chained[rest.len()] => {
                self.depth -= 1;
                self.indent();
                self.test("} else if (", block, holds, ") {\n");
                self.depth += 1;
                return rest;
            }
            [Step::END_IF, ref rest @ ..] if self.scratch.chained[rest.len()] => {}
            [Step::Else, ..] => {
                self.depth -= 1;
                self.open("} else {");
            }
            [Step::End(scope), ..] => {
                self.scratch.open.pop_if(|innermost| *innermost == scope);
                if let Some((_, start)) = self.scratch.scopes.get(scope).and_then(|scope| scope.switch) {
                    self.scratch.cases.truncate(start);
                    self.depth -= 1;
                }
                self.close();
            }
            [] => return steps,
        }
        &steps[1..]
    }

    fn test(&mut self, before: &str, block: Block, holds: bool, after: &str) {
        self.text += before;
        self.condition(self.plan.choice(block), holds);
        self.text += after;
    }

    fn label(&mut self, scope: Scope) {
        let ScopeState { label, is_loop, .. } = self.scratch.scopes[scope];
        self.text += if is_loop { "loop" } else { "block" };
        self.number(label.unwrap_or(0));
    }

    fn start_scope(&mut self, scope: Scope) {
        self.indent();
        if self.scratch.scopes[scope].label.is_some() {
            self.label(scope);
            self.text += ": ";
        }
        self.depth += 1;
    }

    fn start_loop<'s>(&mut self, scope: Scope, steps: &'s [Step]) -> &'s [Step] {
        self.start_scope(scope);
        self.scratch.open.push(scope);
        match *steps {
            [Step::If(block, holds), Step::Break(left), Step::END_IF, ref rest @ ..] if left == scope => {
                self.scratch.scopes[scope].final_test = None;
                self.test("while (", block, !holds, ") {\n");
                return rest;
            }
            _ if self.scratch.scopes[scope].final_test.is_some() => self.text += "do {\n",
            _ => self.text += "while (true) {\n",
        }
        steps
    }

    fn jump(&mut self, jump: Step) {
        let (Step::Break(scope) | Step::Continue(scope)) = jump else { return };
        self.text += if jump == Step::Break(scope) { "break" } else { "continue" };
        if self.scratch.scopes[scope].label.is_some() && self.scratch.open.last() != Some(&scope) {
            self.text.push(' ');
            self.label(scope);
        }
        self.text += ";\n";
    }

    fn start_switch(&mut self, scope: Scope, block: Option<Block>) {
        self.start_scope(scope);
        self.depth += 1;
        let Scratch { scopes, open, cases, .. } = self.scratch;
        let start = cases.len();
        cases.extend(block.map_or(&[][..], |block| self.plan.function.cases(block)));
        cases[start..].sort_by_key(|case| case.edge);
        scopes[scope].switch = Some((block, start));
        open.push(scope);
        self.text += "switch (";
        match block {
            Some(block) => self.operand(self.plan.choice(block), Need::Bare),
            None => self.text += "$label",
        }
        self.text += ") {\n";
    }

    fn case(&mut self, position: u32) {
        let switch = self.scratch.open.last().and_then(|&scope| self.scratch.scopes[scope].switch);
        let (block, start) = switch.expect("a case is directly in its switch");
        self.depth -= 1;
        match block {
            None => self.line(&format!("case {position}:")),
            Some(_) if position == 0 => self.line("default:"),
            Some(block) => {
                debug_assert!((position as usize) < self.plan.edges(block).len());
                let ty = self.plan.function.ty(self.plan.choice(block));
                let mut index = start + self.scratch.cases[start..].partition_point(|case| case.edge < position);
                while let Some(&case) = self.scratch.cases.get(index).filter(|case| case.edge == position) {
                    for bits in case.low..=case.high {
                        self.indent();
                        self.text += "case ";
                        self.integer(ty, ty.signed(bits).into());
                        self.text += ":\n";
                    }
                    index += 1;
                }
            }
        }
        self.depth += 1;
    }

    fn moves(&mut self, edge: Edge) {
        self.scratch.sequencer.order(self.plan, edge);
        for index in 0..self.scratch.sequencer.moves.len() {
            let each @ (Move::Local { to, .. } | Move::Constant { to, .. }) = self.scratch.sequencer.moves[index];
            self.indent();
            self.text += if to == Local::NONE { "var " } else { "" };
            self.local(to);
            self.text += " = ";
            match each {
                Move::Local { from, .. } => self.local(from),
                Move::Constant { value, .. } => self.operand(value, Need::Bare),
            }
            self.text += ";\n";
        }
    }
}
