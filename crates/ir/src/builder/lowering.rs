//! Replaces dialect operations and accesses to context fields by core IR.
//!
//! A block that has any is emptied and filled again, so a lowering adds to the end of a block as any front end does,
//! and the time is linear however many blocks the lowerings add.

use super::{BuildError, FunctionBuilder, Results};
use crate::analysis::Analyses;
use crate::ssa::SsaBuilder;
use crate::verify::{Problem, Site, Variables, check_body, counted, require};
use crate::{
    Block, Dialects, Flags, Function, FunctionId, Id, Instance, Literal, Module, Mutability, Node, Opcode, OperationId,
    Type, Value,
};
use smallvec::SmallVec;

/// How deep lowerings may use other operations.
const DEEPEST_LOWERING: u32 = 32;

impl Module {
    /// Leaves only core IR in the module. Compiling does this itself, and merges and hoists pure operations first; the
    /// interpreter needs it done. After an error, the module's functions are lost.
    pub fn lower_dialects(&mut self) -> Result<(), BuildError> {
        self.lower_dialects_after(|_, _| Ok(()))
    }

    /// As [`Self::lower_dialects`]. `optimize` gets each function once only its operations are left to lower.
    pub fn lower_dialects_after<E: From<BuildError>>(
        &mut self,
        mut optimize: impl FnMut(&mut Self, FunctionId) -> Result<(), E>,
    ) -> Result<(), E> {
        for dialect in self.declarations.dialects.implementations().to_vec() {
            dialect.prepare(self).map_err(|reason| {
                let message = format!("the dialect `{}` refuses the module: {reason}", dialect.name());
                BuildError { definition: None, message, instruction: None }
            })?;
        }
        let mut analyses = Analyses::default();
        // A lowering may define more functions.
        let mut id = FunctionId::new(0);
        while let Some(function) = self.functions.get(id) {
            if function.may_use_dialects() {
                self.lower_fields(id)?;
                optimize(self, id)?;
                self.lower_operations(id, &mut analyses)?;
            }
            id = FunctionId::new(id.index() + 1);
        }
        Ok(())
    }

    /// Fails if anything is left that [`Self::lower_dialects`] would replace.
    pub fn check_lowered(&self) -> Result<(), BuildError> {
        let left = self.functions.iter().find_map(|function| Some((function, function.dialect_insts().next()?)));
        let Some((function, inst)) = left else { return Ok(()) };
        let message = "the instruction is not lowered: call `Module::lower_dialects` first".into();
        Err(BuildError::of_function(&self.declarations, function, Problem { site: Site::Instruction(inst), message }))
    }

    fn lower_fields(&mut self, id: FunctionId) -> Result<(), BuildError> {
        let (declarations, function) = (&self.declarations, &mut self.functions[id]);
        for inst in function.values() {
            let node = function[inst];
            if matches!(node.op, Opcode::GetField | Opcode::SetField) && function.block_of(inst).is_some() {
                let lowered = function.lowered_access(&declarations.dialects, node, function.operands(inst));
                function[inst] = lowered.map_err(|message| {
                    BuildError::of_function(declarations, function, Problem { site: Site::Instruction(inst), message })
                })?;
            }
        }
        Ok(())
    }

    fn lower_operations(&mut self, id: FunctionId, analyses: &mut Analyses) -> Result<(), BuildError> {
        let (symbol, signature) = (self.functions[id].symbol, self.functions[id].signature);
        let function = std::mem::replace(&mut self.functions[id], Function::new(symbol, signature));
        let signature = self.declarations.signatures[signature].clone();
        let name = self.declarations.symbols[symbol].name().to_owned();
        let mut builder = FunctionBuilder::new(self, &name);
        (builder.function, builder.signature, builder.has_entry) = (function, signature, true);
        builder.lower_all(analyses)?;
        let function = builder.function;
        self.functions[id] = function;
        Ok(())
    }
}

impl Function {
    /// The load or the store for a `get_field` or a `set_field`.
    pub(super) fn lowered_access(&self, dialects: &Dialects, node: Node, operands: &[Value]) -> Result<Node, String> {
        let field = &dialects.fields()[node.field()];
        let dialect = dialects.find(&field.dialect).ok_or_else(|| {
            format!("the field `{field}` has no offset: the module has no dialect `{}`", field.dialect)
        })?;
        let offset = dialect.field_offset(field);
        let offset = offset.ok_or_else(|| format!("the field `{field}` has no offset: its dialect gives none"))?;
        let (region, flags) = match field.mutability {
            Mutability::Stable => (0, Flags::STABLE),
            Mutability::Mutable { region } => (region, Flags::NONE),
        };
        let context = operands[0];
        let flags = if self.is_entry_param(context) { flags.with(Flags::READABLE) } else { flags };
        let access = match *operands {
            [_, value] => Node::store(context, offset, value),
            _ => Node::load(node.ty, context, offset).with_flags(flags),
        };
        Ok(access.with_region(region))
    }
}

