//! Leads a debugger from a nested function to the variables around it.
//!
//! DWARF's way is the static link. GDB follows that only if one expression gives it throughout the function, never from
//! an inlined call, and not for Pascal's expressions. In those cases the nested function lists the variables itself.

use super::functions::{Frame, Frames};
use super::instances::Instance;
use super::unit::UnitWriter;
use gimli::write::{AttributeValue, UnitEntryId};
use rustc_hash::FxHashSet;
use tinsmith_ir::debug::{Call, Language, Local, Scope, VariableId, VariableKind};
use tinsmith_machine::debug::{Piece, Site};

/// A nested function looks at this many of the variables and scopes around it, nearest first.
const MOST_OUTER_VARIABLES: usize = 1024;

/// A local, and the route from it to the place that holds the address of a frame record.
type Way = (Local, Vec<i64>);

fn frame_of<'a>(frames: &'a Frames<'a>, function: Scope) -> Option<&'a Frame<'a>> {
    Some(&frames[frames.binary_search_by_key(&function, |frame| frame.function.code.scope).ok()?])
}

impl UnitWriter<'_> {
    pub fn nest(&mut self, entry: UnitEntryId, frame: &Frame<'_>, instance: &Instance, frames: &Frames<'_>) {
        let is_fixed = !frame.function.code.is_optimized && instance.call == Call::NONE;
        if instance.call == Call::NONE {
            // GDB finds a nested function by its name only if that is external, and has an entry at the top.
            self.set(entry, gimli::DW_AT_external, AttributeValue::FlagPresent);
            self.abstract_function(instance.scope);
        }
        if is_fixed {
            self.set_static_link(entry, frame, frames);
        }
        if !is_fixed || self.info.units()[self.info.scopes()[instance.scope].unit].language == Language::PASCAL {
            self.list_outer_variables(entry, frame, instance, frames);
        }
    }

    fn static_link_of(&self, function: Scope) -> Option<VariableId> {
        let is_link = |&id: &VariableId| self.info.variable(id).kind == VariableKind::StaticLink;
        self.program.variables[function].iter().copied().find(is_link)
    }

    fn way_from(&self, frame: &Frame<'_>, function: Scope, call: Call) -> Option<Way> {
        Some((*frame.locals.get(&(call, self.static_link_of(function)?))?, Vec::new()))
    }

    /// The link is to the record, and DWARF asks for the frame base of the function that has it.
    fn set_static_link(&mut self, entry: UnitEntryId, frame: &Frame<'_>, frames: &Frames<'_>) -> Option<()> {
        let (code, scopes) = (frame.function.code, self.info.scopes());
        let record = frame_of(frames, scopes[scopes[code.scope].parent?].owner)?.function.code.record?;
        let (local, _) = self.way_from(frame, code.scope, Call::NONE)?;
        let [span] = &code.spans[local][..] else { return None };
        let route = [0, -i64::from(record)];
        let expression = self.follow(&span.pieces, &route[usize::from(!code.locals[local].is_indirect)..])?;
        self.set(entry, gimli::DW_AT_static_link, AttributeValue::Exprloc(expression));
        Some(())
    }

    fn list_outer_variables(
        &mut self,
        entry: UnitEntryId,
        frame: &Frame<'_>,
        instance: &Instance,
        frames: &Frames<'_>,
    ) {
        let (info, code, variables) = (self.info, frame.function.code, &self.program.variables);
        let mut taken: FxHashSet<&str> = variables[instance.scope].iter().map(|&id| &*info.variable(id).name).collect();
        // The way to the record of the function in hand, and that function's own call if it is in this frame too.
        let (mut way, mut own_call) = (self.way_from(frame, instance.scope, instance.call), Some(instance.call));
        let (mut inner, mut budget) = (instance.scope, MOST_OUTER_VARIABLES);
        while let Some(scope) = info.scopes()[inner].parent.filter(|_| budget > 0) {
            let function = info.scopes()[scope].owner;
            if info.scopes()[inner].function.is_some() {
                let caller = |call: &Call| code.calls.get(*call).map(|data| data.parent);
                let is_its = |call: &Call| code.calls.get(*call).map_or(code.scope, |data| data.callee) == function;
                own_call = std::iter::successors(own_call.as_ref().and_then(caller), caller).find(is_its);
            }
            let owner = frame_of(frames, function);
            for &id in variables[scope].iter().take(budget) {
                let variable = info.variable(id);
                if variable.kind == VariableKind::StaticLink || !taken.insert(&variable.name) {
                    continue;
                }
                let child = self.outer_variable(entry, id);
                if let Some(call) = own_call {
                    self.place(child, frame, instance, call, id);
                } else if let Some((link, route)) = self.extended(way.as_ref(), id, owner) {
                    self.set_location(child, (frame.function, instance), link, &route, 0);
                }
            }
            if scope == function {
                way = match own_call {
                    Some(call) => self.way_from(frame, function, call),
                    None => self.static_link_of(function).and_then(|link| self.extended(way.as_ref(), link, owner)),
                };
            }
            (inner, budget) = (scope, budget.saturating_sub(1 + variables[scope].len()));
        }
    }

    /// The way to a variable, given the way to its function's record. Without optimization that leads to the whole frame.
    fn extended(&self, way: Option<&Way>, variable: VariableId, owner: Option<&Frame<'_>>) -> Option<Way> {
        let in_frame = || {
            let owner = owner.filter(|owner| !owner.function.code.is_optimized)?;
            let (code, local) = (owner.function.code, *owner.locals.get(&(Call::NONE, variable))?);
            let [Piece { site: Site::Frame(offset), size: Piece::WHOLE, .. }] = code.spans[local].first()?.pieces[..]
            else {
                return None;
            };
            Some((i64::from(offset) - i64::from(code.record?), code.locals[local].is_indirect))
        };
        let in_record = self.info.record_place(variable).map(|place| (place.offset.into(), place.is_indirect));
        let ((link, route), (offset, is_indirect)) = (way?, in_record.or_else(in_frame)?);
        Some((*link, route.iter().copied().chain([offset]).chain(is_indirect.then_some(0)).collect()))
    }

    fn outer_variable(&mut self, parent: UnitEntryId, id: VariableId) -> UnitEntryId {
        match self.info.variable(id).kind {
            VariableKind::Global(_) => self.variable(parent, id),
            _ => self.artificial_variable(parent, id),
        }
    }
}
