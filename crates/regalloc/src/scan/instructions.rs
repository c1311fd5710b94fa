//! Finds places for the operands of one instruction.

use super::Scan;
use crate::liveness::Span;
use crate::{Constraint, Instruction, Operand, Place, Register, RegisterSet, Role, ValueKind, Virtual};

const NOTHING: RegisterSet = RegisterSet::EMPTY;

/// The registers that the instruction in hand has claimed.
#[derive(Clone, Copy, Default)]
struct Claims {
    /// Read by the instruction, or written before it has read all its inputs.
    inputs: RegisterSet,
    outputs: RegisterSet,
    /// Inputs whose values end here.
    dying: RegisterSet,
}

impl Scan<'_> {
    #[inline]
    pub(super) fn instruction(&mut self, instruction: Instruction) {
        let first = instruction.first_operand as usize;
        let (uses, defs) = self.plan.program.uses_and_defs(instruction);
        let mut claims = Claims::default();
        let mut destroyed = if instruction.is_call { self.plan.program.call_clobbers } else { NOTHING };
        if instruction.has_fixed || instruction.is_call {
            destroyed =
                self.satisfy_fixed(&self.plan.program.operands[instruction.operands()], first, destroyed, &mut claims);
        }
        // A fixed use has its own copy by now.
        for operand in uses.iter().filter(|operand| !matches!(operand.constraint, Constraint::Fixed(_))) {
            if let Some(register) = self.register_of(operand.value) {
                claims.inputs |= register;
            }
        }
        let tied = defs.first().filter(|def| matches!(def.role, Role::TiedDef | Role::CommutativeDef));
        if let Some(def) = tied {
            self.place_tied(uses, def, first, &mut claims);
        } else {
            for (index, operand) in uses.iter().enumerate() {
                self.place_use(first + index, operand.value, operand.constraint, &mut claims);
            }
        }
        let first_def = first + uses.len();
        if defs.iter().any(|def| def.role == Role::EarlyDef) {
            self.place_early(defs, first_def, &mut claims);
        }
        self.release_all(claims.dying | destroyed);
        for (index, def) in defs.iter().enumerate() {
            let register = match self.output.places[first_def + index] {
                Place::Register(register) => register,
                _ => self.take_register(def.value, self.position + 1, claims.outputs, claims.dying),
            };
            claims.outputs |= register;
            self.output.places[first_def + index] = Place::Register(register);
            self.output.used |= register;
            if self.plan.liveness.lifetimes[def.value].hull.end > self.position + 1 {
                self.bind(register, def.value, true);
                self.spills.note_definition(def.value, register);
            }
        }
    }

    #[inline(never)]
    fn place_early(&mut self, defs: &[Operand], first: usize, claims: &mut Claims) {
        for (index, def) in defs.iter().enumerate() {
            if def.role == Role::EarlyDef && def.constraint == Constraint::Register {
                let register =
                    self.take_register(def.value, self.position + 1, claims.inputs | claims.outputs, NOTHING);
                claims.outputs |= register;
                self.output.places[first + index] = Place::Register(register);
            }
        }
    }

    #[inline(always)]
    fn place_use(&mut self, index: usize, value: Virtual, constraint: Constraint, claims: &mut Claims) {
        let survives = self.survives(value);
        let register = match (self.register_of(value), constraint) {
            (Some(register), _) => register,
            (None, Constraint::Fixed(_)) => return,
            (None, Constraint::RegisterOrMemory) if self.stays_in_memory(value, survives) => {
                self.output.places[index] = self.memory_of(value);
                return;
            }
            (None, _) => {
                let register = self.load(value, claims.inputs);
                claims.inputs |= register;
                register
            }
        };
        if !survives {
            claims.dying |= register;
        }
        if !matches!(constraint, Constraint::Fixed(_)) {
            self.output.places[index] = Place::Register(register);
        }
    }

    #[inline(never)]
    fn load(&mut self, value: Virtual, excluded: RegisterSet) -> Register {
        let register = self.take_register(value, self.position, excluded, NOTHING);
        self.emit(value, self.memory_of(value), register);
        self.bind(register, value, false);
        register
    }

    /// Whether a use should read a value from memory, since a register for it would serve no later use.
    fn stays_in_memory(&mut self, value: Virtual, survives: bool) -> bool {
        let data = self.plan.program.values[value];
        let is_full = (self.plan.registers.of_class(data.class) - self.occupied).is_empty();
        let has_home = self.plan.homes.of(value, self.position).is_some();
        data.kind != ValueKind::Constant && (!survives || is_full || !has_home && self.next_use_here(value).is_none())
    }

    /// Places the uses of an instruction that overwrites its first operand, and its result.
    fn place_tied(&mut self, uses: &[Operand], def: &Operand, first: usize, claims: &mut Claims) {
        let is_allowed = |&home: &Register| !(self.leads_to_early_exit && self.plan.registers.preserved.contains(home));
        let home = self.plan.homes.of(def.value, self.position + 1).filter(is_allowed);
        let mut source = uses[0].value;
        let mut second = uses.get(1).map(|operand| operand.value);
        if let (Role::CommutativeDef, Some(other)) = (def.role, &mut second)
            && self.merit_as_tied(*other, home) > self.merit_as_tied(source, home)
        {
            std::mem::swap(other, &mut source);
        }
        for (index, operand) in uses.iter().enumerate().skip(1) {
            let value = second.take().unwrap_or(operand.value);
            self.place_use(first + index, value, operand.constraint, claims);
        }
        let home_is_free = home.is_some_and(|home| !(self.occupied | claims.inputs).contains(home));
        let reusable = self.register_of(source).filter(|_| !self.survives(source));
        claims.dying |= reusable.map_or(NOTHING, Into::into);
        let register = reusable.filter(|_| !home_is_free).unwrap_or_else(|| {
            // If the inputs fill every register, the source goes to memory and its own becomes the copy.
            let own = self.register_of(source);
            let own = own.filter(|own| (self.plan.registers.of_class(own.class()) - claims.inputs).is_empty());
            let excluded = claims.inputs - own.map_or(NOTHING, Into::into);
            let register = self.take_register(def.value, self.position + 1, excluded, NOTHING);
            self.emit(source, self.place_of(source), register);
            register
        });
        claims.inputs |= register;
        claims.outputs |= register;
        self.output.places[first] = Place::Register(register);
        self.output.places[first + uses.len()] = Place::Register(register);
    }

    /// How good it is to overwrite this value with a result whose home is `home`.
    fn merit_as_tied(&mut self, value: Virtual, home: Option<Register>) -> u8 {
        match self.register_of(value) {
            Some(register) if !self.survives(value) => 2 + u8::from(Some(register) == home),
            Some(_) => 0,
            // Loading it makes the copy.
            None => 1,
        }
    }

    /// Clears the registers that the instruction insists on or destroys, and fills those that it reads.
    /// Returns the registers that it destroys.
    #[inline(never)]
    fn satisfy_fixed(
        &mut self,
        operands: &[Operand],
        first: usize,
        mut destroyed: RegisterSet,
        claims: &mut Claims,
    ) -> RegisterSet {
        // Registers whose contents are lost before the instruction reads its inputs.
        let mut overwritten = NOTHING;
        let (mut read_elsewhere, mut read_as_fixed) = (NOTHING, NOTHING);
        for (index, operand) in operands.iter().enumerate() {
            let current = self.register_of(operand.value).map_or(NOTHING, Into::into);
            let Constraint::Fixed(register) = operand.constraint else {
                read_elsewhere |= current;
                continue;
            };
            self.output.places[first + index] = Place::Register(register);
            if operand.role == Role::Use {
                self.scratch.parallel.add(operand.value, self.place_of(operand.value), Place::Register(register));
                read_as_fixed |= current;
            } else {
                destroyed |= register;
                claims.outputs |= register;
            }
            if operand.role != Role::Def {
                claims.inputs |= register;
                overwritten |= RegisterSet::from(register) - current;
            }
        }
        let mut freed = NOTHING;
        for register in (read_as_fixed - read_elsewhere).iter() {
            if !self.survives(self.holders[register.index()]) {
                freed |= register;
            }
        }
        self.release_all(freed);
        let blocked = destroyed | claims.inputs;
        for register in (self.occupied & (destroyed | overwritten)).iter() {
            let value = self.holders[register.index()];
            let must_leave = overwritten.contains(register);
            if self.survives(value) {
                self.rescue(register, blocked, must_leave);
            } else if must_leave {
                self.rescue(register, claims.inputs, must_leave);
            }
        }
        let (usable, position) = (self.paid_for(), self.position);
        let spare = usable - self.occupied - claims.inputs;
        let moves = &mut self.output.moves;
        self.scratch.parallel.resolve(self.plan.program, usable, spare, |each| moves.push((position, each)));
        self.output.used |= claims.inputs;
        destroyed
    }

    /// Moves the value in a register to a free one outside `blocked`, or else to its slot.
    fn rescue(&mut self, register: Register, blocked: RegisterSet, must_leave: bool) {
        let value = self.holders[register.index()];
        let free = (self.paid_for() & register.class().registers()) - self.occupied - blocked;
        let home = self.plan.homes.of(value, self.position).filter(|&home| free.contains(home));
        let is_dirty = self.dirty.contains(register);
        let refuge = home.or_else(|| {
            let last = self.next_use_here(value).unwrap_or(self.exit).min(self.position + super::LOOKAHEAD);
            let reserved = self.plan.homes.reserved(Span { start: self.position, end: last + 1 });
            (free - reserved).lowest().filter(|_| is_dirty)
        });
        if let Some(refuge) = refuge {
            self.scratch.parallel.add(value, Place::Register(register), Place::Register(refuge));
            self.release(register);
            self.bind(refuge, value, is_dirty);
        } else {
            self.clean(register);
            if must_leave {
                self.release(register);
            }
        }
    }
}
