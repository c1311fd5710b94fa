//! Turns the assignments of locals into the bindings of all instructions that they reach.
//!
//! This is SSA construction without new parameters: at a join, a local is the parameter that the code has for it anyway,
//! or else unknown.

use super::{Rebinder, find_joins};
use std::ops::Range;
use tinsmith_graph::Groups;
use tinsmith_ir::analysis::Analyses;
use tinsmith_ir::debug::{Binding, Bindings, Held, Home, Local, LocalData, VariableKind};
use tinsmith_ir::ssa::SsaBuilder;
use tinsmith_ir::{Block, Declarations, Function, IdVec, Opcode, Slot, Value, Variable};

/// The assignments of some of SSA construction's variables, and which bytes of which locals those stand for.
#[derive(Default)]
pub struct Assignments {
    /// The bindings' values are not filled in.
    meanings: Vec<(Variable, Binding)>,
    /// Each with the instruction that it follows, or none at the start of its block. Those of a block are in order.
    events: Vec<(Block, (Value, Variable, Value))>,
    variable_count: usize,
}

/// What a function starts with: its locals find their homes, and those at a computed address are bound to that.
pub fn start(function: &mut Function, declarations: &Declarations, analyses: &mut Analyses) {
    function.settle_locals(&declarations.debug);
    if !function.has_locals() {
        return;
    }
    super::rename::drop_unavailable(function, analyses);
    let mut debug = function.debug.take().expect("the function has locals");
    let mut assignments = Assignments::default();
    for local in debug.locals.ids() {
        let Home::Value(address) = debug.locals[local].home else { continue };
        debug.locals[local].home = Home::None;
        let variable = Variable(assignments.variable_count as u32);
        assignments.variable_count += 1;
        assignments.meanings.push((variable, meaning(local, 0, 8)));
        let is_instruction = function.block_of(address).is_some() && function[address].op != Opcode::Param;
        let block = function.block_of(address).or(function[address].op.is_constant().then_some(Block::ENTRY));
        let after = if is_instruction { address } else { Value::NONE };
        assignments.events.extend(block.map(|block| (block, (after, variable, address))));
    }
    function.debug = Some(debug);
    assignments.bind(function, None, analyses);
}

/// A parameter that is passed by its address has a home once inlining shows that address to be a slot's.
fn house_parameters(function: &mut Function, declarations: &Declarations) {
    let is_candidate = |local: &LocalData| {
        local.is_indirect
            && local.home == Home::None
            && declarations.debug.variable(local.variable).kind == VariableKind::Parameter
    };
    let Some(mut debug) = function.debug.take_if(|debug| debug.locals.iter().any(is_candidate)) else { return };
    let mut homes = IdVec::<Local, Option<Home>>::filled(debug.locals.len(), None);
    for binding in debug.all_bindings() {
        let node = match binding.held {
            Held::Value(value) => function[function.resolve(value)],
            Held::Constant(constant) => debug.constants[constant],
            Held::Nothing => continue,
        };
        let is_in_slot =
            node.op == Opcode::SlotAddr && (0..=function.slots[node.slot()].size).contains(&(node.offset() as u32));
        let home = if is_in_slot { Home::Slot(node.slot(), node.offset() as u32) } else { Home::None };
        homes[binding.local] =
            Some(if homes[binding.local].is_none_or(|known| known == home) { home } else { Home::None });
    }
    for (local, home) in debug.locals.iter_mut().zip(homes).filter(|(local, _)| is_candidate(local)) {
        if let Some(home @ Home::Slot(..)) = home {
            (local.home, local.is_indirect) = (home, false);
        }
    }
    debug.unbind_housed();
    function.debug = Some(debug);
}

fn meaning(local: Local, offset: u16, size: u8) -> Binding {
    Binding { local, offset, size, held: Held::Value(Value::NONE) }
}

