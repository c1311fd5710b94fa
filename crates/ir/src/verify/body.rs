//! The rules for a whole function: its header, the shape of its blocks, and dominance.

use super::declarations::{check_alignment, check_ends_at_ellipsis, checked_signature, symbol_data};
use super::instruction::{counted, suits};
use super::{Checker, Problem, Site, require};
use crate::analysis::Analyses;
use crate::{Block, Edge, Function, Graph, IdVec, Opcode, Signature, Type, Value};
use tinsmith_graph::{BitSet, Cfg, Dominators};

/// Whether SSA construction has run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variables {
    Present,
    Removed,
}

/// How far the walk has come with a value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unseen,
    UncheckedConstant,
    Constant,
    Defined,
}

/// What is kept from one function to the next.
#[derive(Default)]
pub struct Scratch {
    cfg: Cfg,
    dominators: Dominators,
}

pub fn check_body(checker: &Checker, variables: Variables, scratch: &mut Scratch) -> Result<(), Problem> {
    let Scratch { cfg, dominators } = scratch;
    let signature = check_header(checker, variables).map_err(|message| Problem { site: Site::Header, message })?;
    cfg.compute(&checker.function.guarded());
    dominators.compute(cfg);
    walk::<false>(checker, signature, variables, cfg, dominators)
}

/// As [`check_body`], for a function whose builder has checked each instruction as it came.
pub fn check_built(checker: &Checker, analyses: &mut Analyses) -> Result<(), Problem> {
    let variables = Variables::Present;
    let signature = check_header(checker, variables).map_err(|message| Problem { site: Site::Header, message })?;
    let (cfg, dominators) = analyses.dominators(checker.function);
    walk::<true>(checker, signature, variables, cfg, dominators)
}

fn walk<const IS_BUILT: bool>(
    checker: &Checker,
    signature: &Signature,
    variables: Variables,
    cfg: &Cfg,
    dominators: &Dominators,
) -> Result<(), Problem> {
    let function = checker.function;
    let mut states = IdVec::filled(function.value_count(), State::Unseen);
    let state = if IS_BUILT { State::Constant } else { State::UncheckedConstant };
    function.constants().for_each(|constant| states[constant] = state);
    let used_edges = BitSet::new(function.edge_count());
    let mut walk = Walk { checker, function, signature, variables, dominators, states, used_edges };
    // In this order, a definition that dominates a use is seen before it.
    for &block in cfg.reverse_postorder() {
        walk.check_params(block).map_err(|message| Problem { site: Site::Block(block), message })?;
        for inst in function.insts(block) {
            let verdict = if IS_BUILT { walk.check_built_inst(block, inst) } else { walk.check_inst(block, inst) };
            verdict.map_err(|message| Problem { site: Site::Instruction(inst), message })?;
        }
        if !function.is_terminated(block) {
            let message = format!("`{}` does not end with a terminator", checker.names.block(block));
            return Err(Problem { site: Site::Block(block), message });
        }
    }
    Ok(())
}

fn check_header<'a>(checker: &Checker<'a>, variables: Variables) -> Result<&'a Signature, String> {
    let Checker { declarations, function, .. } = *checker;
    require!(!symbol_data(declarations, function.symbol)?.thread_local, "a function cannot be thread-local");
    let signature = checked_signature(declarations, function.signature)?;
    check_ends_at_ellipsis(signature)?;
    require!(function.block_count() > 0, "a function needs at least one block");
    let (params, declared) = (function.params(Block::ENTRY), &signature.params);
    let count = params.len();
    require!(count == declared.len(), "the entry has {}, not {}", counted(count, "parameter"), declared.len());
    for (&param, declared) in params.iter().zip(declared) {
        let (ty, declared) = (function.ty(param), declared.ty);
        require!(
            suits(ty, declared),
            "`{}` is `{ty}`, but the signature says `{declared}`",
            checker.names.value(param)
        );
    }
    function.slots.iter().try_for_each(|slot| check_alignment(slot.alignment.into()))?;
    let (frame, limit) =
        (function.slots.iter().map(|slot| u64::from(slot.size)).sum::<u64>(), Function::MAX_FRAME_SIZE);
    // The limit is on what a front end asks for. Later passes add slots, and the code generator has its own.
    require!(
        frame <= limit || variables == Variables::Removed,
        "the slots take {frame} bytes, over the limit of {limit}"
    );
    if let Some(debug) = &function.debug {
        crate::debug::verify::check_body(declarations, function, debug)?;
    }
    for location in function.locations.iter() {
        require!(declarations.files.get(location.file).is_some(), "`{}` is not in this module", location.file);
    }
    Ok(signature)
}

struct Walk<'a> {
    checker: &'a Checker<'a>,
    function: &'a Function,
    signature: &'a Signature,
    variables: Variables,
    dominators: &'a Dominators,
    states: IdVec<Value, State>,
    used_edges: BitSet<Edge>,
}

