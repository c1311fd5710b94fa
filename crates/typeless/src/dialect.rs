//! The dialect, as a module holds it.

use crate::lower::{self, ON_PARTS};
use crate::{NAME, Op, infer, runtime, split};
use std::sync::Arc;
use tinsmith::{
    BuildError, Dialect, FunctionBuilder, IdVec, Instance, Literal, Module, Operation, OperationId, Results,
};

/// Gives the dialect to a module that comes from text. [`TypelessBuilder`](crate::TypelessBuilder) does so itself.
pub fn add_to(module: &mut Module) -> Result<(), BuildError> {
    module.add_dialect(Arc::new(Typeless))
}

/// Which of a module's operations are the dialect's.
pub(crate) type Ops = IdVec<OperationId, Option<Op>>;

struct Typeless;

impl Dialect for Typeless {
    fn name(&self) -> &str {
        NAME
    }

    fn validate(&self, operation: &Operation, immediates: &[Literal]) -> Result<(), String> {
        if operation.name == ON_PARTS {
            return lower::validate(operation, immediates);
        }
        let op = Op::named(&operation.name).ok_or("the dialect has no such operation")?;
        if operation.params == op.params() && operation.results == [op.result()] && immediates.is_empty() {
            return Ok(());
        }
        let params: Vec<_> = op.params().iter().map(|ty| ty.name()).collect();
        Err(format!("it is declared as `{operation}({}) -> {}`", params.join(", "), op.result()))
    }

    fn prepare(&self, module: &mut Module) -> Result<(), String> {
        let op = |operation: &Arc<Operation>| Op::named(&operation.name).filter(|_| operation.dialect == NAME);
        let ops: Ops = module.declarations.dialects.operations().iter().map(op).collect();
        if !module.functions.iter().any(|function| infer::uses_dialect(function, &ops)) {
            return Ok(());
        }
        let versions = infer::run(module, &ops);
        let needed = split::run(module, &ops, &versions)?;
        needed.into_iter().try_for_each(|routine| runtime::add(module, routine))
    }

    fn lower(&self, builder: &mut FunctionBuilder, instance: &Instance) -> Result<Results, String> {
        if instance.operation.name != ON_PARTS {
            return Err("inference has to see it first, so it cannot be lowered at once or by another lowering".into());
        }
        lower::run(builder, instance)
    }
}
