//! The half of a suite that Tinsmith compiles, in QBE IL: a caller and a callee for each signature.

use crate::signatures::{MOST_PARAMS, SLOT_SIZE, Signature, Suite, Type};

fn name(ty: Type) -> String {
    match ty {
        Type::Scalar(scalar) => scalar.passed.into(),
        Type::Aggregate(index) => format!(":type{index}"),
    }
}

/// Defines `%sN`. An integer has noise above its own bits, which the compiler has to replace.
fn send(ty: Type, slot: usize) -> String {
    let address = format!("add $sent, {}", slot * SLOT_SIZE);
    match ty {
        Type::Aggregate(_) => format!("%s{slot} =l {address}\n"),
        Type::Scalar(scalar) => {
            let class = if scalar.is_float() { scalar.passed } else { "l" };
            format!("%from{slot} =l {address}\n%s{slot} ={class} load{class} %from{slot}\n")
        }
    }
}

/// Stores `%pN` as the C side does.
fn receive(suite: &Suite, ty: Type, slot: usize) -> String {
    let (size, alignment) = suite.size_and_alignment(ty);
    format!("%to =l add $received, {}\n", slot * SLOT_SIZE)
        + &match ty {
            Type::Aggregate(_) if size == 0 => String::new(),
            Type::Aggregate(_) => format!(
                "blit %p{slot}, %to, {size}\ncall $scribble(l %p{slot}, l {size})\n\
                 %low =l and %p{slot}, {}\n%old =l loadl $misalignment\n%new =l or %old, %low\nstorel %new, $misalignment\n",
                alignment - 1
            ),
            Type::Scalar(scalar) if scalar.is_float() || size == 8 => format!("store{} %p{slot}, %to\n", scalar.passed),
            Type::Scalar(scalar) => {
                format!("%wide =l ext{} %p{slot}\nstorel %wide, %to\n", if size == 4 { "sw" } else { scalar.passed })
            }
        }
}

pub fn definitions(suite: &Suite) -> String {
    let mut text = String::new();
    for (index, aggregate) in suite.aggregates.iter().enumerate() {
        let field = |&(ty, count): &(Type, usize)| {
            let field =
                format!("{} {count}", if let Type::Scalar(scalar) = ty { scalar.field.into() } else { name(ty) });
            if aggregate.is_union { format!("{{ {field} }} ") } else { format!("{field}, ") }
        };
        let alignment = aggregate.raised_alignment.map_or(String::new(), |bytes| format!("align {bytes} "));
        text += &format!(
            "type :type{index} = {alignment}{{ {}}}\n",
            aggregate.fields.iter().map(field).collect::<String>()
        );
    }
    text
}

/// The first `count` parameters, as the temporaries that start with `prefix`.
fn list(signature: &Signature, count: usize, prefix: &str) -> String {
    let item = |(slot, &ty): (usize, &Type)| format!("{} %{prefix}{slot}", name(ty));
    let mut items: Vec<String> = signature.params[..count].iter().enumerate().map(item).collect();
    signature.fixed_params.into_iter().for_each(|fixed| items.insert(fixed, "...".into()));
    items.join(", ")
}

fn callee(suite: &Suite, signature: &Signature, index: usize) -> String {
    let (result, params) =
        (signature.result.map_or(String::new(), name), list(signature, signature.fixed().len(), "p"));
    let mut text = format!("export function {result} $il_callee{index}({params}) {{\n@start\n");
    if signature.fixed_params.is_some() {
        text += "%list =l alloc8 32\nvastart %list\n";
    }
    for (slot, &ty) in signature.params.iter().enumerate() {
        if slot >= signature.fixed().len() {
            text += &format!("%p{slot} ={} vaarg %list\n", name(ty));
        }
        text += &receive(suite, ty, slot);
    }
    text + &signature.result.map_or("ret".into(), |ty| format!("{}ret %s{MOST_PARAMS}", send(ty, MOST_PARAMS)))
        + "\n}\n"
}

pub fn call(signature: &Signature, index: usize) -> String {
    let result = signature.result.map_or(String::new(), |ty| format!("%p{MOST_PARAMS} ={} ", name(ty)));
    format!("{result}call $c_callee{index}({})\n", list(signature, signature.params.len(), "s"))
}

fn caller(suite: &Suite, signature: &Signature, index: usize) -> String {
    let arguments: String = signature.params.iter().enumerate().map(|(slot, &ty)| send(ty, slot)).collect();
    let result = signature.result.map_or(String::new(), |ty| receive(suite, ty, MOST_PARAMS));
    format!("export function $il_caller{index}() {{\n@start\n{arguments}{}{result}ret\n}}\n", call(signature, index))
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
