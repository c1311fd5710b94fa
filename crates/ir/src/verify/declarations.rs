//! The rules for what is outside function bodies: symbols, signatures, aggregates and data.

use super::require;
use crate::{
    AbiType, Aggregate, AggregateId, AggregateShape, Data, DataItem, Declarations, Definition, FieldType, Id, Module,
    Passing, Signature, SignatureId, Symbol, SymbolData, Type,
};

pub fn check_alignment(alignment: u64) -> Result<(), String> {
    require!(alignment.is_power_of_two(), "the alignment {alignment} is not a power of two");
    require!(alignment <= Aggregate::MAX_SIZE, "the alignment is over the limit of {} bytes", Aggregate::MAX_SIZE);
    Ok(())
}

pub fn symbol_data(declarations: &Declarations, symbol: Symbol) -> Result<&SymbolData, String> {
    declarations.symbols.get(symbol).ok_or_else(|| format!("`{symbol}` is not in this module"))
}

/// The signature with this id, if it is well formed.
pub fn checked_signature(declarations: &Declarations, id: SignatureId) -> Result<&Signature, String> {
    let signature = declarations.signatures.get(id).ok_or_else(|| format!("`{id}` is not in this module"))?;
    check_signature(declarations, signature).map(|()| signature)
}

pub fn check_signature(declarations: &Declarations, signature: &Signature) -> Result<(), String> {
    let Signature { params, results, fixed_params } = signature;
    require!(results.len() <= Signature::MAX_RESULTS, "the results are over the limit of {}", Signature::MAX_RESULTS);
    params.iter().chain(results).try_for_each(|&each| check_abi_type(declarations, each))?;
    let mut not_first = params.iter().skip(1).chain(results);
    require!(not_first.all(|each| each.passing != Passing::Env), "only the first parameter can be `env`");
    let returns_aggregate = results.iter().any(AbiType::is_aggregate);
    require!(!returns_aggregate || results.len() == 1, "an aggregate must be the only result");
    require!(fixed_params.unwrap_or(0) as usize <= params.len(), "there are fewer parameters than come before `...`");
    let variable = &params[fixed_params.map_or(params.len(), |count| count as usize)..];
    require!(!variable.iter().any(|each| each.ty.is_vector()), "a variable argument cannot be a vector");
    Ok(())
}

/// The rule for a function's own signature, as against a call's.
pub fn check_ends_at_ellipsis(signature: &Signature) -> Result<(), String> {
    let ends = signature.fixed_params.is_none_or(|count| count as usize == signature.params.len());
    require!(ends, "a function has no parameters after `...`");
    Ok(())
}

fn check_abi_type(declarations: &Declarations, AbiType { ty, passing }: AbiType) -> Result<(), String> {
    require!(ty != Type::Void, "a parameter or a result cannot be `void`");
    require!(ty.bytes() <= 16, "a parameter or a result cannot be the 256-bit `{ty}`; pass it through memory");
    match passing {
        Passing::Plain => {}
        Passing::Signed | Passing::Unsigned => {
            require!(ty.is_int() && ty.bits() < 64, "only a narrow integer can be `signed` or `unsigned`, not `{ty}`");
        }
        Passing::Env => {
            require!(ty.erased() == Type::I64, "an `env` parameter is `ptr` or `i64`, not `{ty}`");
        }
        Passing::Aggregate(id) => {
            require!(ty.erased() == Type::I64, "an aggregate is passed as `ptr` or `i64`, not as `{ty}`");
            require!(declarations.aggregates.get(id).is_some(), "`{id}` is not in this module");
        }
    }
    Ok(())
}

/// Lays out the aggregate that has, or is to have, this id.
pub fn lay_out(
    declarations: &Declarations,
    id: AggregateId,
    shape: AggregateShape,
    alignment: u64,
) -> Result<Aggregate, String> {
    check_alignment(alignment)?;
    for field in shape.variants().iter().flatten() {
        match field.ty {
            FieldType::Scalar(ty) => {
                require!(ty != Type::Void, "a field cannot be `void`");
                require!(!ty.is_vector(), "a field cannot be the vector `{ty}`; use an array of its lanes");
            }
            FieldType::Aggregate(inner) => {
                require!(inner.index() < id.index(), "`{inner}` is not declared before `{id}`, which holds it");
            }
        }
    }
    Aggregate::lay_out(shape, alignment, &declarations.aggregates)
        .ok_or_else(|| format!("the aggregate is over the limit of {} bytes", Aggregate::MAX_SIZE))
}

pub fn check_aggregate(declarations: &Declarations, id: AggregateId) -> Result<(), String> {
    let aggregate = &declarations.aggregates[id];
    let expected = lay_out(declarations, id, aggregate.shape.clone(), aggregate.alignment.into())?;
    require!(*aggregate == expected, "the layout of `{id}` does not follow from its fields");
    Ok(())
}

pub fn check_symbol(module: &Module, symbol: Symbol) -> Result<(), String> {
    let data = &module.declarations.symbols[symbol];
    let defined = match data.definition {
        Definition::Undefined => Some(symbol),
        Definition::Function(id) => {
            let function = module.functions.get(id);
            let agrees = function.is_none_or(|function| data.signature == Some(function.signature));
            require!(agrees, "the symbol and its function have different signatures");
            function.map(|function| function.symbol)
        }
        Definition::Data(id) => module.data.get(id).map(|data| data.symbol),
    };
    require!(defined == Some(symbol), "the symbol points to a definition that is not its own");
    if let Some(signature) = data.signature {
        check_ends_at_ellipsis(checked_signature(&module.declarations, signature)?)?;
        require!(!data.thread_local, "a function cannot be thread-local");
    }
    Ok(())
}

pub fn check_definition(declarations: &Declarations, symbol: Symbol, definition: Definition) -> Result<(), String> {
    require!(symbol_data(declarations, symbol)?.definition == definition, "the symbol is defined twice");
    Ok(())
}

pub fn check_data(declarations: &Declarations, data: &Data) -> Result<(), String> {
    check_alignment(data.alignment.into())?;
    require!(data.size() <= Data::MAX_SIZE, "the data is over the limit of {} bytes", Data::MAX_SIZE);
    require!(!data.common || data.is_zeros(), "`common` data can hold only `zeros`");
    for item in &data.items {
        if let DataItem::Address { symbol, size, .. } = *item {
            let target = symbol_data(declarations, symbol)?;
            require!(!target.thread_local, "data cannot hold the address of thread-local `{}`", target.name());
            require!(Type::int_of_bytes(size.into()).is_some(), "an address has 1, 2, 4 or 8 bytes, not {size}");
        }
    }
    Ok(())
}
