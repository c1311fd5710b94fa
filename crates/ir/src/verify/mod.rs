//! Checks that IR is well formed, in linear time and without trusting any id in it.
//!
//! Blocks that the entry does not reach count for nothing. An `i64` may stand wherever a signature says `ptr`.

mod body;
pub(crate) mod declarations;
mod dialect;
mod instruction;

pub(crate) use body::{Scratch, Variables, check_body, check_built};
pub(crate) use instruction::{Checker, counted};

use crate::{Block, Declarations, Definition, Function, Module, Symbol, Value, text};
use std::fmt;

/// The first rule that some IR breaks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct VerifyError {
    /// The name of the function or the data that is at fault.
    pub definition: Option<String>,
    /// The rule, and how it is broken.
    pub message: String,
    /// The instruction that is at fault, in the text form and with the function's own ids.
    pub instruction: Option<String>,
}

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(name) = &self.definition {
            write!(f, "in `{name}`: ")?;
        }
        f.write_str(&self.message)?;
        self.instruction.iter().try_for_each(|instruction| write!(f, "\n    {instruction}"))
    }
}

impl VerifyError {
    pub(crate) fn of_symbol(declarations: &Declarations, symbol: Symbol, message: String) -> Self {
        let definition = declarations.symbols.get(symbol).map(|symbol| symbol.name().into());
        Self { definition, message, instruction: None }
    }

    pub(crate) fn of_function(declarations: &Declarations, function: &Function, problem: Problem) -> Self {
        let instruction = match problem.site {
            Site::Instruction(inst) => Some(text::print_instruction(declarations, function, inst)),
            Site::Header | Site::Block(_) => None,
        };
        Self { instruction, ..Self::of_symbol(declarations, function.symbol, problem.message) }
    }
}

/// The part of a function that breaks a rule.
#[derive(Clone, Copy)]
pub(crate) enum Site {
    Header,
    Block(Block),
    Instruction(Value),
}

pub(crate) struct Problem {
    pub site: Site,
    pub message: String,
}

/// What messages call values and blocks.
pub(crate) trait Names {
    fn value(&self, value: Value) -> String {
        value.to_string()
    }

    fn block(&self, block: Block) -> String {
        block.to_string()
    }
}

/// Calls everything by its id.
pub(crate) struct Ids;

impl Names for Ids {}

/// Returns a formatted message as the error unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)*));
        }
    };
}
pub(crate) use require;

/// Checks one function.
pub fn function(declarations: &Declarations, function: &Function) -> Result<(), VerifyError> {
    check_function(declarations, function, &mut Scratch::default())
}

fn check_function(declarations: &Declarations, function: &Function, scratch: &mut Scratch) -> Result<(), VerifyError> {
    check_body(&Checker { declarations, function, names: &Ids }, Variables::Removed, scratch)
        .map_err(|problem| VerifyError::of_function(declarations, function, problem))
}

/// Checks a module's types, symbols, data and functions.
///
/// ```
/// use tinsmith_ir::{Block, text, verify};
///
/// let mut module = text::parse(b"function twice(x:i32) -> i32 {\n y = iadd x, x\n return y\n}")?;
/// verify::module(&module)?;
/// let function = module.functions.first_mut().unwrap();
/// function.remove(function.first(Block::ENTRY).unwrap());
/// assert!(verify::module(&module).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn module(module: &Module) -> Result<(), VerifyError> {
    let declarations = &module.declarations;
    let blame = |symbol| move |message| VerifyError::of_symbol(declarations, symbol, message);
    for id in declarations.aggregates.ids() {
        declarations::check_aggregate(declarations, id).map_err(blame(Symbol::NONE))?;
    }
    crate::debug::verify::check_types(&declarations.debug).map_err(blame(Symbol::NONE))?;
    for symbol in declarations.symbols.ids() {
        declarations::check_symbol(module, symbol).map_err(blame(symbol))?;
    }
    for (id, data) in module.data.entries() {
        declarations::check_definition(declarations, data.symbol, Definition::Data(id))
            .and_then(|()| declarations::check_data(declarations, data))
            .map_err(blame(data.symbol))?;
    }
    let mut scratch = Scratch::default();
    for (id, body) in module.functions.entries() {
        declarations::check_definition(declarations, body.symbol, Definition::Function(id))
            .map_err(blame(body.symbol))?;
        check_function(declarations, body, &mut scratch)?;
    }
    Ok(())
}
