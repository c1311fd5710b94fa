//! Prints the declarations of dialect operations and context fields, and what names them in an instruction.

use super::writer::Writer;
use crate::{Declarations, Effects, Function, Literal, Mutability, Opcode, Type, Value};

pub fn print_declarations(out: &mut Writer, declarations: &Declarations) {
    let print_type = |out: &mut Writer, ty: &Type| _ = out.text(ty.name());
    for operation in declarations.dialects.operations().iter() {
        out.text("declare operation ").text(&operation.to_string());
        if !operation.immediates.is_empty() {
            out.text("<").list(&operation.immediates, |out, kind| _ = out.text(kind.name())).text(">");
        }
        out.text("(").list(&operation.params, print_type);
        out.text(if operation.results.is_empty() { ")" } else { ") -> " }).list(&operation.results, print_type);
        if operation.effects != Effects::ALL {
            let effects = Effects::NAMED.iter().filter(|named| operation.effects.any(named.1));
            out.attribute("effects(").list(effects, |out, named| _ = out.text(named.0)).text(")");
        }
        out.end_attributes().text("\n");
    }
    for field in declarations.dialects.fields().iter() {
        out.text("declare field ").text(&field.to_string()).text(": ").text(field.ty.name());
        match field.mutability {
            Mutability::Stable => _ = out.attribute("stable"),
            Mutability::Mutable { region: 0 } => {}
            Mutability::Mutable { region } => _ = out.numeric_attribute("region", region.into()),
        }
        out.end_attributes().text("\n");
    }
}

/// The immediates of an intact instruction, as far as they are valid. They are printed in place.
pub fn immediates(declarations: &Declarations, function: &Function, inst: Value) -> Vec<Literal> {
    let node = &function[inst];
    let operation = declarations.dialects.operations().get(node.operation()).filter(|_| node.op == Opcode::Dialect);
    let constants = function.operands(inst).iter().take(operation.map_or(0, |operation| operation.immediates.len()));
    constants.map_while(|&constant| function.has_value(constant).then(|| Literal::of(&function[constant]))?).collect()
}

/// Prints `wasm.load<0, 8>` or `wasm.memory_base`, and gives the operands that follow.
pub fn print_name<'f>(
    out: &mut Writer,
    declarations: &Declarations,
    function: &'f Function,
    inst: Value,
) -> &'f [Value] {
    let (node, dialects) = (&function[inst], &declarations.dialects);
    let name = match node.op {
        Opcode::Dialect => dialects.operations().get(node.operation()).map(ToString::to_string),
        _ => dialects.fields().get(node.field()).map(ToString::to_string),
    };
    out.text(name.as_deref().unwrap_or("?"));
    let immediates = immediates(declarations, function, inst);
    if !immediates.is_empty() {
        out.text("<").list(&immediates, |out, &immediate| match immediate {
            Literal::Int(value) => _ = out.number(value),
            Literal::Float(value) => _ = out.constant(Type::F64, value.to_bits()),
            Literal::Symbol(symbol) => _ = out.text("@").symbol_name(declarations, symbol),
        });
        out.text(">");
    }
    &function.operands(inst)[immediates.len()..]
}
