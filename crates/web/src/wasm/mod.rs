//! Writes a WebAssembly module.

mod body;
mod expression;
mod instructions;
pub mod vectors;

pub use body::{Scratch, function, most_spilled_bytes};
pub use instructions::has;

use crate::layout::{Address, Layout, SHORTEST_GAP, export_name, is_exported};
use crate::{Class, WebError};
use rustc_hash::FxHashMap;
use tinsmith_ir::{AbiType, Definition, IdVec, Module, Signature, SignatureId, Symbol};
use wasm_encoder::{
    CodeSection, ConstExpr, DataSection, ElementSection, Elements, EntityType, ExportKind, ExportSection,
    FunctionSection, GlobalSection, GlobalType, ImportSection, MemorySection, MemoryType, NameMap, NameSection,
    RefType, StartSection, TableSection, TableType, TypeSection, ValType,
};

/// The module that imports come from.
const HOST: &str = "env";
/// The limits of the JavaScript interface to WebAssembly, which engines enforce.
const MOST_FUNCTIONS: u64 = 1_000_000;
const MOST_IMPORTS_OR_EXPORTS: u64 = 100_000;
const MOST_SEGMENTS: usize = 100_000;
/// One page short of 4 GiB, so that the size in bytes is an `i32`.
const MOST_PAGES: u64 = 65535;

impl Class {
    fn wasm_type(self) -> ValType {
        [ValType::I32, ValType::I64, ValType::F32, ValType::F64, ValType::V128][self as usize]
    }
}

/// Neighbours in the table that have one type.
#[derive(Clone, Copy)]
struct TablePart {
    start: u32,
    length: u32,
    ty: u32,
    results: usize,
}

/// The numbers by which code refers to types, functions and globals.
pub struct Indices {
    types: TypeSection,
    type_of: IdVec<SignatureId, u32>,
    /// Each imported function with its type.
    imports: Vec<(Symbol, u32)>,
    import_of: FxHashMap<(Symbol, u32), u32>,
    /// A function's own index, or that of its first import.
    function_of: IdVec<Symbol, Option<u32>>,
    /// For a type with no results, the parts of the table that have its parameters and some results.
    with_results: Vec<Vec<TablePart>>,
    stack_pointer: u32,
    trap_code: u32,
}

impl Indices {
    pub fn new(module: &Module, layout: &Layout) -> Self {
        let (mut types, mut known) = (TypeSection::new(), FxHashMap::default());
        let list = |list: &[AbiType]| list.iter().map(|each| Class::of(each.ty).wasm_type()).collect::<Vec<_>>();
        let signatures = module.declarations.signatures.iter();
        let type_of: IdVec<_, _> = (signatures.map(|signature| (list(&signature.params), list(&signature.results))))
            .map(|key| {
                *known.entry(key).or_insert_with_key(|(params, results)| {
                    types.ty().function(params.iter().copied(), results.iter().copied());
                    types.len() - 1
                })
            })
            .collect();
        let (mut imports, mut import_of) = (Vec::new(), FxHashMap::default());
        let mut function_of = IdVec::filled(module.declarations.symbols.len(), None);
        for &(symbol, signature) in &layout.imported_functions {
            let index = *import_of.entry((symbol, type_of[signature])).or_insert_with_key(|&key| {
                imports.push(key);
                imports.len() as u32 - 1
            });
            function_of[symbol] = function_of[symbol].or(Some(index));
        }
        for (function, index) in module.functions.iter().zip(imports.len() as u32..) {
            function_of[function.symbol] = Some(index);
        }
        let (mut with_results, mut start) = (vec![Vec::new(); types.len() as usize], 1);
        let signature_of = |symbol: Symbol| module.declarations.symbols[symbol].signature;
        for part in layout.table.chunk_by(|&one, &other| signature_of(one) == signature_of(other)) {
            if let Some(id) = signature_of(part[0])
                && let Signature { params, results, .. } = &module.declarations.signatures[id]
                && let Some(&without) = known.get(&(list(params), Vec::new())).filter(|_| !results.is_empty())
            {
                let (length, ty, results) = (part.len() as u32, type_of[id], results.len());
                with_results[without as usize].push(TablePart { start, length, ty, results });
            }
            start += part.len() as u32;
        }
        let stack_pointer = layout.imported_addresses.len() as u32;
        let trap_code = stack_pointer + u32::from(layout.stack_top.is_some());
        Self { types, type_of, imports, import_of, function_of, with_results, stack_pointer, trap_code }
    }

    fn function(&self, symbol: Symbol) -> u32 {
        self.function_of[symbol].expect("every function that is named is defined or imported")
    }

    fn callee(&self, symbol: Symbol, signature: SignatureId) -> u32 {
        match self.function(symbol) {
            index if index as usize >= self.imports.len() => index,
            _ => self.import_of[&(symbol, self.type_of[signature])],
        }
    }
}

