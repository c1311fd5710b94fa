//! Checks that guaranteed tail calls can be made, given that the frame is gone when the callee starts.
//!
//! An aggregate goes into the copy that the function itself was given for another. A call with variable arguments
//! becomes a plain one: its callee can make no tail call, so the stack still cannot grow without bound.

use super::signatures::{MOST_DIRECT_PARAMS, direct_params};
use crate::WebError;
use tinsmith_ir::{AbiType, Declarations, Editor, Function, Module, Opcode, Passing, Signature, Value, Values};

pub fn prepare(Module { declarations, functions, .. }: &mut Module) -> Result<(), WebError> {
    for function in functions.iter_mut() {
        for call in function.tail_calls().collect::<Values>() {
            let signatures = &declarations.signatures;
            let (own, callee) = (&signatures[function.signature], &signatures[function[call].signature()]);
            let own = &own.params[..direct_params(own).0.min(MOST_DIRECT_PARAMS)];
            if callee.fixed_params.is_some() {
                call_and_return(function, call, callee);
            } else if callee.params.len() > MOST_DIRECT_PARAMS {
                return Err(refusal(declarations, function, "a tail call with more than 998 arguments"));
            } else if reused_copies(declarations, own, callee).is_none() {
                let operation =
                    "a tail call that passes an aggregate by value without a parameter of its size to replace";
                return Err(refusal(declarations, function, operation));
            }
        }
    }
    Ok(())
}

pub fn refusal(declarations: &Declarations, function: &Function, operation: &str) -> WebError {
    WebError::Operation { function: declarations.symbols[function.symbol].name().into(), operation: operation.into() }
}

fn call_and_return(function: &mut Function, tail: Value, signature: &Signature) {
    let (mut node, operands) = (function[tail], Values::from(function.operands(tail)));
    node.op = Opcode::call(node.op.is_direct_call(), false);
    let types = signature.results.iter().map(|result| result.ty);
    let results = Editor::before(function, tail).call(node, &operands, types);
    function[tail] = function.return_node(&results);
}

/// For each aggregate that the callee takes, the position of the parameter whose copy it goes into. `own` has the
/// function's parameters that are passed as such.
pub fn reused_copies(declarations: &Declarations, own: &[AbiType], callee: &Signature) -> Option<Vec<usize>> {
    let shapes = |params: &[AbiType]| {
        let shape = |(position, param): (usize, &AbiType)| match param.passing {
            Passing::Aggregate(id) => Some((position, &declarations.aggregates[id])),
            _ => None,
        };
        params.iter().enumerate().filter_map(shape).collect::<Vec<_>>()
    };
    let mut free = shapes(own);
    let needed = shapes(&callee.params).into_iter().map(|(_, needed)| {
        let found = free.iter().position(|(_, own)| own.size == needed.size && own.alignment >= needed.alignment)?;
        Some(free.remove(found).0)
    });
    needed.collect()
}