impl Assignments {
    /// Takes the locals out of the slots that are being promoted. `pieces_of` gives each of a slot's variables with its
    /// bytes, lowest first.
    pub fn of_promotion<Pieces: Iterator<Item = (Variable, Range<u32>)>>(
        function: &mut Function,
        declarations: &Declarations,
        variable_count: usize,
        pieces_of: impl Fn(Slot) -> Pieces,
    ) -> Option<Self> {
        let mut meanings = Vec::new();
        house_parameters(function, declarations);
        let debug = function.debug.as_mut()?;
        for id in debug.locals.ids() {
            let local = &mut debug.locals[id];
            let Home::Slot(slot, start) = local.home else { continue };
            let size = if local.is_indirect { 8 } else { declarations.debug.size_of(local.variable) };
            let end = u64::from(start).saturating_add(size);
            for (variable, bytes) in pieces_of(slot) {
                local.home = Home::None;
                let offset = bytes.start.checked_sub(start).and_then(|offset| u16::try_from(offset).ok());
                if let Some(offset) = offset.filter(|_| u64::from(bytes.start) < end) {
                    let size = end.min(bytes.end.into()) - u64::from(bytes.start);
                    meanings.push((variable, meaning(id, offset, size as u8)));
                }
            }
        }
        (!meanings.is_empty()).then_some(Self { meanings, events: Vec::new(), variable_count })
    }

    /// Notes the assignments that `ssa` has been given since the last call, in place of an access that is now removed.
    pub fn note(&mut self, function: &Function, ssa: &SsaBuilder, access: Value) {
        let after = function.previous(access).unwrap_or_default();
        let new = &ssa.assignments()[self.events.len()..];
        self.events.extend(new.iter().map(|&(variable, (block, value))| (block, (after, variable, value))));
    }

    /// Adds the bindings, once `ssa` has finished.
    pub fn bind(mut self, function: &mut Function, ssa: Option<&SsaBuilder>, analyses: &mut Analyses) {
        if self.meanings.is_empty() {
            return;
        }
        let (mut meanings, mut blocks, mut events) = (Groups::default(), Groups::default(), Groups::default());
        meanings.rebuild(self.variable_count, &self.meanings);
        let (cfg, dominators) = analyses.dominators(function);
        self.events.retain(|&(block, (_, variable, _))| !meanings[variable].is_empty() && cfg.is_reachable(block));
        blocks.rebuild(self.variable_count, &self.events.iter().map(|it| (it.1.1, it.0)).collect::<Vec<_>>());
        let joins = find_joins(&blocks, self.variable_count, ssa, function, (cfg, dominators));
        // A block's own assignments are keyed by the block, and the others by the instruction that they follow.
        let key = |&(block, (after, variable, value)): &(Block, (Value, Variable, Value))| {
            (after.some().unwrap_or(Value(function.value_count() as u32 + block.0)), (variable, value))
        };
        let first_block_key = function.value_count() as u32;
        let keyed: Vec<_> = self.events.iter().map(key).collect();
        events.rebuild(function.value_count() + function.blocks().len(), &keyed);

        let (mut rebinder, mut state, mut saved) = (Rebinder::default(), Vec::new(), Vec::new());
        let mut exits = IdVec::<Block, Range<usize>>::filled(function.blocks().len(), 0..0);
        for &block in dominators.preorder() {
            state.clear();
            state.extend_from_slice(&saved[dominators.immediate(block).map_or(0..0, |above| exits[above].clone())]);
            rebinder.forget();
            let at_start = joins[block].iter().chain(&events[Value(first_block_key + block.0)]);
            at_start.for_each(|&(variable, value)| assign(&mut state, &meanings[variable], value));
            let mut cursor = function.first(block);
            while let Some(inst) = cursor {
                cursor = function.next(inst);
                // Where a store has been dropped, those that are left do not tell all.
                if !function.context(inst).is_stale {
                    rebinder.rebind(function, inst, |_, list| list.extend_from_slice(&state));
                }
                for &(variable, value) in &events[inst] {
                    assign(&mut state, &meanings[variable], value);
                    rebinder.forget();
                }
            }
            if dominators.subtree(block).len() > 1 {
                exits[block] = saved.len()..saved.len() + state.len();
                saved.extend_from_slice(&state);
            }
        }
    }
}

/// Gives the bytes of some locals a value, or none.
fn assign(state: &mut Vec<Binding>, meanings: &[Binding], value: Value) {
    for meaning in meanings {
        state.retain(|binding| (binding.local, binding.offset) != (meaning.local, meaning.offset));
        if value != Value::NONE {
            if state.len() == Bindings::MOST {
                state.remove(0);
            }
            state.push(Binding { held: Held::Value(value), ..*meaning });
        }
    }
}
