//! Reads a function's body in one sweep, and then ties up its names.
//!
//! A name that is used before its block assigns it is read with `get_variable`. At the end, a name with one definition
//! is an SSA value and its reads forward to that. Any other name is a variable, and goes through SSA construction.

use super::debug_body::Description;
use super::indirect::BlockNumbers;
use super::lexer::{Kind, Lexer, Parsed, Token};
use super::operand::{Literal, Operand};
use super::scope::{Globals, Scope};
use crate::analysis::Analyses;
use crate::ssa::SsaBuilder;
use crate::verify::{self, Checker, Names, Site, Variables, check_body};
use crate::{
    Block, Declarations, Edge, Function, Graph, IdVec, Location, Node, Opcode, Slot, SlotData, SourceError, Type,
    Value, Variable,
};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::ops::Range;

/// What is kept from one function to the next.
pub struct Scratch<'a> {
    pub opcodes: FxHashMap<&'static [u8], Opcode>,
    /// The names before the `=` of the current line.
    pub results: Vec<(Token<'a>, Option<Type>)>,
    pub operands: Vec<Operand<'a>>,
    pub values: Vec<Value>,
    pub block_numbers: BlockNumbers<'a>,
    ssa: SsaBuilder,
    analyses: Analyses,
    verifier: verify::Scratch,
}

impl Scratch<'_> {
    pub fn new() -> Self {
        let shorthands = [("block_addr", Opcode::Iconst), ("jump_indirect", Opcode::Switch)];
        let names = Opcode::ALL.iter().map(|&op| (op.name(), op)).chain(shorthands);
        let opcodes = names.map(|(name, op)| (name.as_bytes(), op)).collect();
        let (results, operands, values, block_numbers, ssa, analyses, verifier) = Default::default();
        Self { opcodes, results, operands, values, block_numbers, ssa, analyses, verifier }
    }
}

struct Name<'a> {
    first_mention: Token<'a>,
    /// `void` until the name is assigned.
    ty: Type,
    is_variable: bool,
    /// Whether a variable of the source lives in it, so that each read and assignment stays where it is written.
    is_pinned: bool,
    /// The value that it was given last.
    assigned: Value,
    /// What it stands for in the block where it was last mentioned.
    current: (Block, Value),
}

struct Assignment {
    name: Variable,
    block: Block,
    value: Value,
    span: Range<usize>,
}

