//! The System V calling convention.

use crate::registers::{FLOAT_ARGUMENTS, FLOAT_RESULTS, INT_ARGUMENTS, INT_RESULTS, R10, RAX, RDI};
use smallvec::SmallVec;
use tinsmith_ir::{AbiType, Aggregate, Declarations, Passing, Signature, Type};
use tinsmith_machine::abi::{Assigner, Convention, Location, Piece, Results, Route};

const LARGEST_IN_REGISTERS: u32 = 16;
/// On the stack too, an aggregate up to this size travels in pieces, so that it need not exist in memory on either side.
const LARGEST_SPLIT: u32 = 32;

pub fn classify(signature: &Signature, declarations: &Declarations) -> Convention {
    let mut arguments = Assigner::new(&INT_ARGUMENTS, &FLOAT_ARGUMENTS);
    let mut results = Assigner::new(&INT_RESULTS, &FLOAT_RESULTS);
    let direct = signature.results.iter().map(|&result| in_registers(&mut results, result, declarations)).collect();
    let results = Option::map(direct, Results::Direct).unwrap_or_else(|| {
        arguments.usage.int_registers += 1;
        Results::Indirect { address: RDI, returned_in: Some(RAX) }
    });
    // QBE passes `env` in rax, which a variadic call needs for its count of float registers.
    let env = Location::Register(if signature.fixed_params.is_some() { R10 } else { RAX });
    let route = |&param: &AbiType| match param.passing {
        Passing::Env => Route::scalar(param, env),
        _ => in_registers(&mut arguments, param, declarations)
            .unwrap_or_else(|| on_stack(&mut arguments, param, declarations)),
    };
    let params = signature.params.iter().map(route).collect();
    Convention { params, results, usage: arguments.usage }
}

/// An aggregate takes registers only if all of it fits.
fn in_registers(assigner: &mut Assigner, each: AbiType, declarations: &Declarations) -> Option<Route> {
    let Passing::Aggregate(id) = each.passing else { return Some(Route::scalar(each, assigner.take(each.ty)?)) };
    let mut trial = *assigner;
    let piece = |(offset, bytes, ty)| Some(Piece { offset, bytes, ty, location: trial.take(ty)? });
    let pieces: SmallVec<_> =
        eightbytes(&declarations.aggregates[id], LARGEST_IN_REGISTERS)?.map(piece).collect::<Option<_>>()?;
    *assigner = trial;
    Some(Route::Pieces(pieces))
}

fn on_stack(assigner: &mut Assigner, each: AbiType, declarations: &Declarations) -> Route {
    let Passing::Aggregate(id) = each.passing else {
        return Route::scalar(each, assigner.usage.take_stack_for(each.ty));
    };
    let aggregate = &declarations.aggregates[id];
    let start = assigner.usage.take_stack(aggregate.size, aggregate.alignment);
    match eightbytes(aggregate, LARGEST_SPLIT) {
        Some(parts) => Route::Pieces(
            parts
                .map(|(offset, bytes, ty)| Piece { offset, bytes, ty, location: Location::Stack(start + offset) })
                .collect(),
        ),
        None => Route::OnStack(start),
    }
}

/// The offset, size and carrying type of each eightbyte that is not all padding, unless the aggregate is opaque or too large.
fn eightbytes(aggregate: &Aggregate, largest: u32) -> Option<impl Iterator<Item = (u32, u32, Type)>> {
    let leaves = aggregate.leaves.as_ref().filter(|_| aggregate.size <= largest)?;
    Some((0..aggregate.size).step_by(8).filter_map(move |offset| {
        let inside = || leaves.iter().filter(move |leaf| leaf.offset / 8 == offset / 8);
        let bytes = (aggregate.size - offset).min(8);
        let int = Type::int_of_bytes(bytes.next_power_of_two())?;
        let float = if bytes <= 4 { Type::F32 } else { Type::F64 };
        inside().next()?;
        Some((offset, bytes, if inside().all(|leaf| leaf.ty.is_float()) { float } else { int }))
    }))
}

/// The fields of a `va_list`, and the area where a variadic function saves its argument registers.
pub mod va_list {
    pub const INT_OFFSET: i32 = 0;
    pub const FLOAT_OFFSET: i32 = 4;
    pub const STACK_AREA: i32 = 8;
    pub const SAVE_AREA: i32 = 16;

    pub const INT_STEP: u32 = 8;
    pub const FLOAT_STEP: u32 = 16;
    pub const INTS_END: u32 = INT_STEP * super::INT_ARGUMENTS.len() as u32;
    pub const FLOATS_END: u32 = INTS_END + FLOAT_STEP * super::FLOAT_ARGUMENTS.len() as u32;
}
