//! Brings a function's debug information along when its code is copied, to inline it or to compact it.
//!
//! Only what the copied code refers to comes along, so that the tables of code that has folded away do not pile up.

use tinsmith_ir::debug::{Binding, Bindings, Body, Call, CallData, Context, Held, Home, Local, LocalData};
use tinsmith_ir::{Declarations, Function, IdVec, Location, Node, Opcode, Slot, Value};

/// Code that is inlined through more calls than this is shown as the call that it is in at this depth.
const DEEPEST_CALL: u32 = 64;

/// What the values, slots and locations of the original have become, where they have been copied.
pub struct Copied<'a> {
    pub values: &'a IdVec<Value, Value>,
    pub slots: &'a IdVec<Slot, Slot>,
    pub locations: &'a IdVec<Location, Location>,
}

/// Describes a compacted copy as its original.
pub fn compacted(source: &Function, into: &mut Function, copied: &Copied<'_>) {
    let Some(theirs) = &source.debug else { return };
    let record = copied.slots.get(theirs.record).copied().unwrap_or_default();
    let mut ours = Body::new(theirs.scope);
    (ours.record, ours.is_inferred) = (record, theirs.is_inferred);
    // Most functions of a module without variables have nothing more.
    if !theirs.is_plain() {
        Importer::new(source, theirs, &mut ours, copied, Context::default(), 0).run(into);
    }
    into.debug = Some(ours);
}

/// Describes a copy of a callee's code as a call that stood at a location.
pub fn inlined(
    source: &Function,
    into: &mut Function,
    copied: &Copied<'_>,
    site: Location,
    declarations: &Declarations,
) {
    let Some(theirs) = &source.debug else { return };
    let Some(mut ours) = into.debug.take() else { return };
    let outer = ours.context(site);
    let at = into.locations.get(site).copied().unwrap_or_else(|| declarations.debug.function(ours.scope).at);
    let call = ours.calls.push(CallData { callee: theirs.scope, at, scope: ours.scope_of(outer), parent: outer.call });
    let depth = std::iter::successors(ours.calls.get(call), |each| ours.calls.get(each.parent)).count() as u32;
    Importer::new(source, theirs, &mut ours, copied, Context { call, ..outer }, depth).run(into);
    into.debug = Some(ours);
}

struct Importer<'a> {
    source: &'a Function,
    theirs: &'a Body,
    ours: &'a mut Body,
    copied: &'a Copied<'a>,
    /// What holds around the copy, with the call that stands for their function itself, and how deep that is.
    outer: Context,
    depth: u32,
    calls: IdVec<Call, Call>,
    locals: IdVec<Local, Local>,
    list: Vec<Binding>,
}

impl<'a> Importer<'a> {
    fn new(
        source: &'a Function,
        theirs: &'a Body,
        ours: &'a mut Body,
        copied: &'a Copied<'a>,
        outer: Context,
        depth: u32,
    ) -> Self {
        let calls = IdVec::filled(theirs.calls.len(), Call::NONE);
        let locals = IdVec::filled(theirs.locals.len(), Local::NONE);
        Self { source, theirs, ours, copied, outer, depth, calls, locals, list: Vec::new() }
    }

    fn run(mut self, into: &mut Function) {
        let too_deep = self.copy_calls();
        let mut latest: Option<(Bindings, Bindings)> = None;
        for (original, &copy) in self.copied.locations.entries().filter(|(_, copy)| **copy != Location::NONE) {
            let mut context = self.theirs.context(original);
            if context == Context::default() {
                if self.outer != Context::default() {
                    self.ours.set_context(copy, Context { scope: context.scope, is_prologue: false, ..self.outer });
                }
                continue;
            }
            if let Some(call) = too_deep.get(context.call).and_then(|call| self.theirs.calls.get(*call)) {
                (into.locations[copy], context.scope, context.call) = (call.at, call.scope, call.parent);
            }
            let known = latest.filter(|latest| latest.0 == context.bindings);
            let bindings = known.map_or_else(|| self.bindings(context.bindings), |latest| latest.1);
            latest = Some((context.bindings, bindings));
            let (call, is_stale) = (self.call(context.call), context.is_stale || self.outer.is_stale);
            self.ours.set_context(copy, Context { call, bindings, is_stale, ..context });
        }
        for (id, local) in self.theirs.locals.entries() {
            if matches!(local.home, Home::Slot(slot, _) if self.copied.slots[slot] != Slot::NONE) {
                self.local(id);
            }
        }
    }

