//! Reads instructions. An instruction's form follows from the kind of its immediate.

use super::body::BodyParser;
use super::debug_body::{SITE_ATTRIBUTES, Site};
use super::lexer::{Kind, Parsed, Token};
use super::operand::Operand;
use super::phrases::unknown;
use super::scope::read_symbol;
use crate::eval::Lanes;
use crate::verify::counted;
use crate::{
    AbiType, AtomicUpdate, Block, Case, Edge, Editor, Flags, FloatCondition, Function, Id, Immediate, IntCondition,
    MemoryOrder, Node, Opcode, Signature, SignatureId, SourceError, Type, TypeRule, Value,
};

/// Whether text can hold the opcode. The others stand for what the text says with names.
fn is_written(op: Opcode) -> bool {
    let is_internal = matches!(op.row().immediate, Immediate::ResultIndex | Immediate::Variable);
    !is_internal && !matches!(op, Opcode::Param | Opcode::Forward)
}

/// Whether `traps` on the opcode stands for checks in front of it.
fn takes_checks(op: Opcode) -> bool {
    op.is_division() || matches!(op, Opcode::FloatToSint | Opcode::FloatToUint)
}

impl<'a> BodyParser<'a, '_> {
    /// What follows the `=` of a line that begins at `start`.
    pub fn right_side(&mut self, start: usize) -> Parsed {
        let operand = if self.lexer.token.kind == Kind::Word {
            let word = self.lexer.advance();
            let is_copy = self.lexer.is_at_line_end() || self.lexer.is_at("[") && self.type_of(word).is_some();
            if !is_copy {
                return self.instruction(start, word);
            }
            Operand::Value(self.read(word))
        } else {
            self.operand()?
        };
        self.check_result_count(1, "a copy")?;
        self.location = self.site(&SITE_ATTRIBUTES).and_then(|site| self.locate(site, start, true))?;
        let (name, ty) = (self.scratch.results[0].0, self.stated_type());
        let value = self.value_of(operand, ty)?;
        let ty = ty.or(self.known_type(Operand::Value(value))).ok_or_else(|| needs_type(name))?;
        self.assign(name, value, ty, matches!(operand, Operand::Value(_)))
    }

    /// The type that the line or an earlier assignment gives to the first result.
    pub fn stated_type(&self) -> Option<Type> {
        self.scratch.results.first().and_then(|&(name, ty)| ty.or_else(|| self.type_of(name)))
    }

    fn check_result_count(&self, count: usize, subject: &str) -> Parsed {
        match self.scratch.results.get(count) {
            Some((name, _)) => Err(name.error(format!("{subject} gives {}", counted(count, "result")))),
            None => Ok(()),
        }
    }

    /// The rest of a line that begins at `start`, after its opcode.
    pub fn instruction(&mut self, start: usize, word: Token<'a>) -> Parsed {
        let Some(op) = self.scratch.opcodes.get(word.text).copied().filter(|&op| is_written(op)) else {
            return Err(unknown(
                word,
                "instruction",
                Opcode::ALL.iter().filter(|&&op| is_written(op)).map(|op| op.name()),
            ));
        };
        self.scratch.operands.clear();
        let mut node = match op.row().immediate {
            Immediate::Bits if word.text == b"block_addr" => self.block_address()?,
            Immediate::Edges if word.text == b"jump_indirect" => self.indirect_jump(word)?,
            Immediate::Call => self.call(op)?,
            Immediate::Declared => self.dialect(op, self.stated_type())?,
            Immediate::List => self.return_()?,
            Immediate::Edges => self.branch(op)?,
            _ => self.operation(op, word)?,
        };
        let is_open_call = self.open_calls.pop_if(|call| call.index() == self.function.value_count()).is_some();
        let site = self.instruction_attributes(&mut node)?;
        // A described function has code for a line with only a jump, and must have the same code with and without lines.
        let may_take_own_line = op != Opcode::Jump || self.function.debug.is_none();
        let location = self.locate(site, start, may_take_own_line)?;
        self.location = location;
        let signature = (op.is_call() && !op.is_tail_call()).then(|| &self.declarations.signatures[node.signature()]);
        let operation =
            (op == Opcode::Dialect).then(|| self.declarations.dialects.operations()[node.operation()].clone());
        match signature {
            Some(signature) => self.check_result_count(signature.results.len(), "the callee")?,
            None if let Some(operation) = &operation => {
                self.check_result_count(operation.results.len(), "the operation")?
            }
            None => self.check_result_count((node.ty != Type::Void).into(), "this instruction")?,
        }
        let span = self.lexer.span_from(start);
        let inst = if node.op.is_constant() {
            let constant = self.function.intern(node);
            self.checker().check_operation(constant).map_err(|message| SourceError::new(span.clone(), message))?;
            constant
        } else {
            self.function.append(self.block, node, location)
        };
        self.spans.push((inst, span.clone()));
        self.open_calls.extend(is_open_call.then_some(inst));
        if node.flags == Flags::TRAPS && takes_checks(op) {
            let (mut editor, mut checked) = (Editor::before(self.function, inst), node.with_flags(Flags::NONE));
            if op.is_division() {
                checked = editor.check_division(checked);
            } else if editor.function.ty(node.first()).is_float() {
                editor.check_conversion(checked);
            } else {
                return Err(SourceError::new(span, "a conversion that traps needs a float that is defined above it"));
            }
            self.function[inst] = checked;
            self.spans
                .extend((inst.index() + 1..self.function.value_count()).map(|new| (Value::new(new), span.clone())));
        }
        for index in 0..self.scratch.results.len() {
            let (name, stated) = self.scratch.results[index];
            if index == 0 {
                self.assign(name, inst, node.ty, false)?;
            } else if name.text != b"_" {
                let stated = stated.or(operation.as_ref().map(|operation| operation.results[index]));
                let ty = stated.unwrap_or_else(|| self.declarations.signatures[node.signature()].results[index].ty);
                let result = self.function.append(self.block, Node::result(ty, inst, index as u32), location);
                self.spans.push((result, span.clone()));
                self.assign(name, result, ty, false)?;
            }
        }
        Ok(())
    }

    /// An instruction whose operands the table lists.
    fn operation(&mut self, op: Opcode, word: Token<'a>) -> Parsed<Node> {
        let row = op.row();
        let mut node = Node::new(op, Type::Void, &[]);
        match row.immediate {
            Immediate::SymbolOffset => node = Node { op, ..self.symbol_address()? },
            Immediate::SlotOffset => node = Node { op, ..self.slot_address()? },
            Immediate::IntCondition => {
                node.detail = self.lexer.choice("condition", IntCondition::ALL, IntCondition::name)? as u8
            }
            Immediate::FloatCondition => {
                node.detail = self.lexer.choice("condition", FloatCondition::ALL, FloatCondition::name)? as u8;
            }
            Immediate::Atomic => {
                let update = match op {
                    Opcode::AtomicRmw => self.lexer.choice("kind of update", AtomicUpdate::ALL, AtomicUpdate::name)?,
                    _ => AtomicUpdate::Exchange,
                };
                let order = self.lexer.choice("memory ordering", MemoryOrder::ALL, MemoryOrder::name)?;
                node.detail = Node::atomic_rmw(node.ty, update, order, Value::NONE, Value::NONE).detail;
            }
            // A word alone would be the name of a value to copy.
            Immediate::Empty if op == Opcode::LaneIndices => {
                self.lexer.expect("(")?;
                self.lexer.expect(")")?;
            }
            Immediate::Alignment => node.detail = 16u32.trailing_zeros() as u8,
            _ => {}
        }
        for position in 0..row.operands.len() {
            if position > 0 {
                self.lexer.expect(",")?;
            }
            let operand = self.operand()?;
            self.scratch.operands.push(operand);
            if position == 0 && row.immediate == Immediate::Access {
                node = node.with_offset(self.lexer.offset()?);
            }
        }
        let (stated, mut types) = (self.stated_type(), [Type::Void; 3]);
        for (position, ty) in types.iter_mut().enumerate().take(row.operands.len()) {
            let value = match self.scratch.operands[position] {
                Operand::Value(value) => value,
                literal => self.value_of(literal, self.expected_type(row, position, stated))?,
            };
            (node, *ty) = (node.with_operand(position, value), self.function.ty(value));
        }
        if row.result != TypeRule::Nothing {
            let implied = || row.result.implied(&types).filter(|&ty| ty != Type::Void);
            let name = self.scratch.results.first().map(|result| result.0);
            let error = || name.map_or_else(|| word.error("the result needs a name and a type"), needs_type);
            node.ty = stated.or_else(implied).ok_or_else(error)?;
        }
        match row.immediate {
            Immediate::Bits if op == Opcode::Vconst && node.ty.is_vector() => node = self.lanes(node.ty, word)?,
            Immediate::Bits => node = Node { op, ..self.lexer.number()?.node(self.function, node.ty)? },
            Immediate::TrapCode => node = node.with_trap_code(self.lexer.optional_trap_code(!row.operands.is_empty())?),
            Immediate::Lane => {
                self.lexer.expect(",")?;
                node.detail = self.lexer.integer()?;
            }
            Immediate::Length => {
                self.lexer.expect(",")?;
                node = node.with_operand(2, Value(self.lexer.integer()?));
            }
            _ => {}
        }
        Ok(node)
    }

    /// The numbers after `vconst`: one for all lanes, or one for each.
    fn lanes(&mut self, ty: Type, word: Token<'a>) -> Parsed<Node> {
        let mut numbers = vec![self.lexer.number()?.bits(ty.lane())?];
        while self.lexer.eat(",") {
            numbers.push(self.lexer.number()?.bits(ty.lane())?);
        }
        if ![1, ty.lanes() as usize].contains(&numbers.len()) {
            return Err(word.error(format!("`{ty}` takes one number or {}, not {}", ty.lanes(), numbers.len())));
        }
        let lanes = Lanes::from_fn(ty, |position| numbers[position % numbers.len()]);
        self.function
            .node_of_lanes(ty, lanes)
            .ok_or_else(|| word.error("only a 128-bit constant has lanes that differ"))
    }

    fn instruction_attributes(&mut self, node: &mut Node) -> Parsed<Site> {
        if !self.lexer.is_at("[") {
            return Ok(Site::default());
        }
        let known: &[_] = match node.op.row().immediate {
            Immediate::Wrapping => &["no_wrap"],
            Immediate::Access if node.op == Opcode::Load => &["volatile", "traps", "region", "stable", "readable"],
            Immediate::Access => &["volatile", "traps", "region"],
            _ if takes_checks(node.op) && !node.ty.is_vector() => &["traps"],
            Immediate::Call if !node.op.is_tail_call() => &["read_only"],
            Immediate::Alignment => &["align"],
            _ => &[],
        };
        self.site_among([known, &SITE_ATTRIBUTES], |Self { lexer, .. }, attribute| {
            match attribute {
                "no_wrap" => node.flags = Flags::NO_WRAP,
                "volatile" => node.flags = node.flags.with(Flags::VOLATILE),
                "stable" => node.flags = node.flags.with(Flags::STABLE),
                "readable" => node.flags = node.flags.with(Flags::READABLE),
                "traps" if takes_checks(node.op) => node.flags = Flags::TRAPS,
                "traps" => node.flags = node.flags.with(lexer.access_trap()?),
                "read_only" => node.flags = Flags::READ_ONLY,
                "region" => node.detail = lexer.parenthesized(|lexer| lexer.integer())?,
                "align" => node.detail = lexer.alignment()?.trailing_zeros() as u8,
                _ => return Ok(false),
            }
            Ok(true)
        })
    }

    fn call(&mut self, op: Opcode) -> Parsed<Node> {
        let start = self.lexer.token.start;
        let (callee, declared) = if op.is_direct_call() {
            let symbol = read_symbol(&mut self.lexer, self.declarations)?;
            let data = &self.declarations.symbols[symbol];
            let error =
                || SourceError::new(self.lexer.span_from(start), format!("`{}` is not a function", data.name()));
            let declared = data.signature.ok_or_else(error)?;
            (self.function.intern(Node::symbol_addr(Type::Ptr, symbol, 0)), Some(declared))
        } else {
            let operand = self.operand()?;
            (self.value_of(operand, Some(Type::Ptr))?, None)
        };
        self.arguments()?;
        let (id, is_open) = match declared.filter(|_| !self.lexer.is_at(":")) {
            Some(declared) => (declared, self.declarations.signatures[declared].fixed_params.is_some()),
            None if self.lexer.eat(":") => {
                (self.declarations.signature(&self.globals.signature(&mut self.lexer)?), false)
            }
            None => return Err(self.lexer.unexpected("`:` and the call's signature")),
        };
        self.scratch.values.clear();
        self.scratch.values.push(callee);
        self.add_values(id, |signature| &signature.params, is_open)?;
        let first = self.declarations.signatures[id].results.first().filter(|_| !op.is_tail_call());
        let ty = first.map_or(Type::Void, |first| self.stated_type().unwrap_or(first.ty));
        if is_open && self.scratch.operands.len() > self.declarations.signatures[id].params.len() {
            self.open_calls.push(Value::new(self.function.value_count()));
        }
        Ok(self.function.call_node(op, ty, id, &self.scratch.values))
    }

    /// Adds the values of the scratch operands, with literals typed by one side of a signature.
    fn add_values(&mut self, id: SignatureId, side: fn(&Signature) -> &[AbiType], is_open: bool) -> Parsed {
        for position in 0..self.scratch.operands.len() {
            let declared = side(&self.declarations.signatures[id]).get(position).map(|declared| declared.ty);
            // The verifier reports an operand too many.
            let value = self.value_of(self.scratch.operands[position], declared.or((!is_open).then_some(Type::I64)))?;
            self.scratch.values.push(value);
        }
        Ok(())
    }

    fn return_(&mut self) -> Parsed<Node> {
        if !self.lexer.is_at_line_end() && !self.lexer.is_at("[") {
            self.operand_list()?;
        }
        self.scratch.values.clear();
        self.add_values(self.function.signature, |signature| &signature.results, false)?;
        Ok(self.function.return_node(&self.scratch.values))
    }

    fn branch(&mut self, op: Opcode) -> Parsed<Node> {
        if op == Opcode::Jump {
            return self.edge().map(Function::jump_along);
        }
        let operand = self.operand()?;
        let value = self.value_of(operand, Some(Type::I32))?;
        self.lexer.expect(",")?;
        if op == Opcode::Switch {
            return self.switch(value);
        }
        let first = self.edge()?;
        self.lexer.expect(",")?;
        self.edge().map(|_| Function::brnz_along(value, first))
    }

    fn switch(&mut self, value: Value) -> Parsed<Node> {
        let ty = self.known_type(Operand::Value(value)).filter(|ty| ty.is_int()).unwrap_or(Type::I64);
        let (default, mut cases) = (Edge(self.function.edge_count() as u32), Vec::new());
        self.lexer.expect("default")?;
        for edge in 0.. {
            let mut has_case = if edge == 0 { self.lexer.eat("|") } else { !self.lexer.eat("none") };
            while has_case {
                let low = self.lexer.number()?.bits(ty)?;
                let high = if self.lexer.eat("..") { self.lexer.number()?.bits(ty)? } else { low };
                cases.push(Case { low, high, edge });
                has_case = self.lexer.eat("|");
            }
            self.lexer.expect(":")?;
            self.edge()?;
            if !self.lexer.eat(",") {
                break;
            }
        }
        cases.sort_unstable_by_key(|case| case.low);
        Ok(self.function.switch_node(value, default, &cases))
    }

    pub fn edge(&mut self) -> Parsed<Edge> {
        let label = self.lexer.take(Kind::Word, "a label")?;
        self.scratch.operands.clear();
        if self.lexer.is_at("(") {
            self.arguments()?;
        }
        let edge = Edge(self.function.edge_count() as u32);
        self.scratch.values.clear();
        for (position, &operand) in self.scratch.operands.iter().enumerate() {
            self.scratch.values.push(match operand {
                Operand::Value(value) => value,
                Operand::Literal(literal) => {
                    self.edge_literals.push((edge, position, literal));
                    Value::NONE
                }
            });
        }
        self.targets.push((self.function.create_edge(Block::NONE, &self.scratch.values), label));
        if self.lexer.eat("weight") {
            self.function.set_weight(edge, self.lexer.integer()?);
        }
        Ok(edge)
    }
}

fn needs_type(name: Token) -> SourceError {
    let text = name.as_str();
    name.error(format!("nothing says which type `{text}` has")).with_hint(format!("state it, as in `{text}:i32`"))
}
