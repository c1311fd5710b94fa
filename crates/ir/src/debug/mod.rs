//! What a debugger needs to know of the source program. `docs/debugging.md` has the whole picture.
//!
//! A module's [`Info`] holds what the source declares: types, functions, scopes and variables. A function's [`Body`]
//! ties those to its code. None of it is an instruction or a use, so no pass is swayed by it.
//!
//! ```
//! use tinsmith_ir::debug::{Encoding, Language, SourceFunction, SourceType, Storage};
//! use tinsmith_ir::{FunctionBuilder, Module, SourceLocation, Type};
//!
//! let mut module = Module::new();
//! let file = module.declarations.file("twice.pas");
//! let line = |line| SourceLocation { file, line, column: 0 };
//! module.describe_unit(Language::PASCAL, "my compiler", file)?;
//! let integer = module.describe_type(SourceType::base("integer", Encoding::Signed, 4))?;
//! let twice = SourceFunction { result: Some(integer), ..SourceFunction::new("Twice", line(1)) };
//! let twice = module.describe_function(twice)?;
//!
//! let mut builder = FunctionBuilder::new(&mut module, "twice");
//! builder.describe(twice);
//! let x = builder.add_param(Type::I32);
//! builder.add_result(Type::I32);
//! builder.describe_parameter("x", integer, Storage::Value(x));
//! let entry = builder.create_block();
//! builder.switch_to_block(entry);
//! builder.set_location(Some(line(3)));
//! let sum = builder.iadd(x, x);
//! builder.return_(&[sum]);
//! builder.finalize()?;
//! # Ok::<(), tinsmith_ir::BuildError>(())
//! ```

mod body;
pub(crate) mod homes;
mod link;
mod prepare;
mod types;
pub(crate) mod verify;

pub use body::{Binding, Bindings, Body, Call, CallData, Context, Held, HeldConstant, Home, Local, LocalData};
pub use homes::Storage;
pub(crate) use link::Shift;
pub use prepare::RecordPlace;
pub use types::{Bound, Encoding, Enumerator, Member, SourceType, TypeId};

use crate::verify::require;
use crate::{BuildError, FileId, IdVec, Module, SourceLocation, Symbol};
use tinsmith_graph::define_id;

define_id! {
    /// A unit of the source program, with one language.
    pub Unit = "unit"
}

define_id! {
    /// A function of the source program, or a block in one.
    pub Scope = "scope"
}

define_id! {
    /// A variable of the source program.
    pub VariableId = "variable"
}

/// A DWARF language code. Those from `0x8000` on are free for anyone's use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Language(pub u16);

macro_rules! languages {
    ($($constant:ident = $code:literal $name:literal,)*) => {
        impl Language {
            $(#[doc = concat!("`", $name, "` in the text form.")] pub const $constant: Self = Self($code);)*
            /// The languages that have a name in the text form.
            pub const NAMED: &[(&str, Self)] = &[$(($name, Self::$constant),)*];
        }
    };
}

languages! {
    C = 0x0c "c",
    CPP = 0x04 "cpp",
    PASCAL = 0x09 "pascal",
    MODULA2 = 0x0a "modula2",
    ADA = 0x0d "ada",
    FORTRAN = 0x0e "fortran",
    D = 0x13 "d",
    GO = 0x16 "go",
    RUST = 0x1c "rust",
}

/// What is known of a unit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnitData {
    /// Decides how a debugger reads expressions and prints values.
    pub language: Language,
    /// The name of the front end.
    pub producer: String,
    /// The main source file.
    pub file: FileId,
}

/// A function of the source program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFunction {
    /// Its name in the source.
    pub name: String,
    /// Where it starts.
    pub at: SourceLocation,
    /// The type of its result, if it has one.
    pub result: Option<TypeId>,
    /// For a nested function, the function or the block around it.
    pub parent: Option<Scope>,
}

