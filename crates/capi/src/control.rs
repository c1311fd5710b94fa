//! Builds calls, branches and traps.

use crate::arguments::array;
use crate::error::{Outcome, TinsmithError};
use crate::function::{build, build_or, change};
use crate::instructions::values;
use crate::module::TinsmithModule;
use crate::traps::{TinsmithTrapCode, trap_code};
use crate::types::{self, TinsmithBlock, TinsmithSignature, TinsmithSymbol, TinsmithValue};
use tinsmith::{Block, FunctionBuilder, Results, Symbol, Value, Values};

/// Where a branch leads.
#[repr(C)]
pub struct TinsmithEdge {
    /// The block.
    pub target: TinsmithBlock,
    /// The values for its parameters.
    pub args: *const TinsmithValue,
    /// How many there are.
    pub arg_count: usize,
}

/// A value of a `switch`, and where it leads.
#[repr(C)]
pub struct TinsmithCase {
    /// The value, as signed or as unsigned.
    pub value: i64,
    /// A block with no parameters.
    pub target: TinsmithBlock,
}

impl TinsmithEdge {
    unsafe fn read(&self) -> Outcome<(Block, Values)> {
        // SAFETY: the pointer is null or valid.
        Ok((Block(self.target), unsafe { values(self.args, self.arg_count, "args") }?))
    }
}

/// The body of a function that builds several results. It writes the first `count`, and `TINSMITH_NONE` for any that
/// there is not, and gives the first. They are written last, so `results` may be the array of the operands.
pub(crate) unsafe fn build_with_results(
    module: *mut TinsmithModule,
    results: *mut TinsmithValue,
    count: usize,
    run: impl FnOnce(&mut FunctionBuilder<'_>) -> Outcome<Results>,
) -> TinsmithValue {
    let lacks_room = count > 0 && results.is_null();
    let given = build_or(module, Results::default(), |builder| match lacks_room {
        true => Err(TinsmithError::misuse("`results` is null")),
        false => run(builder),
    });
    if !lacks_room {
        // SAFETY: there is room for this many.
        (0..count).for_each(|position| unsafe { results.add(position).write(given[position].0) });
    }
    given[0].0
}

/// Calls a function that is declared or defined, and gives its first result. `results` takes the first `result_count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_build_call(
    module: *mut TinsmithModule,
    callee: TinsmithSymbol,
    args: *const TinsmithValue,
    arg_count: usize,
    results: *mut TinsmithValue,
    result_count: usize,
) -> TinsmithValue {
    // SAFETY: each pointer is null or valid.
    unsafe {
        build_with_results(module, results, result_count, |builder| {
            Ok(builder.call(Symbol(callee), &values(args, arg_count, "args")?))
        })
    }
}

/// As `tinsmith_build_call`, for any address. There is an argument for each parameter of the signature.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_build_call_indirect(
    module: *mut TinsmithModule,
    callee: TinsmithValue,
    signature: *const TinsmithSignature,
    args: *const TinsmithValue,
    arg_count: usize,
    results: *mut TinsmithValue,
    result_count: usize,
) -> TinsmithValue {
    // SAFETY: each pointer is null or valid.
    unsafe {
        build_with_results(module, results, result_count, |builder| {
            Ok(builder.call_indirect(Value(callee), &types::signature(signature)?, &values(args, arg_count, "args")?))
        })
    }
}

/// Ends the block with a call that takes this function's place on the stack.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_build_tail_call(
    module: *mut TinsmithModule,
    callee: TinsmithSymbol,
    args: *const TinsmithValue,
    arg_count: usize,
) {
    // SAFETY: the pointer is null or valid.
    change(module, |builder| Ok(builder.tail_call(Symbol(callee), &unsafe { values(args, arg_count, "args") }?)));
}

/// As `tinsmith_build_tail_call`, for any address.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_build_tail_call_indirect(
    module: *mut TinsmithModule,
    callee: TinsmithValue,
    signature: *const TinsmithSignature,
    args: *const TinsmithValue,
    arg_count: usize,
) {
    // SAFETY: each pointer is null or valid.
    change(module, |builder| unsafe {
        Ok(builder.tail_call_indirect(Value(callee), &types::signature(signature)?, &values(args, arg_count, "args")?))
    });
}

/// Ends the block with a jump.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_build_jump(module: *mut TinsmithModule, edge: TinsmithEdge) {
    // SAFETY: the pointer is null or valid.
    change(module, |builder| unsafe { edge.read() }.map(|(target, args)| builder.jump(target, &args)));
}

/// Ends the block with a branch on whether an integer is zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_build_brnz(
    module: *mut TinsmithModule,
    condition: TinsmithValue,
    nonzero: TinsmithEdge,
    zero: TinsmithEdge,
) {
    change(module, |builder| {
        // SAFETY: each pointer is null or valid.
        let (nonzero, zero) = unsafe { (nonzero.read()?, zero.read()?) };
        Ok(builder.brnz(Value(condition), nonzero.0, &nonzero.1, zero.0, &zero.1))
    });
}

/// Ends the block with a branch to the case that has an integer's value, or else to `otherwise`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_build_switch(
    module: *mut TinsmithModule,
    value: TinsmithValue,
    otherwise: TinsmithBlock,
    cases: *const TinsmithCase,
    count: usize,
) {
    change(module, |builder| {
        // SAFETY: the pointer is null or valid.
        let cases = unsafe { array(cases, count, "cases") }?.iter().map(|case| (case.value, Block(case.target)));
        Ok(builder.switch(Value(value), Block(otherwise), &cases.collect::<Vec<_>>()))
    });
}

/// Says how likely each edge of the branch that ends the block is beside the others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_build_weights(module: *mut TinsmithModule, weights: *const u32, count: usize) {
    // SAFETY: the pointer is null or valid.
    change(module, |builder| Ok(builder.set_weights(unsafe { array(weights, count, "weights") }?)));
}

/// The address of a block, for `tinsmith_build_jump_indirect`.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_block_addr(module: *mut TinsmithModule, block: TinsmithBlock) -> TinsmithValue {
    build(module, |builder| Ok(builder.block_addr(Block(block))))
}

/// Ends the block with a jump to the address of one of the `targets`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_build_jump_indirect(
    module: *mut TinsmithModule,
    address: TinsmithValue,
    targets: *const TinsmithBlock,
    count: usize,
) {
    change(module, |builder| {
        // SAFETY: the pointer is null or valid.
        let targets: Vec<_> = unsafe { array(targets, count, "targets") }?.iter().copied().map(Block).collect();
        Ok(builder.jump_indirect(Value(address), &targets))
    });
}

/// Ends the block by leaving the function with its results.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_build_return(
    module: *mut TinsmithModule,
    results: *const TinsmithValue,
    count: usize,
) {
    // SAFETY: the pointer is null or valid.
    change(module, |builder| Ok(builder.return_(&unsafe { values(results, count, "results") }?)));
}

/// Ends the block with a trap.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_trap(module: *mut TinsmithModule, code: TinsmithTrapCode) {
    change(module, |builder| Ok(builder.trap_with(trap_code(code)?)));
}

/// Traps if an integer is not zero. The block goes on.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_trap_if(
    module: *mut TinsmithModule,
    condition: TinsmithValue,
    code: TinsmithTrapCode,
) {
    change(module, |builder| Ok(builder.trap_if(Value(condition), trap_code(code)?)));
}
