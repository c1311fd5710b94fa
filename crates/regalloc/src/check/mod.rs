//! Checks in linear time that every operand's register holds the right value, and so that no two share one.
//!
//! The scan states what each register holds where each block starts. Replaying a block from that statement must find
//! each use in place, and must end in a state that makes the statements of its successors true. What is loaded from a
//! slot is taken on trust here, and followed by [`symbolically`].

mod symbolic;
#[cfg(test)]
mod tests;

pub use symbolic::symbolically;

use crate::{Allocation, Constraint, Instruction, Move, Operand, Place, Program, Register, RegisterSet, Role, Virtual};
use tinsmith_graph::{Block, Edge, IdVec};

/// A wrong allocation, which is always a fault of the compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{value} is not in {place:?} at position {position} in {block}")]
pub struct CheckError {
    /// The value that was expected.
    pub value: Virtual,
    /// Where it was expected.
    pub place: Place,
    /// The block.
    pub block: Block,
    /// The position.
    pub position: u32,
}

/// What the registers hold.
#[derive(Clone, Copy)]
pub struct Contents {
    registers: [Virtual; Register::COUNT],
    borrowed: Virtual,
}

impl Contents {
    #[inline]
    pub fn at_start(allocation: &Allocation, block: Block) -> Self {
        let mut contents = Self { registers: [Virtual::NONE; Register::COUNT], borrowed: Virtual::NONE };
        for resident in allocation.residents(&allocation.entries[block]) {
            contents.registers[resident.register.index()] = resident.value;
        }
        contents
    }

    pub fn register_of(&self, value: Virtual) -> Option<Register> {
        RegisterSet::ALL.iter().find(|register| self.registers[register.index()] == value)
    }

    /// Follows what an instruction destroys and writes.
    #[inline]
    pub fn run(&mut self, program: &Program, instruction: Instruction, places: &[Place]) -> Result<(), Fault> {
        if instruction.is_call {
            program.call_clobbers.iter().for_each(|each| self.registers[each.index()] = Virtual::NONE);
        }
        Placed::new(program, instruction, places).check_defs(|register, value| self.registers[register.index()] = value)
    }

    #[inline]
    fn holds(&self, place: Place, value: Virtual) -> bool {
        !matches!(place, Place::Register(register) if self.registers[register.index()] != value)
    }

    /// Tells whether the move's source holds what the move says.
    #[inline]
    pub fn apply(&mut self, each: &Move) -> bool {
        let value = match each.from {
            Place::Register(register) => self.registers[register.index()],
            _ => each.value.some().unwrap_or(self.borrowed),
        };
        match each.to {
            Place::Register(register) => self.registers[register.index()] = value,
            _ if each.value == Virtual::NONE => self.borrowed = value,
            _ => {}
        }
        each.value == Virtual::NONE || each.value == value
    }
}

#[derive(Default)]
pub struct Checker {
    /// For each parameter, the last edge to bind it and that edge's argument.
    bindings: IdVec<Virtual, (Edge, Virtual)>,
}

impl Checker {
    pub fn check_registers(&mut self, program: &Program, allocation: &Allocation) -> Result<(), CheckError> {
        self.bindings.reset(program.values.len(), (Edge::NONE, Virtual::NONE));
        let mut moves = allocation.moves_from(0);
        for (block, data) in program.blocks.entries() {
            let mut contents = Contents::at_start(allocation, block);
            let fault_at = |position| move |(value, place)| CheckError { value, place, block, position };
            let mut replay_moves_at = |contents: &mut Contents, position| {
                std::iter::from_fn(|| moves.next_at(position))
                    .try_for_each(|each| replay(contents, std::slice::from_ref(each)))
            };
            for (position, &instruction) in program.instructions_of(block) {
                let places = &allocation.places[instruction.operands()];
                let placed = Placed::new(program, instruction, places);
                replay_moves_at(&mut contents, position).map_err(fault_at(position))?;
                placed.check_uses(|place, value| contents.holds(place, value)).map_err(fault_at(position))?;
                contents.run(program, instruction, places).map_err(fault_at(position))?;
            }
            let exit = program.exit(block);
            replay_moves_at(&mut contents, exit).map_err(fault_at(exit))?;
            for edge in data.edges {
                self.check_edge(program, allocation, &contents, edge).map_err(fault_at(exit))?;
            }
        }
        Ok(())
    }

    #[inline]
    fn check_edge(
        &mut self,
        program: &Program,
        allocation: &Allocation,
        contents: &Contents,
        edge: Edge,
    ) -> Result<(), Fault> {
        let mut after_moves;
        let mut contents = contents;
        if let moves @ [_, ..] = allocation.moves_on(edge) {
            after_moves = *contents;
            replay(&mut after_moves, moves)?;
            contents = &after_moves;
        }
        program.bindings(edge).for_each(|(param, arg)| self.bindings[param] = (edge, arg));
        for resident in allocation.residents(&allocation.entries[program.edges[edge].target]) {
            let (bound_by, arg) = self.bindings[resident.value];
            let (value, place) =
                (if bound_by == edge { arg } else { resident.value }, Place::Register(resident.register));
            if !contents.holds(place, value) {
                return Err((value, place));
            }
        }
        Ok(())
    }
}

type Fault = (Virtual, Place);

#[inline]
fn replay(contents: &mut Contents, moves: &[Move]) -> Result<(), Fault> {
    moves.iter().try_for_each(|each| if contents.apply(each) { Ok(()) } else { Err((each.value, each.from)) })
}

/// The operands of an instruction, with the places that they were given.
#[derive(Clone, Copy)]
struct Placed<'a> {
    operands: &'a [Operand],
    places: &'a [Place],
    use_count: usize,
}

impl<'a> Placed<'a> {
    #[inline]
    fn new(program: &'a Program, instruction: Instruction, places: &'a [Place]) -> Self {
        let operands = &program.operands[instruction.operands()];
        Self { operands, places, use_count: operands.len().min(instruction.use_count.into()) }
    }

    #[inline]
    fn check_uses(self, holds: impl Fn(Place, Virtual) -> bool) -> Result<(), Fault> {
        let Self { operands, places, use_count } = self;
        let is_swapped = || {
            operands.iter().any(|operand| operand.role == Role::CommutativeDef)
                && holds(places[0], operands[1].value)
                && holds(places[1], operands[0].value)
        };
        for index in 0..use_count {
            let (Operand { value, constraint, .. }, place) = (operands[index], places[index]);
            let is_allowed = match place {
                Place::Register(register) => allows(constraint, register),
                _ => constraint == Constraint::RegisterOrMemory,
            };
            if !(is_allowed && (holds(place, value) || index < 2 && is_swapped())) {
                return Err((value, place));
            }
        }
        Ok(())
    }

    #[inline]
    fn check_defs(self, mut write: impl FnMut(Register, Virtual)) -> Result<(), Fault> {
        let Self { operands, places, use_count } = self;
        for index in use_count..operands.len() {
            let (Operand { value, constraint, role, .. }, place) = (operands[index], places[index]);
            let suits_role = || match role {
                Role::Def => true,
                Role::EarlyDef => !places[..index].contains(&place),
                Role::TiedDef | Role::CommutativeDef => place == places[0],
                Role::Use => false,
            };
            match place {
                Place::Register(register) if allows(constraint, register) && suits_role() => write(register, value),
                _ => return Err((value, place)),
            }
        }
        Ok(())
    }
}

#[inline]
fn allows(constraint: Constraint, register: Register) -> bool {
    !matches!(constraint, Constraint::Fixed(fixed) if fixed != register)
}
