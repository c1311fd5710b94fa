//! Blocks, branches and calls.
//!
//! A label's block of the IR is made when something branches to it, and the values that a branch carries are its
//! parameters. Code after a branch is skipped until a label that has been branched to.

use super::dialect::{Op, in_region};
use super::function::Translator;
use super::{TABLE_ELEMENTS, ir_type, ir_types};
use crate::runtime::context::Callee;
use smallvec::SmallVec;
use std::mem::offset_of;
use std::ops::RangeInclusive;
use tinsmith::{Block, Signature, SwitchArm, Type, Value};
use wasmparser::{BlockType, BrTable, Operator};

/// A `block`, a `loop`, an `if` or the function's body.
pub struct Frame {
    ty: BlockType,
    is_loop: bool,
    label: Option<Block>,
    /// How many values a branch to the label carries.
    arity: usize,
    /// The height of the stack below the parameters.
    height: usize,
    /// In an `if` before its `else`: that block, and the parameters that it starts with.
    alternative: Option<(Block, SmallVec<[Value; 4]>)>,
}

impl Translator<'_> {
    #[inline]
    pub fn operator(&mut self, operator: &Operator<'_>) -> wasmparser::Result<()> {
        use Operator::*;
        if let Some(depth) = &mut self.skipped_depth {
            match operator {
                Block { .. } | Loop { .. } | If { .. } => *depth += 1,
                End if *depth > 0 => *depth -= 1,
                End => self.end(),
                Else if *depth == 0 => self.begin_else(),
                _ => {}
            }
            return Ok(());
        }
        match *operator {
            Nop => {}
            Block { blockty } => self.begin_frame(blockty, false),
            Loop { blockty } => self.begin_loop(blockty),
            If { blockty } => self.begin_if(blockty),
            Else => self.begin_else(),
            End => self.end(),
            Br { relative_depth } => self.branch(relative_depth),
            BrIf { relative_depth } => self.branch_if(relative_depth),
            BrTable { ref targets } => self.branch_table(targets)?,
            Return => self.branch(self.frames.len() as u32 - 1),
            Unreachable => {
                self.builder.trap();
                self.skipped_depth = Some(0);
            }
            Call { function_index } => self.call(function_index),
            CallIndirect { type_index, table_index } => self.call_indirect(type_index, table_index),
            _ => self.storage(operator),
        }
        Ok(())
    }

    pub fn begin_body(&mut self, type_index: u32) {
        let (ty, arity) =
            (BlockType::FuncType(type_index), self.unit.module.types[type_index as usize].results().len());
        self.frames.push(Frame { ty, is_loop: false, label: None, arity, height: 0, alternative: None });
    }

    fn begin_frame(&mut self, ty: BlockType, is_loop: bool) {
        let (params, results) = match ty {
            BlockType::Empty => (0, 0),
            BlockType::Type(_) => (0, 1),
            BlockType::FuncType(index) => {
                let ty = &self.unit.module.types[index as usize];
                (ty.params().len(), ty.results().len())
            }
        };
        let (arity, height) = (if is_loop { params } else { results }, self.top(params));
        self.frames.push(Frame { ty, is_loop, label: None, arity, height, alternative: None });
    }

    fn begin_loop(&mut self, ty: BlockType) {
        self.begin_frame(ty, true);
        let header = self.jump(0);
        self.enter(header, self.frame(0).height);
    }

    fn begin_if(&mut self, ty: BlockType) {
        let (condition, consequent, alternative) =
            (self.pop(), self.builder.create_block(), self.builder.create_block());
        self.builder.brnz(condition, consequent, &[], alternative, &[]);
        self.builder.switch_to_block(consequent);
        self.begin_frame(ty, false);
        let params = self.stack[self.frame(0).height..].into();
        self.frame_mut(0).alternative = Some((alternative, params));
    }

    /// Does nothing unless the innermost frame is an `if` before its `else`.
    fn begin_else(&mut self) {
        let Some((block, params)) = self.frame_mut(0).alternative.take() else { return };
        if self.skipped_depth.take().is_none() {
            self.jump(0);
        }
        self.builder.switch_to_block(block);
        self.replace_from(self.frame(0).height, &params);
    }

    fn end(&mut self) {
        self.begin_else();
        let &Frame { is_loop, label, height, .. } = self.frame(0);
        if let Some(label) = label.filter(|_| !is_loop) {
            if self.skipped_depth.take().is_none() {
                self.jump(0);
            }
            self.enter(label, height);
        }
        self.frames.pop();
        if self.frames.is_empty() && self.skipped_depth.is_none() {
            self.builder.return_(&self.stack);
        }
    }

    fn frame(&self, depth: u32) -> &Frame {
        &self.frames[self.frames.len() - 1 - depth as usize]
    }

    fn frame_mut(&mut self, depth: u32) -> &mut Frame {
        let position = self.frames.len() - 1 - depth as usize;
        &mut self.frames[position]
    }

    /// Goes on in a label's block, with its parameters on the stack.
    fn enter(&mut self, label: Block, height: usize) {
        self.builder.switch_to_block(label);
        self.stack.truncate(height);
        self.stack.extend_from_slice(self.builder.function().params(label));
    }

    /// A label's block, and where on the stack its arguments start.
    fn label(&mut self, depth: u32) -> (Block, usize) {
        let &Frame { ty, is_loop, label, arity, .. } = self.frame(depth);
        let label = label.unwrap_or_else(|| self.create_label(ty, is_loop));
        self.frame_mut(depth).label = Some(label);
        (label, self.top(arity))
    }

    fn create_label(&mut self, ty: BlockType, is_loop: bool) -> Block {
        let block = self.builder.create_block();
        match ty {
            BlockType::Type(result) if !is_loop => _ = self.builder.add_block_param(block, ir_type(result)),
            BlockType::FuncType(index) => {
                let ty = &self.unit.module.types[index as usize];
                for param in ir_types(if is_loop { ty.params() } else { ty.results() }) {
                    self.builder.add_block_param(block, param);
                }
            }
            _ => {}
        }
        block
    }

    fn jump(&mut self, depth: u32) -> Block {
        let (label, args) = self.label(depth);
        self.builder.jump(label, &self.stack[args..]);
        label
    }

    fn branch(&mut self, depth: u32) {
        if depth as usize == self.frames.len() - 1 {
            let results = self.top(self.frames[0].arity);
            self.builder.return_(&self.stack[results..]);
        } else {
            self.jump(depth);
        }
        self.skipped_depth = Some(0);
    }

    fn branch_if(&mut self, depth: u32) {
        let (condition, (label, args), next) = (self.pop(), self.label(depth), self.builder.create_block());
        self.builder.brnz(condition, label, &self.stack[args..], next, &[]);
        self.builder.switch_to_block(next);
    }

    fn branch_table(&mut self, table: &BrTable<'_>) -> wasmparser::Result<()> {
        let (index, (default, args)) = (self.pop(), self.label(table.default()));
        let mut cases = Vec::new();
        for (case, depth) in (0..).zip(table.targets()) {
            cases.push((self.label(depth?).0, case));
        }
        cases.retain(|&(target, _)| target != default);
        cases.sort_unstable();
        let ranges: Vec<RangeInclusive<u64>> = cases.iter().map(|&(_, case)| case..=case).collect();
        let (mut rest, args) = (&ranges[..], &self.stack[args..]);
        let arm = |group: &[(Block, u64)]| SwitchArm {
            cases: rest.split_off(..group.len()).unwrap_or_default(),
            target: group[0].0,
            args,
        };
        let arms: Vec<_> = cases.chunk_by(|one, other| one.0 == other.0).map(arm).collect();
        self.builder.switch_ranges(index, default, args, &arms);
        self.skipped_depth = Some(0);
        Ok(())
    }

    fn call(&mut self, function: u32) {
        let unit = self.unit;
        let signature = &unit.signatures[unit.module.functions[function as usize].type_index as usize];
        if let Some(&(code, context)) = unit.fields.imports.get(function as usize) {
            let [code, context] = [code, context].map(|field| self.builder.get_field(field, self.context));
            return self.call_address(code, context, signature);
        }
        let args = self.insert_context(self.context, signature);
        let results =
            self.builder.call(unit.symbols[function as usize - unit.fields.imports.len()], &self.stack[args..]);
        self.replace_from(args, &results);
    }

    fn call_indirect(&mut self, type_index: u32, table: u32) {
        self.dialect(Op::TableCallee, &[table, self.unit.type_ids[type_index as usize]], 1);
        let (callee, members) = (self.pop(), [offset_of!(Callee, code), offset_of!(Callee, context)]);
        let [code, context] =
            members.map(|offset| self.builder.load(Type::Ptr, callee, in_region(offset, TABLE_ELEMENTS)));
        self.call_address(code, context, &self.unit.signatures[type_index as usize]);
    }

    fn call_address(&mut self, code: Value, context: Value, signature: &Signature) {
        let args = self.insert_context(context, signature);
        let results = self.builder.call_indirect(code, signature, &self.stack[args..]);
        self.replace_from(args, &results);
    }

    /// Puts a callee's context below its other arguments, and gives its position.
    fn insert_context(&mut self, context: Value, signature: &Signature) -> usize {
        let start = self.top(signature.params.len() - 1);
        self.stack.insert(start, context);
        start
    }
}
