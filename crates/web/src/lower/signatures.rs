//! The calling convention: lowers aggregates and variable arguments to addresses, before optimization.
//!
//! ```text
//! f(p: by_value, n: i32, ...) -> by_value    →    f(result: ptr, p: ptr, n: i32, rest: ptr)
//! ```
//!
//! The caller copies an aggregate, and owns the buffer for a result. `rest` points to 8 bytes for each variable
//! argument, and a `va_list` is the 32-bit address of the next.

use super::calls::{convert, rebuild_call};
use super::tail_calls::reused_copies;
use super::vector_words::VectorWords;
use crate::Format;
use tinsmith_ir::Type::{I32, I64, Ptr};
use tinsmith_ir::{
    AbiType, Block, Declarations, Editor, Flags, Function, IdVec, Node, Opcode, Passing, Signature, SignatureId,
    SlotData, Type, Value, Values,
};

/// Engines take 1000 parameters. Any after this many go in memory, as variable arguments do.
pub const MOST_DIRECT_PARAMS: usize = 998;

/// The signatures of a module as the front end wrote them.
pub struct Signatures {
    originals: IdVec<SignatureId, Signature>,
    /// What comes first, where the format has no vectors.
    vectors: Option<VectorWords>,
}

/// How many parameters are passed as such, and whether the address of the rest follows them.
pub fn direct_params(signature: &Signature) -> (usize, bool) {
    let count = signature.fixed_params.map_or(signature.params.len(), |count| count as usize);
    (count, signature.fixed_params.is_some())
}

fn is_changed(signature: &Signature) -> bool {
    direct_params(signature).1 || signature.has_aggregates()
}

/// The offset of each argument that is in memory, and then the size of them all.
fn offsets(params: &[AbiType]) -> impl Iterator<Item = i32> {
    let ends = params.iter().scan(0, |end, param| {
        *end += param.ty.bytes().max(8) as i32;
        Some(*end)
    });
    std::iter::once(0).chain(ends)
}

impl Signatures {
    /// Replaces every signature by its lowered form.
    pub(super) fn new(declarations: &mut Declarations, format: Format) -> Self {
        // Before vectors are split, so that each counts as one parameter in both formats.
        for signature in declarations.signatures.iter_mut().filter(|each| direct_params(each).0 > MOST_DIRECT_PARAMS) {
            signature.fixed_params = Some(MOST_DIRECT_PARAMS as u32);
        }
        let vectors = (format == Format::Js).then(|| VectorWords::new(&mut declarations.signatures)).flatten();
        let lower = |signature: &mut Signature| {
            let ((count, has_rest), address) = (direct_params(signature), AbiType::from(Ptr));
            let scalar = |param: &AbiType| match param.passing {
                Passing::Aggregate(_) => address,
                Passing::Env => param.ty.into(),
                _ => *param,
            };
            let buffer = signature.results.iter().filter(|result| result.is_aggregate()).map(scalar);
            let params = buffer.chain(signature.params[..count].iter().map(scalar)).chain(has_rest.then_some(address));
            let results = signature.results.iter().filter(|result| !result.is_aggregate()).copied().collect();
            let lowered = Signature { params: params.collect(), results, fixed_params: None };
            std::mem::replace(signature, lowered)
        };
        let originals: IdVec<_, _> = declarations.signatures.iter_mut().map(lower).collect();
        declarations.withdraw_memory_promises(|id| is_changed(&originals[id]));
        Self { originals, vectors }
    }

    /// Rewrites the parameters, calls and returns of a function in which `ptr` is erased.
    pub fn lower(&self, function: &mut Function, declarations: &Declarations) {
        self.vectors.iter().for_each(|vectors| vectors.lower(function));
        let own = &self.originals[function.signature];
        let mut lowering =
            Lowering { signatures: self, declarations, result_buffer: Value::NONE, variable_args: Value::NONE };
        let mut changed = is_changed(own);
        if changed {
            lowering.params(function, own);
        }
        for inst in function.values() {
            let node = function[inst];
            if function.block_of(inst).is_none() {
                continue;
            }
            match node.op {
                op if op.is_call() => changed |= lowering.call(function, inst),
                Opcode::Return if lowering.result_buffer != Value::NONE => {
                    let size = declarations.aggregate_slot(own.results[0]).map_or(0, |aggregate| aggregate.size);
                    function.insert_before(inst, Node::copy(lowering.result_buffer, function.operands(inst)[0], size));
                    function[inst] = function.return_node(&[]);
                }
                Opcode::VaStart => {
                    let low = Editor::before(function, inst).unary(Opcode::Trunc, I32, lowering.variable_args);
                    function[inst] = Node::store(node.first(), 0, low);
                }
                // The pair of words for an `i128` is an aggregate, so its address is what is passed.
                Opcode::VaArg | Opcode::VaArgPair => {
                    let mut editor = Editor::before(function, inst);
                    let low = editor.load(I32, node.first(), 0);
                    let next = editor.binary_constant(Opcode::Iadd, low, node.ty.bytes().max(8).into());
                    editor.store(node.first(), 0, next);
                    function[inst] = Node::load(node.ty, editor.unary(Opcode::Zext, I64, low), 0);
                }
                _ => {}
            }
        }
        if changed {
            function.resolve_all();
        }
    }
}

