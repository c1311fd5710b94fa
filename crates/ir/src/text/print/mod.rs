//! Prints modules. Invalid IR prints too, so that errors and dumps can show it.

mod debug;
mod dialect;
mod function;
mod schedule;
mod writer;

use crate::analysis::Cfg;
use crate::{
    Aggregate, AggregateId, AggregateShape, Block, Data, DataItem, Declarations, Field, FieldType, Function, Linkage,
    Module, Signature, Symbol, SymbolData, Type, Value,
};
use function::FunctionPrinter;
use writer::Writer;

/// What values and blocks are called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbering {
    /// They are numbered as they are printed, so equal functions give equal text.
    PrintOrder,
    /// They keep their ids, which stay the same from pass to pass. Blocks are printed in reverse postorder.
    Internal,
}

impl Numbering {
    /// The blocks that are printed, in order.
    pub fn blocks(self, function: &Function, cfg: &Cfg) -> Vec<Block> {
        match self {
            Self::PrintOrder => function.blocks().filter(|&block| cfg.is_reachable(block)).collect(),
            Self::Internal => cfg.reverse_postorder().to_vec(),
        }
    }
}

/// The text of a module, which parses back to the same module.
pub fn print_module(module: &Module) -> String {
    let declarations = &module.declarations;
    let mut out = Writer::default();
    for (id, path) in declarations.files.entries() {
        out.text("source file").number(id.0).text(" = ").string(path.as_bytes()).text("\n");
    }
    out.paragraph();
    debug::print_items(&mut out, declarations);
    out.paragraph();
    for (id, aggregate) in declarations.aggregates.entries() {
        print_aggregate(&mut out, id, aggregate);
    }
    out.paragraph();
    dialect::print_declarations(&mut out, declarations);
    for symbol in declarations.symbols.iter().filter(|symbol| !symbol.is_defined()) {
        print_declaration(&mut out, declarations, symbol);
    }
    out.paragraph();
    for data in module.data.iter() {
        print_data(&mut out, declarations, data);
    }
    for function in module.functions.iter() {
        out.paragraph();
        FunctionPrinter::new(&mut out, declarations, function).print(Numbering::PrintOrder);
    }
    out.finish()
}

/// The text of one function. Blocks that the entry does not reach are left out.
pub fn print_function(declarations: &Declarations, function: &Function, numbering: Numbering) -> String {
    let mut out = Writer::default();
    FunctionPrinter::new(&mut out, declarations, function).print(numbering);
    out.finish()
}

/// The text of one instruction or constant, with [`Numbering::Internal`] and with no location or line break.
pub fn print_instruction(declarations: &Declarations, function: &Function, inst: Value) -> String {
    let mut out = Writer::default();
    FunctionPrinter::new(&mut out, declarations, function).instruction(inst);
    out.end_attributes();
    out.finish()
}

/// The text of a signature, such as `(ptr, ...) -> i32`.
pub fn print_signature(signature: &Signature) -> String {
    let mut out = Writer::default();
    out.signature(signature);
    out.finish()
}

fn print_aggregate(out: &mut Writer, id: AggregateId, aggregate: &Aggregate) {
    out.text("type ").aggregate(id);
    match &aggregate.shape {
        AggregateShape::Struct(fields) => print_fields(out.text(" = struct "), fields),
        AggregateShape::Union(variants) => {
            out.text(" = union {").list(variants, |out, fields| print_fields(out, fields)).text("}");
        }
        AggregateShape::Opaque(size) => {
            out.text(" = opaque ").number(*size);
        }
    }
    out.numeric_attribute("align", aggregate.alignment).end_attributes().text("\n");
}

fn print_fields(out: &mut Writer, fields: &[Field]) {
    out.text("{").list(fields, |out, field| {
        match field.ty {
            FieldType::Scalar(ty) => out.text(ty.name()),
            FieldType::Aggregate(id) => out.aggregate(id),
        };
        if field.count != 1 {
            out.text("[").number(field.count).text("]");
        }
    });
    out.text("}");
}

fn print_declaration(out: &mut Writer, declarations: &Declarations, symbol: &SymbolData) {
    out.text(if symbol.linkage.is_weak() { "declare weak " } else { "declare " });
    match symbol.signature.and_then(|id| declarations.signatures.get(id)) {
        Some(signature) => out.text("function ").name(symbol.name()).signature(signature),
        None => out.text("symbol ").name(symbol.name()),
    };
    print_behaviour(out, symbol);
    out.flag("thread_local", symbol.thread_local).end_attributes().text("\n");
}

fn print_behaviour(out: &mut Writer, symbol: &SymbolData) {
    if let Some(name) = symbol.behaviour.name() {
        out.attribute(name);
    }
}

/// `export function name` and its like.
fn print_definition_start(out: &mut Writer, declarations: &Declarations, keyword: &str, symbol: Symbol) {
    out.text(match declarations.symbols.get(symbol).map_or(Linkage::Local, |symbol| symbol.linkage) {
        Linkage::Local => "",
        Linkage::Export => "export ",
        Linkage::Hidden => "hidden ",
        Linkage::Weak => "weak ",
        Linkage::WeakHidden => "weak hidden ",
    });
    out.text(keyword).text(" ").symbol_name(declarations, symbol);
}

fn print_data(out: &mut Writer, declarations: &Declarations, data: &Data) {
    const BYTES_PER_LINE: usize = 64;
    print_definition_start(out, declarations, "data", data.symbol);
    out.numeric_attribute("align", data.alignment).flag("read_only", data.read_only).flag("common", data.common);
    out.flag("thread_local", declarations.symbols.get(data.symbol).is_some_and(|symbol| symbol.thread_local));
    out.section(data.section.as_ref()).end_attributes().text(" {");
    let is_long = |item: &DataItem| matches!(item, DataItem::Bytes(bytes) if bytes.len() > BYTES_PER_LINE);
    let (gap, end) = if data.items.len() > 2 || data.items.iter().any(is_long) { ("\n    ", "\n") } else { (" ", " ") };
    for (position, item) in data.items.iter().enumerate() {
        out.text(if position == 0 { "" } else { "," }).text(gap);
        match *item {
            DataItem::Bytes(ref bytes) => {
                let (first, rest) = bytes.split_at(bytes.len().min(BYTES_PER_LINE));
                rest.chunks(BYTES_PER_LINE).fold(out.string(first), |out, line| out.text(gap).string(line))
            }
            DataItem::Zeros(count) => out.text("zeros ").number(count),
            DataItem::Address { symbol, offset, size } => {
                let ty = if size == 8 { Type::Ptr } else { Type::int_of_bytes(size.into()).unwrap_or(Type::Void) };
                out.text(ty.name()).text(" @").symbol_name(declarations, symbol).offset(offset)
            }
        };
    }
    out.text(end).text("}\n");
}
