//! Labels, jumps and phis.
//!
//! Blocks are numbered in the order of the text. A jump may name a label that comes later, so until the function ends
//! each edge holds a label's number in place of its target, and no arguments.

use super::operands::{Operand, Temporary};
use super::{Body, Stage};
use crate::{Reader, Result, Span, fail};
use std::ops::Range;
use tinsmith_graph::define_id;
use tinsmith_ir::{Block, Edge, Function, Graph, Id, IdRange, Node, Passing, Type, Value};

define_id! {
    /// An `@name` of the function. The first is the entry's.
    pub Label = "label"
}

pub struct LabelData {
    /// [`Block::NONE`] until it is defined.
    block: Block,
    incoming_edges: u32,
}

pub struct Phi {
    result: Temporary,
    span: Span,
    param: Value,
    /// Its place among its block's parameters.
    position: usize,
    label: Label,
    inputs: Range<usize>,
}

#[derive(Clone)]
pub struct PhiInput {
    from: Label,
    from_span: Span,
    operand: Operand,
    operand_span: Span,
}

impl Reader<'_> {
    /// `@name`
    #[inline]
    fn label(&mut self) -> Result<Label> {
        let name = self.scanner.name(b'@', "a label such as `@start`")?;
        Ok(self.body.labels.intern(name, LabelData { block: Block::NONE, incoming_edges: 0 }))
    }

    /// A label at the start of a line. The block before it may fall through.
    pub(super) fn label_definition(&mut self) -> Result<()> {
        let label = self.label()?;
        let body = &mut self.body;
        if body.labels[label].block != Block::NONE {
            return fail(self.scanner.span(), format!("`{}` is defined twice", body.labels.name(label)));
        }
        if body.stage != Stage::Closed {
            let target = body.edge_target(label);
            let jump = body.jump_to(target);
            body.emit(jump);
        }
        if label.index() > 0 {
            body.block = body.function.create_block();
        }
        (body.labels[label].block, body.label, body.stage) = (body.block, label, Stage::Phis);
        Ok(())
    }

    fn jump_target(&mut self) -> Result<Block> {
        let label = self.label()?;
        if label.index() == 0 {
            let name = self.body.labels.name(label);
            return fail(self.scanner.span(), format!("`{name}` is the first block, so nothing can jump to it"));
        }
        Ok(self.body.edge_target(label))
    }

    /// What follows `jmp`.
    pub(super) fn jump(&mut self) -> Result<Node> {
        let target = self.jump_target()?;
        Ok(self.body.jump_to(target))
    }

    /// What follows `jnz`.
    pub(super) fn branch(&mut self) -> Result<Node> {
        let condition = self.value(Type::I32)?;
        self.scanner.expect(b',')?;
        let nonzero = self.jump_target()?;
        self.scanner.expect(b',')?;
        let zero = self.jump_target()?;
        if let Some(bits) = self.body.function.as_int(condition) {
            self.body.decided.push((self.body.block, bits));
        }
        Ok(self.body.function.brnz_node(condition, (nonzero, &[]), (zero, &[])))
    }

    /// What follows `ret`.
    pub(super) fn return_(&mut self) -> Result<Node> {
        let value = match (self.body.result, self.scanner.is_at_line_end()) {
            (None, true) => return Ok(self.body.function.return_node(&[])),
            (None, false) => {
                self.operand()?;
                return fail(self.scanner.span(), format!("`${}` has no return type", self.function_name()));
            }
            (Some(result), false) => self.value(result.ty)?,
            (Some(result), true) => match result.passing {
                Passing::Aggregate(id) => self.unspecified_aggregate(id)?,
                _ => self.body.function.constant(result.ty, 0),
            },
        };
        Ok(self.body.function.return_node(&[value]))
    }

    /// What follows `phi`.
    pub(super) fn phi(&mut self, result: Temporary, span: Span, ty: Type) -> Result<Value> {
        if self.body.stage != Stage::Phis {
            return fail(self.scanner.span(), "a `phi` must come before the other instructions of its block");
        }
        if self.body.block == Block::ENTRY {
            return fail(self.scanner.span(), "the first block cannot have a `phi`");
        }
        let first_input = self.body.phi_inputs.len();
        while !self.scanner.is_at_line_end() {
            let (from, from_span) = (self.label()?, self.scanner.span());
            let (operand, operand_span) = (self.operand()?, self.scanner.span());
            self.body.phi_inputs.push(PhiInput { from, from_span, operand, operand_span });
            if !self.scanner.is_at_line_end() {
                self.scanner.expect(b',')?;
            }
        }
        let Body { function, block, label, phis, phi_inputs, .. } = &mut self.body;
        let (position, inputs) = (function.params(*block).len(), first_input..phi_inputs.len());
        let param = function.add_param(*block, ty);
        phis.push(Phi { result, span, param, position, label: *label, inputs });
        Ok(param)
    }
}

