//! Ties a function to the source program, as it is built.

use super::FunctionBuilder;
use crate::debug::homes::Homes;
use crate::debug::{
    Body, CallData, Context, Home, LocalData, Scope, SourceVariable, Storage, TypeId, VariableId, VariableKind, verify,
};
use crate::{Block, Slot, SourceLocation};

/// What the builder knows of the source program.
#[derive(Default)]
pub struct Describer {
    pub context: Context,
    pub homes: Homes,
    /// The contexts that `leave_scope` returns to.
    outer: Vec<Context>,
}

impl FunctionBuilder<'_> {
    /// Says which function of the source this is, and sets the location to its start. It comes before the methods below.
    pub fn describe(&mut self, function: Scope) {
        let fresh = || self.function.debug.is_none().then_some(()).ok_or("the function is described twice".into());
        if let Err(message) = self.module.declarations.debug.check_function(function).and_then(|()| fresh()) {
            self.fail("describe", message);
            return;
        }
        self.function.debug = Some(Body::new(function));
        self.set_location(Some(self.module.declarations.debug.function(function).at));
    }

    /// The scope that instructions and variables are added to, once the function is described.
    pub fn scope(&self) -> Option<Scope> {
        Some(self.function.debug.as_ref()?.scope_of(self.describer.context))
    }

    /// Starts a new block within the current scope, which lasts until [`Self::leave_scope`].
    pub fn enter_scope(&mut self) -> Scope {
        let Some(parent) = self.described_scope("enter_scope") else { return Scope::NONE };
        let scope = self.module.describe_block(parent).expect("the current scope exists");
        self.describer.outer.push(self.describer.context);
        self.set_context(Context { scope, ..self.describer.context });
        scope
    }

    /// Starts the code of a call at the current location that the front end inlines itself. It lasts until
    /// [`Self::leave_scope`].
    pub fn enter_inlined(&mut self, callee: Scope) {
        let Some(scope) = self.described_scope("enter_inlined") else { return };
        let info = &self.module.declarations.debug;
        if let Err(message) = info.check_function(callee) {
            self.fail("enter_inlined", message);
            return;
        }
        let (at, start) = (self.source().unwrap_or(info.function(scope).at), info.function(callee).at);
        let parent = self.describer.context.call;
        let call = self.body().calls.push(CallData { callee, at, scope, parent });
        self.describer
            .outer
            .push(std::mem::replace(&mut self.describer.context, Context { call, ..Context::default() }));
        self.set_location(Some(start));
    }

    /// Ends the latest scope from [`Self::enter_scope`] or [`Self::enter_inlined`].
    pub fn leave_scope(&mut self) {
        let Some(outer) = self.describer.outer.pop() else {
            self.fail("leave_scope", "no scope has been entered".into());
            return;
        };
        let left = std::mem::replace(&mut self.describer.context, outer).call;
        let at = if left == outer.call { self.source() } else { Some(self.body().calls[left].at) };
        self.set_location(at);
    }

    /// Replaces the current scope by another of the same function, for code that is not built in the source's order.
    pub fn set_scope(&mut self, scope: Scope) {
        if self.described_scope("set_scope").is_some() {
            let (context, body) = (Context { scope, ..self.describer.context }, self.function.debug.as_deref());
            match verify::check_context(&self.module.declarations.debug, body.expect("it is described"), context) {
                Ok(()) => self.set_context(context),
                Err(message) => _ = self.fail("set_scope", message),
            }
        }
    }

    /// Describes the next parameter of the current function, which is declared at the current location.
    pub fn describe_parameter(&mut self, name: &str, ty: TypeId, storage: Storage) -> VariableId {
        self.describe_variable("describe_parameter", name, ty, VariableKind::Parameter, storage)
    }

    /// Describes a variable of the current scope, which is declared at the current location.
    pub fn describe_local(&mut self, name: &str, ty: TypeId, storage: Storage) -> VariableId {
        self.describe_variable("describe_local", name, ty, VariableKind::Local, storage)
    }

    /// Says where a nested function keeps the address of the frame record of the function around it. That is most
    /// often [`Storage::Value`] of its `env` parameter, or the place in its own record where it stores that.
    pub fn describe_static_link(&mut self, storage: Storage) {
        self.describe_variable("describe_static_link", "", TypeId::NONE, VariableKind::StaticLink, storage);
    }

    /// Says which slot the static links of the functions nested in this one point to.
    pub fn describe_frame_record(&mut self, slot: Slot) {
        if self.described_scope("describe_frame_record").is_some() {
            self.body().record = slot;
        }
    }

    /// Says where a variable from [`Module::describe_variable`](crate::Module::describe_variable) lives.
    pub fn place_variable(&mut self, variable: VariableId, storage: Storage) {
        const METHOD: &str = "place_variable";
        if self.described_scope(METHOD).is_none() {
            return;
        }
        let (function, homes) = (&mut self.function, &mut self.describer.homes);
        let home = match storage {
            Storage::Slot(slot, offset) | Storage::AddressIn(slot, offset) => Home::Slot(slot, offset),
            Storage::Address(value) => Home::Value(value),
            Storage::Variable(id) => match self.variables.get(id) {
                Some(&ty) => Home::Slot(homes.of_variable(function, id, ty), 0),
                None => {
                    self.fail_on_foreign(METHOD, id);
                    return;
                }
            },
            Storage::Value(value) if function.has_value(value) && function.ty(value) != crate::Type::Void => {
                Home::Slot(homes.of_value(function, value), 0)
            }
            Storage::Value(value) => {
                self.fail_on_foreign(METHOD, value);
                return;
            }
        };
        let is_indirect = matches!(storage, Storage::Address(_) | Storage::AddressIn(..));
        let call = self.describer.context.call;
        self.body().locals.push(LocalData { variable, call, home, is_indirect });
    }

    /// Says that the entry block's instructions so far only set the function up, so that a breakpoint on the function
    /// comes after them. Without this, the prologue ends once the parameters are stored.
    pub fn end_prologue(&mut self) {
        if self.described_scope("end_prologue").is_some() {
            for inst in self.function.insts(Block::ENTRY).collect::<Vec<_>>() {
                self.function.set_context(inst, Context { is_prologue: true, ..self.function.context(inst) });
            }
        }
    }

    fn describe_variable(
        &mut self,
        method: &str,
        name: &str,
        ty: TypeId,
        kind: VariableKind,
        at: Storage,
    ) -> VariableId {
        let Some(mut scope) = self.described_scope(method) else { return VariableId::NONE };
        if kind != VariableKind::Local {
            scope = self.module.declarations.debug.scopes[scope].owner;
        }
        let variable = SourceVariable { name: name.into(), ty, kind, scope: Some(scope), at: self.source() };
        match self.module.describe_variable(variable) {
            Ok(variable) => {
                self.place_variable(variable, at);
                variable
            }
            Err(error) => {
                self.fail(method, error.message);
                VariableId::NONE
            }
        }
    }

    fn described_scope(&mut self, method: &str) -> Option<Scope> {
        if self.function.debug.is_none() {
            self.fail(method, "the function is not described: call `describe` first".into());
        }
        self.scope()
    }

    fn body(&mut self) -> &mut Body {
        self.function.debug.as_mut().expect("the function is described")
    }

    fn source(&self) -> Option<SourceLocation> {
        self.function.locations.get(self.location).copied()
    }

    fn set_context(&mut self, context: Context) {
        self.describer.context = context;
        self.set_location(self.source());
    }
}
