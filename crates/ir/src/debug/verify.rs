//! Checks what the `describe_` methods cannot: a function's own tables, and types that contain themselves.

use super::{Body, Call, CallData, Context, Held, Home, Info, LocalData, Scope, TypeId, VariableKind};
use crate::verify::require;
use crate::{Declarations, Function, IdVec, Slot, Type};

/// Gives their sizes.
pub fn check_types(info: &Info) -> Result<IdVec<TypeId, u64>, String> {
    info.sizes().map_err(|ty| match info.types[ty].name() {
        "" => format!("`{ty}` contains itself"),
        name => format!("the type `{name}` contains itself"),
    })
}

pub fn check_body(declarations: &Declarations, function: &Function, body: &Body) -> Result<(), String> {
    let info = &declarations.debug;
    info.check_function(body.scope)?;
    body.record.some().into_iter().try_for_each(|slot| check_slot(function, slot))?;
    for (id, call) in body.calls.entries() {
        require!(call.parent == Call::NONE || call.parent < id, "an inlined call comes before the one that it is in");
        require!(declarations.files.get(call.at.file).is_some(), "`{}` is not in this module", call.at.file);
        check_call(info, body, call)?;
    }
    body.locals.iter().try_for_each(|local| check_local(info, function, body, local))?;
    body.contexts.iter().try_for_each(|&context| check_context(info, body, context))?;
    for binding in &body.pool {
        let is_known = match binding.held {
            Held::Value(value) => function.has_value(value),
            Held::Nothing => true,
            Held::Constant(constant) => body.constants.get(constant).is_some(),
        };
        require!(is_known && body.locals.get(binding.local).is_some(), "a binding refers to what does not exist");
    }
    Ok(())
}

pub fn check_call(info: &Info, body: &Body, call: &CallData) -> Result<(), String> {
    info.check_function(call.callee)?;
    check_scope(info, body, call.scope, call.parent)
}

pub fn check_context(info: &Info, body: &Body, context: Context) -> Result<(), String> {
    check_scope(info, body, body.scope_of(context), context.call)
}

pub fn check_local(info: &Info, function: &Function, body: &Body, local: &LocalData) -> Result<(), String> {
    info.check_variable(local.variable)?;
    let variable = info.variable(local.variable);
    let scope = variable.scope.filter(|_| !matches!(variable.kind, VariableKind::Global(_)));
    let scope = scope.ok_or_else(|| format!("`{}` is a global, so it lives in its data", variable.name))?;
    check_scope(info, body, scope, local.call)?;
    match local.home {
        Home::Slot(slot, offset) => {
            check_slot(function, slot)?;
            let size = function.slots[slot].size;
            require!(offset <= size, "`{}` is at offset {offset} of a slot of {size} bytes", variable.name);
        }
        Home::Value(value) => {
            let is_address = function.has_value(value) && function.ty(value).erased() == Type::I64;
            require!(is_address && local.is_indirect, "the address of `{}` is not a `ptr`", variable.name);
        }
        Home::None => {}
    }
    Ok(())
}

fn check_slot(function: &Function, slot: Slot) -> Result<(), String> {
    require!(function.slots.get(slot).is_some(), "`{slot}` is not in this function");
    Ok(())
}

fn check_scope(info: &Info, body: &Body, scope: Scope, call: Call) -> Result<(), String> {
    require!(call == Call::NONE || body.calls.get(call).is_some(), "`{call}` is not in this function");
    info.check_scope(scope)?;
    let (found, needed) = (info.scopes[scope].owner, body.function_of(call));
    let name = |scope| &info.function(scope).name;
    require!(found == needed, "a scope of `{}` stands where one of `{}` is needed", name(found), name(needed));
    Ok(())
}
