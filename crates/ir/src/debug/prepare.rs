//! Gets a module and its functions ready for compiling with debug information.

use super::{
    Body, Call, Context, Home, Info, Language, SourceFunction, SourceVariable, VariableId, VariableKind, verify,
};
use crate::{
    Block, Flags, Function, Module, Node, Opcode, Slot, SlotData, SourceLocation, Symbol, Type, Value, VerifyError,
};
use rustc_hash::FxHashSet;

/// Where a variable is in the frame record of its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordPlace {
    /// Bytes from the start of the record.
    pub offset: u32,
    /// Whether the record holds its address.
    pub is_indirect: bool,
}

impl Info {
    /// Whether the module says anything of the source program.
    pub fn is_empty(&self) -> bool {
        self.units.is_empty() && self.types.is_empty()
    }

    /// Whether there is any variable.
    #[inline]
    pub fn has_variables(&self) -> bool {
        !self.variables.is_empty()
    }

    /// The size of a variable, or 0 if it is not fixed, once [`Module::complete_description`] has run.
    pub fn size_of(&self, variable: VariableId) -> u64 {
        match self.variable(variable) {
            SourceVariable { kind: VariableKind::StaticLink, .. } => 8,
            SourceVariable { ty, .. } => self.type_sizes.get(*ty).copied().unwrap_or(0),
        }
    }

    /// Whether a variable is a pointer or contains one, once [`Module::complete_description`] has run.
    pub fn has_pointer(&self, variable: VariableId) -> bool {
        self.type_has_pointer.get(self.variable(variable).ty) == Some(&true)
    }

    /// Where nested functions find a variable, once [`Module::complete_description`] has run.
    pub fn record_place(&self, variable: VariableId) -> Option<RecordPlace> {
        *self.record_places.get(variable)?
    }
}

impl Module {
    /// Describes each function that has no description by its symbol's name, and notes what the frame
    /// records hold, since their functions may be optimized away. A compile with debug information starts with this.
    pub fn complete_description(&mut self) -> Result<(), VerifyError> {
        self.declarations.debug.type_sizes = verify::check_types(&self.declarations.debug)
            .map_err(|message| VerifyError::of_symbol(&self.declarations, Symbol::NONE, message))?;
        self.declarations.debug.type_has_pointer = self.declarations.debug.find_pointers().expect("types are checked");
        let mut has_unit = false;
        for id in self.functions.ids() {
            let function = &self.functions[id];
            // One without locations may get some from what is inlined into it.
            let nowhere = self.declarations.files.ids().next().map(|file| SourceLocation { file, line: 0, column: 0 });
            let Some(at) = function.locations.first().copied().or(nowhere).filter(|_| function.debug.is_none()) else {
                continue;
            };
            let name = self.declarations.symbols[function.symbol].name().to_owned();
            if !std::mem::replace(&mut has_unit, true) {
                self.describe_unit(Language::C, "", at.file)?;
            }
            let mut body = Body::new(self.describe_function(SourceFunction::new(name, at))?);
            body.is_inferred = true;
            self.functions[id].debug = Some(body);
        }
        let info = &mut self.declarations.debug;
        info.record_places.grow(info.variables.len(), None);
        for body in self.functions.iter().filter_map(|function| function.debug.as_ref()) {
            for local in body.locals.iter().filter(|local| local.call == Call::NONE) {
                if let Home::Slot(slot, offset) = local.home
                    && slot == body.record
                {
                    info.record_places[local.variable] = Some(RecordPlace { offset, is_indirect: local.is_indirect });
                }
            }
        }
        Ok(())
    }
}

impl Function {
    /// Moves the locals whose address has turned out to be a slot's into that slot, and marks the prologue.
    pub fn settle_locals(&mut self, info: &Info) {
        let Some(mut body) = self.debug.take_if(|body| !body.is_inferred) else { return };
        for local in body.locals.iter_mut() {
            let Home::Value(address) = local.home else { continue };
            let address = self.resolve(address);
            local.home = Home::Value(address);
            if let Some((slot, offset)) = self.slot_place(address, 0) {
                (local.home, local.is_indirect) = (Home::Slot(slot, offset), false);
            }
        }
        let is_parameter = |variable| info.variable(variable).kind == VariableKind::Parameter;
        let homes = body.locals.iter().filter(|local| is_parameter(local.variable)).map(|local| local.home).collect();
        let (at, last) = (info.function(body.scope).at, self.last_of_prologue(homes));
        self.debug = Some(body);
        let location = self.add_location_in(at, Context { is_prologue: true, ..Context::default() });
        let mut cursor = last;
        while let Some(inst) = cursor {
            self.set_location(inst, location);
            cursor = self.previous(inst);
        }
    }