impl FunctionBuilder<'_> {
    fn lower_all(&mut self, analyses: &mut Analyses) -> Result<(), BuildError> {
        self.lower_at_once();
        analyses.forget();
        let cfg = analyses.cfg(&self.function);
        let blocks = self.function.blocks();
        blocks.filter(|&block| !cfg.is_reachable(block)).for_each(|block| self.function.clear_block(block));
        // In this order, a lowering sees operands that are lowered.
        for &block in cfg.reverse_postorder() {
            if self.function.insts(block).any(|inst| self.function[inst].op == Opcode::Dialect) {
                self.lower_block(block)?;
            }
        }
        self.function.resolve_all();
        self.function.note_lowered();
        check_body(&self.checker(), Variables::Present, &mut Default::default()).map_err(|problem| {
            self.error_at(problem.site, format!("a dialect's lowering is not valid: {}", problem.message))
        })?;
        if !self.variables.is_empty() {
            SsaBuilder::default().remove_variables(&mut self.function, self.variables.len(), analyses);
        }
        Ok(())
    }

    fn lower_block(&mut self, block: Block) -> Result<(), BuildError> {
        self.block = block;
        let mut cursor = self.function.detach_insts(block);
        while let Some(inst) = cursor {
            cursor = self.function.next(inst);
            if self.function[inst].op != Opcode::Dialect {
                self.function.reattach(self.block, inst);
                continue;
            }
            let results = self.lower_inst(inst).map_err(|message| self.error_at(Site::Instruction(inst), message))?;
            self.replace_detached(inst, results.first().copied());
            while let Some(result) = cursor.filter(|&next| self.function[next].op == Opcode::Result) {
                cursor = self.function.next(result);
                self.replace_detached(result, Some(results[self.function[result].result_index()]));
            }
        }
        Ok(())
    }

    fn lower_inst(&mut self, inst: Value) -> Result<Results, String> {
        self.location = self.function.location(inst);
        self.function.resolve_uses(inst);
        let id = self.function[inst].operation();
        let count = self.module.declarations.dialects.operations()[id].immediates.len();
        let list = SmallVec::<[Value; 8]>::from_slice(self.function.operands(inst));
        let (constants, operands) = list.split_at(count);
        let immediates: SmallVec<[Literal; 4]> =
            constants.iter().filter_map(|&constant| Literal::of(&self.function[constant])).collect();
        self.lower_operation(id, &immediates, operands)
    }

    fn replace_detached(&mut self, inst: Value, replacement: Option<Value>) {
        self.function.discard(inst);
        if let Some(replacement) = replacement {
            let replacement = self.retyped(replacement, self.function.ty(inst));
            self.function.forward(inst, replacement);
        }
    }

    /// A `ptr` as an `i64`, or the reverse, if that is what is needed.
    #[inline]
    fn retyped(&mut self, value: Value, ty: Type) -> Value {
        if self.function.ty(value) == ty { value } else { self.bitcast(ty, value) }
    }

    /// Has its dialect lower a valid use of an operation. The results have the declared types.
    pub(super) fn lower_operation(
        &mut self,
        id: OperationId,
        immediates: &[Literal],
        operands: &[Value],
    ) -> Result<Results, String> {
        let dialects = &self.module.declarations.dialects;
        let operation = dialects.operations()[id].clone();
        let dialect = dialects.find(&operation.dialect).cloned().ok_or_else(|| {
            format!("`{operation}` has no lowering: the module has no dialect `{}`", operation.dialect)
        })?;
        let (depth, start) = (self.lowering_depth.unwrap_or(0), self.block);
        require!(depth < DEEPEST_LOWERING, "lowerings use each other more than {DEEPEST_LOWERING} deep");
        require!(start != Block::NONE && !self.is_terminated(), "there is no unfinished block for `{operation}`");
        let operands: SmallVec<[Value; 8]> =
            operands.iter().zip(&operation.params).map(|(&operand, &ty)| self.retyped(operand, ty)).collect();
        self.lowering_depth = Some(depth + 1);
        let results = dialect.lower(self, &Instance { id, operation: &operation, immediates, operands: &operands });
        self.lowering_depth = Some(depth);
        let results = self.error.take().map_or(results, |error| Err(error.message));
        let results = results.and_then(|results| self.accept_results(&results, &operation.results));
        if self.block != start && self.function.is_cold(start) {
            self.function.set_cold(self.block);
        }
        results.map_err(|reason| if depth == 0 { format!("`{operation}` cannot be lowered: {reason}") } else { reason })
    }

    fn accept_results(&mut self, results: &[Value], types: &[Type]) -> Result<Results, String> {
        if self.is_terminated() {
            self.block = self.function.create_block();
            return Ok(types.iter().map(|&ty| self.function.constant(ty, 0)).collect());
        }
        require!(results.len() == types.len(), "it gives {}, not {}", counted(results.len(), "result"), types.len());
        for (&result, &needed) in results.iter().zip(types) {
            let ty = self.type_of(result);
            require!(ty.erased() == needed.erased(), "it gives `{ty}` where `{needed}` is declared");
        }
        Ok(results.iter().zip(types).map(|(&result, &ty)| self.retyped(result, ty)).collect())
    }
}
