//! Describes the functions, scopes and variables of the source program, for a debugger.

use crate::arguments::string;
use crate::error::{Outcome, TinsmithError};
use crate::function::{build_or, change};
use crate::module::{TinsmithModule, declare, edit};
use crate::source_types::{TinsmithSourceType, TinsmithSourceVariable, optional_type, source_type};
use crate::types::{TinsmithSlot, TinsmithSymbol};
use std::ffi::c_char;
use tinsmith::debug::{Language, Scope, SourceFunction, Storage};
use tinsmith::{Slot, SourceLocation, Symbol, Value, Variable};

/// A function of the source program, or a block in one. 0 is none.
pub type TinsmithScope = u32;

/// How a variable of the source program is kept.
pub type TinsmithStorageKind = u32;
/// In a slot, at an offset.
pub const TINSMITH_IN_SLOT: TinsmithStorageKind = 0;
/// In a variable from `tinsmith_build_variable`.
pub const TINSMITH_IN_VARIABLE: TinsmithStorageKind = 1;
/// In a value that never changes, such as a parameter.
pub const TINSMITH_IN_VALUE: TinsmithStorageKind = 2;
/// At the address that a value holds.
pub const TINSMITH_BEHIND_VALUE: TinsmithStorageKind = 3;
/// At the address that a slot holds at an offset.
pub const TINSMITH_BEHIND_SLOT: TinsmithStorageKind = 4;

/// Where a variable of the source program lives.
#[repr(C)]
pub struct TinsmithStorage {
    /// How it is kept.
    pub kind: TinsmithStorageKind,
    /// The slot, the variable or the value.
    pub id: u32,
    /// The offset in a slot.
    pub offset: u32,
}

impl TinsmithStorage {
    fn read(self) -> Outcome<Storage> {
        match self.kind {
            TINSMITH_IN_SLOT => Ok(Storage::Slot(Slot(self.id), self.offset)),
            TINSMITH_IN_VARIABLE => Ok(Storage::Variable(Variable(self.id))),
            TINSMITH_IN_VALUE => Ok(Storage::Value(Value(self.id))),
            TINSMITH_BEHIND_VALUE => Ok(Storage::Address(Value(self.id))),
            TINSMITH_BEHIND_SLOT => Ok(Storage::AddressIn(Slot(self.id), self.offset)),
            kind => Err(TinsmithError::misuse(format!("{kind} is not a kind of storage"))),
        }
    }
}

fn scope_of(number: TinsmithScope) -> Outcome<Scope> {
    number.checked_sub(1).map(Scope).ok_or_else(|| TinsmithError::misuse("a scope is needed, and 0 is none"))
}

/// Starts a unit, which holds the functions and globals that are described from now on. Without one, they are C.
/// `language` is a DWARF language code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_describe_unit(
    module: *mut TinsmithModule,
    language: u16,
    producer: *const c_char,
    file: *const c_char,
) -> *mut TinsmithError {
    edit(module, |module| {
        // SAFETY: each pointer is null or valid.
        let (producer, file) = unsafe { (string(producer, "producer")?, string(file, "file")?) };
        let file = module.declarations.file(file);
        Ok(_ = module.describe_unit(Language(language), producer, file)?)
    })
}

/// Describes a function of the source. `result` may be 0. `parent` is the scope around a nested function, and otherwise 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_describe_function(
    module: *mut TinsmithModule,
    name: *const c_char,
    file: *const c_char,
    line: u32,
    result: TinsmithSourceType,
    parent: TinsmithScope,
    function: *mut TinsmithScope,
) -> *mut TinsmithError {
    // SAFETY: each pointer is null or valid.
    unsafe {
        declare(module, function, |module| {
            let (name, file) = (string(name, "name")?.into(), module.declarations.file(string(file, "file")?));
            let (at, result) = (SourceLocation { file, line, column: 0 }, optional_type(result));
            Ok(module.describe_function(SourceFunction { name, at, result, parent: scope_of(parent).ok() })?.0 + 1)
        })
    }
}

/// Describes the variable that a piece of data holds. `variable` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_describe_global(
    module: *mut TinsmithModule,
    name: *const c_char,
    ty: TinsmithSourceType,
    data: TinsmithSymbol,
    variable: *mut TinsmithSourceVariable,
) -> *mut TinsmithError {
    // SAFETY: each pointer is null or valid.
    unsafe {
        declare(module, variable, |module| {
            Ok(module.describe_global(string(name, "name")?, source_type(ty)?, Symbol(data), None)?.0 + 1)
        })
    }
}

/// Says which function of the source is being built. It comes before the calls below.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_describe(module: *mut TinsmithModule, function: TinsmithScope) {
    change(module, |builder| Ok(builder.describe(scope_of(function)?)));
}

/// Starts a block within the current scope, and gives it, or 0 after a misuse.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_enter_scope(module: *mut TinsmithModule) -> TinsmithScope {
    build_or(module, 0, |builder| Ok(builder.enter_scope().some().map_or(0, |scope| scope.0 + 1)))
}

/// Starts the code of a call at the current position that the front end inlines itself.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_enter_inlined(module: *mut TinsmithModule, callee: TinsmithScope) {
    change(module, |builder| Ok(builder.enter_inlined(scope_of(callee)?)));
}

/// Ends the latest block or inlined call.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_leave_scope(module: *mut TinsmithModule) {
    change(module, |builder| Ok(builder.leave_scope()));
}

/// Replaces the current scope by another of the same function, for code that is not built in the source's order.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_set_scope(module: *mut TinsmithModule, scope: TinsmithScope) {
    change(module, |builder| Ok(builder.set_scope(scope_of(scope)?)));
}

/// Describes the next parameter, or a variable of the current scope. It gives 0 after a misuse.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_build_describe_variable(
    module: *mut TinsmithModule,
    name: *const c_char,
    ty: TinsmithSourceType,
    is_parameter: bool,
    storage: TinsmithStorage,
) -> TinsmithSourceVariable {
    build_or(module, 0, |builder| {
        // SAFETY: the pointer is null or valid.
        let (name, ty, storage) = (unsafe { string(name, "name") }?, source_type(ty)?, storage.read()?);
        let variable = match is_parameter {
            true => builder.describe_parameter(name, ty, storage),
            false => builder.describe_local(name, ty, storage),
        };
        Ok(variable.some().map_or(0, |variable| variable.0 + 1))
    })
}

/// Says where a nested function keeps the address of the frame record of the function around it.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_describe_static_link(module: *mut TinsmithModule, storage: TinsmithStorage) {
    change(module, |builder| Ok(builder.describe_static_link(storage.read()?)));
}

/// Says which slot the static links of the functions nested in this one point to.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_describe_frame_record(module: *mut TinsmithModule, slot: TinsmithSlot) {
    change(module, |builder| Ok(builder.describe_frame_record(Slot(slot))));
}

/// Says that the entry block's instructions so far only set the function up, so that a breakpoint comes after them.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_end_prologue(module: *mut TinsmithModule) {
    change(module, |builder| Ok(builder.end_prologue()));
}
