//! Writes the entries of functions, with their blocks, their inlined calls and their variables.
//!
//! A debugger finds the variables around a nested function by its static link, but only if one expression gives that
//! throughout the function, and never from an inlined call. So in optimized code a nested function lists them itself.
//! It does in Pascal too, where GDB's expressions ignore the link and would read the wrong frame.

use super::Compiled;
use super::instances::{Instance, instances};
use super::unit::UnitWriter;
use gimli::write::{AttributeValue, Expression, UnitEntryId};
use rustc_hash::{FxHashMap, FxHashSet};
use tinsmith_ir::debug::{Call, Language, Local, RecordPlace, Scope, VariableId, VariableKind};
use tinsmith_machine::debug::{DebugCode, Piece, Site};

/// `gimli` and debuggers recurse over entries, so scopes that are nested deeper are left out.
const DEEPEST_ENTRY: usize = 400;
/// A nested function that lists them looks at this many of the variables and scopes around it, nearest first.
const MOST_OUTER_VARIABLES: usize = 256;

/// The function in hand, and its locals by their call and their variable.
struct Frame<'a> {
    function: Compiled<'a>,
    locals: FxHashMap<(Call, VariableId), Local>,
    /// The variables of earlier functions that are at a fixed distance from their frame record.
    beside_records: &'a FxHashMap<VariableId, Step>,
}

/// Where a variable is, from the frame record of its function.
#[derive(Clone, Copy)]
struct Step {
    offset: i64,
    is_indirect: bool,
}

impl From<RecordPlace> for Step {
    fn from(place: RecordPlace) -> Self {
        Self { offset: place.offset.into(), is_indirect: place.is_indirect }
    }
}

/// The variables of unoptimized code that has a frame record. Each stays in one place of the same frame.
fn beside_record(code: &DebugCode) -> impl Iterator<Item = (VariableId, Step)> {
    code.locals.entries().filter_map(|(id, local)| {
        let record = code.record.filter(|_| !code.is_optimized && local.call == Call::NONE)?;
        let [span] = &code.spans[id][..] else { return None };
        let [Piece { site: Site::Frame(offset), .. }] = span.pieces[..] else { return None };
        Some((local.variable, Step { offset: i64::from(offset) - i64::from(record), is_indirect: local.is_indirect }))
    })
}