impl Walk<'_> {
    fn define(&mut self, block: Block, value: Value) -> Result<(), String> {
        let is_new = std::mem::replace(&mut self.states[value], State::Defined) == State::Unseen;
        require!(is_new && self.function.block_of(value) == Some(block), "`{value}` is not linked into one block");
        Ok(())
    }

    fn check_params(&mut self, block: Block) -> Result<(), String> {
        for &param in self.function.params(block) {
            let node = &self.function[param];
            require!(node.op == Opcode::Param, "`{param}` is a parameter of `{block}`, but is a `{}`", node.op.name());
            require!(node.ty != Type::Void, "the parameter `{param}` of `{block}` is `void`");
            self.define(block, param)?;
        }
        Ok(())
    }

    /// What is left to check of an instruction that is right in itself.
    #[inline]
    fn check_built_inst(&mut self, block: Block, inst: Value) -> Result<(), String> {
        let function = self.function;
        // A call to the function itself had no signature to be checked against.
        if function[inst].op.is_call() && function.callee(inst) == Some(function.symbol) {
            return self.check_inst(block, inst);
        }
        let mut are_defined = true;
        function.for_each_operand_or_itself(inst, |operand| {
            let home = function.block_of(operand).unwrap_or(block);
            are_defined &= home == block || self.dominators.dominates(home, block);
        });
        if !are_defined {
            return self.check_inst(block, inst);
        }
        self.states[inst] = State::Defined;
        self.check_in_function(block, inst)
    }

    fn check_inst(&mut self, block: Block, inst: Value) -> Result<(), String> {
        let (checker, function) = (self.checker, self.function);
        let op = function[inst].op;
        require!(!op.is_constant(), "a constant belongs to no block");
        let is_intact = !function[inst].has_more_uses() || function.is_intact(inst);
        require!(is_intact, "the operands or edges of `{}` are not in this function", op.name());
        require!(!op.is_terminator() || function.next(inst).is_none(), "a terminator must end its block");
        for &operand in function.operands(inst) {
            self.check_use(block, operand)?;
        }
        checker.check_operation(inst)?;
        checker.check_location(inst)?;
        self.check_in_function(block, inst)?;
        self.define(block, inst)
    }

    /// The rules that tie an instruction to its function and to other blocks.
    #[inline(always)]
    fn check_in_function(&mut self, block: Block, inst: Value) -> Result<(), String> {
        let (checker, function) = (self.checker, self.function);
        let op = function[inst].op;
        match op {
            Opcode::Param | Opcode::Forward => return Err(format!("`{}` is not an instruction", op.name())),
            Opcode::GetVariable | Opcode::SetVariable => {
                require!(self.variables == Variables::Present, "a variable remains after SSA construction");
            }
            Opcode::Result => checker.check_result(inst)?,
            Opcode::VaStart => {
                require!(self.signature.fixed_params.is_some(), "`va_start` needs a function with `...`");
            }
            Opcode::Return => {
                checker.check_list(function.operands(inst), &self.signature.results, "the function gives", "result")?;
            }
            Opcode::TailCall | Opcode::TailCallIndirect => {
                require!(self.signature.fixed_params.is_none(), "a function with `...` cannot make a tail call");
                let callee = &checker.declarations.signatures[function[inst].signature()];
                require!(
                    callee.has_results_of(self.signature),
                    "a tail call needs the function's own results, but the callee is `{}` and the function `{}`",
                    crate::text::print_signature(callee),
                    crate::text::print_signature(self.signature)
                );
            }
            Opcode::Jump => self.check_edges(block, 1)?,
            Opcode::Brnz => self.check_edges(block, 2)?,
            Opcode::Switch => {
                self.check_edges(block, function.edges(block).len())?;
                checker.check_cases(block)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn check_edges(&mut self, block: Block, needed: usize) -> Result<(), String> {
        let edges = self.function.edges(block);
        require!(edges.len() == needed, "the terminator needs {}, not {}", counted(needed, "edge"), edges.len());
        for edge in edges {
            require!(self.used_edges.insert(edge), "`{edge}` belongs to another terminator too");
            self.function.args(edge).iter().try_for_each(|&arg| self.check_use(block, arg))?;
            self.checker.check_edge(edge)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn check_use(&mut self, block: Block, value: Value) -> Result<(), String> {
        let is_dominated = |home| home == block || self.dominators.dominates(home, block);
        match self.states.get(value) {
            Some(State::Constant) => Ok(()),
            Some(State::Defined) if self.function.block_of(value).is_none_or(is_dominated) => Ok(()),
            Some(State::UncheckedConstant) => {
                self.states[value] = State::Constant;
                self.checker.check_operation(value)
            }
            _ => Err(self.explain_bad_use(value)),
        }
    }

    #[cold]
    fn explain_bad_use(&self, value: Value) -> String {
        if !self.function.has_value(value) {
            return format!("`{value}` is not in this function");
        }
        let (name, node) = (self.checker.names.value(value), &self.function[value]);
        match self.function.block_of(value) {
            _ if node.op == Opcode::Forward => {
                format!("`{name}` was replaced by `{}`, but is still used", node.first())
            }
            _ if node.op.is_constant() => format!("the constant `{name}` is not interned"),
            Some(home) if node.op != Opcode::Param || self.function.params(home).contains(&value) => {
                format!("the definition of `{name}` in `{}` does not dominate this use", self.checker.names.block(home))
            }
            _ => format!("`{name}` was removed, but is still used"),
        }
    }
}
