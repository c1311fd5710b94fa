//! Replaces every `i128` by a pair of `i64`, so that neither the optimizer nor a target sees one.
//!
//! Divisions and float conversions first become calls of functions that the module is given. A parameter becomes a
//! by-value aggregate of two words, aligned to 16 bytes, and a result becomes two. That is how C passes `__int128` on
//! every machine target. The first parameters are sure to get a pair of registers, so they too become plain words.

mod arithmetic;
mod helpers;
mod signatures;

use signatures::Signatures;
use smallvec::SmallVec;
use tinsmith_ir::analysis::Analyses;
use tinsmith_ir::{
    Block, BuildError, Editor, Function, Graph, Id, IdVec, Location, Module, Node, Opcode, Type, Value, Values,
};

/// The low and the high half.
type Pair = [Value; 2];

/// Splits all of a module, and tells whether it had any `i128`. A function that has one must have its dialects lowered.
///
/// ```
/// use tinsmith_ir::text;
///
/// let mut module = text::parse(b"function next(p:ptr) {\n x:i128 = load p\n y = iadd x, 1\n store p, y\n return\n}")?;
/// assert!(tinsmith_expand::i128::split(&mut module)?);
/// assert!(text::print_module(&module).contains("iadd_carry"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn split(module: &mut Module) -> Result<bool, BuildError> {
    let is_in_signatures = module.declarations.signatures.iter().any(signatures::has_i128);
    if !is_in_signatures && !module.functions.iter().any(Function::has_i128) {
        return Ok(false);
    }
    if module.functions.iter().any(|function| function.has_i128() && function.dialect_insts().next().is_some()) {
        module.check_lowered()?;
    }
    module.functions.iter_mut().filter(|function| function.has_i128()).for_each(spell_out_composed);
    helpers::call_for_long_operations(module)?;
    let (signatures, mut analyses) = (Signatures::split(module)?, Analyses::default());
    for function in module.functions.iter_mut() {
        if function.has_i128() || signatures.affect(function) {
            analyses.forget();
            let order = analyses.cfg(function).reverse_postorder();
            Splitter { signatures: &signatures, pairs: IdVec::default() }.run(function, order);
        }
    }
    Ok(true)
}

/// Leaves only the opcodes that have a form on pairs. That of `iabs` is shorter than its steps.
fn spell_out_composed(function: &mut Function) {
    let mut next = 0;
    // The steps may be composed too, and come after all other values.
    while let Some(inst) = Some(Value(next)).filter(|inst| inst.index() < function.value_count()) {
        next += 1;
        let node = function[inst];
        let is_wanted = node.ty == Type::I128 && node.op != Opcode::Iabs && function.block_of(inst).is_some();
        if let Some(result) = is_wanted.then(|| Editor::before(function, inst).compose(node)).flatten() {
            function.replace(inst, result);
        }
    }
    function.resolve_all();
}

struct Splitter<'a> {
    signatures: &'a Signatures,
    pairs: IdVec<Value, Pair>,
}

