//! Builds functions one instruction at a time, and checks each as it comes.

mod control;
mod debug;
mod dialect;
mod indirect;
mod lowering;
mod memory;
mod module;
mod named;
mod operations;
mod overflow;
mod traps;
mod vectors;

pub use control::{Results, SwitchArm};
pub use operations::Access;

use crate::analysis::Analyses;
use crate::ssa::SsaBuilder;
use crate::verify::declarations::symbol_data;
use crate::verify::{Checker, Ids, Problem, Site, check_built, require};
use crate::{
    AbiType, Behaviour, Block, Function, FunctionId, IdVec, Inlining, Linkage, Location, Module, Node, Section,
    Signature, SignatureId, Slot, SlotData, SourceLocation, Symbol, Type, Value, Variable, VerifyError,
};
use std::cell::Cell;

/// Room for this many spares a small function the first steps of growth.
const USUAL_VALUE_COUNT: usize = 32;

/// A thread does not hold on to the memory that a larger function needed.
const MOST_VALUES_TO_KEEP_SCRATCH: usize = 10_000;

/// What finalizing keeps from one function to the next.
#[derive(Default)]
struct Scratch {
    analyses: Analyses,
    ssa: SsaBuilder,
}

thread_local! {
    static SCRATCH: Cell<Option<Box<Scratch>>> = const { Cell::new(None) };
}

/// The first misuse of a builder. It breaks one of the verifier's rules, or one of the builder's own.
pub type BuildError = VerifyError;

/// Builds one function of a module.
///
/// No method panics or returns an error. The first misuse is kept, later calls do nothing, and [`Self::finalize`]
/// returns it.
///
/// ```
/// use tinsmith_ir::{FunctionBuilder, Module, Type, text};
///
/// let mut module = Module::new();
/// let mut builder = FunctionBuilder::new(&mut module, "add_one");
/// let x = builder.add_param(Type::I32);
/// builder.add_result(Type::I32);
/// let entry = builder.create_block();
/// builder.switch_to_block(entry);
/// let one = builder.iconst_i32(1);
/// let sum = builder.iadd(x, one);
/// builder.return_(&[sum]);
/// builder.finalize()?;
///
/// assert_eq!(text::print_module(&module), "\
/// function add_one(v0:i32) -> i32 {
/// block0:
///     v1:i32 = iconst 1
///     v2:i32 = iadd v0, v1
///     return v2
/// }
/// ");
/// # Ok::<(), tinsmith_ir::BuildError>(())
/// ```
pub struct FunctionBuilder<'m> {
    module: &'m mut Module,
    function: Function,
    signature: Signature,
    linkage: Linkage,
    behaviour: Behaviour,
    block_numbers: indirect::BlockNumbers,
    variables: IdVec<Variable, Type>,
    /// For each variable, the block of its latest access and its value there, which a later read in that block reuses.
    known_values: IdVec<Variable, (Block, Value)>,
    /// The entry exists from the start, to hold the parameters. The first `create_block` hands it out.
    has_entry: bool,
    block: Block,
    location: Location,
    describer: debug::Describer,
    error: Option<BuildError>,
    /// If operations are lowered as they come, how many lowerings are under way.
    lowering_depth: Option<u32>,
}

impl<'m> FunctionBuilder<'m> {
    /// Starts a function with no parameters and no results, which is local to its module.
    pub fn new(module: &'m mut Module, name: &str) -> Self {
        let mut function = Function::new(module.declarations.symbol(name), SignatureId::NONE);
        function.reserve(USUAL_VALUE_COUNT);
        function.create_block();
        let (signature, linkage, behaviour, block_numbers, variables, has_entry, block, location, error) =
            Default::default();
        Self {
            module,
            function,
            signature,
            linkage,
            behaviour,
            block_numbers,
            variables,
            known_values: IdVec::default(),
            has_entry,
            block,
            location,
            describer: debug::Describer::default(),
            error,
            lowering_depth: None,
        }
    }

