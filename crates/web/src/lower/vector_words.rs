//! Passes each vector as two `i64`, the low one first, for a format that has no vectors.

use super::calls::replace_results;
use tinsmith_expand::vectors;
use tinsmith_ir::Type::I64;
use tinsmith_ir::{AbiType, Editor, Function, IdVec, Node, Opcode, Signature, SignatureId, Type, Value, Values};

/// The signatures that have vectors, as they were.
pub struct VectorWords(IdVec<SignatureId, Option<Signature>>);

fn words(list: &[AbiType]) -> impl Iterator<Item = AbiType> {
    list.iter().flat_map(|&each| {
        if each.ty.is_vector() { std::iter::repeat_n(I64.into(), 2) } else { std::iter::repeat_n(each, 1) }
    })
}

impl VectorWords {
    /// Replaces the signatures, if there are any with vectors.
    pub fn new(signatures: &mut [Signature]) -> Option<Self> {
        let has_vector =
            |signature: &Signature| signature.params.iter().chain(&signature.results).any(|each| each.ty.is_vector());
        let split = |signature: &mut Signature| {
            let Signature { params, results, fixed_params } = &*signature;
            let fixed_params = fixed_params.map(|count| words(&params[..count as usize]).count() as u32);
            let split = Signature { params: words(params).collect(), results: words(results).collect(), fixed_params };
            has_vector(signature).then(|| std::mem::replace(signature, split))
        };
        signatures.iter().any(has_vector).then(|| Self(signatures.iter_mut().map(split).collect()))
    }

    /// Rewrites the parameters, calls and returns of a function in which `ptr` is erased.
    pub fn lower(&self, function: &mut Function) {
        let own = self.0[function.signature].as_ref();
        if let Some(own) = own {
            let (mut editor, old) = Editor::replacing_params(function);
            let new: Values = words(&own.params).map(|word| editor.param(word.ty.erased())).collect();
            let new = join(&mut editor, &own.params, &new);
            old.into_iter().zip(new).for_each(|(old, new)| function.forward(old, new));
        }
        for inst in function.values() {
            let node = function[inst];
            if function.block_of(inst).is_none() {
                continue;
            }
            if node.op == Opcode::Return && own.is_some() {
                let results = split_operands(function, inst);
                function[inst] = function.return_node(&results);
            } else if let Some(signature) = node.op.is_call().then(|| self.0[node.signature()].as_ref()).flatten() {
                call(function, inst, signature);
            }
        }
        function.resolve_all();
    }
}

fn call(function: &mut Function, inst: Value, signature: &Signature) {
    let (node, operands) = (function[inst], split_operands(function, inst));
    if node.op.is_tail_call() {
        function[inst] = function.call_node(node.op, Type::Void, node.signature(), &operands);
        return;
    }
    let mut editor = Editor::before(function, inst);
    let words = editor.call(node, &operands, words(&signature.results).map(|word| word.ty.erased()));
    let results = join(&mut editor, &signature.results, &words);
    replace_results(function, inst, &results);
}

fn split_operands(function: &mut Function, inst: Value) -> Values {
    let (operands, mut words) = (Values::from(function.operands(inst)), Values::new());
    let mut editor = Editor::before(function, inst);
    for operand in operands {
        if editor.function.ty(operand).is_vector() {
            words.extend(vectors::words(&mut editor, operand));
        } else {
            words.push(operand);
        }
    }
    words
}

fn join(editor: &mut Editor<'_>, list: &[AbiType], mut words: &[Value]) -> Values {
    let join = |each: &AbiType| match *words.split_off(..if each.ty.is_vector() { 2 } else { 1 }).unwrap_or_default() {
        [scalar] => scalar,
        ref pair => editor.insert(Node::new(Opcode::FromWords, each.ty, pair)),
    };
    list.iter().map(join).collect()
}
