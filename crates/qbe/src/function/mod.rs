//! Function definitions.
//!
//! A body is first read as if it were in SSA form, with each temporary standing for the value assigned to it. That
//! reading also finds the temporaries for which this is wrong, and their types. If there are any, the body is read
//! again with those as variables, and SSA construction removes them.

mod calls;
mod control;
mod instructions;
mod mnemonics;
mod operands;
mod sums;

use crate::definitions::LinkageFlags;
use crate::names::Names;
use crate::{Reader, Result, fail};
use control::{Label, LabelData, Phi, PhiInput};
use operands::{DistantUse, Temporary, TemporaryData};
use sums::{Sum, SumData};
use tinsmith_ir::analysis::Analyses;
use tinsmith_ir::ssa::SsaBuilder;
use tinsmith_ir::{AbiType, Block, Function, IdVec, Location, Node, Opcode, Signature, SignatureId, Value, eval};

/// The function that is being read. Its memory serves every function of the file.
#[derive(Default)]
pub struct Body<'a> {
    function: Function,
    result: Option<AbiType>,
    is_variadic: bool,
    params: Vec<(Temporary, AbiType)>,
    temporaries: Names<'a, Temporary, TemporaryData>,
    labels: Names<'a, Label, LabelData>,
    /// How many temporaries are known not to be in SSA form.
    variable_count: u32,
    /// Whether this is the second reading, in which those temporaries are variables.
    has_variables: bool,
    distant_uses: Vec<DistantUse>,
    sums: IdVec<Sum, SumData>,
    phis: Vec<Phi>,
    phi_inputs: Vec<PhiInput>,
    /// The blocks that end in a `jnz` on a constant, with that constant.
    decided: Vec<(Block, u64)>,
    /// The blocks with no phi or instruction before their jump, each with its target.
    bare: Vec<(Block, Label)>,
    /// Where an edge to each block leads in the end.
    destinations: IdVec<Block, Block>,
    /// The total size of the slots.
    frame_size: u64,
    /// The address that a bare `ret` gives for an aggregate, once one needs it.
    unspecified_aggregate: Option<Value>,

    /// Where instructions go.
    block: Block,
    label: Label,
    /// What the block has held so far.
    stage: Stage,
    /// What the latest `dbgloc` said.
    location: Location,

    /// The signature and the operands of the call in hand.
    signature: Signature,
    call_operands: Vec<Value>,
    analyses: Analyses,
    ssa: SsaBuilder,
}

/// The parts of a block, in order.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    Phis,
    Instructions,
    /// The jump has been read, or the first label has not.
    #[default]
    Closed,
}

impl<'a> Body<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { temporaries: Names::new(text), labels: Names::new(text), ..Self::default() }
    }

    #[inline(always)]
    fn emit(&mut self, node: Node) -> Value {
        self.function.append(self.block, node, self.location)
    }

    /// As [`Self::emit`], unless the node is an operation on integer constants. `last` is its last operand.
    #[inline(always)]
    fn fold_or_emit(&mut self, node: Node, last: Value) -> Value {
        if let (Some(a), Some(b)) = (self.function.as_int(node.first()), self.function.as_int(last))
            && let Some(constant) = self.fold(node, [a, b, 0])
        {
            return constant;
        }
        self.emit(node)
    }

    #[inline(never)]
    fn fold(&mut self, node: Node, operands: [u64; 3]) -> Option<Value> {
        let is_arithmetic = node.ty.is_int() && node.op != Opcode::VaArg;
        let bits = is_arithmetic.then(|| eval::evaluate(&node, self.function.ty(node.first()), operands))?.ok()?;
        Some(self.function.constant(node.ty, bits))
    }

    /// Begins a reading with an entry block that receives the parameters.
    fn start_reading(&mut self) -> Result<()> {
        self.function.reset(self.function.symbol, self.function.signature);
        self.analyses.forget();
        self.labels.clear();
        self.distant_uses.clear();
        self.sums.clear();
        self.phis.clear();
        self.phi_inputs.clear();
        self.decided.clear();
        self.bare.clear();
        (self.frame_size, self.stage, self.location) = (0, Stage::Closed, Location::NONE);
        self.unspecified_aggregate = None;
        self.block = self.function.create_block();
        for &(_, param) in &self.params {
            self.function.add_param(Block::ENTRY, param.ty);
        }
        for index in 0..self.params.len() {
            let (temporary, param) = self.params[index];
            let value = self.widen(self.function.params(Block::ENTRY)[index], param);
            self.assign(temporary, value, self.temporaries.first_mention(temporary))?;
        }
        Ok(())
    }
}