    /// The module, for declaring what the function needs as it is built.
    pub fn module(&mut self) -> &mut Module {
        self.module
    }

    /// The function's own symbol. It can be called once the parameters and results are added.
    pub fn symbol(&self) -> Symbol {
        self.function.symbol
    }

    /// Makes the function visible to other modules.
    pub fn export(&mut self) {
        self.linkage = Linkage::Export;
    }

    /// Says who can see the function, and whether another definition can take its place.
    pub fn set_linkage(&mut self, linkage: Linkage) {
        self.linkage = linkage;
    }

    /// Promises something about every call of the function. [`Module::promise`] does so for one that is declared.
    pub fn promise(&mut self, behaviour: Behaviour) {
        self.behaviour = behaviour;
    }

    /// Says whether calls to the function are inlined.
    pub fn set_inlining(&mut self, inlining: Inlining) {
        self.function.inlining = inlining;
    }

    /// Puts the function's code in a named section.
    pub fn set_section(&mut self, section: Section) {
        self.function.section = Some(section);
    }

    /// Adds a parameter, given as a [`Type`] or an [`AbiType`].
    pub fn add_param(&mut self, param: impl Into<AbiType>) -> Value {
        let param = param.into();
        self.signature.params.push(param);
        self.function.add_param(Block::ENTRY, param.ty)
    }

    /// Adds a result, given as a [`Type`] or an [`AbiType`].
    pub fn add_result(&mut self, result: impl Into<AbiType>) {
        self.signature.results.push(result.into());
    }

    /// Ends the parameters with `...`.
    pub fn set_variadic(&mut self) {
        self.signature.fixed_params = Some(self.signature.params.len() as u32);
    }

    /// Adds an empty block. The first is the entry, which no edge may lead to.
    pub fn create_block(&mut self) -> Block {
        if std::mem::replace(&mut self.has_entry, true) { self.function.create_block() } else { Block::ENTRY }
    }

    /// Gives one more parameter to a block other than the entry.
    pub fn add_block_param(&mut self, block: Block, ty: Type) -> Value {
        if block == Block::ENTRY {
            return self.fail("add_block_param", "the entry block's parameters come from `add_param`".into());
        }
        if self.knows_block("add_block_param", block) { self.function.add_param(block, ty) } else { Value::NONE }
    }

    /// Makes a block the one that instructions are added to.
    pub fn switch_to_block(&mut self, block: Block) {
        if self.knows_block("switch_to_block", block) {
            self.block = block;
        }
    }

    /// The block that instructions are added to.
    pub fn current_block(&self) -> Option<Block> {
        self.block.some()
    }

    /// Whether the current block has its terminator.
    #[inline]
    pub fn is_terminated(&self) -> bool {
        self.current_block().is_some_and(|block| self.function.is_terminated(block))
    }

    /// Marks a block as rarely run.
    pub fn set_cold(&mut self, block: Block) {
        if self.knows_block("set_cold", block) {
            self.function.set_cold(block);
        }
    }

    /// Says where in the source the instructions that follow come from.
    pub fn set_location(&mut self, location: Option<SourceLocation>) {
        self.location = location.map_or(Location::NONE, |at| self.function.add_location_in(at, self.describer.context));
    }

    /// Adds memory to the function's frame. `alignment` is a power of two.
    pub fn create_slot(&mut self, size: u32, alignment: u32) -> Slot {
        self.function.slots.push(SlotData { size, alignment })
    }

