//! The C half of a suite: a caller and a callee for each signature, and a `main` that checks what arrives.

use crate::signatures::{MOST_PARAMS, SLOT_SIZE, Signature, Suite, Type};

fn name(ty: Type) -> String {
    match ty {
        Type::Scalar(scalar) => scalar.c.into(),
        Type::Aggregate(index) => format!("type{index}"),
    }
}

fn sent(ty: Type, slot: usize) -> String {
    format!("*({} *)sent[{slot}]", name(ty))
}

/// An integer is stored as a `long`, which shows an extension that the other side has left out.
fn received(ty: Type, slot: usize) -> String {
    let is_int = matches!(ty, Type::Scalar(scalar) if !scalar.is_float() && scalar.size < 8);
    format!("*({} *)received[{slot}]", if is_int { "long".into() } else { name(ty) })
}

/// An expression that compares all but the padding.
fn same(ty: Type, left: &str, right: &str) -> String {
    match ty {
        Type::Scalar(scalar) => format!("!memcmp({left}, {right}, {})", scalar.size),
        Type::Aggregate(index) => format!("same{index}((void *){left}, (void *){right})"),
    }
}

fn prototype(signature: &Signature, function: &str) -> String {
    let params = signature.fixed().iter().enumerate().map(|(slot, &ty)| format!("{} p{slot}", name(ty)));
    let params: Vec<String> = params.chain(signature.fixed_params.map(|_| "...".into())).collect();
    let params = if params.is_empty() { "void".into() } else { params.join(", ") };
    format!("{} {function}({params})", signature.result.map_or("void".into(), name))
}

fn definitions(suite: &Suite) -> String {
    let mut text = String::new();
    for (index, aggregate) in suite.aggregates.iter().enumerate() {
        let mut attribute = aggregate.raised_alignment.map(|bytes| format!(" __attribute__((aligned({bytes})))"));
        text += if aggregate.is_union { "typedef union {" } else { "typedef struct {" };
        let mut comparisons = String::from("1");
        for (position, &(ty, count)) in aggregate.fields.iter().enumerate() {
            let length = if count == 1 { String::new() } else { format!("[{count}]") };
            // On a field it is what `_Alignas` does. AAPCS64 ignores the alignment of a whole type.
            text += &format!(" {} f{position}{length}{};", name(ty), attribute.take().unwrap_or_default());
            for element in 0..count {
                let [left, right] =
                    ["a", "b"].map(|side| format!("(({} *)&{side}->f{position} + {element})", name(ty)));
                comparisons += &format!(" && {}", same(ty, &left, &right));
            }
        }
        text += &format!(" }}{} type{index};\n", attribute.unwrap_or_default());
        text += &format!("_Static_assert(sizeof(type{index}) == {}, \"size\");\n", aggregate.size);
        text += &format!("CHECKER same{index}(type{index} *a, type{index} *b) {{ return {comparisons}; }}\n");
    }
    text
}

fn callee(signature: &Signature, index: usize) -> String {
    let mut text = format!("{} {{\n", prototype(signature, &format!("c_callee{index}")));
    if let Some(fixed) = signature.fixed_params {
        text += &format!("va_list list; va_start(list, p{});\n", fixed - 1);
    }
    for (slot, &ty) in signature.params.iter().enumerate() {
        if slot >= signature.fixed().len() {
            text += &format!("{0} p{slot} = va_arg(list, {0});\n", name(ty));
        }
        text += &format!("{} = p{slot};\n", received(ty, slot));
        if let Type::Aggregate(_) = ty {
            text += &format!("scribble(&p{slot}, sizeof p{slot});\n");
        }
    }
    text + &signature.result.map_or(String::new(), |ty| format!("return {};", sent(ty, MOST_PARAMS))) + "}\n"
}

fn caller(signature: &Signature, index: usize) -> String {
    let arguments: Vec<String> = signature.params.iter().enumerate().map(|(slot, &ty)| sent(ty, slot)).collect();
    let result = signature.result.map_or(String::new(), |ty| format!("{} = ", received(ty, MOST_PARAMS)));
    let declaration = prototype(signature, &format!("il_callee{index}"));
    format!("{declaration};\nvoid c_caller{index}(void) {{ {result}il_callee{index}({}); }}\n", arguments.join(", "))
}

/// A function that gives the first slot whose value has not arrived, or -1.
fn checker(signature: &Signature, index: usize) -> String {
    let values = signature.params.iter().copied().enumerate().chain(signature.result.map(|ty| (MOST_PARAMS, ty)));
    let test = |(slot, ty)| {
        let is_same = match ty {
            Type::Scalar(scalar) if !scalar.is_float() => format!("{} == {}", sent(ty, slot), received(ty, slot)),
            _ => same(ty, &format!("sent[{slot}]"), &format!("received[{slot}]")),
        };
        format!("if (!({is_same})) return {slot};\n")
    };
    format!("CHECKER check{index}(void) {{\n{}return -1; }}\n", values.map(test).collect::<String>())
}

pub fn source(suite: &Suite) -> String {
    let mut text = format!("enum {{ SLOTS = {}, SLOT_SIZE = {SLOT_SIZE} }};\n", MOST_PARAMS + 1);
    text += include_str!("harness.c");
    text += &definitions(suite);
    let mut calls = String::new();
    for (index, signature) in suite.signatures.iter().enumerate() {
        text += &(callee(signature, index) + &checker(signature, index));
        text += &format!("void il_caller{index}(void);\n");
        calls += &format!("try({index}, \"to C\", il_caller{index}, check{index});\n");
        if signature.has_callee_in_il() {
            text += &caller(signature, index);
            calls += &format!("try({index}, \"from C\", c_caller{index}, check{index});\n");
        }
    }
    text + &format!("int main(void) {{\n{calls}return 0; }}\n")
}