struct Lowering<'a> {
    signatures: &'a Signatures,
    declarations: &'a Declarations,
    result_buffer: Value,
    variable_args: Value,
}

impl Lowering<'_> {
    fn params(&mut self, function: &mut Function, own: &Signature) {
        let ((mut editor, old), (count, has_rest)) = (Editor::replacing_params(function), direct_params(own));
        if own.results.iter().any(AbiType::is_aggregate) {
            self.result_buffer = editor.param(I64);
        }
        for &param in &old[..count] {
            let new = editor.param(editor.function.ty(param));
            editor.function.forward(param, new);
        }
        if has_rest {
            let rest = editor.param(I64);
            let mut offsets = offsets(&own.params[count..]);
            for (&param, offset) in old[count..].iter().zip(&mut offsets) {
                let value = editor.load(editor.function.ty(param), rest, offset);
                editor.function.forward(param, value);
            }
            self.variable_args = editor.binary_constant(Opcode::Iadd, rest, offsets.next().unwrap_or(0) as u64);
        }
    }

    /// Where the callee is known to have another signature, as QBE IL allows, the call takes that one.
    fn call(&self, function: &mut Function, inst: Value) -> bool {
        let (node, originals) = (function[inst], &self.signatures.originals);
        let own = &originals[node.signature()];
        let declared = function.callee(inst).and_then(|callee| self.declarations.symbols[callee].signature);
        let other =
            declared.filter(|&id| !node.op.is_tail_call() && id != node.signature() && !originals[id].accepts(own));
        if other.is_none() && !is_changed(own) {
            return false;
        }
        let id = other.unwrap_or(node.signature());
        let (signature, operands) = (&originals[id], Values::from(function.operands(inst)));
        let mut editor = Editor::before(function, inst);
        let mut args: Vec<(Value, AbiType)> = operands[1..].iter().copied().zip(own.params.iter().copied()).collect();
        let zero = (editor.function.constant(I64, 0), I64.into());
        match (own.has_env(), signature.has_env()) {
            (true, false) => _ = args.remove(0),
            (false, true) => args.insert(0, zero),
            _ => {}
        }
        let is_variadic = signature.fixed_params.is_some();
        args.resize(if is_variadic { args.len().max(signature.params.len()) } else { signature.params.len() }, zero);

        let buffer = signature.results.first().and_then(|&result| self.declarations.aggregate_slot(result));
        let is_tail = node.op.is_tail_call();
        let buffer = buffer.map(|buffer| if is_tail { self.result_buffer } else { editor.new_slot(buffer) });
        let mut parts = Values::from_iter(buffer);
        for (value, param) in &mut args {
            if let Some(aggregate) = self.declarations.aggregate_slot(*param) {
                *value = editor.copy_to_new_slot(*value, aggregate);
            }
        }
        if is_tail {
            let caller = &originals[editor.function.signature];
            let positions = reused_copies(self.declarations, &caller.params[..direct_params(caller).0], signature);
            let aggregates =
                args.iter_mut().filter_map(|(value, param)| Some((value, self.declarations.aggregate_slot(*param)?)));
            for ((value, aggregate), position) in aggregates.zip(positions.expect("tail calls are checked")) {
                let own = editor.function.params(Block::ENTRY)[position + usize::from(buffer.is_some())];
                editor.insert(Node::copy(own, std::mem::replace(value, own), aggregate.size));
            }
        }
        let (count, has_rest) = direct_params(signature);
        parts.extend(args[..count].iter().map(|arg| arg.0));
        parts.extend(has_rest.then(|| store_rest(&mut editor, &args[count..])));
        function[inst] = node.with_signature(id).with_flags(Flags::NONE);
        rebuild_call(function, inst, &self.declarations.signatures[id], &parts, buffer, Type::erased);
        true
    }
}

/// Stores arguments in a new slot, and gives its address.
fn store_rest(editor: &mut Editor<'_>, args: &[(Value, AbiType)]) -> Value {
    let params: Vec<AbiType> = args.iter().map(|arg| arg.1).collect();
    let size = offsets(&params).last().unwrap_or(0) as u32;
    if size == 0 {
        return editor.function.constant(I64, 0);
    }
    let rest = editor.new_slot(SlotData { size, alignment: 8 });
    for (&(value, param), offset) in args.iter().zip(offsets(&params)) {
        let value = if param.ty.bytes() < 4 { convert(editor, value, I32, param.passing) } else { value };
        editor.store(rest, offset, value);
    }
    rest
}
