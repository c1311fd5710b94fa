//! The LP64D calling convention.

use crate::registers::{A0, FLOAT_ARGUMENTS, FLOAT_RESULTS, INT_ARGUMENTS, INT_RESULTS, T5};
use smallvec::SmallVec;
use tinsmith_ir::{AbiType, Aggregate, AggregateShape, Declarations, FieldType, Leaf, Passing, Signature, Type};
use tinsmith_machine::Class;
use tinsmith_machine::abi::{Assigner, Convention, Location, Piece, Results, Route};
use tinsmith_machine::frame::STACK_ALIGNMENT;

/// A larger aggregate travels by reference, unless it is flattened.
const LARGEST_BY_VALUE: u32 = 16;

pub fn classify(signature: &Signature, declarations: &Declarations) -> Convention {
    let mut arguments = Assigner::new(&INT_ARGUMENTS, &FLOAT_ARGUMENTS);
    let mut results = Assigner::new(&INT_RESULTS, &FLOAT_RESULTS);
    let routes: Vec<Route> =
        signature.results.iter().map(|&each| route(&mut results, each, true, declarations)).collect();
    let results = if results.usage.stack_bytes > 0 || routes.iter().any(|each| matches!(each, Route::ByReference(_))) {
        arguments.usage.int_registers += 1;
        Results::Indirect { address: A0, returned_in: None }
    } else {
        Results::Direct(routes)
    };
    let route_of = |(&param, index): (&AbiType, u32)| match param.passing {
        // Where QBE passes it.
        Passing::Env => scalar(param, Location::Register(T5)),
        _ => route(&mut arguments, param, signature.fixed_params.is_none_or(|count| index < count), declarations),
    };
    let params = signature.params.iter().zip(0..).map(route_of).collect();
    Convention { params, results, usage: arguments.usage }
}

/// An `i32` is sign-extended already, as the convention wants it. A float may be in an integer register.
fn scalar(each: AbiType, location: Location) -> Route {
    match location {
        Location::Register(register) if each.ty.is_float() && register.class() == Class::Int => {
            Route::Scalar { ty: Type::I64, signed: true, location }
        }
        _ => Route::scalar(each, location),
    }
}

/// Only named arguments get float registers. Whatever gets none travels as integers do.
fn route(assigner: &mut Assigner, each: AbiType, is_named: bool, declarations: &Declarations) -> Route {
    // As GCC passes its generic vectors: like a struct of two words that is aligned to its size.
    if each.ty.is_vector() {
        return Route::Halves([word(assigner, each.ty.bytes()), word(assigner, 8)]);
    }
    let in_registers = is_named.then(|| in_registers(assigner, each, declarations)).flatten();
    in_registers.unwrap_or_else(|| as_integers(assigner, each, is_named, declarations))
}

/// A flattened struct takes a register for each field only if all of it fits.
fn in_registers(assigner: &mut Assigner, each: AbiType, declarations: &Declarations) -> Option<Route> {
    let Passing::Aggregate(id) = each.passing else { return Some(scalar(each, assigner.take(each.ty)?)) };
    let mut trial = *assigner;
    let piece = |Leaf { offset, ty }| {
        // The field's upper bits are unspecified, which those of an `i32` never are.
        let carrier = if ty == Type::I32 { Type::I64 } else { ty };
        Some(Piece { offset, bytes: ty.bytes(), ty: carrier, location: trial.take(ty)? })
    };
    let fields = flatten(&declarations.aggregates[id], declarations)?;
    let pieces = fields.into_iter().map(piece).collect::<Option<_>>()?;
    *assigner = trial;
    Some(Route::Pieces(pieces))
}

/// Word by word, so an aggregate can have its first half in the last register and its second on the stack.
fn as_integers(assigner: &mut Assigner, each: AbiType, is_named: bool, declarations: &Declarations) -> Route {
    let Passing::Aggregate(id) = each.passing else { return scalar(each, word(assigner, 8)) };
    let Aggregate { size, alignment, .. } = declarations.aggregates[id];
    if size > LARGEST_BY_VALUE {
        return Route::ByReference(word(assigner, 8));
    }
    // An empty struct takes nothing, but GCC aligns the stack for a named one.
    if size == 0 && is_named {
        assigner.usage.take_stack(0, alignment.min(STACK_ALIGNMENT));
    }
    // Saved beside the stack arguments, the pair is then aligned.
    if !is_named && size > 0 && alignment > 8 {
        assigner.usage.int_registers = assigner.usage.int_registers.next_multiple_of(2);
    }
    let piece = |offset: u32| {
        let location = word(assigner, if offset == 0 { alignment } else { 8 });
        Piece { offset, bytes: (size - offset).min(8), ty: Type::I64, location }
    };
    Route::Pieces((0..size).step_by(8).map(piece).collect())
}

fn word(assigner: &mut Assigner, alignment: u32) -> Location {
    assigner.take(Type::I64).unwrap_or_else(|| Location::Stack(assigner.usage.take_stack(8, alignment)))
}

/// The scalars of a struct that has one float, two, or one and an integer, however it is nested, padded or aligned.
fn flatten(aggregate: &Aggregate, declarations: &Declarations) -> Option<SmallVec<[Leaf; 2]>> {
    const MOST_FIELDS: usize = 2;
    let (mut leaves, mut work) = (SmallVec::<[Leaf; 2]>::new(), vec![(aggregate, 0u32)]);
    while let Some((aggregate, mut offset)) = work.pop() {
        let AggregateShape::Struct(fields) = &aggregate.shape else { return None };
        for field in fields {
            let (size, alignment) = match field.ty {
                FieldType::Scalar(ty) => (ty.bytes(), ty.bytes()),
                FieldType::Aggregate(id) => (declarations.aggregates[id].size, declarations.aggregates[id].alignment),
            };
            offset = offset.next_multiple_of(alignment);
            for _ in 0..if size == 0 { 0 } else { field.count } {
                match field.ty {
                    _ if leaves.len() + work.len() == MOST_FIELDS => return None,
                    // An address is not an integer here, and neither is what no register holds.
                    FieldType::Scalar(Type::Ptr | Type::I128) => return None,
                    FieldType::Scalar(ty) => leaves.push(Leaf { offset, ty }),
                    FieldType::Aggregate(id) => work.push((&declarations.aggregates[id], offset)),
                }
                offset += size;
            }
        }
    }
    leaves.sort_unstable();
    leaves.iter().any(|leaf| leaf.ty.is_float()).then_some(leaves)
}

/// A `va_list` is the address of the next word. A variadic function saves its argument registers right below the
/// arguments on the stack.
pub mod va_list {
    use tinsmith_machine::abi::Usage;

    pub const STEP: u32 = 8;

    /// The bytes of the registers that the fixed parameters leave.
    pub fn saved_bytes(fixed: Usage) -> u32 {
        STEP * (super::INT_ARGUMENTS.len() as u32 - u32::from(fixed.int_registers))
    }
}