impl Body<'_> {
    /// What a new edge to a label holds until [`Self::connect_blocks`].
    #[inline]
    fn edge_target(&mut self, label: Label) -> Block {
        self.labels[label].incoming_edges += 1;
        Block(label.0)
    }

    /// A `jump` from the block in hand, to what [`Self::edge_target`] gave.
    #[inline]
    fn jump_to(&mut self, target: Block) -> Node {
        if self.stage == Stage::Phis && self.function.params(self.block).is_empty() {
            self.bare.push((self.block, Label(target.0)));
        }
        self.function.jump_node(target, &[])
    }

    /// Gives each edge its real target. Front ends leave many bare blocks, and edges go past those.
    pub(super) fn connect_blocks(&mut self) -> Result<()> {
        if let Some(label) = self.labels.ids().find(|&label| self.labels[label].block == Block::NONE) {
            let is_defined = |data: &LabelData| data.block != Block::NONE;
            return Err(self.labels.missing(self.labels.first_mention(label), "is never defined", is_defined));
        }
        self.destinations.refill(self.function.blocks());
        for &(block, label) in self.bare.iter().rev() {
            let target = self.labels[label].block;
            if self.function.params(target).is_empty() {
                self.destinations[block] = self.destinations[target];
            }
        }
        for edge in IdRange::<Edge>::new(0..self.function.edge_count()) {
            let label = Label(self.function.target(edge).0);
            self.function.set_target(edge, self.destinations[self.labels[label].block]);
        }
        Ok(())
    }

    /// Makes a jump of each `jnz` on a constant. The first reading may take a variable for one, so this comes last.
    pub(super) fn decide_branches(&mut self) {
        for &(block, bits) in &self.decided {
            self.function.set_terminator(block, Function::jump_along(self.function.edge_taken(block, bits)));
        }
    }

    /// Makes the inputs of each phi the arguments of the edges to its block.
    pub(super) fn connect_phis(&mut self) -> Result<()> {
        let phis = std::mem::take(&mut self.phis);
        for phi in &phis {
            let mut connected = 0;
            for index in phi.inputs.clone() {
                connected += self.connect_input(phi, self.phi_inputs[index].clone())?;
            }
            if connected < self.labels[phi.label].incoming_edges {
                let is_missing = |&from: &Label| self.edges_for(phi, from).any(|edge| self.is_open(edge, phi));
                let from = self.labels.name(self.labels.ids().find(is_missing).expect("an edge has no argument"));
                let name = self.temporaries.name(phi.result);
                return fail(phi.span.clone(), format!("the `phi` for `{name}` has no value for `{from}`"));
            }
        }
        self.phis = phis;
        Ok(())
    }

    /// Returns how many edges got the input: both edges of a `jnz` may lead to the phi.
    fn connect_input(&mut self, phi: &Phi, input: PhiInput) -> Result<u32> {
        let edges = [0, 1].map(|index| self.edges_for(phi, input.from).nth(index));
        if !edges[0].is_some_and(|edge| self.is_open(edge, phi)) {
            let (from, to) = (self.labels.name(input.from), self.labels.name(phi.label));
            return match edges[0] {
                Some(_) => fail(input.from_span, format!("this `phi` has two values for `{from}`")),
                None => fail(input.from_span, format!("`{from}` does not jump to `{to}`")),
            };
        }
        self.block = self.labels[input.from].block;
        let jump = self.function.terminator(self.block);
        self.location = self.function.location(jump);
        let value = self.value_of(input.operand, self.function.ty(phi.param), input.operand_span)?;
        while let Some(conversion) = self.function.next(jump) {
            self.function.move_before(jump, conversion);
        }
        edges.iter().flatten().for_each(|&edge| self.function.push_arg(edge, value));
        Ok(edges.iter().flatten().count() as u32)
    }

    /// The edges from a label's block to a phi's.
    fn edges_for<'f>(&'f self, phi: &Phi, from: Label) -> impl Iterator<Item = Edge> + use<'f> {
        let (function, to) = (&self.function, self.labels[phi.label].block);
        function.edges(self.labels[from].block).filter(move |&edge| function.target(edge) == to)
    }

    /// Whether an edge still lacks its argument for a phi.
    fn is_open(&self, edge: Edge, phi: &Phi) -> bool {
        self.function.args(edge).len() == phi.position
    }
}