impl Reader<'_> {
    /// What follows `function`.
    pub(crate) fn function(&mut self, flags: LinkageFlags) -> Result<()> {
        if flags.thread || flags.common {
            return fail(self.scanner.span(), "only data can be `thread` or `common`");
        }
        self.body.temporaries.clear();
        (self.body.variable_count, self.body.has_variables) = (0, false);
        self.body.result = (self.scanner.skip_lines() != b'$').then(|| self.abi_type()).transpose()?;
        self.body.function.symbol = self.defined_symbol(&flags)?;
        self.body.function.signature = self.parameters()?;
        self.scanner.expect_across_lines(b'{')?;

        let (start, earlier_calls) = (self.scanner, self.call_sites.len());
        self.blocks()?;
        self.body.find_variables()?;
        if self.body.variable_count == 0 {
            self.body.decide_branches();
            self.body.analyses.clear_unreachable_blocks(&mut self.body.function);
        } else {
            (self.scanner, self.body.has_variables) = (start, true);
            self.call_sites.truncate(earlier_calls);
            self.blocks()?;
            self.body.decide_branches();
            let Body { function, variable_count, analyses, ssa, .. } = &mut self.body;
            ssa.remove_variables(function, *variable_count as usize, analyses);
        }
        self.body.function.section = flags.section;
        self.module.push_function(self.body.function.clone());
        Ok(())
    }

    /// `(type %name, …)`
    fn parameters(&mut self) -> Result<SignatureId> {
        self.body.params.clear();
        self.abi_list(|reader, param, position| {
            let temporary = reader.temporary()?;
            let span = reader.scanner.span();
            if reader.body.signature.fixed_params.is_some() {
                return fail(span, "no parameter can follow `...`");
            }
            if reader.body.temporaries.ids().len() == reader.body.params.len() {
                let name = reader.scanner.show(&span);
                return fail(span, format!("two parameters are named `{name}`"));
            }
            reader.body.params.insert(position, (temporary, param));
            Ok(())
        })?;
        self.body.is_variadic = self.body.signature.fixed_params.is_some();
        Ok(self.finish_signature(self.body.result))
    }

    /// One reading of all that is between the braces.
    fn blocks(&mut self) -> Result<()> {
        self.body.start_reading()?;
        loop {
            let first = self.scanner.skip_lines();
            if let Some(lines) = &self.lines
                && !(self.has_dbgloc && self.source_file.is_some())
            {
                self.body.location = self.body.function.add_location(lines.locate(self.scanner.position()));
            }
            match first {
                b'@' => self.label_definition()?,
                b'}' => break,
                _ if self.body.stage == Stage::Closed => return self.line_outside_block(),
                b'%' => self.assignment()?,
                _ => self.statement()?,
            }
            self.scanner.expect_line_end()?;
        }
        self.scanner.expect(b'}')?;
        if self.body.labels.ids().len() == 0 {
            return fail(self.scanner.span(), "a function needs at least one block");
        }
        if self.body.stage != Stage::Closed {
            return fail(self.scanner.span(), "the last block must end with `ret`, `jmp`, `jnz` or `hlt`");
        }
        self.body.connect_blocks()?;
        self.body.connect_phis()
    }
}