impl Splitter<'_> {
    /// In `order`, each block follows its dominators.
    fn run(&mut self, function: &mut Function, order: &[Block]) {
        self.pairs.reset(function.value_count(), [Value::NONE; 2]);
        for value in function.values() {
            if let Some(bits) = function.as_i128(value) {
                self.pairs[value] = [bits, bits >> 64].map(|half| function.constant(Type::I64, half as u64));
            }
        }
        let mut is_reached = IdVec::filled(function.block_count(), false);
        for &block in order {
            is_reached[block] = true;
            let first = function.first(block);
            if block == Block::ENTRY {
                self.function_params(function)
            } else {
                self.block_params(function, block)
            }
            self.instructions(function, first);
            for edge in function.edges(block) {
                let args = Values::from_slice(function.args(edge));
                let (target, args) = (function.target(edge), self.flattened(function, &args));
                function.redirect(edge, target, &args);
            }
        }
        for block in function.blocks().filter(|&block| !is_reached[block]) {
            function.clear_block(block);
            function.append(block, Node::trap(), Location::NONE);
        }
        function.resolve_all();
        function.forget_i128();
    }

    fn block_params(&mut self, function: &mut Function, block: Block) {
        let params = Values::from_slice(function.params(block));
        let is_wide: SmallVec<[bool; 8]> = params.iter().map(|&param| function.ty(param) == Type::I128).collect();
        function.retain_params(block, |position| !is_wide[position]);
        for (&param, _) in params.iter().zip(is_wide).filter(|(_, is_wide)| *is_wide) {
            self.pairs[param] = [(); 2].map(|()| function.add_param(block, Type::I64));
        }
    }

    /// The arguments for the parameters that [`Self::block_params`] leaves.
    fn flattened(&self, function: &Function, args: &[Value]) -> Values {
        let (wide, others): (Values, Values) = args.iter().copied().partition(|&arg| function.ty(arg) == Type::I128);
        others.into_iter().chain(wide.into_iter().flat_map(|arg| self.pairs[arg])).collect()
    }

    fn instructions(&mut self, function: &mut Function, mut cursor: Option<Value>) {
        while let Some(inst) = cursor {
            let op = function[inst].op;
            cursor = function.next(function.later_results(inst).last().unwrap_or(inst));
            if op == Opcode::Return {
                self.return_(function, inst);
            } else if op.is_call() {
                self.call(function, inst);
            } else if function.involves_i128(inst) {
                self.instruction(function, inst);
            }
        }
    }

    fn instruction(&mut self, function: &mut Function, inst: Value) {
        let (mut node, mut editor) = (function[inst], Editor::before(function, inst));
        // A condition and a count need only one word.
        let is_wide = |editor: &Editor<'_>, value| editor.function.ty(value) == Type::I128;
        if matches!(node.op, Opcode::Select | Opcode::Brnz | Opcode::TrapIf) && is_wide(&editor, node.first()) {
            let [low, high] = self.pairs[node.first()];
            node = node.with_operand(0, editor.binary(Opcode::Or, low, high));
        } else if node.op.is_shift() && is_wide(&editor, node.second()) {
            node = node.with_operand(1, self.pairs[node.second()][0]);
        }
        editor.function[inst] = node;
        if !editor.function.involves_i128(inst) {
            return;
        }
        let mut operands = [[Value::NONE; 2]; 3];
        for (pair, &operand) in operands.iter_mut().zip(node.operands()) {
            *pair = if is_wide(&editor, operand) { self.pairs[operand] } else { [operand; 2] };
        }
        match node.ty {
            Type::Void => {
                store(&mut editor, node, operands[1]);
                function.remove(inst);
            }
            Type::I128 => {
                self.pairs[inst] = match node.op {
                    Opcode::Load => load(&mut editor, node),
                    Opcode::VaArg => {
                        let address = editor.unary(Opcode::VaArgPair, Type::Ptr, node.first());
                        load(&mut editor, Node::load(Type::I128, address, 0))
                    }
                    _ => arithmetic::to_pair(&mut editor, node, operands),
                };
                function.remove(inst);
            }
            _ => {
                let value = arithmetic::from_pair(&mut editor, node, operands);
                function.replace(inst, value);
            }
        }
    }
}

/// The accesses of the two halves.
fn halves_of(editor: &mut Editor<'_>, mut access: Node) -> [Node; 2] {
    if access.offset().checked_add(8).is_none() {
        let offset = editor.function.constant(Type::I64, access.offset() as u64);
        access = access.with_operand(0, editor.binary(Opcode::PtrAdd, access.first(), offset)).with_offset(0);
    }
    [access, access.with_offset(access.offset() + 8)]
}

fn load(editor: &mut Editor<'_>, access: Node) -> Pair {
    halves_of(editor, access).map(|half| editor.insert(half.with_type(Type::I64)))
}

fn store(editor: &mut Editor<'_>, access: Node, pair: Pair) {
    editor.probe_store(access, Type::I128.bytes());
    for (half, value) in halves_of(editor, access).into_iter().zip(pair) {
        editor.insert(half.with_operand(1, value));
    }
}
