//! The AAPCS64 calling convention. On Linux, variable arguments travel as fixed ones do.

use crate::registers::{ENVIRONMENT, FLOAT_ARGUMENTS, INT_ARGUMENTS, RESULT_BUFFER};
use smallvec::SmallVec;
use tinsmith_ir::{AbiType, Aggregate, Declarations, Passing, Signature, Type};
use tinsmith_machine::abi::{Assigner, Convention, Location, Piece, Results, Route};
use tinsmith_machine::frame::STACK_ALIGNMENT;

const LARGEST_IN_INT_REGISTERS: u32 = 16;
const MOST_FLOAT_MEMBERS: usize = 4;

pub fn classify(signature: &Signature, declarations: &Declarations) -> Convention {
    let [mut arguments, mut results] = [Assigner::new(&INT_ARGUMENTS, &FLOAT_ARGUMENTS); 2];
    let direct = signature.results.iter().map(|&result| in_registers(&mut results, result, declarations)).collect();
    let results =
        Option::map_or(direct, Results::Indirect { address: RESULT_BUFFER, returned_in: None }, Results::Direct);
    let route = |&param: &AbiType| match param.passing {
        Passing::Env => Route::scalar(param, Location::Register(ENVIRONMENT)),
        _ => in_registers(&mut arguments, param, declarations)
            .unwrap_or_else(|| in_memory(&mut arguments, param, declarations)),
    };
    let params = signature.params.iter().map(route).collect();
    Convention { params, results, usage: arguments.usage }
}

/// An aggregate takes registers only if all of it fits. If it does not, it still uses up those that are left.
fn in_registers(assigner: &mut Assigner, each: AbiType, declarations: &Declarations) -> Option<Route> {
    let Passing::Aggregate(id) = each.passing else { return Some(Route::scalar(each, assigner.take(each.ty)?)) };
    let aggregate = &declarations.aggregates[id];
    let members = members(aggregate)?;
    if aggregate.alignment == 16 && members.iter().any(|&(_, _, ty)| ty.is_int()) {
        assigner.usage.int_registers = assigner.usage.int_registers.next_multiple_of(2);
    }
    let piece = |(offset, bytes, ty)| Some(Piece { offset, bytes, ty, location: assigner.take(ty)? });
    members.into_iter().map(piece).collect::<Option<_>>().map(Route::Pieces)
}

/// Only an aggregate that could have gone in registers is copied to the stack. Any other goes by its address.
fn in_memory(assigner: &mut Assigner, each: AbiType, declarations: &Declarations) -> Route {
    let Passing::Aggregate(id) = each.passing else {
        return Route::scalar(each, assigner.usage.take_stack_for(each.ty));
    };
    let aggregate = &declarations.aggregates[id];
    match members(aggregate) {
        Some(_) => Route::OnStack(assigner.usage.take_stack(aggregate.size, aggregate.alignment.min(STACK_ALIGNMENT))),
        None => {
            Route::ByReference(assigner.take(Type::I64).unwrap_or_else(|| assigner.usage.take_stack_for(Type::I64)))
        }
    }
}

/// The offset, size and carrying type of what each register holds, unless the aggregate goes by its address.
fn members(aggregate: &Aggregate) -> Option<SmallVec<[(u32, u32, Type); MOST_FLOAT_MEMBERS]>> {
    let (leaves, size) = (aggregate.leaves.as_ref()?, aggregate.size);
    let is_homogeneous = |ty: Type| leaves.iter().all(|leaf| leaf.ty == ty) && size == ty.bytes() * leaves.len() as u32;
    if leaves.len() <= MOST_FLOAT_MEMBERS && (is_homogeneous(Type::F32) || is_homogeneous(Type::F64)) {
        return Some(leaves.iter().map(|leaf| (leaf.offset, leaf.ty.bytes(), leaf.ty)).collect());
    }
    let word = |offset: u32| {
        let bytes = (size - offset).min(8);
        Some((offset, bytes, Type::int_of_bytes(bytes.next_power_of_two())?))
    };
    (size <= LARGEST_IN_INT_REGISTERS).then(|| (0..size).step_by(8).map(word).collect())?
}

/// The fields of a `va_list`, and the area where a variadic function saves its argument registers. An offset counts up
/// to zero, from below the end of its part of that area.
pub mod va_list {
    pub const STACK_AREA: i32 = 0;
    pub const INTS_TOP: i32 = 8;
    pub const FLOATS_TOP: i32 = 16;
    pub const INT_OFFSET: i32 = 24;
    pub const FLOAT_OFFSET: i32 = 28;

    pub const INT_STEP: u32 = 8;
    pub const FLOAT_STEP: u32 = 16;
    pub const INTS_END: u32 = INT_STEP * super::INT_ARGUMENTS.len() as u32;
    pub const FLOATS_END: u32 = INTS_END + FLOAT_STEP * super::FLOAT_ARGUMENTS.len() as u32;
}
