//! Writes out the versions that inference has found, with each typeless value replaced by its [`Parts`].
//!
//! ```text
//! turn(sum:i128):  next = add sum, step    →    turn(sum:f64):  _, _, next = on_parts<add, float, float>(sum, step)
//! ```
//!
//! A value is put together into an `i128` only where something outside the dialect takes it.

use crate::dialect::Ops;
use crate::infer::{Version, op_of, results_of};
use crate::kinds::Kinds;
use crate::lower::{self, Parts};
use crate::runtime::Routine;
use crate::{Op, VALUE};
use smallvec::SmallVec;
use tinsmith::analysis::Analyses;
use tinsmith::{
    AbiType, Block, Editor, Function, Graph, IdVec, IntCondition, Module, Node, Opcode, Signature, SignatureId, Symbol,
    Type, Value, Values,
};

/// Replaces the module's functions by their versions, and tells which routines those need.
pub fn run(module: &mut Module, ops: &Ops, versions: &[Version]) -> Result<Vec<Routine>, String> {
    let on_parts = module.declare_operation(lower::descriptor()).map_err(|error| error.message)?;
    let on_parts = module.declarations.dialects.node(on_parts);
    let reached = reached(versions);
    let mut headers = vec![(Symbol::NONE, SignatureId::NONE); versions.len()];
    reached.iter().for_each(|&number| headers[number] = declare(module, &versions[number]));
    let (mut routines, mut analyses) = (Vec::new(), Analyses::default());
    let mut is_kept = IdVec::filled(module.declarations.symbols.len(), true);
    module.functions.iter().for_each(|function| is_kept[function.symbol] = false);
    // The originals come last, since the others are copied from them.
    for &number in reached.iter().rev() {
        let version = &versions[number];
        let original = &mut module.functions[version.function];
        let mut function = if version.is_original { std::mem::take(original) } else { original.clone() };
        (function.symbol, function.signature) = headers[number];
        is_kept[function.symbol] = true;
        let parts = IdVec::filled(function.value_count(), None);
        let routines = &mut routines;
        Splitter { function: &mut function, version, versions, headers: &headers, ops, on_parts, parts, routines }
            .run(&mut analyses);
        if version.is_original {
            module.functions[version.function] = function;
        } else {
            module.push_function(function);
        }
    }
    module.retain_definitions(|symbol| is_kept[symbol]);
    Ok(routines)
}

/// The originals, and then the versions that they lead to.
fn reached(versions: &[Version]) -> Vec<usize> {
    let mut is_reached: Vec<bool> = versions.iter().map(|version| version.is_original).collect();
    let mut reached: Vec<usize> = (0..versions.len()).filter(|&number| is_reached[number]).collect();
    let mut done = 0;
    while let Some(&number) = reached.get(done) {
        let callees = versions[number].callees.values();
        reached.extend(callees.filter(|&&callee| !std::mem::replace(&mut is_reached[callee], true)));
        done += 1;
    }
    reached
}

/// The symbol and the signature of a version. It is named by its kinds, as in `power.float.int`.
fn declare(module: &mut Module, version: &Version) -> (Symbol, SignatureId) {
    let (original, declarations) = (&module.functions[version.function], &mut module.declarations);
    if version.is_original {
        return (original.symbol, original.signature);
    }
    let declared = &declarations.signatures[original.signature];
    let mut name = declarations.symbols[original.symbol].name().to_owned();
    for (_, &kinds) in declared.params.iter().zip(&version.params).filter(|(param, _)| param.ty == VALUE) {
        let kind = kinds.only().map_or("any".into(), |kind| format!("{kind:?}").to_lowercase());
        name = format!("{name}.{kind}");
    }
    let (params, results) =
        (split_types(&declared.params, &version.params), split_types(&declared.results, &version.results));
    let signature = declarations.signature(&Signature { params, results, fixed_params: None });
    let mut names = std::iter::once(name.clone()).chain((1..).map(|number| format!("{name}.{number}")));
    let name = names.find(|name| declarations.find_symbol(name).is_none()).unwrap_or_default();
    (declarations.symbol(&name), signature)
}