impl SourceFunction {
    /// A function that has no result and is not nested.
    pub fn new(name: impl Into<String>, at: SourceLocation) -> Self {
        Self { name: name.into(), at, result: None, parent: None }
    }
}

/// What is known of a scope.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScopeData {
    /// The scope around it, which comes earlier in the table.
    pub parent: Option<Scope>,
    /// The function that it is, or that it is a block of.
    pub owner: Scope,
    /// Its unit.
    pub unit: Unit,
    /// What is known of it, if it is a function.
    pub function: Option<SourceFunction>,
}

/// The part that a variable plays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableKind {
    /// A parameter. Those of a function are listed in the order in which they are described.
    Parameter,
    /// A local variable.
    Local,
    /// The address of the frame record of the function around this one. Its name and type mean nothing.
    StaticLink,
    /// A variable that lives in data.
    Global(Symbol),
}

/// A variable of the source program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceVariable {
    /// Its name in the source.
    pub name: String,
    /// Its type.
    pub ty: TypeId,
    /// The part that it plays.
    pub kind: VariableKind,
    /// Where it is visible. Only a global can have none.
    pub scope: Option<Scope>,
    /// Where it is declared.
    pub at: Option<SourceLocation>,
}

/// What the source program declares. The `describe_` methods of [`Module`] add to it.
#[derive(Clone, Debug, Default)]
pub struct Info {
    /// Whether the compile that is under way writes it out.
    pub is_wanted: bool,
    pub(crate) units: IdVec<Unit, UnitData>,
    pub(crate) types: IdVec<TypeId, SourceType>,
    pub(crate) scopes: IdVec<Scope, ScopeData>,
    pub(crate) variables: IdVec<VariableId, (SourceVariable, Unit)>,
    pub(crate) type_sizes: IdVec<TypeId, u64>,
    pub(crate) type_has_pointer: IdVec<TypeId, bool>,
    pub(crate) record_places: IdVec<VariableId, Option<RecordPlace>>,
    /// The unit of what is described next.
    pub(crate) unit: Unit,
}

impl Info {
    /// The units.
    pub fn units(&self) -> &IdVec<Unit, UnitData> {
        &self.units
    }

    /// The types.
    pub fn types(&self) -> &IdVec<TypeId, SourceType> {
        &self.types
    }

    /// The functions and their blocks.
    pub fn scopes(&self) -> &IdVec<Scope, ScopeData> {
        &self.scopes
    }

    /// Each variable, with its unit.
    pub fn variables(&self) -> impl Iterator<Item = (VariableId, &SourceVariable, Unit)> {
        self.variables.entries().map(|(id, (variable, unit))| (id, variable, *unit))
    }

    /// What is known of a variable.
    pub fn variable(&self, id: VariableId) -> &SourceVariable {
        &self.variables[id].0
    }

    /// The function that a scope is, or is a block of.
    pub fn function(&self, scope: Scope) -> &SourceFunction {
        self.scopes[self.scopes[scope].owner].function.as_ref().expect("a scope's owner is a function")
    }

    pub(crate) fn check_scope(&self, scope: Scope) -> Result<(), String> {
        require!(self.scopes.get(scope).is_some(), "`{scope}` is not in this module");
        Ok(())
    }

    pub(crate) fn check_function(&self, scope: Scope) -> Result<(), String> {
        self.check_scope(scope)?;
        require!(self.scopes[scope].function.is_some(), "a block stands where a function is needed");
        Ok(())
    }

    pub(crate) fn check_variable(&self, id: VariableId) -> Result<(), String> {
        require!(self.variables.get(id).is_some(), "`{id}` is not in this module");
        Ok(())
    }
}

fn module_error(message: String) -> BuildError {
    BuildError { definition: None, message, instruction: None }
}

impl Module {
    /// Starts a unit, which holds the functions and globals that are described from now on. Without one, they are C.
    pub fn describe_unit(&mut self, language: Language, producer: &str, file: FileId) -> Result<Unit, BuildError> {
        self.check_file(file).map_err(module_error)?;
        let info = &mut self.declarations.debug;
        info.unit = info.units.push(UnitData { language, producer: producer.into(), file });
        Ok(info.unit)
    }

