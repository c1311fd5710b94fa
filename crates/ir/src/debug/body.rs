//! What ties a function's code to the source program.
//!
//! Everything hangs on locations, which passes carry along with instructions anyway. A location's [`Context`] gives its
//! scope, the chain of inlined calls around it, and the values that variables have when the source program is there.
//! So removing an instruction or a block loses no assignment, and a value that is gone only makes a variable unknown.

use super::{Scope, VariableId};
use crate::{Function, Id, IdVec, Location, Node, Slot, SourceLocation, Value};
use tinsmith_graph::define_id;

define_id! {
    /// A call whose callee has been inlined.
    pub Call = "call"
}

define_id! {
    /// A variable of a function itself, or of one inlined call.
    pub Local = "local"
}

define_id! {
    /// A constant that only variables hold.
    pub HeldConstant = "constant"
}

/// What is known of an inlined call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallData {
    /// The function that is called.
    pub callee: Scope,
    /// Where the call is.
    pub at: SourceLocation,
    /// The scope that it is in.
    pub scope: Scope,
    /// The inlined call that it is in, which comes earlier in the table, or [`Call::NONE`].
    pub parent: Call,
}

/// Where a local lives for the whole of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Home {
    /// In a slot, at an offset.
    Slot(Slot, u32),
    /// In a value.
    Value(Value),
    /// Wherever the bindings of each location say.
    None,
}

/// What is known of a local.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalData {
    /// The variable.
    pub variable: VariableId,
    /// The call that it belongs to, or [`Call::NONE`].
    pub call: Call,
    /// Where it lives.
    pub home: Home,
    /// Whether its home and its bindings hold its address, in place of the variable itself.
    pub is_indirect: bool,
}

/// What a binding refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Held {
    /// What a value was last computed as. It may have been forwarded or removed.
    Value(Value),
    /// One of [`Body::constants`].
    Constant(HeldConstant),
    /// Nothing: the binding is void.
    Nothing,
}

/// Says that some bytes of a local are the low bytes of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    /// The local.
    pub local: Local,
    /// The first of the bytes.
    pub offset: u16,
    /// How many there are.
    pub size: u8,
    /// The value.
    pub held: Held,
}

/// A list in [`Body::bindings`], with the oldest assignment first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bindings {
    start: u32,
    end: u32,
}

impl Bindings {
    /// A location remembers this many assignments, so that time and memory grow with a function's size and no faster.
    pub const MOST: usize = 96;

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// What holds at a location.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Context {
    /// The innermost scope, or [`Scope::NONE`] for the function of `call` itself.
    pub scope: Scope,
    /// The innermost inlined call, or [`Call::NONE`].
    pub call: Call,
    /// What the locals without a home hold before the instruction runs.
    pub bindings: Bindings,
    /// Whether parameters are still being put in their homes.
    pub is_prologue: bool,
    /// Whether memory may differ from what the source program has stored, since a store is dropped or moved.
    pub is_stale: bool,
}

/// The debug information of one function.
#[derive(Clone, Debug, Default)]
pub struct Body {
    /// The function of the source program.
    pub scope: Scope,
    /// Whether the front end has left it undescribed, so that it goes by its symbol's name.
    pub is_inferred: bool,
    /// The slot that the static links of nested functions point to, or [`Slot::NONE`].
    pub record: Slot,
    /// The inlined calls.
    pub calls: IdVec<Call, CallData>,
    /// The locals.
    pub locals: IdVec<Local, LocalData>,
    /// Constants that are not among the function's values, which would count toward its size.
    pub constants: IdVec<HeldConstant, Node>,
    /// Locations past its end have the default context.
    pub(super) contexts: IdVec<Location, Context>,
    pub(crate) pool: Vec<Binding>,
}

impl Body {
    /// The information of a function of the source program, with no locals.
    pub fn new(scope: Scope) -> Box<Self> {
        Box::new(Self { scope, ..Self::default() })
    }

    /// What holds at a location.
    #[inline]
    pub fn context(&self, location: Location) -> Context {
        self.contexts.get(location).copied().unwrap_or_default()
    }

    /// Changes what holds at a location.
    #[inline]
    pub fn set_context(&mut self, location: Location, context: Context) {
        self.contexts.grow(location.index() + 1, Context::default());
        self.contexts[location] = context;
    }

    /// The function that a call leads to, or this one for [`Call::NONE`].
    #[inline]
    pub fn function_of(&self, call: Call) -> Scope {
        self.calls.get(call).map_or(self.scope, |call| call.callee)
    }

    /// The innermost scope of a context.
    #[inline]
    pub fn scope_of(&self, context: Context) -> Scope {
        context.scope.some().unwrap_or_else(|| self.function_of(context.call))
    }

    /// Whether it says nothing but which function this is.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.contexts.is_empty() && self.locals.is_empty()
    }

    /// Whether any location has had bindings.
    #[inline]
    pub fn has_bindings(&self) -> bool {
        !self.pool.is_empty()
    }

    /// The bindings of a list.
    #[inline]
    pub fn bindings(&self, list: Bindings) -> &[Binding] {
        &self.pool[list.start as usize..list.end as usize]
    }

    /// The bindings of all lists, old ones included.
    pub fn all_bindings(&self) -> &[Binding] {
        &self.pool
    }

    /// Voids every binding of the locals that have a home.
    pub fn unbind_housed(&mut self) {
        let housed = self.pool.iter_mut().filter(|binding| self.locals[binding.local].home != Home::None);
        housed.for_each(|binding| binding.held = Held::Nothing);
    }

    /// A list of the last [`Bindings::MOST`] of these.
    pub fn add_bindings(&mut self, bindings: &[Binding]) -> Bindings {
        if bindings.is_empty() {
            return Bindings::default();
        }
        let start = self.pool.len() as u32;
        self.pool.extend_from_slice(&bindings[bindings.len().saturating_sub(Bindings::MOST)..]);
        Bindings { start, end: self.pool.len() as u32 }
    }
}

impl Function {
    /// The id for a place in the source, with a context if the function is described. A run of equal ones shares it.
    #[inline]
    pub fn add_location_in(&mut self, source: SourceLocation, context: Context) -> Location {
        let last = Location::new(self.locations.len().wrapping_sub(1));
        if self.locations.last() == Some(&source) && self.debug.as_ref().is_none_or(|it| it.context(last) == context) {
            return last;
        }
        let location = self.locations.push(source);
        if let Some(debug) = self.debug.as_mut().filter(|_| context != Context::default()) {
            debug.set_context(location, context);
        }
        location
    }

    /// What holds at an instruction.
    #[inline]
    pub fn context(&self, inst: Value) -> Context {
        self.debug.as_ref().map(|debug| debug.context(self.location(inst))).unwrap_or_default()
    }

    /// Changes what holds at one instruction, if it has a location.
    pub fn set_context(&mut self, inst: Value, context: Context) {
        if let Some(&source) = self.locations.get(self.location(inst)).filter(|_| self.context(inst) != context) {
            let location = self.add_location_in(source, context);
            self.set_location(inst, location);
        }
    }

    /// Whether the function knows of any variable.
    #[inline]
    pub fn has_locals(&self) -> bool {
        self.debug.as_ref().is_some_and(|debug| !debug.locals.is_empty())
    }

    /// Notes that memory may not be as the source program has it, from `first` to `last` or the end of their block.
    pub fn mark_stale(&mut self, first: Option<Value>, last: Value) {
        let mut cursor = first;
        while let Some(inst) = cursor {
            self.set_context(inst, Context { is_stale: true, ..self.context(inst) });
            cursor = self.next(inst).filter(|_| inst != last);
        }
    }
}
