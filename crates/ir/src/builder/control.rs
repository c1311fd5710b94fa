//! The builder's calls and terminators.

use super::FunctionBuilder;
use crate::verify::counted;
use crate::{Block, Case, Graph, Node, Opcode, Signature, SignatureId, Symbol, Type, Value};
use smallvec::SmallVec;
use std::ops::{Deref, Index, RangeInclusive};

/// The results of a call. Asking for one that is not there gives a value whose use is an error, and does not panic.
#[derive(Clone, Debug, Default)]
pub struct Results(SmallVec<[Value; 4]>);

impl Deref for Results {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0
    }
}

impl From<Value> for Results {
    fn from(value: Value) -> Self {
        Self::from_iter([value])
    }
}

impl FromIterator<Value> for Results {
    fn from_iter<Values: IntoIterator<Item = Value>>(values: Values) -> Self {
        Self(values.into_iter().collect())
    }
}

impl Index<usize> for Results {
    type Output = Value;

    fn index(&self, position: usize) -> &Value {
        self.0.get(position).unwrap_or(&Value::NONE)
    }
}

/// One edge of a `switch`, and the values that take it.
#[derive(Clone, Copy, Debug)]
pub struct SwitchArm<'a> {
    /// The values, read as unsigned.
    pub cases: &'a [RangeInclusive<u64>],
    /// Where the edge leads.
    pub target: Block,
    /// The values for the target's parameters.
    pub args: &'a [Value],
}

