//! Checked arithmetic: puts a guard in front of every signed operation that could be undefined.
//!
//! ```text
//! s = iadd a, b [no_wrap]    →    o = sadd_overflows a, b;  brnz o, failed, rest
//!                                 failed [cold]:  call @handler(file, line, operation);  trap integer_overflow
//!                                 rest:  s = iadd a, b [no_wrap]
//! ```
//!
//! A guard looks at the operands alone, so the optimizer cannot use the operation's own promise to remove it.

use crate::runtime;
use rustc_hash::FxHashMap;
use tinsmith_ir::IntCondition::Eq;
use tinsmith_ir::{
    Behaviour, BuildError, Data, DataItem, Editor, Flags, Function, Module, Node, Opcode, Signature, Symbol, TrapCode,
    Type, Value,
};

const DEFAULT_HANDLER: &str = include_str!("runtime/report_overflow.tin");

/// What a guard catches.
#[derive(Clone, Copy)]
struct Failure {
    message: &'static str,
    code: TrapCode,
}

/// The failures that an instruction has to be guarded against.
fn failures(function: &Function, node: Node) -> impl Iterator<Item = Failure> + use<> {
    let message = match node.op {
        Opcode::Sdiv => Some("signed division overflows"),
        Opcode::Srem => Some("signed remainder overflows"),
        _ if !node.flags.has(Flags::NO_WRAP) => None,
        Opcode::Iadd => Some("signed addition overflows"),
        Opcode::Isub => Some("signed subtraction overflows"),
        Opcode::Imul => Some("signed multiplication overflows"),
        _ => None,
    };
    let divides = matches!(node.op, Opcode::Sdiv | Opcode::Srem);
    let can_be = |number| !divides || may_divide_by(function, node, number);
    let by_zero = (divides && can_be(0)).then_some(Failure {
        message: if node.op == Opcode::Sdiv { "division by zero" } else { "remainder by zero" },
        code: TrapCode::DivisionByZero,
    });
    let overflow = message.filter(|_| can_be(-1)).map(|message| Failure { message, code: TrapCode::IntegerOverflow });
    by_zero.into_iter().chain(overflow)
}

/// Guards every `sdiv`, `srem` and operation marked `no_wrap` of a module.
///
/// A guard that fails calls `handler(file: ptr, line: i32, operation: ptr)` with two C strings, and traps if that
/// returns. Where an instruction has no location, `file` is the name of its function and `line` is 0. Without a
/// `handler`, the module gets one that prints these on standard error and calls `abort`.
///
/// ```
/// let mut module = tinsmith_ir::text::parse(b"function twice(x:i32) -> i32 {\n y = iadd x, x [no_wrap]\n return y\n}")?;
/// tinsmith_expand::guards::guard_arithmetic(&mut module, Some("on_overflow"))?;
/// assert!(tinsmith_ir::text::print_module(&module).contains("call @on_overflow("));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn guard_arithmetic(module: &mut Module, handler: Option<&str>) -> Result<(), BuildError> {
    let signature = Signature::new(&[Type::Ptr, Type::I32, Type::Ptr], &[]);
    let own_handler = handler.map(|name| module.declare_function(name, &signature)).transpose()?;
    let guarded: Vec<_> = module.functions.entries().map(|(id, function)| (id, unguarded(function))).collect();
    if guarded.iter().all(|(_, insts)| insts.is_empty()) {
        return Ok(());
    }
    let handler = own_handler
        .map_or_else(|| runtime::add(module, DEFAULT_HANDLER).map(|added| added["tinsmith.report_overflow"]), Ok)?;
    let mut guards = Guards { module, handler, strings: FxHashMap::default() };
    for (id, insts) in guarded {
        let mut function = std::mem::take(&mut guards.module.functions[id]);
        insts.into_iter().for_each(|inst| guards.guard(&mut function, inst));
        guards.module.functions[id] = function;
    }
    keep_calls(module);
    Ok(())
}

/// Makes every division and remainder of integers trap where it would be undefined, in any lane.
///
/// ```
/// let mut module = tinsmith_ir::text::parse(b"function f(x:i32) -> i32 {\n y = udiv 9, x\n return y\n}")?;
/// tinsmith_expand::guards::trap_divisions(&mut module);
/// assert!(tinsmith_ir::text::print_module(&module).contains("division_by_zero"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn trap_divisions(module: &mut Module) {
    let mut has_traps = false;
    for function in module.functions.iter_mut() {
        for inst in function.values() {
            let node = function[inst];
            let (can_be_zero, can_overflow) = match node.op {
                _ if function.block_of(inst).is_none() => continue,
                Opcode::Udiv | Opcode::Urem => (may_divide_by(function, node, 0), false),
                Opcode::Sdiv | Opcode::Srem => (may_divide_by(function, node, 0), may_divide_by(function, node, -1)),
                _ => continue,
            };
            let codes = [(can_be_zero, TrapCode::DivisionByZero), (can_overflow, TrapCode::IntegerOverflow)];
            for (_, code) in codes.into_iter().filter(|each| each.0) {
                let mut editor = Editor::before(function, inst);
                let fails = fails_in_any_lane(&mut editor, node, code);
                editor.trap_if(fails, code);
                has_traps = true;
            }
        }
    }
    if has_traps {
        keep_calls(module);
    }
}