impl UnitWriter<'_> {
    pub fn functions(&mut self, functions: &[Compiled<'_>]) {
        self.cover(functions);
        let mut functions = functions.to_vec();
        // A scope comes after those around it.
        functions.sort_by_key(|function| function.code.scope);
        // For each scope of a function's own code: its entry, how deep that is, and where the frame record is.
        let mut placed: FxHashMap<Scope, (UnitEntryId, usize, Option<i32>)> = FxHashMap::default();
        let mut beside_records = FxHashMap::default();
        for function in functions {
            beside_records.extend(beside_record(function.code));
            let (code, info) = (function.code, self.info);
            let around = std::iter::successors(info.scopes()[code.scope].parent, |&scope| info.scopes()[scope].parent);
            let outer = around.take(DEEPEST_ENTRY).find_map(|scope| Some((scope, *placed.get(&scope)?)));
            let (parent, depth) = outer.map_or((self.unit.root(), 0), |(_, (entry, depth, _))| (entry, depth + 1));
            let locals = code.locals.entries().map(|(id, local)| ((local.call, local.variable), id)).collect();
            let (frame, mut entries) = (Frame { function, locals, beside_records: &beside_records }, Vec::new());
            for instance in instances(info, code) {
                let parent = entries.get(instance.parent).copied().unwrap_or(parent);
                let is_shown = instance.depth == 0 || depth + instance.depth < DEEPEST_ENTRY;
                let entry = if is_shown { self.instance(parent, &frame, &instance) } else { parent };
                if instance.call == Call::NONE && depth + instance.depth < DEEPEST_ENTRY {
                    placed.insert(instance.scope, (entry, depth + instance.depth, code.record));
                }
                entries.push(entry);
            }
            let owner = |scope: Scope| info.scopes()[scope].owner;
            if let Some((scope, (.., Some(record)))) = outer
                && info.scopes()[code.scope].parent.map(owner) == Some(owner(scope))
            {
                self.set_static_link(entries[0], &frame, record);
            }
        }
    }

    fn instance(&mut self, parent: UnitEntryId, frame: &Frame<'_>, instance: &Instance) -> UnitEntryId {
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
            let child = match self.abstract_parameters.get(&id) {
                _ if self.info.variable(id).kind == VariableKind::StaticLink => continue,
                Some(&origin) if call != Call::NONE => {
                    let child = self.unit.add(entry, gimli::DW_TAG_formal_parameter);
                    self.set(child, gimli::DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
                    child
                }
                _ => self.variable(entry, id),
            };
            self.place(child, frame, call, id);
        }
        let is_pascal = self.info.units()[self.info.scopes()[scope].unit].language == Language::PASCAL;
        if is_function
            && (code.is_optimized || call != Call::NONE || is_pascal)
            && self.info.scopes()[scope].parent.is_some()
        {
            self.outer_variables(entry, frame, instance);
        }
        entry
    }

    fn place(&mut self, entry: UnitEntryId, frame: &Frame<'_>, call: Call, variable: VariableId) {
        if let Some(&local) = frame.locals.get(&(call, variable)) {
            self.set_location(entry, frame.function, local, &[], self.info.size_of(variable));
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

    fn abstract_function(&mut self, scope: Scope) -> UnitEntryId {
        if let Some(&known) = self.abstract_functions.get(&scope) {
            return known;
        }
        let entry = self.declare_function(self.unit.root(), scope);
        self.set(entry, gimli::DW_AT_inline, AttributeValue::Inline(gimli::DW_INL_inlined));
        self.abstract_functions.insert(scope, entry);
        for &id in
            self.program.variables[scope].iter().filter(|&&id| self.info.variable(id).kind == VariableKind::Parameter)
        {
            let parameter = self.variable(entry, id);
            self.abstract_parameters.insert(id, parameter);
            self.variables.insert(id, None);
        }
        entry
    }

    fn static_link_of(&self, function: Scope) -> Option<VariableId> {
        self.program.variables[function]
            .iter()
            .copied()
            .find(|&id| self.info.variable(id).kind == VariableKind::StaticLink)
    }

    /// The link is to the record, and DWARF asks for the frame base of the function that has it.
    fn set_static_link(&mut self, entry: UnitEntryId, frame: &Frame<'_>, record: i32) -> Option<()> {
        let code = Some(frame.function.code).filter(|code| !code.is_optimized)?;
        let local = *frame.locals.get(&(Call::NONE, self.static_link_of(code.scope)?))?;
        let [span] = &code.spans[local][..] else { return None };
        let route = [0, -i64::from(record)];
        let expression = self.follow(&span.pieces, &route[usize::from(!code.locals[local].is_indirect)..])?;
        self.set(entry, gimli::DW_AT_static_link, AttributeValue::Exprloc(expression));
        Some(())
    }

    /// Lists the variables around a nested function among its own.
    fn outer_variables(&mut self, entry: UnitEntryId, frame: &Frame<'_>, instance: &Instance) {
        let (info, code, variables) = (self.info, frame.function.code, &self.program.variables);
        let name_of = |id: &VariableId| info.variable(*id).name.as_str();
        let mut taken: FxHashSet<&str> = variables[instance.scope].iter().map(name_of).collect();
        let link_in = |this: &Self, function, call| frame.locals.get(&(call, this.static_link_of(function)?)).copied();
        // The way to the record of the function in hand, and that function's own call, if it is among our callers.
        let mut way = link_in(self, instance.scope, instance.call).map(|link| (link, Vec::new()));
        let (mut own_call, mut inner, mut budget) = (Some(instance.call), instance.scope, MOST_OUTER_VARIABLES);
        while let Some(scope) = info.scopes()[inner].parent.filter(|_| budget > 0) {
            let function = info.scopes()[scope].owner;
            if info.scopes()[inner].function.is_some() {
                let caller = |call: &Call| code.calls.get(*call).map(|data| data.parent);
                let is_its = |call: &Call| code.calls.get(*call).map_or(code.scope, |data| data.callee) == function;
                own_call = std::iter::successors(own_call.as_ref().and_then(caller), caller).find(is_its);
            }
            for &id in variables[scope].iter().take(budget) {
                let variable = info.variable(id);
                if variable.kind == VariableKind::StaticLink || !taken.insert(&variable.name) {
                    continue;
                }
                let child = self.outer_variable(entry, id);
                let beside = || frame.beside_records.get(&id).copied();
                match (own_call, &way, info.record_place(id).map(Step::from).or_else(beside)) {
                    (Some(call), ..) => self.place(child, frame, call, id),
                    (None, Some((link, steps)), Some(place)) => {
                        self.set_location(child, frame.function, *link, &extended(steps, place), 0);
                    }
                    _ => {}
                }
            }
            budget = budget.saturating_sub(1 + variables[scope].len());
            if scope == function {
                let stored = self.static_link_of(function).and_then(|link| info.record_place(link)).map(Step::from);
                way = match own_call {
                    Some(call) => link_in(self, function, call).map(|link| (link, Vec::new())),
                    None => way.zip(stored).map(|((link, steps), place)| (link, extended(&steps, place))),
                };
            }
            inner = scope;
        }
    }

    fn outer_variable(&mut self, parent: UnitEntryId, id: VariableId) -> UnitEntryId {
        let variable = self.info.variable(id);
        if let VariableKind::Global(_) = variable.kind {
            return self.variable(parent, id);
        }
        let entry = self.unit.add(parent, gimli::DW_TAG_variable);
        self.set_name(entry, &variable.name);
        self.set_type(entry, Some(variable.ty));
        self.set(entry, gimli::DW_AT_artificial, AttributeValue::FlagPresent);
        entry
    }
}

/// The steps to what a record holds, given those to the place that holds the record's address.
fn extended(steps: &[i64], place: Step) -> Vec<i64> {
    steps.iter().copied().chain([place.offset]).chain(place.is_indirect.then_some(0)).collect()
}