impl FunctionBuilder<'_> {
    /// Adds all the parameters and results of a signature, and gives the parameters' values.
    pub fn add_signature(&mut self, signature: &Signature) -> Vec<Value> {
        let params = signature.params.iter().map(|&param| self.add_param(param)).collect();
        signature.results.iter().for_each(|&result| self.add_result(result));
        if signature.fixed_params.is_some() {
            self.set_variadic();
        }
        params
    }

    /// The address of a C string: see [`Module::define_string`](crate::Module::define_string).
    pub fn string(&mut self, text: impl AsRef<[u8]>) -> Value {
        let symbol = self.module.define_string(text);
        self.symbol_addr(symbol, 0)
    }

    /// Calls this function, or one that is defined or declared. Variable arguments are passed as their types say.
    ///
    /// ```
    /// use tinsmith_ir::{FunctionBuilder, Module, Signature, Type};
    ///
    /// let mut module = Module::new();
    /// let divide = module.declare_function("divide", &Signature::new(&[Type::I32; 2], &[Type::I32; 2]))?;
    /// let mut builder = FunctionBuilder::new(&mut module, "last_digit");
    /// let number = builder.add_param(Type::I32);
    /// builder.add_result(Type::I32);
    /// let entry = builder.create_block();
    /// builder.switch_to_block(entry);
    /// let ten = builder.iconst_i32(10);
    /// let remainder = builder.call(divide, &[number, ten])[1];
    /// builder.return_(&[remainder]);
    /// builder.finalize()?;
    /// # Ok::<(), tinsmith_ir::BuildError>(())
    /// ```
    pub fn call(&mut self, callee: Symbol, args: &[Value]) -> Results {
        self.call_by_name(Opcode::Call, callee, args)
    }

    /// Ends the block by leaving the function and then calling another, whose results are of the same types. The
    /// stack does not grow, at any level of optimization, and the function's slots are gone when the callee starts.
    ///
    /// Any callee will do whose parameters are the function's own, or at most six integers and eight floats. For the
    /// other cases, see "Tail calls" in the manual of the IR.
    ///
    /// ```
    /// use tinsmith_ir::{FunctionBuilder, Module, Signature, Type};
    ///
    /// let mut module = Module::new();
    /// let absolute = module.declare_function("abs", &Signature::new(&[Type::I32], &[Type::I32]))?;
    /// let mut builder = FunctionBuilder::new(&mut module, "distance");
    /// let [from, to] = [(); 2].map(|()| builder.add_param(Type::I32));
    /// builder.add_result(Type::I32);
    /// let entry = builder.create_block();
    /// builder.switch_to_block(entry);
    /// let difference = builder.isub(to, from);
    /// builder.tail_call(absolute, &[difference]);
    /// builder.finalize()?;
    /// # Ok::<(), tinsmith_ir::BuildError>(())
    /// ```
    pub fn tail_call(&mut self, callee: Symbol, args: &[Value]) {
        self.call_by_name(Opcode::TailCall, callee, args);
    }

    /// As [`Self::tail_call`], to an address.
    pub fn tail_call_indirect(&mut self, callee: Value, signature: &Signature, args: &[Value]) {
        let id = self.module.declarations.signature(signature);
        self.add_call(Opcode::TailCallIndirect, id, callee, args);
    }

    fn call_by_name(&mut self, op: Opcode, callee: Symbol, args: &[Value]) -> Results {
        let declarations = &mut self.module.declarations;
        let declared = match declarations.symbols.get(callee) {
            _ if callee == self.function.symbol => Ok(declarations.signature(&self.signature)),
            Some(data) => data.signature.ok_or_else(|| format!("`{}` is not declared as a function", data.name())),
            None => Err(format!("`{callee}` is not in this module")),
        };
        let mut id = match declared {
            Ok(id) => id,
            Err(message) => {
                self.fail(op.name(), message);
                return Results::default();
            }
        };
        if let Some(variadic) = self.module.declarations.signatures.get(id).filter(|each| each.fixed_params.is_some()) {
            let signature = variadic.for_call(args.iter().map(|&arg| self.type_of(arg)));
            id = self.module.declarations.signature(&signature);
        }
        let address = self.symbol_addr(callee, 0);
        self.add_call(op, id, address, args)
    }

    /// Calls an address. The signature lists every argument, variable ones too.
    pub fn call_indirect(&mut self, callee: Value, signature: &Signature, args: &[Value]) -> Results {
        let id = self.module.declarations.signature(signature);
        self.add_call(Opcode::CallIndirect, id, callee, args)
    }

    fn add_call(&mut self, op: Opcode, id: SignatureId, callee: Value, args: &[Value]) -> Results {
        let signature = self.module.declarations.signatures.get(id).filter(|_| !op.is_tail_call());
        let results = signature.map_or(&[][..], |signature| &signature.results);
        let types: SmallVec<[Type; 8]> = results.iter().map(|result| result.ty).collect();
        let operands: SmallVec<[Value; 8]> = std::iter::once(callee).chain(args.iter().copied()).collect();
        let node = self.function.call_node(op, types.first().copied().unwrap_or(Type::Void), id, &operands);
        let call = self.place(node);
        // Until `finalize`, this function's symbol has no signature to check a call against.
        if self.error.is_none() && self.function.callee(call) != Some(self.function.symbol) {
            self.check(call);
        }
        let result = |(index, &ty)| if index == 0 { call } else { self.add(Node::result(ty, call, index)) };
        Results((0..).zip(&types).map(result).collect())
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, target: Block, args: &[Value]) {
        if self.knows_block("jump", target) {
            let node = self.function.jump_node(target, args);
            self.add(node);
        }
    }

    /// Ends the block with a branch to `nonzero` or to `zero`, as an integer says.
    pub fn brnz(&mut self, condition: Value, nonzero: Block, nonzero_args: &[Value], zero: Block, zero_args: &[Value]) {
        if self.knows_block("brnz", nonzero) && self.knows_block("brnz", zero) {
            let node = self.function.brnz_node(condition, (nonzero, nonzero_args), (zero, zero_args));
            self.add(node);
        }
    }

    /// Ends the block with a branch to the block that is paired with an integer's value, or else to `default`. A case
    /// may be given as signed or as unsigned. Cases with the same block share an edge.
    pub fn switch(&mut self, value: Value, default: Block, cases: &[(i64, Block)]) {
        let ty = self.type_of(value);
        let mut cases = cases.to_vec();
        cases.sort_by_key(|&(_, block)| block);
        // A case that does not fit stays as it is, for the verifier to report.
        let bits = |case: i64| if ty.signed(case as u64) == case { case as u64 & ty.mask() } else { case as u64 };
        let ranges: Vec<_> = cases.iter().map(|&(case, _)| bits(case)..=bits(case)).collect();
        let mut rest = &ranges[..];
        let arm = |group: &[(i64, Block)]| SwitchArm {
            cases: rest.split_off(..group.len()).unwrap_or_default(),
            target: group[0].1,
            args: &[],
        };
        let arms: Vec<_> = cases.chunk_by(|one, other| one.1 == other.1).map(arm).collect();
        self.switch_ranges(value, default, &[], &arms);
    }

    /// As [`Self::switch`], with ranges of values and with arguments.
    pub fn switch_ranges(&mut self, value: Value, default: Block, default_args: &[Value], arms: &[SwitchArm]) {
        if !self.knows_block("switch", default) || !arms.iter().all(|arm| self.knows_block("switch", arm.target)) {
            return;
        }
        let first = self.function.create_edge(default, default_args);
        let mut cases = Vec::new();
        for (edge, arm) in (1..).zip(arms) {
            self.function.create_edge(arm.target, arm.args);
            cases.extend(arm.cases.iter().map(|range| Case { low: *range.start(), high: *range.end(), edge }));
        }
        cases.sort_unstable_by_key(|case| case.low);
        let node = self.function.switch_node(value, first, &cases);
        self.add(node);
    }

    /// Says how likely each edge of the current block's terminator is beside the others. The edges of
    /// [`Self::switch`] are the default and then its other targets, in the order of their creation.
    pub fn set_weights(&mut self, weights: &[u32]) {
        let edges = self.current_block().filter(|_| self.error.is_none()).map(|block| self.function.edges(block));
        let edges = edges.unwrap_or_default();
        if edges.len() != weights.len() {
            self.fail("set_weights", format!("the block has {}, not {}", counted(edges.len(), "edge"), weights.len()));
        }
        edges.zip(weights).for_each(|(edge, &weight)| self.function.set_weight(edge, weight));
    }

    /// Ends the block by leaving the function with its results.
    pub fn return_(&mut self, results: &[Value]) {
        let node = self.function.return_node(results);
        self.add(node);
    }

    /// Ends the block, and the program, with a signal.
    pub fn trap(&mut self) {
        self.add(Node::trap());
    }
}
