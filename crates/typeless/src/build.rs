//! What a front end calls: typeless instructions, and entries for arguments of given kinds.

use crate::{Dynamic, Kind, NAME, Op, VALUE, add_to};
use tinsmith::{AbiType, BuildError, FunctionBuilder, FunctionId, Module, OperationId, Type, Value};

/// Adds typeless instructions to a function, and the dialect to its module.
pub trait TypelessBuilder {
    /// Adds an operation, and gives its result.
    fn typeless(&mut self, op: Op, operands: &[Value]) -> Value;
    /// Adds a typeless constant.
    fn typeless_constant(&mut self, constant: Dynamic) -> Value;
}

impl TypelessBuilder for FunctionBuilder<'_> {
    fn typeless(&mut self, op: Op, operands: &[Value]) -> Value {
        let module = self.module();
        let has_dialect = module.declarations.dialects.find(NAME).is_some() || add_to(module).is_ok();
        let known = module.declarations.dialects.find_operation(op.full_name());
        let id = known.or_else(|| module.declare_operation(op.descriptor()).ok()).filter(|_| has_dialect);
        self.dialect(id.unwrap_or(OperationId::NONE), &[], operands)[0]
    }

    fn typeless_constant(&mut self, constant: Dynamic) -> Value {
        let Some((op, ty)) = constructor(constant.kind()) else { return self.typeless(Op::None, &[]) };
        let operand = self.constant(ty, constant.to_words()[0]);
        self.typeless(op, &[operand])
    }
}

/// The operation that makes a value of a kind, and the type that it takes. None takes nothing.
fn constructor(kind: Kind) -> Option<(Op, Type)> {
    let op = match kind {
        Kind::None => return None,
        Kind::Bool => Op::FromBool,
        Kind::Int => Op::FromInt,
        Kind::Float => Op::FromFloat,
    };
    Some((op, op.params()[0]))
}

/// Exports a function named `entry` that calls `function` with arguments of given kinds, so that it runs a version of
/// it for just those. `kinds` has one item for each typeless parameter.
///
/// | The function's | Is in the entry |
/// |---|---|
/// | parameter with [`Kind::None`] | left out |
/// | parameter with [`Kind::Bool`], [`Kind::Int`] or [`Kind::Float`] | an `i32`, an `i64` or an `f64` |
/// | parameter with no kind, and typeless result | two `i64`: [`Dynamic::to_words`] |
/// | parameter or result of another type | the same |
pub fn specialize(
    module: &mut Module,
    function: &str,
    kinds: &[Option<Kind>],
    entry: &str,
) -> Result<FunctionId, BuildError> {
    let error = |message| BuildError { definition: Some(entry.into()), message, instruction: None };
    let declarations = &module.declarations;
    let found =
        declarations.find_symbol(function).and_then(|symbol| Some((symbol, declarations.symbols[symbol].signature?)));
    let (callee, signature) = found.ok_or_else(|| error(format!("the module has no function `{function}`")))?;
    let signature = declarations.signatures[signature].clone();
    let count = signature.params.iter().filter(|param| param.ty == VALUE).count();
    if count != kinds.len() {
        return Err(error(format!(
            "`{function}` needs {count} kinds, one for each typeless parameter, not {}",
            kinds.len()
        )));
    }
    let (mut builder, mut kinds) = (FunctionBuilder::new(module, entry), kinds.iter());
    builder.export();
    let block = builder.create_block();
    builder.switch_to_block(block);
    let argument = |&param: &AbiType| match (param.ty == VALUE).then(|| kinds.next()).flatten() {
        None => builder.add_param(param),
        Some(&kind) => {
            let op = kind.map_or(Op::FromWords, |kind| constructor(kind).map_or(Op::None, |(op, _)| op));
            let operands: Vec<Value> = op.params().iter().map(|&ty| builder.add_param(ty)).collect();
            builder.typeless(op, &operands)
        }
    };
    let args: Vec<Value> = signature.params.iter().map(argument).collect();
    let mut results = Vec::new();
    for (&result, &declared) in builder.call(callee, &args).iter().zip(&signature.results) {
        if declared.ty == VALUE {
            results.extend([Op::Bits, Op::Kind].map(|op| builder.typeless(op, &[result])));
            (0..2).for_each(|_| builder.add_result(Type::I64));
        } else {
            results.push(result);
            builder.add_result(declared);
        }
    }
    builder.return_(&results);
    builder.finalize()
}
