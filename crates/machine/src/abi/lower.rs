//! Rewrites a function's parameters, calls and returns for the lowered signatures.
//!
//! ```text
//! function f(p: {f64, f64})  →  function f(a: f64, b: f64) { p = slot_addr s; store p, a; store p+8, b }
//! ```
//!
//! Needs `ptr` erased. Only aggregates that are copied to the stack stay aggregates.

use super::tail_calls::reusable_copies;
use super::{CallLayout, CallLayouts, Piece, Results, Route};
use crate::frame::STACK_ALIGNMENT;
use tinsmith_expand::vectors;
use tinsmith_ir::{AbiType, Declarations, Editor, Flags, Function, Node, Opcode, SlotData, Type, Value, Values};

/// Lowers one function, and tells whether it changed.
pub fn lower(function: &mut Function, declarations: &Declarations, layouts: &CallLayouts) -> bool {
    let own = &layouts[function.signature];
    let mut lowering = Lowering { declarations, result_buffer: Value::NONE, copies: Values::new() };
    let mut changed = own.is_changed;
    if own.is_changed {
        lowering.params(function, own);
    }
    for inst in function.values() {
        if !function[inst].op.has_list() {
            continue;
        }
        let node = function[inst];
        if node.op.is_call() && layouts[node.signature()].is_changed && function.block_of(inst).is_some() {
            match node.op.is_tail_call() {
                true => lowering.tail_call(function, inst, own, &layouts[node.signature()]),
                false => lowering.call(function, inst, &layouts[node.signature()]),
            }
            changed = true;
        } else if node.op == Opcode::Return && own.is_changed && function.block_of(inst).is_some() {
            lowering.return_(function, inst, own);
        }
    }
    if changed {
        function.resolve_all();
    }
    changed
}

struct Lowering<'a> {
    declarations: &'a Declarations,
    /// The hidden parameter that points to the function's results.
    result_buffer: Value,
    /// For each parameter, what arrives first: for an aggregate that travels by reference, the address of its copy.
    copies: Values,
}