pub struct BodyParser<'a, 'm> {
    pub lexer: Lexer<'a>,
    pub globals: &'m Globals<'a>,
    pub declarations: &'m mut Declarations,
    pub function: &'m mut Function,
    pub scratch: &'m mut Scratch<'a>,
    pub slots: Scope<'a, Slot>,
    /// The block that is being filled.
    pub block: Block,
    /// The text of each instruction.
    pub spans: Vec<(Value, Range<usize>)>,
    /// Edges, and the labels that they lead to.
    pub targets: Vec<(Edge, Token<'a>)>,
    /// Arguments whose types come from a block that may not have been read yet.
    pub edge_literals: Vec<(Edge, usize, Literal<'a>)>,
    /// Variadic calls whose signatures follow from their arguments, which may not have types yet.
    pub open_calls: Vec<Value>,
    pub description: Description<'a>,
    /// The location of the line in hand.
    pub location: Location,
    /// What that line has read from pinned names, and what it assigns to them.
    pinned_reads: Vec<Value>,
    pinned_assignments: Vec<Node>,
    blocks: Scope<'a, Block>,
    labels: IdVec<Block, Token<'a>>,
    name_ids: FxHashMap<&'a [u8], Variable>,
    names: IdVec<Variable, Name<'a>>,
    assignments: Vec<Assignment>,
    reads: Vec<Value>,
}

impl<'a, 'm> BodyParser<'a, 'm> {
    pub fn new(
        lexer: Lexer<'a>,
        globals: &'m Globals<'a>,
        declarations: &'m mut Declarations,
        function: &'m mut Function,
        scratch: &'m mut Scratch<'a>,
        line_count: usize,
    ) -> Self {
        // Most lines add an instruction and a name. The bound is for a text that is mostly comments.
        let expected = line_count.min(1 << 16);
        function.reserve(expected + expected / 2);
        let (targets, edge_literals, open_calls, labels, reads) = Default::default();
        let (slots, blocks, block) = (Scope::new("slot"), Scope::new("block"), Block::ENTRY);
        Self {
            lexer,
            globals,
            declarations,
            function,
            scratch,
            slots,
            block,
            spans: Vec::with_capacity(expected),
            targets,
            edge_literals,
            open_calls,
            description: Description::new(),
            location: Location::NONE,
            pinned_reads: Vec::new(),
            pinned_assignments: Vec::new(),
            blocks,
            labels,
            name_ids: FxHashMap::with_capacity_and_hasher(expected, FxBuildHasher),
            names: IdVec::with_capacity(expected),
            assignments: Vec::with_capacity(expected),
            reads,
        }
    }

    pub fn parse(mut self, header: Range<usize>, params: &[Token<'a>]) -> Parsed {
        for (position, &name) in params.iter().enumerate() {
            self.assign_param(name, self.function.params(Block::ENTRY)[position])?;
        }
        while !self.lexer.is_at("}") {
            self.line()?;
            self.place_pinned();
            self.lexer.end_line()?;
        }
        if self.labels.is_empty() {
            return Err(SourceError::new(header, "a function needs at least one block"));
        }
        self.end_block()?;
        self.resolve_edges()?;
        let has_variables = self.resolve_names()?;
        self.close_calls();
        self.resolve_description()?;
        self.verify(header)?;
        self.description.homes.move_in(self.function);
        if has_variables {
            self.scratch.analyses.forget();
            self.scratch.ssa.remove_variables(self.function, self.names.len(), &mut self.scratch.analyses);
        }
        Ok(())
    }

    fn line(&mut self) -> Parsed {
        let word = self.lexer.take(Kind::Word, "an instruction, a label or `}`")?;
        if word.text == b"slot" && self.lexer.token.kind == Kind::Word {
            return self.slot();
        }
        if word.text == b"debug" && self.lexer.token.kind == Kind::Word {
            return self.debug_line();
        }
        if self.lexer.is_at("(") || self.lexer.is_at("[") && self.is_colon_after_attributes() {
            return self.label_with_params(word);
        }
        let has_colon = self.lexer.eat(":");
        if has_colon && self.lexer.is_at_line_end() {
            return self.start_block(word);
        }
        if self.labels.is_empty() {
            self.labels.push(Token { text: b"entry", ..word });
        }
        if self.function.is_terminated(self.block) {
            return Err(word.error("nothing can follow a terminator in its block").with_hint("a label is missing"));
        }
        self.scratch.results.clear();
        if !(has_colon || self.lexer.is_at("=") || self.lexer.is_at(",")) {
            return self.instruction(word.start, word);
        }
        self.scratch.results.push((word, if has_colon { Some(self.lexer.ty()?) } else { None }));
        while self.lexer.eat(",") {
            self.scratch.results.push((self.lexer.take(Kind::Word, "a name")?, self.lexer.annotation()?));
        }
        self.lexer.expect("=")?;
        self.right_side(word.start)
    }

    /// Tells `exit [cold]:` from `return [at(main_c, 3)]`.
    fn is_colon_after_attributes(&self) -> bool {
        let mut ahead = self.lexer.clone();
        while !ahead.is_at_line_end() && ahead.advance().text != b"]" {}
        ahead.is_at(":")
    }

    fn slot(&mut self) -> Parsed {
        let name = self.lexer.advance();
        self.lexer.expect("=")?;
        let slot = SlotData { size: self.lexer.integer()?, alignment: self.lexer.alignment_or(8)? };
        self.slots.declare(name, self.function.slots.push(slot))
    }

    fn label_with_params(&mut self, label: Token<'a>) -> Parsed {
        self.start_block(label)?;
        let (has_params, mut is_first) = (self.lexer.eat("("), true);
        while has_params && self.lexer.has_item(")", &mut is_first)? {
            let name = self.lexer.take(Kind::Word, "the name of a parameter")?;
            if self.block == Block::ENTRY {
                return Err(name.error("the entry block's parameters are the function's, and stand in its header"));
            }
            self.lexer.expect(":")?;
            let param = self.function.add_param(self.block, self.lexer.ty()?);
            self.assign_param(name, param)?;
        }
        self.lexer.attributes(&["cold"], |_, _| {
            self.function.set_cold(self.block);
            Ok(())
        })?;
        self.lexer.expect(":")
    }

    fn start_block(&mut self, label: Token<'a>) -> Parsed {
        if !self.labels.is_empty() {
            self.end_block()?;
            self.block = self.function.create_block();
        }
        self.blocks.declare(label, self.labels.push(label))
    }

    /// A block that the text at `start` implies, and has no label for.
    pub fn add_unnamed_block(&mut self, start: usize) -> Block {
        self.labels.push(Token { kind: Kind::Word, text: b"", start });
        self.function.create_block()
    }

    fn end_block(&self) -> Parsed {
        let label = self.labels[self.block];
        let error = || label.error(format!("`{}` does not end with a terminator", label.as_str()));
        self.function.is_terminated(self.block).then_some(()).ok_or_else(error)
    }

    fn name_id(&mut self, name: Token<'a>) -> Variable {
        *self.name_ids.entry(name.text).or_insert_with(|| {
            let (assigned, current) = Default::default();
            self.names.push(Name {
                first_mention: name,
                ty: Type::Void,
                is_variable: false,
                is_pinned: false,
                assigned,
                current,
            })
        })
    }

    /// The type of a name that has been assigned.
    pub fn type_of(&self, name: Token) -> Option<Type> {
        self.name_ids.get(name.text).map(|&id| self.names[id].ty).filter(|&ty| ty != Type::Void)
    }

    /// The value of a name here. Its type is `void` if no earlier line assigns the name.
    pub fn read(&mut self, name: Token<'a>) -> Value {
        let id = self.name_id(name);
        let entry = &mut self.names[id];
        if entry.current.0 != self.block || entry.is_pinned {
            let read = self.function.append(self.block, Node::get_variable(entry.ty, id), Location::NONE);
            self.reads.push(read);
            self.pinned_reads.extend(entry.is_pinned.then_some(read));
            entry.current = (self.block, read);
        }
        entry.current.1
    }

    fn assign_param(&mut self, name: Token<'a>, param: Value) -> Parsed {
        let id = self.name_id(name);
        if self.names[id].current.0 == self.block {
            return Err(name.error(format!("two parameters are named `{}`", name.as_str())));
        }
        self.assign(name, param, self.function.ty(param), false)
    }

    /// Gives a name a value. A copy makes the name a variable, so that no chain of copies can close on itself.
    pub fn assign(&mut self, name: Token<'a>, value: Value, ty: Type, is_copy: bool) -> Parsed {
        if name.text == b"_" {
            return Ok(());
        }
        let id = self.name_id(name);
        let entry = &mut self.names[id];
        if entry.ty != Type::Void && entry.ty != ty {
            return Err(name.error(format!("`{}` is `{}`, so it cannot be given `{ty}`", name.as_str(), entry.ty)));
        }
        entry.is_variable |= is_copy || entry.ty != Type::Void;
        (entry.ty, entry.assigned, entry.current) = (ty, value, (self.block, value));
        if entry.is_pinned {
            self.pinned_assignments.push(Node::set_variable(id, value));
        }
        self.assignments.push(Assignment {
            name: id,
            block: self.block,
            value,
            span: self.lexer.span_from(name.start),
        });
        Ok(())
    }

    /// Makes a name the home of a variable of the source.
    pub fn pin(&mut self, name: Token<'a>) -> Parsed {
        let id = self.name_id(name);
        let entry = &mut self.names[id];
        if entry.assigned != Value::NONE && !entry.is_pinned {
            if entry.is_variable
                || entry.current != (self.block, entry.assigned)
                || self.function.is_terminated(self.block)
            {
                return Err(name.error(format!("this line must come before `{}` is assigned", name.as_str())));
            }
            self.pinned_assignments.push(Node::set_variable(id, entry.assigned));
        }
        (entry.is_pinned, entry.is_variable) = (true, true);
        Ok(())
    }

    #[inline]
    fn place_pinned(&mut self) {
        let location = std::mem::take(&mut self.location);
        if !(self.pinned_reads.is_empty() && self.pinned_assignments.is_empty()) {
            self.pinned_reads.drain(..).for_each(|read| self.function.set_location(read, location));
            self.pinned_assignments.drain(..).for_each(|node| _ = self.function.append(self.block, node, location));
        }
    }

    pub fn pinned_variable(&mut self, name: Token<'a>) -> (Variable, Type) {
        let id = self.name_id(name);
        (id, self.names[id].ty)
    }

    /// The value of a name that has one definition.
    pub fn only_value(&self, name: Token) -> Parsed<Value> {
        match self.name_ids.get(name.text).map(|&id| &self.names[id]) {
            Some(entry) if !entry.is_variable => Ok(entry.assigned),
            Some(_) => Err(name.error(format!("`{}` is a variable, and a value is needed here", name.as_str()))),
            None => Err(name.error(format!("`{}` is never assigned", name.as_str()))),
        }
    }

    fn resolve_edges(&mut self) -> Parsed {
        for &(edge, label) in &self.targets {
            self.function.set_target(edge, self.blocks.find(label)?);
        }
        for (edge, position, literal) in std::mem::take(&mut self.edge_literals) {
            let param = self.function.params(self.function.target(edge)).get(position);
            // The verifier reports an argument that has no parameter.
            let ty = param.map_or(Type::I64, |&param| self.function.ty(param));
            self.function.args_mut(edge)[position] = self.value_of(Operand::Literal(literal), Some(ty))?;
        }
        Ok(())
    }

    /// Forwards the reads of SSA values, and writes out the assignments of variables. Tells whether there are any.
    fn resolve_names(&mut self) -> Parsed<bool> {
        if let Some(Name { first_mention: name, .. }) = self.names.iter().find(|name| name.ty == Type::Void) {
            let assigned =
                self.names.iter().filter(|name| name.ty != Type::Void).map(|name| name.first_mention.as_str());
            return Err(name
                .error(format!("`{}` is never assigned", name.as_str()))
                .suggesting(name.as_str(), assigned));
        }
        for &read in &self.reads {
            let name = &self.names[self.function[read].variable()];
            self.function[read].ty = name.ty;
            if !name.is_variable {
                self.function.replace(read, name.assigned);
            }
        }
        let mut has_variables = false;
        for Assignment { name, block, value, span } in
            self.assignments.iter().filter(|each| self.names[each.name].is_variable)
        {
            let (ty, needed) = (self.function.ty(*value), self.names[*name].ty);
            if ty != needed {
                return Err(SourceError::new(span.clone(), format!("`{ty}` cannot be copied to `{needed}`")));
            }
            has_variables = true;
            if self.names[*name].is_pinned {
                continue;
            }
            // A block reads a variable only before it assigns it, so every assignment can wait until the end.
            let inst = self.function.insert_before(self.function.terminator(*block), Node::set_variable(*name, *value));
            self.spans.push((inst, span.clone()));
        }
        if !self.reads.is_empty() {
            self.function.resolve_all();
        }
        Ok(has_variables)
    }

    fn close_calls(&mut self) {
        for &call in &self.open_calls {
            let types = self.function.operands(call)[1..].iter().map(|&arg| self.function.ty(arg));
            let signature = self.declarations.signatures[self.function[call].signature()].for_call(types);
            self.function[call] = self.function[call].with_signature(self.declarations.signature(&signature));
        }
    }

    pub fn checker(&self) -> Checker<'_> {
        Checker { declarations: self.declarations, function: self.function, names: self }
    }

    fn verify(&mut self, header: Range<usize>) -> Parsed {
        let mut scratch = std::mem::take(&mut self.scratch.verifier);
        let verdict = check_body(&self.checker(), Variables::Present, &mut scratch);
        self.scratch.verifier = scratch;
        verdict.map_err(|problem| {
            let span = match problem.site {
                Site::Header => None,
                Site::Block(block) => Some(self.labels[block].span()),
                Site::Instruction(inst) => self.spans.iter().find(|each| each.0 == inst).map(|each| each.1.clone()),
            };
            SourceError::new(span.unwrap_or(header), problem.message)
        })
    }
}

impl Names for BodyParser<'_, '_> {
    fn value(&self, value: Value) -> String {
        let read = self.function.as_op(value, Opcode::GetVariable).map(|read| read.variable());
        match read.or_else(|| self.assignments.iter().find(|each| each.value == value).map(|each| each.name)) {
            Some(name) => self.names[name].first_mention.as_str().into(),
            None => {
                let definition = crate::text::print_instruction(self.declarations, self.function, value);
                definition.split_once(" = ").map_or(&*definition, |(_, operation)| operation).into()
            }
        }
    }

    fn block(&self, block: Block) -> String {
        self.labels[block].as_str().into()
    }
}