fn may_divide_by(function: &Function, division: Node, number: i64) -> bool {
    function.as_signed(division.second()).is_none_or(|divisor| divisor == number)
}

/// A call that is dropped for being pure would take its guards along.
fn keep_calls(module: &mut Module) {
    for function in module.functions.iter() {
        let behaviour = &mut module.declarations.symbols[function.symbol].behaviour;
        if *behaviour != Behaviour::NoReturn {
            *behaviour = Behaviour::Any;
        }
    }
}

/// The last of each block comes first, since a guard moves all that follows it.
fn unguarded(function: &Function) -> Vec<Value> {
    let insts = function.blocks().flat_map(|block| function.insts_reversed(block));
    insts.filter(|&inst| failures(function, function[inst]).next().is_some()).collect()
}

struct Guards<'a> {
    module: &'a mut Module,
    handler: Symbol,
    strings: FxHashMap<String, Symbol>,
}

impl Guards<'_> {
    fn guard(&mut self, function: &mut Function, inst: Value) {
        let node = function[inst];
        for failure in failures(function, node) {
            let mut editor = Editor::before(function, inst);
            let fails = fails_in_any_lane(&mut editor, node, failure.code);
            if editor.function.symbol == self.handler {
                editor.trap_if(fails, failure.code);
            } else {
                self.branch_to_handler(function, inst, fails, failure);
            }
        }
    }

    fn branch_to_handler(&mut self, function: &mut Function, inst: Value, fails: Value, failure: Failure) {
        let (block, location) =
            (function.block_of(inst).expect("the instruction is in a block"), function.location(inst));
        let (rest, failed) = (function.create_block(), function.create_block());
        function.move_tail(inst, rest);
        let branch = function.brnz_node(fails, (failed, &[]), (rest, &[]));
        function.append(block, branch, location);
        function.set_cold(failed);

        let declarations = &self.module.declarations;
        let (file, line) = match function.locations.get(location) {
            Some(place) => (declarations.files[place.file].clone(), place.line),
            None => (declarations.symbols[function.symbol].name().into(), 0),
        };
        let signature = declarations.symbols[self.handler].signature.expect("the handler is declared");
        let [callee, file, operation] = [self.handler, self.string(&file), self.string(failure.message)]
            .map(|symbol| function.intern(Node::symbol_addr(Type::Ptr, symbol, 0)));
        let line = function.constant(Type::I32, line.into());
        let call = function.call_node(Opcode::Call, Type::Void, signature, &[callee, file, line, operation]);
        function.append(failed, call, location);
        function.append(failed, Node::trap_with(failure.code), location);
    }

    fn string(&mut self, text: &str) -> Symbol {
        if let Some(&symbol) = self.strings.get(text) {
            return symbol;
        }
        let declarations = &mut self.module.declarations;
        let mut names = (declarations.symbols.len()..).map(|number| format!("tinsmith.text.{number}"));
        let name = names.find(|name| declarations.find_symbol(name).is_none()).expect("the names have no end");
        let symbol = declarations.symbol(&name);
        let bytes = DataItem::Bytes([text.as_bytes(), &[0]].concat());
        self.module.push_data(Data { alignment: 1, read_only: true, ..Data::new(symbol, vec![bytes]) });
        self.strings.insert(text.into(), symbol);
        symbol
    }
}

fn fails_in_any_lane(editor: &mut Editor<'_>, node: Node, code: TrapCode) -> Value {
    let mut any = None;
    for lane in 0..node.ty.lanes() as u8 {
        let [left, right] = [node.first(), node.second()].map(|operand| match node.ty.is_vector() {
            true => editor.insert(Node::extract_lane(node.ty, operand, lane)),
            false => operand,
        });
        let fails = fails(editor, node.op, [left, right], code);
        any = Some(any.map_or(fails, |any| editor.binary(Opcode::Or, any, fails)));
    }
    any.expect("a value has a lane")
}

fn fails(editor: &mut Editor<'_>, op: Opcode, [left, right]: [Value; 2], code: TrapCode) -> Value {
    let test = match op {
        Opcode::Iadd => Opcode::SaddOverflows,
        Opcode::Isub => Opcode::SsubOverflows,
        Opcode::Imul => Opcode::SmulOverflows,
        _ if code == TrapCode::DivisionByZero => return editor.compare_constant(Eq, right, 0),
        _ => {
            let lowest = editor.lowest(editor.function.ty(left));
            let is_lowest = editor.insert(Node::icmp(Eq, left, lowest));
            let is_minus_one = editor.compare_constant(Eq, right, u64::MAX);
            return editor.binary(Opcode::And, is_lowest, is_minus_one);
        }
    };
    editor.insert(Node::binary(test, Type::I32, left, right))
}
