//! As `il_side`, in Tinsmith's own text form, which also has `__int128`.

use crate::signatures::{MOST_PARAMS, SLOT_SIZE, Scalar, Signature, Suite, Type};

/// The type of a value, without how it is passed.
fn plain(ty: Type) -> String {
    match ty {
        Type::Scalar(scalar) => format!("{}{}", if scalar.is_float() { 'f' } else { 'i' }, 8 * scalar.size),
        Type::Aggregate(_) => "ptr".into(),
    }
}

fn is_unsigned(scalar: Scalar) -> bool {
    scalar.c.starts_with("unsigned")
}

fn passed(ty: Type) -> String {
    match ty {
        Type::Scalar(scalar) if scalar.size < 4 => {
            plain(ty) + if is_unsigned(scalar) { " unsigned" } else { " signed" }
        }
        Type::Scalar(_) => plain(ty),
        Type::Aggregate(index) => format!("ptr by_value %type{index}"),
    }
}

/// Defines `sN`.
fn send(ty: Type, slot: usize) -> String {
    let op = if let Type::Scalar(_) = ty { "load" } else { "symbol_addr" };
    format!("s{slot}:{} = {op} @sent+{}\n", plain(ty), slot * SLOT_SIZE)
}

/// Stores `pN` as the C side does.
fn receive(suite: &Suite, ty: Type, slot: usize) -> String {
    let to = format!("@received+{}", slot * SLOT_SIZE);
    match ty {
        Type::Aggregate(_) => format!("copy {to}, p{slot}, {}\n", suite.size_and_alignment(ty).0),
        Type::Scalar(scalar) if scalar.is_float() || scalar.size >= 8 => format!("store {to}, p{slot}\n"),
        Type::Scalar(scalar) => {
            format!("wide:i64 = {} p{slot}\nstore {to}, wide\n", if is_unsigned(scalar) { "zext" } else { "sext" })
        }
    }
}

fn definitions(suite: &Suite) -> String {
    let mut text = String::from("declare symbol sent\ndeclare symbol received\n");
    for (index, aggregate) in suite.aggregates.iter().enumerate() {
        let field = |&(ty, count): &(Type, usize)| {
            let name = if let Type::Aggregate(inner) = ty { format!("%type{inner}") } else { plain(ty) };
            if aggregate.is_union { format!("{{{name}[{count}]}}") } else { format!("{name}[{count}]") }
        };
        let (kind, fields) = (if aggregate.is_union { "union" } else { "struct" }, aggregate.fields.iter().map(field));
        let (fields, alignment) = (fields.collect::<Vec<_>>().join(", "), aggregate.alignment);
        text += &format!("type %type{index} = {kind} {{{fields}}} [align({alignment})]\n");
    }
    text
}

/// The signature with its first `count` parameters, each after what `name` gives for its position.
fn header(signature: &Signature, count: usize, name: fn(usize) -> String) -> String {
    let mut items: Vec<String> = (0..count).map(|slot| name(slot) + &passed(signature.params[slot])).collect();
    signature.fixed_params.into_iter().for_each(|fixed| items.insert(fixed, "...".into()));
    format!("({}){}", items.join(", "), signature.result.map_or(String::new(), |ty| format!(" -> {}", passed(ty))))
}

fn callee(suite: &Suite, signature: &Signature, index: usize) -> String {
    let header = header(signature, signature.fixed().len(), |slot| format!("p{slot}:"));
    let mut text = format!("export function il_callee{index}{header} {{\n");
    if signature.fixed_params.is_some() {
        text += "slot list = 32\nva_start &list\n";
    }
    for (slot, &ty) in signature.params.iter().enumerate() {
        if slot >= signature.fixed().len() {
            text += &format!("p{slot}:{} = va_arg &list\n", plain(ty));
        }
        text += &receive(suite, ty, slot);
    }
    text + &signature.result.map_or("return".into(), |ty| format!("{}return s{MOST_PARAMS}", send(ty, MOST_PARAMS)))
        + "\n}\n"
}

fn caller(suite: &Suite, signature: &Signature, index: usize) -> String {
    let [declared, called] =
        [signature.fixed().len(), signature.params.len()].map(|count| header(signature, count, |_| String::new()));
    let mut text = format!("declare function c_callee{index}{declared}\nexport function il_caller{index}() {{\n");
    text.extend(signature.params.iter().enumerate().map(|(slot, &ty)| send(ty, slot)));
    text.extend(signature.result.map(|_| format!("p{MOST_PARAMS} = ")));
    let arguments: Vec<String> = (0..signature.params.len()).map(|slot| format!("s{slot}")).collect();
    text += &format!("call @c_callee{index}({}): {called}\n", arguments.join(", "));
    text.extend(signature.result.map(|ty| receive(suite, ty, MOST_PARAMS)));
    text + "return\n}\n"
}

pub fn source(suite: &Suite) -> String {
    let mut text = definitions(suite);
    for (index, signature) in suite.signatures.iter().enumerate() {
        text += &caller(suite, signature, index);
        if signature.has_callee_in_il() {
            text += &callee(suite, signature, index);
        }
    }
    text
}
