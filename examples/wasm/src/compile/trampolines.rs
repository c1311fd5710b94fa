//! The two ways between Rust and compiled code. Rust sees arguments and results as an array of 16-byte slots, so it
//! needs no function type of its own for each signature.

use super::{VECTOR, ir_types, signature};
use crate::runtime::context::Callee;
use crate::runtime::host::HostCall;
use std::mem::offset_of;
use tinsmith::Type::{I64, Ptr};
use tinsmith::{BuildError, FunctionBuilder, Inlining, Module, Signature, Symbol, TrapCode, Value};
use wasmparser::{FuncType, ValType};

pub const NAME: &str = "trampoline";
const STACK_CHECK: &str = "wasm.check_stack";
const SLOT: usize = size_of::<u128>();

/// How many slots a call needs.
pub fn slot_count(ty: &FuncType) -> usize {
    ty.params().len().max(ty.results().len())
}

/// A function that takes the addresses of a [`Callee`] and of the slots, and calls the callee.
pub fn entry(ty: &FuncType) -> Result<Module, BuildError> {
    let mut module = Module::new();
    let mut builder = begin(&mut module);
    let (callee, slots) = (builder.add_param(Ptr), builder.add_param(Ptr));
    let members = [offset_of!(Callee, code), offset_of!(Callee, context)];
    let [code, context] = members.map(|offset| builder.load(Ptr, callee, offset as i32));
    let args = [vec![context], load_slots(&mut builder, slots, ty.params())].concat();
    let results = builder.call_indirect(code, &signature(ty), &args);
    store_slots(&mut builder, slots, results.len(), &results);
    builder.return_(&[]);
    builder.finalize()?;
    Ok(module)
}

/// A function of this type that hands its context and its arguments to the host.
pub fn exit(ty: &FuncType) -> Result<Module, BuildError> {
    let mut module = Module::new();
    let call_host = module.declare_function("wasm.call_host", &Signature::new(&[Ptr, Ptr, I64], &[]))?;
    let mut builder = begin(&mut module);
    let context = builder.add_param(Ptr);
    let params: Vec<_> = ir_types(ty.params()).map(|param| builder.add_param(param)).collect();
    ir_types(ty.results()).for_each(|result| builder.add_result(result));
    let array = builder.create_slot((slot_count(ty) * SLOT) as u32, SLOT as u32);
    let (slots, count) = (builder.slot_addr(array, 0), builder.iconst(I64, slot_count(ty) as i64));
    store_slots(&mut builder, slots, slot_count(ty), &params);
    let limit = builder.load(Ptr, context, offset_of!(HostCall, stack_limit) as i32);
    check_stack(&mut builder, limit)?;
    builder.call(call_host, &[context, slots, count]);
    let results = load_slots(&mut builder, slots, ty.results());
    builder.return_(&results);
    builder.finalize()?;
    Ok(module)
}

/// Compiled code may run into the stack's guard page, but Rust must not, so each call to the host checks first. The check
/// is a function of its own, whose slot lies below all of its caller's frame.
pub fn check_stack(builder: &mut FunctionBuilder, limit: Value) -> Result<(), BuildError> {
    let known = builder.module().declarations.find_symbol(STACK_CHECK);
    let check = known.map_or_else(|| define_stack_check(builder.module()), Ok)?;
    builder.call(check, &[limit]);
    Ok(())
}

fn define_stack_check(module: &mut Module) -> Result<Symbol, BuildError> {
    let symbol = module.declare_function(STACK_CHECK, &Signature::new(&[Ptr], &[]))?;
    let mut builder = FunctionBuilder::new(module, STACK_CHECK);
    builder.set_inlining(Inlining::Never);
    let (limit, entry, marker) = (builder.add_param(Ptr), builder.create_block(), builder.create_slot(1, 1));
    builder.switch_to_block(entry);
    let here = builder.slot_addr(marker, 0);
    let is_exhausted = builder.icmp_ult(here, limit);
    builder.trap_if(is_exhausted, TrapCode::StackOverflow);
    builder.return_(&[]);
    builder.finalize().map(|_| symbol)
}

fn begin(module: &mut Module) -> FunctionBuilder<'_> {
    let mut builder = FunctionBuilder::new(module, NAME);
    builder.export();
    let entry = builder.create_block();
    builder.switch_to_block(entry);
    builder
}

fn load_slots(builder: &mut FunctionBuilder, slots: Value, types: &[ValType]) -> Vec<Value> {
    ir_types(types).zip((0..).step_by(SLOT)).map(|(ty, offset)| builder.load(ty, slots, offset)).collect()
}

/// Writes `count` whole slots: the values, with zeros above and after them.
fn store_slots(builder: &mut FunctionBuilder, slots: Value, count: usize, values: &[Value]) {
    let zeros = builder.constant(VECTOR, 0);
    (0..).step_by(SLOT).take(count).for_each(|offset| builder.store(slots, offset, zeros));
    values.iter().zip((0..).step_by(SLOT)).for_each(|(&value, offset)| builder.store(slots, offset, value));
}