    /// The last store in the entry block that puts a parameter in the frame, before any call.
    fn last_of_prologue(&self, mut unwritten: FxHashSet<Home>) -> Option<Value> {
        let is_parameter = |value: Value| self[value].op == Opcode::Param;
        let mut last = None;
        for inst in self.insts(Block::ENTRY).take_while(|&inst| !self[inst].op.is_call()) {
            let node = self[inst];
            let offset = match node.op {
                Opcode::Store => node.offset(),
                Opcode::Copy => 0,
                _ => continue,
            };
            let Some((slot, offset)) = self.slot_place(node.first(), offset) else { continue };
            let is_first_write = unwritten.remove(&Home::Slot(slot, offset));
            let is_converted = matches!(*self.operands(node.second()), [only] if is_parameter(only))
                && self[node.second()].op != Opcode::Load;
            if is_first_write || node.op == Opcode::Store && (is_parameter(node.second()) || is_converted) {
                last = Some(inst);
            }
        }
        last
    }

    /// The slot and the offset that an address plus an offset is known to be.
    fn slot_place(&self, mut address: Value, offset: i32) -> Option<(Slot, u32)> {
        let mut offset = i64::from(offset);
        if let Some(sum) = self.as_op(address, Opcode::Iadd) {
            (address, offset) = (sum.first(), offset.checked_add(self.as_signed(sum.second())?)?);
        }
        let node = self.as_op(address, Opcode::SlotAddr)?;
        let offset = u32::try_from(offset.checked_add(node.offset().into())?).ok()?;
        (offset <= self.slots[node.slot()].size).then_some((node.slot(), offset))
    }

    /// For code that is not optimized: keeps in the frame every address that a local is found by. A slot that is
    /// aligned beyond `stack_alignment` is found by its address too.
    pub fn pin_locals(&mut self, info: &Info, stack_alignment: u32) {
        if self.debug.as_ref().is_none_or(|body| body.is_inferred) {
            return;
        }
        self.settle_locals(info);
        let mut body = self.debug.take().expect("the function is described");
        for local in body.locals.iter_mut() {
            let address = match local.home {
                Home::Value(address) => address,
                Home::Slot(slot, offset) if self.slots[slot].alignment > stack_alignment && !local.is_indirect => {
                    self.intern(Node::slot_addr(Type::I64, slot, offset as i32))
                }
                _ => continue,
            };
            let slot = self.slots.push(SlotData { size: 8, alignment: 8 });
            let keeper = self.intern(Node::slot_addr(Type::I64, slot, 0));
            self.insert_after_definition(address, Node::store(keeper, 0, address));
            (local.home, local.is_indirect) = (Home::Slot(slot, 0), true);
        }
        self.debug = Some(body);
    }

    /// A jump may need no instruction, so a line with only a `goto` gets a load that a breakpoint can stand on.
    /// This comes before any pass makes jumps, whose lines would let `-g` change the code.
    pub fn give_jumps_code(&mut self) {
        if self.debug.as_ref().is_none_or(|body| body.is_inferred) {
            return;
        }
        let line_of = |inst| self.locations.get(self.location(inst)).map(|at| (at.file, at.line));
        let insts = || self.blocks().flat_map(|block| self.insts(block));
        let with_code: FxHashSet<_> =
            insts().filter(|&inst| self[inst].op != Opcode::Jump).filter_map(line_of).collect();
        let bare: Vec<Value> =
            insts().filter(|&inst| line_of(inst).is_some_and(|it| !with_code.contains(&it))).collect();
        if !bare.is_empty() {
            let slot = self.slots.push(SlotData { size: 4, alignment: 4 });
            let address = self.intern(Node::slot_addr(Type::I64, slot, 0));
            let load = Node::load(Type::I32, address, 0).with_flags(Flags::VOLATILE);
            bare.into_iter().for_each(|jump| _ = self.insert_before(jump, load));
        }
    }

    /// What a binding's value stands for now. The low bytes of a truncation that has been removed are its operand's.
    #[inline]
    pub fn resolve_held(&self, mut value: Value) -> Value {
        loop {
            value = self.resolve(value);
            if self[value].op != Opcode::Trunc || self.block_of(value).is_some() {
                return value;
            }
            value = self[value].first();
        }
    }
}
