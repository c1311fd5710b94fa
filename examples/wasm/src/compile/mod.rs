//! Translates a module to Tinsmith's IR.

mod control;
mod dialect;
mod fields;
mod function;
mod numeric;
mod storage;
pub mod trampolines;
mod vectors;

use crate::error::Error;
use crate::module::Module;
use crate::runtime::context::Layout;
use fields::Fields;
use std::collections::HashMap;
use std::sync::Arc;
use tinsmith::{Options, Signature, Symbol, Type};
use wasmparser::{FuncType, ValType};

/// The alias regions. A store to one changes nothing in another.
const LINEAR_MEMORY: u8 = 1;
const GLOBALS: u8 = 2;
const TABLE_ELEMENTS: u8 = 3;
/// What growing a memory or a table changes.
const LENGTHS: u8 = 4;

/// The type of every `v128` in a local, a global or a signature. Operations cast it to their own.
const VECTOR: Type = Type::I8x16;

/// A number for each function type, so that `call_indirect` compares one word.
#[derive(Default)]
pub struct TypeIds(HashMap<FuncType, u32>);

impl TypeIds {
    fn of(&mut self, ty: &FuncType) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry(ty.clone()).or_insert(next)
    }
}

pub struct Translation {
    pub ir: tinsmith::Module,
    pub module: Module,
    pub layout: Layout,
    pub type_ids: Vec<u32>,
    /// The index and the name in `ir` of each defined function that escapes.
    pub exported: Vec<(u32, String)>,
}

/// What the functions of a module share while they are translated.
struct Unit<'a> {
    module: &'a Module,
    layout: &'a Layout,
    fields: Fields,
    type_ids: &'a [u32],
    /// For each type.
    signatures: Vec<Signature>,
    /// For each function that is not imported.
    symbols: Vec<Symbol>,
}

/// Validates and translates a module in binary form.
pub fn translate(bytes: &[u8], type_ids: &mut TypeIds) -> Result<Translation, Error> {
    let (module, code) = Module::decode(bytes)?;
    let (layout, mut ir) = (Layout::new(&module), tinsmith::Module::new());
    let (fields, offsets) = Fields::declare(&mut ir, &module, &layout)?;
    dialect::Op::declare_all(&mut ir)?;
    ir.add_dialect(Arc::new(dialect::Wasm { fields: fields.clone(), offsets }))?;

    let type_ids: Vec<_> = module.types.iter().map(|ty| type_ids.of(ty)).collect();
    let signatures = module.types.iter().map(signature).collect();
    let mut unit =
        Unit { module: &module, layout: &layout, fields, type_ids: &type_ids, signatures, symbols: Vec::new() };
    let names: Vec<_> = code.bodies.iter().map(|(function, _)| name(function.index, &code.names)).collect();
    for ((function, _), name) in code.bodies.iter().zip(&names) {
        unit.symbols.push(ir.declare_function(name, &unit.signatures[function.ty as usize])?);
    }

    let (mut scratch, mut exported) = (function::Scratch::default(), Vec::new());
    for ((function, body), name) in code.bodies.into_iter().zip(names) {
        let index = function.index;
        function::translate(&mut ir, &unit, &name, function, &body, &mut scratch)?;
        exported.extend(module.functions[index as usize].escapes.then_some((index, name)));
    }
    Ok(Translation { ir, module, layout, type_ids, exported })
}

/// What WebAssembly needs of the options. Endless recursion has to exhaust the stack.
pub fn adapt(options: &Options) -> Options {
    Options { builtins: false, sibling_calls: false, fp_contract: false, ..options.clone() }
}

/// The index keeps names apart, and the rest is for profilers and debuggers.
fn name(index: u32, names: &HashMap<u32, &str>) -> String {
    let given = names.get(&index).filter(|name| name.bytes().all(|byte| byte.is_ascii_graphic()));
    given.map_or_else(|| format!("f{index}"), |name| format!("f{index}.{name}"))
}

fn ir_type(ty: ValType) -> Type {
    match ty {
        ValType::I32 => Type::I32,
        ValType::I64 => Type::I64,
        ValType::F32 => Type::F32,
        ValType::F64 => Type::F64,
        ValType::V128 => VECTOR,
        ValType::Ref(_) => Type::Ptr,
    }
}

fn ir_types(types: &[ValType]) -> impl Iterator<Item = Type> {
    types.iter().copied().map(ir_type)
}

/// The context comes first.
fn signature(ty: &FuncType) -> Signature {
    let params: Vec<_> = std::iter::once(Type::Ptr).chain(ir_types(ty.params())).collect();
    Signature::new(&params, &ir_types(ty.results()).collect::<Vec<_>>())
}