impl Lowering<'_> {
    fn params(&mut self, function: &mut Function, layout: &CallLayout) {
        let types = self.declarations.signatures[function.signature].params.iter().map(|param| param.ty);
        let (mut editor, old) = Editor::replacing_params(function);
        let new: Values = types.map(|ty| editor.param(ty)).collect();
        let mut parts = new.into_iter();
        if let Results::Indirect { .. } = layout.convention.results {
            self.result_buffer = parts.next().expect("the hidden parameter comes first");
        }
        for ((route, &param), old) in layout.convention.params.iter().zip(&layout.original.params).zip(old) {
            self.copies.push(parts.as_slice().first().copied().unwrap_or_default());
            let value = self.receive(&mut editor, route, param, &mut parts);
            editor.function.forward(old, value);
        }
    }

    fn return_(&self, function: &mut Function, inst: Value, layout: &CallLayout) {
        let values: Values = function.operands(inst).into();
        let mut editor = Editor::before(function, inst);
        let mut parts = Values::new();
        match &layout.convention.results {
            Results::Direct(routes) => {
                for ((route, &result), value) in routes.iter().zip(&layout.original.results).zip(values) {
                    self.send(&mut editor, route, result, value, &mut parts);
                }
            }
            Results::Indirect { returned_in, .. } => {
                let results = &layout.original.results;
                for ((result, value), offset) in results.iter().zip(values).zip(offsets(results)) {
                    editor.insert(match self.declarations.aggregate_slot(*result) {
                        Some(aggregate) => Node::copy(self.result_buffer, value, aggregate.size),
                        None => Node::store(self.result_buffer, offset, value),
                    });
                }
                parts.extend(returned_in.map(|_| self.result_buffer));
            }
        }
        function[inst] = function.return_node(&parts);
    }

    fn call(&self, function: &mut Function, inst: Value, layout: &CallLayout) {
        let (node, original) = (function[inst], &layout.original);
        let operands: Values = function.operands(inst).into();
        let mut old_results = Values::from_elem(Value::NONE, original.results.len());
        old_results.iter_mut().take(1).for_each(|first| *first = inst);
        function.later_results(inst).for_each(|result| old_results[function[result].result_index()] = result);

        let mut editor = Editor::before(function, inst);
        let mut parts: Values = operands[..1].into();
        if let Results::Indirect { .. } = layout.convention.results {
            let scalars = SlotData { size: original.results.iter().map(room).sum(), alignment: 8 };
            parts.push(editor.new_slot(self.declarations.aggregate_slot(original.results[0]).unwrap_or(scalars)));
        }
        for ((route, &param), &value) in layout.convention.params.iter().zip(&original.params).zip(&operands[1..]) {
            self.send(&mut editor, route, param, value, &mut parts);
        }
        let types = self.declarations.signatures[node.signature()].results.iter().map(|result| result.ty);
        let mut returned = editor.call(node.with_flags(Flags::NONE), &parts, types).into_iter();

        let mut results = Values::new();
        for (index, (&result, offset)) in original.results.iter().zip(offsets(&original.results)).enumerate() {
            results.push(match &layout.convention.results {
                Results::Direct(routes) => self.receive(&mut editor, &routes[index], result, &mut returned),
                Results::Indirect { .. } if self.declarations.aggregate_slot(result).is_some() => parts[1],
                Results::Indirect { .. } => editor.load(result.ty.erased(), parts[1], offset),
            });
        }
        if results.is_empty() {
            function.remove(inst);
        }
        for (old, new) in old_results.into_iter().zip(results).filter(|(old, _)| *old != Value::NONE) {
            function.replace(old, new);
        }
    }

    /// The callee returns to this function's caller, so what it gets by reference cannot be in this frame.
    fn tail_call(&self, function: &mut Function, inst: Value, own: &CallLayout, layout: &CallLayout) {
        let node = function[inst];
        let operands: Values = function.operands(inst).iter().map(|&value| function.resolve(value)).collect();
        let mut homes = Values::from_elem(Value::NONE, layout.original.params.len());
        for (argument, param) in reusable_copies(self.declarations, own, layout).expect("tail calls are prepared") {
            homes[argument] = self.copies[param];
        }
        let has_homes = homes.iter().any(|&home| home != Value::NONE);
        let mut editor = Editor::before(function, inst);
        let (mut parts, mut last_copies) = (Values::from_slice(&operands[..1]), Vec::new());
        parts.extend(self.result_buffer.some());
        let params = layout.convention.params.iter().zip(&layout.original.params);
        for (((route, &param), &value), home) in params.zip(&operands[1..]).zip(homes) {
            let Some(aggregate) = home.some().and_then(|_| self.declarations.aggregate_slot(param)) else {
                // An aggregate for the stack is read at the call itself, after the copies below.
                let is_read_late = has_homes && matches!(route, Route::OnStack(_));
                let value = if is_read_late { self.copy_of(&mut editor, param, value) } else { value };
                self.send(&mut editor, route, param, value, &mut parts);
                continue;
            };
            // By way of a slot, since a later argument may be read from the memory that this one goes to.
            if value != home {
                last_copies.push(Node::copy(home, self.copy_of(&mut editor, param, value), aggregate.size));
            }
            parts.push(home);
        }
        last_copies.into_iter().for_each(|copy| _ = editor.insert(copy));
        function[inst] = function.call_node(node.op, Type::Void, node.signature(), &parts);
    }

    /// Takes a value apart into what travels.
    fn send(&self, editor: &mut Editor<'_>, route: &Route, original: AbiType, value: Value, parts: &mut Values) {
        match *route {
            Route::Scalar { ty, signed, .. } => {
                parts.push(editor.convert(value, ty.erased(), if signed { Opcode::Sext } else { Opcode::Zext }));
            }
            Route::Halves(_) => parts.extend(vectors::words(editor, value)),
            Route::Pieces(ref pieces) => parts.extend(pieces.iter().map(|piece| load_piece(editor, value, piece))),
            Route::OnStack(_) => parts.push(value),
            Route::ByReference(_) => parts.push(self.copy_of(editor, original, value)),
        }
    }

    /// Puts a value together from what has travelled.
    fn receive(
        &self,
        editor: &mut Editor<'_>,
        route: &Route,
        original: AbiType,
        parts: &mut impl Iterator<Item = Value>,
    ) -> Value {
        let mut next = || parts.next().expect("the lowered signature has a value for each part");
        let aggregate = self.declarations.aggregate_slot(original);
        match (route, aggregate) {
            (Route::Pieces(pieces), Some(SlotData { size, alignment })) => {
                let size = pieces.iter().map(|piece| piece.offset + stored_type(piece).bytes()).fold(size, u32::max);
                let address = editor.new_slot(SlotData { size, alignment });
                for piece in pieces {
                    let value = editor.convert(next(), stored_type(piece), Opcode::Zext);
                    editor.store(address, piece.offset as i32, value);
                }
                address
            }
            (Route::Halves(_), _) => editor.insert(Node::new(Opcode::FromWords, original.ty, &[next(), next()])),
            // GCC 12 aligns the copy that it passes by reference no further than the stack.
            (Route::OnStack(_) | Route::ByReference(_), Some(SlotData { alignment, .. }))
                if alignment > STACK_ALIGNMENT =>
            {
                self.copy_of(editor, original, next())
            }
            _ => editor.convert(next(), original.ty.erased(), Opcode::Zext),
        }
    }

    fn copy_of(&self, editor: &mut Editor<'_>, original: AbiType, address: Value) -> Value {
        let aggregate = self.declarations.aggregate_slot(original).expect("only aggregates are copied");
        editor.copy_to_new_slot(address, aggregate)
    }
}

/// The bytes that one of several results takes in their buffer.
fn room(result: &AbiType) -> u32 {
    result.ty.bytes().max(8)
}

/// Where each of several results starts in their buffer.
fn offsets(results: &[AbiType]) -> impl Iterator<Item = i32> {
    results.iter().scan(0, |end, result| Some(std::mem::replace(end, *end + room(result) as i32)))
}

/// The narrowest type that holds a piece, so that storing it spares the next one.
fn stored_type(piece: &Piece) -> Type {
    Type::int_of_bytes(piece.bytes.next_power_of_two()).filter(|_| piece.ty.is_int()).unwrap_or(piece.ty)
}

/// Loads a piece without reading past it: 7 bytes are 4, 2 and 1.
fn load_piece(editor: &mut Editor<'_>, address: Value, piece: &Piece) -> Value {
    if piece.bytes == piece.ty.bytes() {
        return editor.load(piece.ty, address, piece.offset as i32);
    }
    let (mut whole, mut done) = (None, 0);
    for ty in [Type::I32, Type::I16, Type::I8].into_iter().filter(|ty| piece.bytes & ty.bytes() != 0) {
        let part = editor.load(ty, address, (piece.offset + done) as i32);
        let part = editor.convert(part, piece.ty.as_int(), Opcode::Zext);
        let part = editor.binary_constant(Opcode::Shl, part, (8 * done).into());
        whole = Some(whole.map_or(part, |whole| editor.binary(Opcode::Or, whole, part)));
        done += ty.bytes();
    }
    editor.convert(whole.expect("a piece is not empty"), piece.ty, Opcode::Zext)
}
