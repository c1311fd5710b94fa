//! Splits signatures, and the parameters, calls and returns that follow them.

use super::{Splitter, load, store};
use tinsmith_ir::{
    AbiType, AggregateShape, BuildError, Editor, Field, FieldType, Function, IdVec, Module, Node, Passing, Signature,
    SignatureId, SlotData, Type, Value, Values,
};

pub fn has_i128(signature: &Signature) -> bool {
    signature.params.iter().chain(&signature.results).any(|each| each.ty == Type::I128)
}

/// Every convention has aligned pairs of registers for this many `i128` at the start of the parameters.
const MOST_IN_WORDS: u32 = 2;

/// What becomes of a signature that has an `i128`.
struct Split {
    id: SignatureId,
    /// How many of the first parameters become two words each.
    in_words: usize,
    /// The types of the results as they were.
    results: Vec<Type>,
}

pub struct Signatures(IdVec<SignatureId, Option<Split>>);

impl Signatures {
    /// Declares the new signatures, and gives them to the module's symbols.
    pub fn split(module: &mut Module) -> Result<Self, BuildError> {
        let (mut split, mut known_pair) = (IdVec::default(), None);
        for id in module.declarations.signatures.ids() {
            let mut signature = module.declarations.signatures[id].clone();
            if !has_i128(&signature) {
                split.push(None);
                continue;
            }
            let words = || AggregateShape::Struct(vec![Field { ty: FieldType::Scalar(Type::I64), count: 2 }]);
            let pair = *known_pair.insert(known_pair.map_or_else(|| module.declare_aggregate(words(), 16), Ok)?);
            let leading =
                signature.params.iter().take(signature.fixed_params.unwrap_or(u32::MAX).min(MOST_IN_WORDS) as usize);
            let in_words = leading.take_while(|param| param.ty == Type::I128).count();
            signature.params.splice(..in_words, std::iter::repeat_n(Type::I64.into(), 2 * in_words));
            signature.fixed_params = signature.fixed_params.map(|count| count + in_words as u32);
            for param in signature.params.iter_mut().filter(|param| param.ty == Type::I128) {
                *param = AbiType { ty: Type::Ptr, passing: Passing::Aggregate(pair) };
            }
            let results = signature.results.iter().map(|result| result.ty).collect();
            let halves = |each: AbiType| if each.ty == Type::I128 { vec![Type::I64.into(); 2] } else { vec![each] };
            signature.results = signature.results.into_iter().flat_map(halves).collect();
            split.push(Some(Split { id: module.declarations.signature(&signature), in_words, results }));
            // Nothing refers to the old one now, but every signature of a module is classified.
            module.declarations.signatures[id] = signature;
        }
        let signatures = Self(split);
        for symbol in module.declarations.symbols.iter_mut() {
            symbol.signature = symbol.signature.map(|id| signatures.new_id(id));
        }
        Ok(signatures)
    }

    fn get(&self, id: SignatureId) -> Option<&Split> {
        self.0.get(id)?.as_ref()
    }

    fn new_id(&self, id: SignatureId) -> SignatureId {
        self.get(id).map_or(id, |split| split.id)
    }

    /// Whether a function's own signature changes, or that of one of its calls.
    pub fn affect(&self, function: &Function) -> bool {
        let calls = function.values().filter(|&value| function[value].op.is_call());
        calls.map(|call| function[call].signature()).chain([function.signature]).any(|id| self.get(id).is_some())
    }
}

impl Splitter<'_> {
    pub(super) fn function_params(&mut self, function: &mut Function) {
        let Some(split) = self.signatures.get(function.signature) else { return };
        function.signature = split.id;
        let (mut editor, params) = Editor::replacing_params(function);
        for (position, old) in params.into_iter().enumerate() {
            if position < split.in_words {
                self.pairs[old] = [(); 2].map(|()| editor.param(Type::I64));
            } else if editor.function.ty(old) == Type::I128 {
                let address = editor.param(Type::Ptr);
                self.pairs[old] = load(&mut editor, Node::load(Type::I128, address, 0));
            } else {
                let new = editor.param(editor.function.ty(old));
                editor.function.forward(old, new);
            }
        }
    }

    pub(super) fn return_(&self, function: &mut Function, inst: Value) {
        let mut results = Values::new();
        for &result in function.operands(inst) {
            if function.ty(result) == Type::I128 { results.extend(self.pairs[result]) } else { results.push(result) }
        }
        function[inst] = function.return_node(&results);
    }

    pub(super) fn call(&mut self, function: &mut Function, inst: Value) {
        let node = function[inst];
        let Some(split) = self.signatures.get(node.signature()) else { return };
        let mut operands = Values::from_slice(function.operands(inst));
        let words: Values = operands.drain(1..1 + split.in_words).flat_map(|operand| self.pairs[operand]).collect();
        operands.insert_many(1, words);
        let old_results: Values = function.later_results(inst).collect();
        let mut editor = Editor::before(function, inst);
        for operand in &mut operands {
            if editor.function.ty(*operand) == Type::I128 {
                let slot = editor.function.slots.push(SlotData { size: 16, alignment: 16 });
                let address = editor.function.intern(Node::slot_addr(Type::Ptr, slot, 0));
                store(&mut editor, Node::store(address, 0, *operand), self.pairs[*operand]);
                *operand = address;
            }
        }
        let first_type = if node.ty == Type::I128 { Type::I64 } else { node.ty };
        let call = editor.function.call_node(node.op, first_type, split.id, &operands).with_flags(node.flags);
        if node.ty == Type::Void {
            function[inst] = call;
            return;
        }
        let call = editor.insert(call);
        let (mut counted, mut position) = (0, 0);
        for old in std::iter::once(inst).chain(old_results) {
            let (index, ty) = (if old == inst { 0 } else { function[old].result_index() }, function.ty(old));
            position +=
                split.results[counted..index].iter().map(|&each| 1 + u32::from(each == Type::I128)).sum::<u32>();
            counted = index;
            let mut result =
                |ty, at| if at == 0 { call } else { function.insert_before(inst, Node::result(ty, call, at)) };
            if ty == Type::I128 {
                self.pairs[old] = [position, position + 1].map(|at| result(Type::I64, at));
            } else {
                let new = result(ty, position);
                function.forward(old, new);
            }
            if old != inst {
                function.remove(old);
            }
        }
        function.remove(inst);
    }
}