pub fn write(module: &Module, layout: &Layout, indices: &Indices, bodies: &[Vec<u8>]) -> Result<Vec<u8>, WebError> {
    let (mut types, mut functions, mut code) = (indices.types.clone(), FunctionSection::new(), CodeSection::new());
    for (function, body) in module.functions.iter().zip(bodies) {
        functions.function(indices.type_of[function.signature]);
        code.raw(body);
    }
    let start = (!layout.fixups.is_empty()).then(|| {
        types.ty().function([], []);
        functions.function(types.len() - 1);
        code.function(&fix_up(layout));
        StartSection { function_index: indices.imports.len() as u32 + functions.len() - 1 }
    });
    let (imports, (globals, exports)) =
        (imports(module, layout, indices), globals_and_exports(module, layout, indices));
    for (count, limit, unit) in [
        (functions.len(), MOST_FUNCTIONS, "functions"),
        (imports.len(), MOST_IMPORTS_OR_EXPORTS, "imports"),
        (exports.len(), MOST_IMPORTS_OR_EXPORTS, "exports"),
    ] {
        WebError::check_size(count.into(), limit, unit, || "the module".into())?;
    }

    let mut output = wasm_encoder::Module::new();
    output.section(&types).section(&imports).section(&functions);
    if layout.features.table {
        let (minimum, element_type) = (layout.table.len() as u64 + 1, RefType::FUNCREF);
        let table = TableType { element_type, minimum, maximum: None, table64: false, shared: false };
        output.section(TableSection::new().table(table));
    }
    if layout.features.memory {
        let (minimum, maximum) = (layout.pages(), Some(MOST_PAGES));
        let memory = MemoryType { minimum, maximum, memory64: false, shared: false, page_size_log2: None };
        output.section(MemorySection::new().memory(memory));
    }
    output.section(&globals).section(&exports);
    start.iter().for_each(|start| _ = output.section(start));
    if !layout.table.is_empty() {
        let elements = Elements::Functions(layout.table.iter().map(|&symbol| indices.function(symbol)).collect());
        output.section(ElementSection::new().active(None, &ConstExpr::i32_const(1), elements));
    }
    output.section(&code).section(&data(layout)).section(&names(module, indices));
    Ok(output.finish())
}

fn word(mutable: bool) -> GlobalType {
    GlobalType { val_type: ValType::I32, mutable, shared: false }
}

fn imports(module: &Module, layout: &Layout, indices: &Indices) -> ImportSection {
    let functions = indices.imports.iter().map(|&(symbol, ty)| (symbol, EntityType::Function(ty)));
    let addresses = layout.imported_addresses.iter().map(|&symbol| (symbol, word(false).into()));
    let mut section = ImportSection::new();
    for (symbol, ty) in functions.chain(addresses) {
        section.import(HOST, module.declarations.symbols[symbol].name(), ty);
    }
    section
}

fn globals_and_exports(module: &Module, layout: &Layout, indices: &Indices) -> (GlobalSection, ExportSection) {
    let (mut globals, mut exports) = (GlobalSection::new(), ExportSection::new());
    let mut global = |exports: &mut ExportSection, name: &str, mutable, value: u32| {
        exports.export(name, ExportKind::Global, indices.stack_pointer + globals.len());
        globals.global(word(mutable), &ConstExpr::i32_const(value as i32));
    };
    if let Some(top) = layout.stack_top {
        global(&mut exports, &export_name(module, "__stack_pointer"), true, top);
    }
    if layout.features.traps {
        global(&mut exports, &export_name(module, "__trap_code"), true, u32::MAX);
    }
    if layout.features.memory {
        global(&mut exports, &export_name(module, "__heap_base"), false, layout.heap_base);
        exports.export(&export_name(module, "memory"), ExportKind::Memory, 0);
    }
    if layout.features.table {
        exports.export(&export_name(module, "__indirect_function_table"), ExportKind::Table, 0);
    }
    for (symbol, data) in module.declarations.symbols.entries().filter(|entry| is_exported(entry.1)) {
        match (data.definition, layout.addresses[symbol]) {
            (Definition::Data(_), Address::Fixed(address)) => global(&mut exports, data.name(), false, address),
            _ => _ = exports.export(data.name(), ExportKind::Func, indices.function(symbol)),
        }
    }
    (globals, exports)
}

/// The start function, which stores imported addresses in data.
fn fix_up(layout: &Layout) -> wasm_encoder::Function {
    let mut function = wasm_encoder::Function::new([]);
    let mut code = function.instructions();
    for fixup in &layout.fixups {
        let Address::Imported(global) = layout.addresses[fixup.symbol] else { continue };
        code.i32_const(fixup.address as i32).global_get(global).i32_const(fixup.offset).i32_add();
        let access = instructions::access(0, 1);
        match fixup.size {
            1 => code.i32_store8(access),
            2 => code.i32_store16(access),
            _ => code.i32_store(access),
        };
    }
    code.end();
    function
}

/// Runs that are close share a segment. If that leaves too many, so do those that are closest after that.
fn data(layout: &Layout) -> DataSection {
    let gap = |one: &crate::layout::Run, next: &crate::layout::Run| {
        u64::from(next.address - one.address) - one.bytes.len() as u64
    };
    let mut gaps: Vec<u64> = layout.runs.windows(2).map(|pair| gap(&pair[0], &pair[1])).collect();
    let widest_filled = match gaps.len().checked_sub(MOST_SEGMENTS) {
        Some(excess) => SHORTEST_GAP.max(*gaps.select_nth_unstable(excess).1),
        None => SHORTEST_GAP,
    };
    let (mut section, mut bytes) = (DataSection::new(), Vec::new());
    for runs in layout.runs.chunk_by(|one, next| gap(one, next) <= widest_filled) {
        for run in runs {
            bytes.resize((run.address - runs[0].address) as usize, 0);
            bytes.extend(&run.bytes);
        }
        section.active(0, &ConstExpr::i32_const(runs[0].address as i32), bytes.drain(..));
    }
    section
}

fn names(module: &Module, indices: &Indices) -> NameSection {
    let symbols = indices.imports.iter().map(|import| import.0).chain(module.functions.iter().map(|each| each.symbol));
    let (mut section, mut functions) = (NameSection::new(), NameMap::new());
    symbols.zip(0..).for_each(|(symbol, index)| functions.append(index, module.declarations.symbols[symbol].name()));
    section.functions(&functions);
    section
}
