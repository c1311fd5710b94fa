//! Writes the entries of functions, with their blocks, their inlined calls and their variables.

use super::Compiled;
use super::instances::{Instance, instances};
use super::unit::UnitWriter;
use gimli::write::{AttributeValue, Expression, UnitEntryId};
use rustc_hash::FxHashMap;
use tinsmith_ir::debug::{Call, Local, Scope, VariableId, VariableKind};

/// `gimli` and debuggers recurse over entries, so scopes that are nested deeper are left out.
const DEEPEST_ENTRY: usize = 400;

/// A compiled function, and its locals by their call and their variable.
pub struct Frame<'a> {
    pub function: Compiled<'a>,
    pub locals: FxHashMap<(Call, VariableId), Local>,
}

/// The frames of a unit's functions, in the order of their scopes.
pub type Frames<'a> = [Frame<'a>];

impl UnitWriter<'_> {
    pub fn functions(&mut self, functions: &[Compiled<'_>]) {
        self.cover(functions);
        let mut frames = Vec::with_capacity(functions.len());
        for &function in functions {
            let locals = function.code.locals.entries().map(|(id, local)| ((local.call, local.variable), id));
            frames.push(Frame { function, locals: locals.collect() });
        }
        // A scope comes after those around it.
        frames.sort_by_key(|frame| frame.function.code.scope);
        // The entry for each scope of a function's own code, and how deep it is.
        let mut placed: FxHashMap<Scope, (UnitEntryId, usize)> = FxHashMap::default();
        let (info, mut entries) = (self.info, Vec::new());
        for frame in &frames {
            let parent_of = |scope: &Scope| info.scopes()[*scope].parent;
            let around = std::iter::successors(parent_of(&frame.function.code.scope), parent_of);
            let outer = around.take(DEEPEST_ENTRY).find_map(|scope| placed.get(&scope));
            let (parent, depth) = outer.map_or((self.unit.root(), 0), |&(entry, depth)| (entry, depth + 1));
            entries.clear();
            for instance in instances(info, frame.function.code) {
                let (parent, depth) = (entries.get(instance.parent).copied().unwrap_or(parent), depth + instance.depth);
                let is_shown = instance.depth == 0 || depth < DEEPEST_ENTRY;
                let entry = if is_shown { self.instance(parent, frame, &instance, &frames) } else { parent };
                if instance.call == Call::NONE && depth < DEEPEST_ENTRY {
                    placed.insert(instance.scope, (entry, depth));
                }
                entries.push(entry);
            }
        }
    }

    fn instance(
        &mut self,
        parent: UnitEntryId,
        frame: &Frame<'_>,
        instance: &Instance,
        frames: &Frames<'_>,
    ) -> UnitEntryId {
        let (&Instance { scope, call, .. }, code) = (instance, frame.function.code);
        let is_function = self.info.scopes()[scope].function.is_some();
        let entry = match code.calls.get(call) {
            _ if !is_function => self.unit.add(parent, gimli::DW_TAG_lexical_block),
            None => self.own_function(parent, frame.function),
            Some(data) => {
                let origin = AttributeValue::UnitRef(self.abstract_function(scope));
                let entry = self.unit.add(parent, gimli::DW_TAG_inlined_subroutine);
                self.set(entry, gimli::DW_AT_abstract_origin, origin);
                self.set_place(
                    entry,
                    data.at,
                    [gimli::DW_AT_call_file, gimli::DW_AT_call_line, gimli::DW_AT_call_column],
                );
                entry
            }
        };
        self.set_extent(entry, frame.function, &instance.stretches);
        for &id in &self.program.variables[scope] {
            if self.info.variable(id).kind == VariableKind::StaticLink {
                continue;
            }
            let child = self.variable(entry, id);
            self.place(child, frame, instance, call, id);
        }
        if is_function && self.info.scopes()[scope].parent.is_some() {
            self.nest(entry, frame, instance, frames);
        }
        if is_function {
            self.hide_stale_globals(entry, frame.function, instance);
        }
        entry
    }

    pub fn place(
        &mut self,
        entry: UnitEntryId,
        frame: &Frame<'_>,
        within: &Instance,
        call: Call,
        variable: VariableId,
    ) {
        if let Some(&local) = frame.locals.get(&(call, variable)) {
            self.set_location(entry, (frame.function, within), local, &[], self.info.size_of(variable));
        }
    }

    fn declare_function(&mut self, parent: UnitEntryId, scope: Scope) -> UnitEntryId {
        let (entry, function) = (self.unit.add(parent, gimli::DW_TAG_subprogram), self.info.function(scope));
        self.set_name(entry, &function.name);
        self.set_declaration(entry, Some(function.at));
        self.set_type(entry, function.result);
        // A function that is not described may take any arguments.
        if !self.program.variables[scope].is_empty() {
            self.set(entry, gimli::DW_AT_prototyped, AttributeValue::FlagPresent);
        }
        entry
    }

    fn own_function(&mut self, parent: UnitEntryId, function: Compiled<'_>) -> UnitEntryId {
        let (entry, module) = (self.declare_function(parent, function.code.scope), self.program.module);
        if module.declarations.symbols[module.functions[function.id].symbol].is_shared() {
            self.set(entry, gimli::DW_AT_external, AttributeValue::FlagPresent);
        }
        let mut base = Expression::new();
        base.op(gimli::DW_OP_call_frame_cfa);
        self.set(entry, gimli::DW_AT_frame_base, AttributeValue::Exprloc(base));
        entry
    }

    /// The entry that inlined calls refer to. Each of those has its own entries for its variables.
    pub fn abstract_function(&mut self, scope: Scope) -> UnitEntryId {
        if let Some(&known) = self.abstract_functions.get(&scope) {
            return known;
        }
        let entry = self.declare_function(self.unit.root(), scope);
        self.set(entry, gimli::DW_AT_inline, AttributeValue::Inline(gimli::DW_INL_inlined));
        self.abstract_functions.insert(scope, entry);
        entry
    }
}
