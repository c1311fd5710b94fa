//! The rules for one instruction, wherever it stands: its types, its immediate and its edges.

use super::declarations::{check_alignment, checked_signature, symbol_data};
use super::{Names, require};
use crate::{
    AbiType, Block, Data, Declarations, Definition, Edge, Flags, FloatCondition, Function, Graph, Id, Immediate,
    IntCondition, Node, Opcode, Type, Value, text,
};

/// A function under inspection.
pub struct Checker<'a> {
    pub declarations: &'a Declarations,
    pub function: &'a Function,
    pub names: &'a dyn Names,
}

/// Whether a value's type will do where a signature says `declared`.
pub fn suits(ty: Type, declared: Type) -> bool {
    ty == declared || ty == declared.erased()
}

/// "1 argument", "2 arguments".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Checker<'_> {
    /// Checks all that does not depend on the function's signature or on other blocks. The operands must exist.
    #[inline]
    pub fn check_operation(&self, inst: Value) -> Result<(), String> {
        let node = &self.function[inst];
        self.check_types(node)?;
        self.check_immediate(inst, node)
    }

    #[inline]
    fn check_types(&self, node: &Node) -> Result<(), String> {
        let row = node.op.row();
        let mut types = [Type::Void; 3];
        for (position, (&operand, rule)) in node.operands().iter().zip(row.operands).enumerate() {
            let ty = self.function.ty(operand);
            types[position] = ty;
            require!(
                rule.allows(ty, &types),
                "`{}` is `{ty}`, but `{}` needs {} there",
                self.names.value(operand),
                row.name,
                rule.describe(&types)
            );
        }
        require!(
            row.result.allows(node.ty, &types),
            "`{}` cannot give `{}` here: it needs {}",
            row.name,
            node.ty,
            row.result.describe(&types)
        );
        Ok(())
    }

    #[inline]
    fn check_immediate(&self, inst: Value, node: &Node) -> Result<(), String> {
        let row = node.op.row();
        let allowed_flag = match row.immediate {
            Immediate::Wrapping => Flags::NO_WRAP,
            Immediate::Access if node.op == Opcode::Load && !node.effects().is_needed() => {
                Flags::STABLE.with(Flags::READABLE)
            }
            Immediate::Declared => Flags::DECLARED_EFFECTS,
            Immediate::Access => Flags::VOLATILE.with(Flags::TRAPS),
            Immediate::Call if !node.op.is_tail_call() => Flags::READ_ONLY,
            _ => Flags::NONE,
        };
        require!(node.flags.with(allowed_flag) == allowed_flag, "`{}` cannot have this flag", row.name);
        let detail = usize::from(node.detail);
        match row.immediate {
            Immediate::Bits => {
                require!(node.bits() & !node.ty.mask() == 0, "the constant has bits beyond `{}`", node.ty);
                let is_whole = node.ty != Type::I128 || self.function.bits_of_i128(node).is_some();
                require!(is_whole, "the constant's high half is not in this function");
            }
            Immediate::SymbolOffset => {
                let symbol = symbol_data(self.declarations, node.symbol())?;
                let (name, by_thread) = (symbol.name(), node.op == Opcode::ThreadAddr);
                require!(by_thread || !symbol.thread_local, "`{name}` is thread-local, so it needs `thread_addr`");
                require!(!by_thread || symbol.thread_local, "`{name}` is not thread-local, so it needs `symbol_addr`");
            }
            Immediate::SlotOffset => {
                require!(self.function.slots.get(node.slot()).is_some(), "`{}` is not in this function", node.slot());
            }
            Immediate::IntCondition => {
                require!(detail < IntCondition::ALL.len(), "the condition is not one for integers");
            }
            Immediate::FloatCondition => {
                require!(detail < FloatCondition::ALL.len(), "the condition is not one for floats");
            }
            Immediate::TrapCode => {
                require!(node.trap_code().is_some(), "there is no such trap code");
            }
            Immediate::Lane => {
                let ty = self.function.ty(node.first());
                require!(detail < ty.lanes() as usize, "`{ty}` has no lane {detail}");
            }
            Immediate::Atomic => {
                let (_, order) = node.atomic_details().ok_or("the ordering or the update is unknown")?;
                require!(order.suits(node.op), "`{}` cannot be `{}`", row.name, order.name());
                let ty = node.operands().get(1).map_or(node.ty, |&value| self.function.ty(value));
                require!(ty.bytes() <= 8, "an atomic access has at most 64 bits, so it cannot be of `{ty}`");
            }
            Immediate::Length => {
                let limit = Data::MAX_SIZE;
                require!(u64::from(node.length()) <= limit, "the length is over the limit of {limit} bytes");
            }
            Immediate::Alignment => check_alignment(1 << detail.min(63))?,
            Immediate::Call => self.check_call(inst, node)?,
            Immediate::Declared => self.check_dialect(inst, node)?,
            _ => {}
        }
        Ok(())
    }

    fn check_call(&self, inst: Value, node: &Node) -> Result<(), String> {
        let signature = checked_signature(self.declarations, node.signature())?;
        let operands = self.function.operands(inst);
        let (callee, ty) = (operands[0], self.function.ty(operands[0]));
        require!(ty.erased() == Type::I64, "the callee `{}` is `{ty}`, not an address", self.names.value(callee));
        if node.op.is_direct_call() {
            let symbol =
                self.function.callee(inst).ok_or("`call` needs a symbol; `call_indirect` takes any address")?;
            let symbol = symbol_data(self.declarations, symbol)?;
            let name = symbol.name();
            require!(!matches!(symbol.definition, Definition::Data(_)), "`{name}` is data, not a function");
            let declared = symbol.signature.ok_or_else(|| format!("`{name}` is not declared as a function"))?;
            if declared != node.signature() {
                let declared = checked_signature(self.declarations, declared)?;
                require!(
                    declared.accepts(signature),
                    "`{name}` is `{}`, but is called as `{}`",
                    text::print_signature(declared),
                    text::print_signature(signature)
                );
            }
        }
        self.check_list(&operands[1..], &signature.params, "the callee takes", "argument")?;
        let first = signature.results.first().map_or(Type::Void, |result| result.ty);
        require!(node.op.is_tail_call() || suits(node.ty, first), "the callee gives `{first}`, not `{}`", node.ty);
        Ok(())
    }

    /// Checks arguments or results against a signature.
    pub fn check_list(&self, values: &[Value], declared: &[AbiType], subject: &str, noun: &str) -> Result<(), String> {
        require!(values.len() == declared.len(), "{subject} {}, not {}", counted(declared.len(), noun), values.len());
        for (&value, declared) in values.iter().zip(declared) {
            let ty = self.function.ty(value);
            require!(
                suits(ty, declared.ty),
                "`{}` is `{ty}`, but {subject} `{}` there",
                self.names.value(value),
                declared.ty
            );
        }
        Ok(())
    }

    /// Checks that a `result` stands directly after its call or an earlier result of it.
    pub fn check_result(&self, inst: Value) -> Result<(), String> {
        let (function, node) = (self.function, &self.function[inst]);
        let (call, index) = (node.first(), node.result_index());
        let follows = function.previous(inst).is_some_and(|previous| match function.as_op(previous, Opcode::Result) {
            Some(earlier) => earlier.first() == call && earlier.result_index() < index,
            None => previous == call && index > 0,
        });
        require!(follows, "a `result` must directly follow its instruction, or an earlier result of it");
        if function[call].op == Opcode::Dialect {
            return self.check_dialect_result(&function[call], node);
        }
        // Legalization pairs an overflow test with its arithmetic, and the high half of a product with its low one.
        let op = function[call].op;
        let can_be_paired = op.tested().is_some() || matches!(op, Opcode::Smulhi | Opcode::Umulhi);
        if can_be_paired && index == 1 && node.ty == function.ty(function[call].first()) {
            return Ok(());
        }
        require!(function[call].op.is_call(), "`{}` has no further results", function[call].op.name());
        let results = &self.declarations.signatures[function[call].signature()].results;
        require!(index < results.len(), "the callee gives only {}", counted(results.len(), "result"));
        require!(suits(node.ty, results[index].ty), "the callee gives `{}`, not `{}`", results[index].ty, node.ty);
        Ok(())
    }

    pub fn check_edge(&self, edge: Edge) -> Result<(), String> {
        let (function, target) = (self.function, self.function.target(edge));
        require!(function.has_block(target), "`{target}` is not in this function");
        let name = || self.names.block(target);
        require!(target != Block::ENTRY, "no edge may lead to the entry block, `{}`", name());
        let (args, params) = (function.args(edge), function.params(target));
        let count = args.len();
        require!(count == params.len(), "`{}` takes {}, not {count}", name(), counted(params.len(), "argument"));
        for (&arg, &param) in args.iter().zip(params) {
            let (ty, needed) = (function.ty(arg), function.ty(param));
            require!(ty == needed, "`{}` is `{ty}`, but `{}` takes `{needed}` there", self.names.value(arg), name());
        }
        Ok(())
    }

    /// Checks the cases of the `switch` that ends a block.
    pub fn check_cases(&self, block: Block) -> Result<(), String> {
        let function = self.function;
        let ty = function.ty(function[function.terminator(block)].first());
        require!(ty != Type::I128, "a case has 64 bits, so `switch` cannot take an `i128`");
        let mut highest = None;
        for case in function.cases(block) {
            let (low, high) = (case.low, case.high);
            require!(low <= high, "the case {low}..{high} is empty: cases are unsigned");
            require!(high <= ty.mask(), "the case {high} does not fit `{ty}`");
            require!(highest < Some(low), "the case {low} is repeated or out of order");
            require!((case.edge as usize) < function.edges(block).len(), "the case {low} has no edge");
            highest = Some(high);
        }
        Ok(())
    }

    pub fn check_location(&self, inst: Value) -> Result<(), String> {
        let location = self.function.location(inst);
        let known = location.some().is_none_or(|location| location.index() < self.function.locations.len());
        require!(known, "`{location}` is not in this function");
        Ok(())
    }
}
