//! Splits signatures, and the parameters, calls and returns that follow them.

use super::{Splitter, Values, load, store};
use tinsmith_ir::{
    AbiType, AggregateShape, Block, BuildError, Editor, Field, FieldType, Function, IdVec, Module, Node, Passing,
    Signature, SignatureId, SlotData, Type, Value,
};

pub fn has_i128(signature: &Signature) -> bool {
    signature.params.iter().chain(&signature.results).any(|each| each.ty == Type::I128)
}

/// What becomes of each signature that has an `i128`: its new id, and the types of its results as they were.
pub struct Signatures(IdVec<SignatureId, Option<(SignatureId, Vec<Type>)>>);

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
            for param in signature.params.iter_mut().filter(|param| param.ty == Type::I128) {
                *param = AbiType { ty: Type::Ptr, passing: Passing::Aggregate(pair) };
            }
            let types = signature.results.iter().map(|result| result.ty).collect();
            let halves = |each: AbiType| if each.ty == Type::I128 { vec![Type::I64.into(); 2] } else { vec![each] };
            signature.results = signature.results.into_iter().flat_map(halves).collect();
            split.push(Some((module.declarations.signature(&signature), types)));
            // Nothing refers to the old one now, but every signature of a module is classified.
            module.declarations.signatures[id] = signature;
        }
        let signatures = Self(split);
        for symbol in module.declarations.symbols.iter_mut() {
            symbol.signature = symbol.signature.map(|id| signatures.new_id(id));
        }
        Ok(signatures)
    }

    fn get(&self, id: SignatureId) -> Option<&(SignatureId, Vec<Type>)> {
        self.0.get(id)?.as_ref()
    }

    fn new_id(&self, id: SignatureId) -> SignatureId {
        self.get(id).map_or(id, |split| split.0)
    }

    /// Whether a function's own signature changes, or that of one of its calls.
    pub fn affect(&self, function: &Function) -> bool {
        let calls = function.values().filter(|&value| function[value].op.is_call());
        calls.map(|call| function[call].signature()).chain([function.signature]).any(|id| self.get(id).is_some())
    }
}

impl Splitter<'_> {
    pub(super) fn function_params(&mut self, function: &mut Function) {
        function.signature = self.signatures.new_id(function.signature);
        let params = Values::from_slice(function.params(Block::ENTRY));
        if params.iter().all(|&param| function.ty(param) != Type::I128) {
            return;
        }
        let first = function.first(Block::ENTRY).expect("a block has a terminator");
        function.retain_params(Block::ENTRY, |_| false);
        for old in params {
            if function.ty(old) == Type::I128 {
                let address = function.add_param(Block::ENTRY, Type::Ptr);
                self.pairs[old] = load(&mut Editor::before(function, first), Node::load(Type::I128, address, 0));
            } else {
                let new = function.add_param(Block::ENTRY, function.ty(old));
                function.forward(old, new);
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
        let Some((signature, types)) = self.signatures.get(node.signature()) else { return };
        let mut operands = Values::from_slice(function.operands(inst));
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
        let call = editor.function.call_node(node.op, first_type, *signature, &operands).with_flags(node.flags);
        if node.ty == Type::Void {
            function[inst] = call;
            return;
        }
        let call = editor.insert(call);
        let (mut counted, mut position) = (0, 0);
        for old in std::iter::once(inst).chain(old_results) {
            let (index, ty) = (if old == inst { 0 } else { function[old].result_index() }, function.ty(old));
            position += types[counted..index].iter().map(|&each| 1 + u32::from(each == Type::I128)).sum::<u32>();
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