    /// The type of a value, or `void` if the function has no such value.
    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        if self.function.has_value(value) { self.function.ty(value) } else { Type::Void }
    }

    /// Adds a variable, which can be assigned many times and is zero at first. [`Self::finalize`] turns variables
    /// into block parameters where they are needed.
    ///
    /// ```
    /// use tinsmith_ir::{FunctionBuilder, Module, Type};
    ///
    /// let mut module = Module::new();
    /// let mut builder = FunctionBuilder::new(&mut module, "count_down");
    /// let start = builder.add_param(Type::I32);
    /// let [entry, body, exit] = [(); 3].map(|()| builder.create_block());
    /// let counter = builder.create_variable(Type::I32);
    ///
    /// builder.switch_to_block(entry);
    /// builder.set_variable(counter, start);
    /// builder.jump(body, &[]);
    ///
    /// builder.switch_to_block(body);
    /// let (old, one) = (builder.get_variable(counter), builder.iconst_i32(1));
    /// let new = builder.isub(old, one);
    /// builder.set_variable(counter, new);
    /// builder.brnz(new, body, &[], exit, &[]);
    ///
    /// builder.switch_to_block(exit);
    /// builder.return_(&[]);
    /// let id = builder.finalize()?;
    /// assert_eq!(module.functions[id].params(body).len(), 1);
    /// # Ok::<(), tinsmith_ir::BuildError>(())
    /// ```
    pub fn create_variable(&mut self, ty: Type) -> Variable {
        self.known_values.push((Block::NONE, Value::NONE));
        self.variables.push(ty)
    }

    /// The value that a variable has here.
    #[inline]
    pub fn get_variable(&mut self, variable: Variable) -> Value {
        match self.known_values.get(variable) {
            // A debugger may change a variable between two reads.
            Some(&(block, value)) if block == self.block && value != Value::NONE && self.function.debug.is_none() => {
                value
            }
            Some(_) => {
                let value = self.add_access(Node::get_variable(self.variables[variable], variable));
                self.known_values[variable] = (self.block, value);
                value
            }
            None => self.fail_on_foreign("get_variable", variable),
        }
    }

    /// Assigns a variable.
    pub fn set_variable(&mut self, variable: Variable, value: Value) {
        match (self.variables.get(variable), self.type_of(value)) {
            (None, _) => self.fail_on_foreign("set_variable", variable),
            (Some(&needed), ty) if ty != needed && self.function.has_value(value) => {
                self.fail("set_variable", format!("`{variable}` is `{needed}`, but `{value}` is `{ty}`"))
            }
            _ => {
                self.known_values[variable] = (self.block, value);
                self.add_access(Node::set_variable(variable, value))
            }
        };
    }

    /// An access of the right type can be wrong only if its variable is `void`.
    #[inline]
    fn add_access(&mut self, node: Node) -> Value {
        if self.variables[node.variable()] == Type::Void { self.add(node) } else { self.place(node) }
    }

    /// Verifies the function and adds it to the module. After an error, the module has no definition of it.
    pub fn finalize(self) -> Result<FunctionId, BuildError> {
        let is_small = self.function.value_count() <= MOST_VALUES_TO_KEEP_SCRATCH;
        let mut scratch = SCRATCH.try_with(Cell::take).ok().flatten().unwrap_or_default();
        let outcome = self.finalize_with(&mut scratch);
        _ = SCRATCH.try_with(|kept| kept.set(is_small.then_some(scratch)));
        outcome
    }

    fn finalize_with(mut self, Scratch { analyses, ssa }: &mut Scratch) -> Result<FunctionId, BuildError> {
        self.error.take().map_or(Ok(()), Err)?;
        self.check_declaration().map_err(|message| self.error_at(Site::Header, message))?;
        let symbol = self.function.symbol;
        self.function.signature = self.module.declarations.signature(&self.signature);
        // The function's calls to itself are checked against its symbol.
        let declared = self.module.declarations.symbols[symbol].signature.replace(self.function.signature);
        analyses.forget();
        let verdict = check_built(&self.checker(), analyses);
        let verdict = verdict.map_err(|problem| self.error_at(problem.site, problem.message));
        self.module.declarations.symbols[symbol].signature = declared;
        verdict?;
        let behaviour = self.module.joined_behaviour(symbol, self.behaviour)?;
        self.module.claim(symbol, self.linkage)?;
        self.module.declarations.symbols[symbol].behaviour = behaviour;
        self.describer.homes.move_in(&mut self.function);
        if !self.variables.is_empty() {
            ssa.remove_variables(&mut self.function, self.variables.len(), analyses);
        }
        Ok(self.module.push_function(self.function))
    }

    /// Whether there has been a misuse, which [`Self::finalize`] will return.
    pub fn has_failed(&self) -> bool {
        self.error.is_some()
    }

    fn check_declaration(&self) -> Result<(), String> {
        require!(self.has_entry, "a function needs at least one block");
        // The verifier passes over unreachable blocks, but one that is left half built is a mistake.
        for block in self.function.blocks().filter(|&block| self.function.first(block).is_some()) {
            require!(self.function.is_terminated(block), "`{block}` does not end with a terminator");
        }
        let name = symbol_data(&self.module.declarations, self.function.symbol)?.name();
        self.module.check_function_declaration(name, &self.signature)
    }

    fn checker(&self) -> Checker<'_> {
        Checker { declarations: &self.module.declarations, function: &self.function, names: &Ids }
    }

    fn error_at(&self, site: Site, message: String) -> BuildError {
        BuildError::of_function(&self.module.declarations, &self.function, Problem { site, message })
    }

    /// Keeps an error about a call of `method`, and gives a stand-in for its result.
    #[cold]
    fn fail(&mut self, method: &str, message: String) -> Value {
        let error = BuildError { instruction: Some(method.into()), ..self.error_at(Site::Header, message) };
        self.error.get_or_insert(error);
        Value::NONE
    }

    #[cold]
    fn fail_on_foreign(&mut self, method: &str, id: impl std::fmt::Display) -> Value {
        self.fail(method, format!("`{id}` is not in this function"))
    }

    fn knows_block(&mut self, method: &str, block: Block) -> bool {
        let is_known = self.has_entry && self.function.has_block(block);
        if !is_known {
            self.fail_on_foreign(method, block);
        }
        is_known
    }

    /// Adds a node and checks it.
    #[inline]
    fn add(&mut self, node: Node) -> Value {
        let (count, inst) = (self.function.value_count(), self.place(node));
        // A constant that is not new has been checked.
        if self.error.is_none() && self.function.value_count() > count {
            self.check(inst);
        }
        inst
    }

    #[inline]
    fn check(&mut self, inst: Value) {
        if let Err(message) = self.checker().check_operation(inst) {
            self.error = Some(self.error_at(Site::Instruction(inst), message));
        }
    }

    /// Adds a node whose operands and targets exist, where one can stand.
    #[inline]
    fn place(&mut self, node: Node) -> Value {
        match self.current_block() {
            _ if self.error.is_some() => Value::NONE,
            _ if node.op.is_constant() => self.function.intern(node),
            None => self.fail(node.op.name(), "there is no current block: call `switch_to_block` first".into()),
            Some(block) => {
                let follows_terminator = self.function.is_terminated(block);
                let inst = self.function.append(block, node, self.location);
                let mut is_foreign = false;
                match node.has_more_uses() {
                    true => self.function.for_each_use(inst, |value| is_foreign |= value >= inst),
                    false => is_foreign = node.operands().iter().any(|&value| value >= inst),
                }
                if follows_terminator || is_foreign { self.refuse(inst, follows_terminator) } else { inst }
            }
        }
    }

    #[cold]
    fn refuse(&mut self, inst: Value, follows_terminator: bool) -> Value {
        let mut foreign = None;
        self.function.for_each_use(inst, |value| foreign = foreign.or((value >= inst).then_some(value)));
        let message = match foreign {
            Some(value) if !follows_terminator => format!("`{value}` is not in this function"),
            _ => format!("`{}` already ends with a terminator", self.block),
        };
        self.error = Some(self.error_at(Site::Instruction(inst), message));
        Value::NONE
    }
}
