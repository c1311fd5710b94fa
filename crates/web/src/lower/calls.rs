//! Gives arguments and results the types that carry them: `i32` for a `ptr` and for a narrow integer.
//!
//! Afterward a `call` names a function or an import and has its signature, and every other call is a `call_indirect`.

use super::tail_calls::refusal;
use crate::{Settings, WebError};
use smallvec::SmallVec;
use tinsmith_ir::{
    Block, Declarations, Definition, Editor, Function, Node, Opcode, Passing, Signature, SignatureId, SymbolData, Type,
    Value, Values,
};

fn carrier(ty: Type) -> Type {
    if matches!(ty, Type::I8 | Type::I16 | Type::Ptr) { Type::I32 } else { ty }
}

pub fn use_carriers(
    function: &mut Function,
    order: &[Block],
    declarations: &Declarations,
    settings: Settings,
) -> Result<(), WebError> {
    let own = &declarations.signatures[function.signature];
    if own.params.iter().any(|param| param.ty == Type::Ptr) {
        let (mut editor, old) = Editor::replacing_params(function);
        for (old, param) in old.into_iter().zip(&own.params) {
            let new = editor.param(carrier(param.ty));
            let value = editor.convert(new, param.ty.erased(), Opcode::Zext);
            editor.function.forward(old, value);
        }
    }
    for &block in order {
        let mut cursor = function.first(block);
        while let Some(inst) = cursor {
            function.resolve_uses(inst);
            cursor = function.later_results(inst).last().map_or(function.next(inst), |last| function.next(last));
            if function[inst].op.is_call() {
                call(function, inst, declarations, settings)?;
            } else if function[inst].op == Opcode::Return && own.results.iter().any(|each| carrier(each.ty) != each.ty)
            {
                let (mut values, mut editor) = (Values::from(function.operands(inst)), Editor::before(function, inst));
                for (value, result) in values.iter_mut().zip(&own.results) {
                    *value = convert(&mut editor, *value, carrier(result.ty), result.passing);
                }
                function[inst] = function.return_node(&values);
            } else if let Some(node) = function.as_op(inst, Opcode::ThreadAddr) {
                let address = function.intern(Node::symbol_addr(Type::I64, node.symbol(), node.offset()));
                function.replace(inst, address);
            } else {
                super::operations::add_checks(function, inst);
            }
        }
    }
    Ok(())
}

fn call(function: &mut Function, inst: Value, declarations: &Declarations, settings: Settings) -> Result<(), WebError> {
    let is_callable = |symbol: &&SymbolData| match symbol.definition {
        Definition::Function(_) => true,
        Definition::Data(_) => false,
        Definition::Undefined => !symbol.linkage.is_weak(),
    };
    let (node, signatures) = (function[inst], &declarations.signatures);
    let callee = function.callee(inst).map(|callee| &declarations.symbols[callee]).filter(is_callable);
    let id = callee.and_then(|callee| callee.signature).unwrap_or(node.signature());
    let carriers = |id: SignatureId| signatures[id].results.iter().map(|result| carrier(result.ty));
    if node.op.is_tail_call() && !carriers(id).eq(carriers(function.signature)) {
        return Err(refusal(declarations, function, "a tail call whose results have other types, as `i64` for `ptr`"));
    }
    if !node.op.is_tail_call() && callee.is_some_and(|callee| settings.builtins && move_or_fill(function, inst, callee))
    {
        return Ok(());
    }
    function[inst] = node.with_signature(id);
    function[inst].op = Opcode::call(callee.is_some(), node.op.is_tail_call());
    let is_carried =
        signatures[id].params.iter().chain(&signatures[id].results).all(|each| carrier(each.ty) == each.ty);
    if !is_carried || signatures[node.signature()] != signatures[id] {
        let args = Values::from(&function.operands(inst)[1..]);
        rebuild_call(function, inst, &signatures[id], &args, None, carrier);
    }
    Ok(())
}

/// Turns a call to C's `memcpy`, `memmove` or `memset` into an instruction, and tells whether it was one.
fn move_or_fill(function: &mut Function, inst: Value, callee: &SymbolData) -> bool {
    let (op, source_type) = match callee.name() {
        _ if callee.is_defined() => return false,
        "memcpy" | "memmove" => (Opcode::Move, Type::I64),
        "memset" => (Opcode::Fill, Type::I32),
        _ => return false,
    };
    let &[_, to, source, length] = function.operands(inst) else { return false };
    let has_params = [to, source].map(|value| function.ty(value)) == [Type::I64, source_type];
    if !has_params || !function.ty(length).is_int() {
        return false;
    }
    function.insert_before(inst, Node::new(op, Type::Void, &[to, source, length]));
    replace_results(function, inst, &[to]);
    true
}

/// A value as another type. An integer grows by zeros, unless it is narrow and not `unsigned`.
pub fn convert(editor: &mut Editor<'_>, value: Value, ty: Type, passing: Passing) -> Value {
    let from = editor.function.ty(value);
    if from != ty && (from.is_vector() || ty.is_vector()) {
        return editor.function.constant(ty, 0);
    }
    let is_signed = from.bytes() < 4 && passing != Passing::Unsigned;
    editor.convert(value, ty, if is_signed { Opcode::Sext } else { Opcode::Zext })
}

/// Gives a call the arguments `args`, converted, cut off or filled up with zeros as the signature says, and converts its
/// results back. `buffer` stands for the result, if there is one.
pub fn rebuild_call(
    function: &mut Function,
    inst: Value,
    signature: &Signature,
    args: &[Value],
    buffer: Option<Value>,
    carrier: fn(Type) -> Type,
) {
    let (node, mut operands) = (function[inst], Values::from(&function.operands(inst)[..1]));
    let mut editor = Editor::before(function, inst);
    for (index, param) in signature.params.iter().enumerate() {
        operands.push(match args.get(index) {
            Some(&arg) => convert(&mut editor, arg, carrier(param.ty), param.passing),
            None => editor.function.constant(carrier(param.ty), 0),
        });
    }
    if node.op.is_tail_call() {
        function[inst] = function.call_node(node.op, Type::Void, node.signature(), &operands);
        return;
    }
    let types = signature.results.iter().map(|result| carrier(result.ty));
    let results = editor.call(node, &operands, types);
    replace_results(function, inst, buffer.as_ref().map_or(&results, std::slice::from_ref));
}

/// Removes a call, and forwards each of its results to the new one at its position, or to zero.
pub fn replace_results(function: &mut Function, call: Value, new: &[Value]) {
    let later = function.later_results(call).map(|result| (result, function[result].result_index()));
    let old: SmallVec<[_; 4]> = later.chain([(call, 0)]).collect();
    for (old, index) in old {
        let (ty, mut editor) = (function.ty(old), Editor::before(function, call));
        let value = match new.get(index) {
            _ if ty == Type::Void => return function.remove(old),
            Some(&value) => convert(&mut editor, value, ty, Passing::Plain),
            None => function.constant(ty, 0),
        };
        function.replace(old, value);
    }
}