    /// Describes a function of the source. [`FunctionBuilder::describe`](crate::FunctionBuilder::describe) ties it to
    /// its code. One that holds nested functions is described before them, but can be built after them.
    pub fn describe_function(&mut self, function: SourceFunction) -> Result<Scope, BuildError> {
        let check = || {
            self.check_file(function.at.file)?;
            function.result.iter().try_for_each(|&ty| self.declarations.debug.check_type(ty))?;
            function.parent.iter().try_for_each(|&parent| self.declarations.debug.check_scope(parent))
        };
        check().map_err(module_error)?;
        let unit = self.unit_of(function.parent, Some(function.at));
        let scopes = &mut self.declarations.debug.scopes;
        Ok(scopes.push(ScopeData { parent: function.parent, owner: scopes.next_id(), unit, function: Some(function) }))
    }

    /// Describes a block within a function or another block.
    pub fn describe_block(&mut self, parent: Scope) -> Result<Scope, BuildError> {
        let info = &mut self.declarations.debug;
        info.check_scope(parent).map_err(module_error)?;
        let ScopeData { owner, unit, .. } = info.scopes[parent];
        Ok(info.scopes.push(ScopeData { parent: Some(parent), owner, unit, function: None }))
    }

    /// Describes the variable that a piece of data holds.
    pub fn describe_global(
        &mut self,
        name: &str,
        ty: TypeId,
        symbol: Symbol,
        at: Option<SourceLocation>,
    ) -> Result<VariableId, BuildError> {
        let kind = VariableKind::Global(symbol);
        self.describe_variable(SourceVariable { name: name.into(), ty, kind, scope: None, at })
    }

    /// Describes any variable. Unless it is a global,
    /// [`FunctionBuilder::place_variable`](crate::FunctionBuilder::place_variable) says where it lives.
    pub fn describe_variable(&mut self, variable: SourceVariable) -> Result<VariableId, BuildError> {
        self.check_variable(&variable).map_err(module_error)?;
        let unit = self.unit_of(variable.scope, variable.at);
        Ok(self.declarations.debug.variables.push((variable, unit)))
    }

    fn check_variable(&self, SourceVariable { name, ty, kind, scope, at }: &SourceVariable) -> Result<(), String> {
        let info = &self.declarations.debug;
        at.iter().try_for_each(|at| self.check_file(at.file))?;
        scope.iter().try_for_each(|&scope| info.check_scope(scope))?;
        match (*kind, *scope) {
            (VariableKind::Global(symbol), _) => {
                require!(self.declarations.symbols.get(symbol).is_some(), "`{symbol}` is not in this module");
            }
            (_, None) => return Err(format!("`{name}` is not a global, so it needs a scope")),
            (VariableKind::Local, _) => {}
            (VariableKind::Parameter, Some(scope)) => info.check_function(scope)?,
            (VariableKind::StaticLink, Some(scope)) => {
                require!(info.scopes[scope].parent.is_some(), "only a nested function has a static link");
                return info.check_function(scope);
            }
        }
        info.check_type(*ty)
    }

    fn check_file(&self, file: FileId) -> Result<(), String> {
        require!(self.declarations.files.get(file).is_some(), "`{file}` is not in this module");
        Ok(())
    }

    fn unit_of(&mut self, scope: Option<Scope>, at: Option<SourceLocation>) -> Unit {
        if let Some(scope) = scope {
            return self.declarations.debug.scopes[scope].unit;
        }
        if self.declarations.debug.unit == Unit::NONE {
            let file = at.map_or_else(|| self.declarations.file(""), |at| at.file);
            let info = &mut self.declarations.debug;
            info.unit = info.units.push(UnitData { language: Language::C, producer: String::new(), file });
        }
        self.declarations.debug.unit
    }
}