    /// Copies the calls that code is left of. For each that is too deep, it gives the outermost such call around it.
    fn copy_calls(&mut self) -> IdVec<Call, Call> {
        let mut is_used = IdVec::<Call, bool>::filled(self.theirs.calls.len(), false);
        if is_used.is_empty() {
            return IdVec::default();
        }
        for (original, _) in self.copied.locations.entries().filter(|(_, copy)| **copy != Location::NONE) {
            let mut call = self.theirs.context(original).call;
            while call != Call::NONE && !std::mem::replace(&mut is_used[call], true) {
                call = self.theirs.calls[call].parent;
            }
        }
        let mut depths = IdVec::<Call, u32>::default();
        let mut too_deep = IdVec::<Call, Call>::default();
        for (id, &data) in self.theirs.calls.entries() {
            depths.push(1 + depths.get(data.parent).unwrap_or(&self.depth));
            let outermost = too_deep.get(data.parent).and_then(|call| call.some());
            too_deep.push(outermost.or((depths[id] > DEEPEST_CALL).then_some(id)).unwrap_or_default());
            if is_used[id] && too_deep[id] == Call::NONE {
                self.calls[id] = self.ours.calls.push(CallData { parent: self.call(data.parent), ..data });
            }
        }
        too_deep
    }

    fn call(&self, original: Call) -> Call {
        self.calls.get(original).copied().unwrap_or(self.outer.call)
    }

    /// The copy of a local, unless no code is left of its call.
    fn local(&mut self, original: Local) -> Option<Local> {
        if self.locals[original] == Local::NONE {
            let data = self.theirs.locals[original];
            let call = if data.call == Call::NONE { self.outer.call } else { self.calls[data.call].some()? };
            let home = match data.home {
                Home::Slot(slot, offset) => self.copied.slots[slot].some().map(|slot| Home::Slot(slot, offset)),
                Home::Value(_) | Home::None => None,
            };
            self.locals[original] = self.ours.locals.push(LocalData { call, home: home.unwrap_or(Home::None), ..data });
        }
        Some(self.locals[original])
    }

    fn bindings(&mut self, original: Bindings) -> Bindings {
        if original.is_empty() {
            return self.outer.bindings;
        }
        self.list.clear();
        self.list.extend_from_slice(self.ours.bindings(self.outer.bindings));
        for &binding in self.theirs.bindings(original) {
            if let Some(held) = self.held(binding.held)
                && let Some(local) = self.local(binding.local)
            {
                self.list.push(Binding { local, held, ..binding });
            }
        }
        self.ours.add_bindings(&self.list)
    }

    fn held(&mut self, original: Held) -> Option<Held> {
        let mut node = match original {
            Held::Nothing => return None,
            Held::Constant(constant) => self.theirs.constants[constant],
            Held::Value(value) => {
                let value = self.source.resolve_held(value);
                if let Some(copy) = self.copied.values[value].some() {
                    return Some(Held::Value(copy));
                }
                Some(self.source[value]).filter(|node| node.op.is_constant())?
            }
        };
        if node.op == Opcode::SlotAddr {
            node = Node::slot_addr(node.ty, self.copied.slots[node.slot()].some()?, node.offset());
        }
        let recent = self.ours.constants.entries().rev().take(Bindings::MOST).find(|each| *each.1 == node);
        let known = recent.map(|each| each.0);
        Some(Held::Constant(known.unwrap_or_else(|| self.ours.constants.push(node))))
    }
}