/// Whether what has a type and these kinds is replaced by parts. Those go after all that stays in its list.
fn is_split(ty: Type, kinds: Kinds) -> bool {
    ty == VALUE && !kinds.stays_whole()
}

fn split_types(declared: &[AbiType], kinds: &[Kinds]) -> Vec<AbiType> {
    let (split, kept): (Vec<_>, Vec<_>) =
        declared.iter().zip(kinds).partition(|(each, kinds)| is_split(each.ty, **kinds));
    let parts = split.into_iter().flat_map(|(_, kinds)| Parts::held_types(kinds.in_parts())).map(AbiType::from);
    kept.into_iter().map(|(&each, _)| each).chain(parts).collect()
}

struct Splitter<'a> {
    function: &'a mut Function,
    version: &'a Version,
    versions: &'a [Version],
    headers: &'a [(Symbol, SignatureId)],
    ops: &'a Ops,
    on_parts: Node,
    /// What stands for each value that is split.
    parts: IdVec<Value, Option<Parts>>,
    routines: &'a mut Vec<Routine>,
}

impl Splitter<'_> {
    fn run(mut self, analyses: &mut Analyses) {
        analyses.forget();
        let cfg = analyses.cfg(self.function);
        let blocks = self.function.blocks();
        blocks.filter(|&block| !cfg.is_reachable(block)).for_each(|block| self.function.clear_block(block));
        let param_kinds: IdVec<Block, SmallVec<[Kinds; 8]>> = blocks.map(|block| self.split_params(block)).collect();
        for &block in cfg.reverse_postorder() {
            let mut cursor = self.function.first(block);
            while let Some(inst) = cursor {
                cursor = self.function.next(self.function.later_results(inst).last().unwrap_or(inst));
                self.split_inst(inst);
            }
            for edge in self.function.edges(block) {
                let (target, args) = (self.function.target(edge), Values::from_slice(self.function.args(edge)));
                if args.iter().any(|&arg| self.function.ty(arg) == VALUE) {
                    let args = self.pass(self.function.terminator(block), &args, &param_kinds[target]);
                    self.function.redirect(edge, target, &args);
                }
            }
        }
        self.function.resolve_all();
    }

    /// Gives the kinds of the parameters that the block had.
    fn split_params(&mut self, block: Block) -> SmallVec<[Kinds; 8]> {
        let params = Values::from_slice(self.function.params(block));
        let kinds: SmallVec<[Kinds; 8]> = params.iter().map(|&param| self.version.kinds[param]).collect();
        let splits: SmallVec<[bool; 8]> =
            params.iter().zip(&kinds).map(|(&param, &kinds)| is_split(self.function.ty(param), kinds)).collect();
        self.function.retain_params(block, |position| !splits[position]);
        for position in (0..params.len()).filter(|&position| splits[position]) {
            let parts =
                Parts::new(self.function, kinds[position].in_parts(), |function, _, ty| function.add_param(block, ty));
            self.parts[params[position]] = Some(parts);
        }
        kinds
    }

    fn split_inst(&mut self, inst: Value) {
        let (node, operands) = (self.function[inst], Values::from_slice(self.function.operands(inst)));
        if let Some(op) = op_of(self.function, inst, self.ops) {
            self.split_operation(inst, op, &operands);
        } else if let Some(&callee) = self.version.callees.get(&inst) {
            self.split_call(inst, callee, &operands[1..]);
        } else if node.op == Opcode::Return {
            let results = self.pass(inst, &operands, &self.version.results);
            self.function[inst] = self.function.return_node(&results);
        } else if node.op == Opcode::Select && is_split(node.ty, self.version.kinds[inst]) {
            let kinds = self.version.kinds[inst].in_parts();
            let [first, second] = [operands[1], operands[2]].map(|value| self.widened(inst, value, kinds).values);
            self.parts[inst] = Some(Parts::new(self.function, kinds, |function, part, _| {
                Editor::before(function, inst).select(operands[0], first[part], second[part])
            }));
            self.function.remove(inst);
        } else {
            for (position, &operand) in operands.iter().enumerate() {
                self.function.operands_mut(inst)[position] = self.whole(inst, operand);
            }
        }
    }

    fn split_operation(&mut self, inst: Value, op: Op, operands: &[Value]) {
        let made_of = |function: &mut Function, kinds, value| Parts::new(function, kinds, |_, _, _| value);
        let result = match (op, operands) {
            (Op::None | Op::Unset, _) => made_of(self.function, self.version.kinds[inst], Value::NONE),
            (Op::FromInt | Op::FromFloat, &[number]) => made_of(self.function, self.version.kinds[inst], number),
            (Op::FromBool, &[condition]) => {
                let mut editor = Editor::before(self.function, inst);
                let is_true = editor.compare_constant(IntCondition::Ne, condition, 0);
                let number = editor.unary(Opcode::Zext, Type::I64, is_true);
                made_of(self.function, Kinds::BOOL, number)
            }
            (Op::FromWords, &[bits, kind]) => self.join_words(inst, [bits, kind]),
            _ => {
                let operands: SmallVec<[Parts; 2]> =
                    operands.iter().map(|&operand| self.parts_of(inst, operand)).collect();
                if op.result() != VALUE {
                    let typed = self.read(inst, op, operands[0]);
                    return self.function.replace(inst, typed);
                }
                self.compute(inst, op, [operands[0], operands[operands.len() - 1]])
            }
        };
        self.parts[inst] = Some(result);
        self.function.remove(inst);
    }

    /// Inserts an operation whose result is typeless.
    fn compute(&mut self, next: Value, op: Op, operands: [Parts; 2]) -> Parts {
        let [left, right] = operands;
        let is_natural = right.kinds == Kinds::INT && self.function.as_signed(right.int()).is_some_and(|int| int >= 0);
        let kinds = op.result_kinds(left.kinds, right.kinds, is_natural);
        for routine in Routine::ALL.into_iter().filter(|routine| routine.serves(op, left.kinds, right.kinds, kinds)) {
            self.routines.extend((!self.routines.contains(&routine)).then_some(routine));
        }
        let inst = self.insert_on_parts(next, op, operands, kinds);
        Parts::new(self.function, kinds, |function, part, ty| result_at(function, inst, next, part, ty))
    }

    /// Inserts an operation whose result has a type, and so comes as the part of that type.
    fn read(&mut self, next: Value, op: Op, operand: Parts) -> Value {
        let inst = self.insert_on_parts(next, op, [operand; 2], Kinds::EMPTY);
        result_at(self.function, inst, next, Parts::position_of(op.result()), op.result())
    }

    fn insert_on_parts(&mut self, next: Value, op: Op, [left, right]: [Parts; 2], result: Kinds) -> Value {
        let immediates = [op as u8, left.kinds.0, right.kinds.0, result.0];
        let immediates = immediates.map(|number| self.function.constant(Type::I64, number.into()));
        let operands: SmallVec<[Value; 10]> = immediates.into_iter().chain(left.values).chain(right.values).collect();
        let node = self.function.dialect_node(self.on_parts, &operands);
        self.function.insert_before(next, node)
    }

    fn join_words(&mut self, next: Value, words: [Value; 2]) -> Parts {
        let operands = words.map(|word| Parts::new(self.function, Kinds::INT, |_, _, _| word));
        self.compute(next, Op::FromWords, operands)
    }

    fn split_call(&mut self, call: Value, callee: usize, args: &[Value]) {
        let ((symbol, signature), callee) = (self.headers[callee], &self.versions[callee]);
        let mut operands = self.pass(call, args, &callee.params);
        operands.insert(0, self.function.intern(Node::symbol_addr(Type::Ptr, symbol, 0)));
        let old_results = results_of(self.function, call);
        let node = self.function.call_node(Opcode::Call, Type::Void, signature, &operands);
        let new = self.function.insert_before(call, node);
        // What stays comes first, and every result gets a node.
        let mut order: SmallVec<[usize; 8]> = (0..callee.results.len()).collect();
        order.sort_by_key(|&position| is_split(callee.result_types[position], callee.results[position]));
        let mut count = 0;
        let mut next_result = |function: &mut Function, ty| {
            count += 1;
            result_at(function, new, call, count - 1, ty)
        };
        let mut kept = SmallVec::<[(Value, Value); 2]>::new();
        for position in order {
            let old = old_results.iter().find(|each| each.0 == position).map(|each| each.1);
            let (ty, kinds) =
                (old.map_or(callee.result_types[position], |old| self.function.ty(old)), callee.results[position]);
            if is_split(ty, kinds) {
                let parts = Parts::new(self.function, kinds.in_parts(), |function, _, ty| next_result(function, ty));
                old.inspect(|&old| self.parts[old] = Some(parts));
            } else {
                let result = next_result(self.function, ty);
                kept.extend(old.map(|old| (old, result)));
            }
        }
        old_results.iter().for_each(|&(_, old)| self.function.remove(old));
        kept.into_iter().for_each(|(old, result)| self.function.forward(old, result));
    }

    /// The values that stand for a list of arguments or results, where these kinds are expected.
    fn pass(&mut self, next: Value, values: &[Value], expected: &[Kinds]) -> Values {
        let (mut kept, mut parts) = (Values::new(), Values::new());
        for (&value, &kinds) in values.iter().zip(expected) {
            if is_split(self.function.ty(value), kinds) {
                parts.extend(self.widened(next, value, kinds.in_parts()).held());
            } else {
                kept.push(self.whole(next, value));
            }
        }
        kept.extend(parts);
        kept
    }

    /// The parts of a value, as they are held where it may have more kinds.
    fn widened(&mut self, next: Value, value: Value, kinds: Kinds) -> Parts {
        let mut parts = self.parts_of(next, value);
        if kinds.may_be(Kinds::FLOAT) && !parts.kinds.may_be(Kinds::FLOAT) && parts.kinds.may_be(Kinds::INTEGRAL) {
            let float = self.function.insert_before(next, Node::unary(Opcode::SintToFloat, Type::F64, parts.int()));
            parts.values[Parts::position_of(Type::F64)] = float;
        }
        Parts { kinds, ..parts }
    }

    fn parts_of(&mut self, next: Value, value: Value) -> Parts {
        if let Some(parts) = self.parts[value] {
            return parts;
        }
        if self.function.as_int(value) == Some(0) {
            return Parts::new(self.function, Kinds::NONE, |_, _, _| Value::NONE);
        }
        let mut editor = Editor::before(self.function, next);
        let half = editor.function.constant(Type::I32, 64);
        let high = editor.binary(Opcode::Ushr, value, half);
        let words = [value, high].map(|word| editor.unary(Opcode::Trunc, Type::I64, word));
        self.join_words(next, words)
    }

    /// A value in one piece.
    fn whole(&mut self, next: Value, value: Value) -> Value {
        let Some(&Some(parts)) = self.parts.get(value) else { return value };
        let words = [Op::Bits, Op::Kind].map(|op| self.read(next, op, parts));
        let mut editor = Editor::before(self.function, next);
        let [low, high] = words.map(|word| editor.unary(Opcode::Zext, VALUE, word));
        let half = editor.function.constant(Type::I32, 64);
        let high = editor.binary(Opcode::Shl, high, half);
        editor.binary(Opcode::Or, low, high)
    }
}

/// The result of `inst` at a position. Nothing but its earlier results may stand between it and `next`.
fn result_at(function: &mut Function, inst: Value, next: Value, position: usize, ty: Type) -> Value {
    if position > 0 {
        return function.insert_before(next, Node::result(ty, inst, position as u32));
    }
    function[inst].ty = ty;
    inst
}
