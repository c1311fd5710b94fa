//! Gives edges their own copies of blocks, and repairs SSA form afterward.
//!
//! A value that is used outside its block then has several definitions. It becomes a variable, which the original and
//! each copy assign and the outside uses read.

use crate::copier::Copier;
use crate::debug::rename::{self, Copies};
use crate::pipeline::Context;
use smallvec::SmallVec;
use tinsmith_graph::Groups;
use tinsmith_ir::ssa::SsaBuilder;
use tinsmith_ir::{Block, Function, Graph, IdVec, Node, Value, Variable};

#[derive(Default)]
pub struct Duplicator {
    /// Each original value with one of its definitions, by the block of that definition.
    definitions: Vec<(Block, (Value, Value))>,
    by_block: Groups<Block, (Value, Value)>,
    /// All [`Variable::NONE`] between two repairs.
    variables: IdVec<Value, Variable>,
}

impl Duplicator {
    /// Copies a block that is not itself a copy. The caller leads edges to it, and then calls [`repair`].
    pub fn duplicate(&mut self, function: &mut Function, copier: &mut Copier, original: Block) -> Block {
        copier.start(function);
        let copy = copier.copy_header(None, function, original);
        copier.copy_insts(None, function, original, copy);
        self.note_copy(function, copier, original, copy);
        copy
    }

    /// Notes that `copier` has just copied a block.
    pub fn note_copy(&mut self, function: &Function, copier: &Copier, original: Block, copy: Block) {
        let values = function.params(original).iter().copied().chain(function.insts(original));
        for value in values.filter(|&value| function.ty(value) != tinsmith_ir::Type::Void) {
            self.redefine(original, value, copy, copier.value(value));
        }
    }

    /// Notes that after `block`, `definition` stands for a value of the block `original`.
    pub fn redefine(&mut self, original: Block, value: Value, block: Block, definition: Value) {
        self.definitions.extend([(original, (value, value)), (block, (value, definition))]);
    }
}

/// Repairs all that was duplicated since the last call.
pub fn repair(Context { function, analyses, scratch, .. }: &mut Context<'_>) {
    let (Duplicator { definitions, by_block, variables }, ssa) = (&mut scratch.duplicator, &mut scratch.ssa);
    if definitions.is_empty() {
        return;
    }
    variables.grow(function.value_count(), Variable::NONE);
    let mut count = 0;
    for &(_, (value, _)) in definitions.iter() {
        if variables[value] == Variable::NONE {
            variables[value] = Variable(count);
            count += 1;
        }
    }
    by_block.rebuild(function.block_count(), definitions);
    ssa.start(count as usize);
    let mut readers = Vec::new();
    // Every use comes after some definition.
    for &block in analyses.cfg(function).reverse_postorder().iter().skip_while(|&&block| by_block[block].is_empty()) {
        let mut cursor = function.first(block);
        while let Some(inst) = cursor {
            cursor = function.next(inst);
            if read_variables(function, ssa, variables, block, inst) {
                readers.push(inst);
            }
        }
        by_block[block].iter().for_each(|&(value, definition)| ssa.assign(variables[value], block, definition));
    }
    ssa.finish(function, analyses);
    readers.into_iter().for_each(|reader| function.resolve_uses(reader));
    rename::after_repair(function, analyses, &Copies { variables, variable_count: count as usize, ssa });
    definitions.drain(..).for_each(|(_, (value, _))| variables[value] = Variable::NONE);
}

/// Makes each use of a duplicated value from another block a read of its variable, and tells whether there was any.
#[inline]
fn read_variables(
    function: &mut Function,
    ssa: &mut SsaBuilder,
    variables: &IdVec<Value, Variable>,
    block: Block,
    inst: Value,
) -> bool {
    let is_outside = |function: &Function, value| {
        variables.get(value).is_some_and(|&each| each != Variable::NONE) && function.block_of(value) != Some(block)
    };
    let mut has_any = false;
    function.for_each_use_or_itself(inst, |value| has_any |= is_outside(function, value));
    if !has_any {
        return false;
    }
    let mut read_all = |function: &mut Function, mut values: SmallVec<[Value; 8]>| {
        for value in &mut values {
            if is_outside(function, *value) {
                let read = function.insert_before(inst, Node::get_variable(function.ty(*value), variables[*value]));
                ssa.read(function, variables[*value], block, read);
                *value = read;
            }
        }
        values
    };
    let operands = read_all(function, function.operands(inst).into());
    function.operands_mut(inst).copy_from_slice(&operands);
    for edge in function.edges(block).filter(|_| function.terminator(block) == inst).collect::<SmallVec<[_; 2]>>() {
        let args = read_all(function, function.args(edge).into());
        function.args_mut(edge).copy_from_slice(&args);
    }
    true
}
