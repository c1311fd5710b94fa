//! Finds the kinds that each typeless value can have, in the whole module.
//!
//! A function has one version for each list of kinds that it is called with. Every value starts with no kind and only
//! gains them, and each gain is passed on to the value's uses alone. So loops and recursion get the least answer, in
//! time that is linear in the size of all versions.

use crate::dialect::Ops;
use crate::kinds::Kinds;
use crate::{Op, VALUE};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tinsmith::analysis::Analyses;
use tinsmith::{
    AbiType, Block, Definition, Function, FunctionId, Graph, IdVec, Linkage, Module, Opcode, Symbol, Type, Value,
};

/// Past this many versions of a function, calls share one that takes any kinds.
const MOST_VERSIONS: usize = 24;

/// One item for each parameter or result. Those that are not typeless have no kind.
pub type List = SmallVec<[Kinds; 8]>;

/// A function, as it runs for arguments of certain kinds.
pub struct Version {
    pub function: FunctionId,
    /// Whether it is the function itself, which keeps its signature.
    pub is_original: bool,
    pub params: List,
    pub results: List,
    pub result_types: SmallVec<[Type; 8]>,
    pub kinds: IdVec<Value, Kinds>,
    /// The version that each call runs. The others run their callee as it is.
    pub callees: FxHashMap<Value, usize>,
    callers: Vec<(usize, Value)>,
}

/// What depends on the kinds of a value.
#[derive(Clone, Copy)]
enum User {
    Instruction(Value),
    /// A block's parameter that gets the value.
    Param(Value),
}

#[derive(Default)]
struct Facts {
    /// The instructions that take or give a typeless value.
    insts: Vec<Value>,
    /// Each typeless value with each of its users, sorted by the value.
    uses: Vec<(Value, User)>,
    uses_dialect: bool,
    /// A tail call hands on the results of a function as it is.
    has_tail_calls: bool,
    version_count: usize,
    original: Option<usize>,
}

/// The operation of an instruction, if it is the dialect's.
pub fn op_of(function: &Function, inst: Value, ops: &Ops) -> Option<Op> {
    *ops.get(function.as_op(inst, Opcode::Dialect)?.operation())?
}

pub fn uses_dialect(function: &Function, ops: &Ops) -> bool {
    function.dialect_insts().any(|inst| op_of(function, inst, ops).is_some())
}

/// An instruction and its later results, each with its position.
pub fn results_of(function: &Function, inst: Value) -> SmallVec<[(usize, Value); 2]> {
    let later = function.later_results(inst).map(|result| (function[result].result_index(), result));
    std::iter::once((0, inst)).chain(later).collect()
}

/// Gives all versions that were met on the way, of which some are not called in the end.
pub fn run(module: &Module, ops: &Ops) -> Vec<Version> {
    let mut is_exposed = IdVec::filled(module.declarations.symbols.len(), false);
    module.data.iter().flat_map(|data| data.referenced_symbols()).for_each(|symbol| is_exposed[symbol] = true);
    let mut analyses = Analyses::default();
    let survey = |function| survey(function, ops, &mut analyses, &mut |symbol| is_exposed[symbol] = true);
    let facts = module.functions.iter().map(survey).collect();
    let (versions, known, work, waiting) = Default::default();
    let mut inference = Inference { module, ops, facts, versions, known, work, waiting };
    for (id, function) in module.functions.entries() {
        let is_local = module.declarations.symbols[function.symbol].linkage == Linkage::Local;
        if !is_local || is_exposed[function.symbol] || function.section.is_some() || !inference.has_versions(id) {
            inference.add_original(id);
        }
    }
    inference.finish()
}

/// `expose` hears of each symbol that is used other than as the callee of a plain call.
fn survey(function: &Function, ops: &Ops, analyses: &mut Analyses, expose: &mut dyn FnMut(Symbol)) -> Facts {
    let mut facts = Facts { uses_dialect: uses_dialect(function, ops), ..Facts::default() };
    analyses.forget();
    for &block in analyses.cfg(function).reverse_postorder() {
        for inst in function.insts(block).filter(|&inst| function[inst].op != Opcode::Result) {
            let (op, earlier_uses) = (function[inst].op, facts.uses.len());
            let mut is_callee = op == Opcode::Call;
            function.for_each_use(inst, |value| {
                if !std::mem::take(&mut is_callee) && function[value].op == Opcode::SymbolAddr {
                    expose(function[value].symbol());
                }
            });
            facts.has_tail_calls |= op.is_tail_call();
            let operands = function.operands(inst).iter().filter(|&&operand| function.ty(operand) == VALUE);
            facts.uses.extend(operands.map(|&operand| (operand, User::Instruction(inst))));
            let gives_one = || results_of(function, inst).iter().any(|&(_, result)| function.ty(result) == VALUE);
            if facts.uses.len() > earlier_uses || op == Opcode::Call || gives_one() {
                facts.insts.push(inst);
            }
        }
        for edge in function.edges(block) {
            let bindings = function.args(edge).iter().zip(function.params(function.target(edge)));
            let typeless = bindings.filter(|&(&arg, _)| function.ty(arg) == VALUE);
            facts.uses.extend(typeless.map(|(&arg, &param)| (arg, User::Param(param))));
        }
    }
    facts.uses.sort_by_key(|each| each.0);
    facts
}

/// What is left to do in a version.
#[derive(Clone, Copy)]
enum Task {
    Evaluate(Value),
    /// Tell a value's users that it has gained a kind.
    Announce(Value),
}

struct Inference<'a> {
    module: &'a Module,
    ops: &'a Ops,
    facts: IdVec<FunctionId, Facts>,
    versions: Vec<Version>,
    known: FxHashMap<(FunctionId, List), usize>,
    work: Vec<(usize, Task)>,
    /// Calls with an argument that has no kind yet.
    waiting: Vec<(usize, Value)>,
}

impl Inference<'_> {
    fn finish(mut self) -> Vec<Version> {
        loop {
            match self.work.pop() {
                Some((version, Task::Evaluate(inst))) => self.evaluate(version, inst),
                Some((version, Task::Announce(value))) => self.announce(version, value),
                None if let Some((version, call)) = self.waiting.pop() => self.call(version, call, true),
                None => return self.versions,
            }
        }
    }

    fn has_versions(&self, id: FunctionId) -> bool {
        let signature = &self.module.declarations.signatures[self.module.functions[id].signature];
        signature.fixed_params.is_none()
            && signature.params.iter().chain(&signature.results).any(|each| each.ty == VALUE)
    }

    fn add_original(&mut self, id: FunctionId) {
        if self.facts[id].original.is_none() {
            let params = &self.module.declarations.signatures[self.module.functions[id].signature].params;
            self.facts[id].original = Some(self.add_version(id, foreign(params), true));
        }
    }

    fn add_version(&mut self, id: FunctionId, params: List, is_original: bool) -> usize {
        let (function, number) = (&self.module.functions[id], self.versions.len());
        let declared = &self.module.declarations.signatures[function.signature].results;
        let keeps_results = is_original || self.facts[id].has_tail_calls;
        self.versions.push(Version {
            function: id,
            is_original,
            params: params.clone(),
            results: foreign(declared).iter().map(|kinds| kinds.when(keeps_results)).collect(),
            result_types: declared.iter().map(|result| result.ty).collect(),
            kinds: IdVec::filled(function.value_count(), Kinds::EMPTY),
            callees: FxHashMap::default(),
            callers: Vec::new(),
        });
        self.facts[id].version_count += 1;
        self.work.extend(self.facts[id].insts.iter().rev().map(|&inst| (number, Task::Evaluate(inst))));
        for constant in function.constants().filter(|&constant| function.ty(constant) == VALUE) {
            let is_none = function.as_int(constant) == Some(0);
            self.gain(number, constant, if is_none { Kinds::NONE } else { Kinds::FOREIGN });
        }
        function.params(Block::ENTRY).iter().zip(params).for_each(|(&param, kinds)| self.gain(number, param, kinds));
        number
    }

    fn gain(&mut self, version: usize, value: Value, kinds: Kinds) {
        let known = &mut self.versions[version].kinds[value];
        if *known | kinds != *known {
            *known = *known | kinds;
            self.work.push((version, Task::Announce(value)));
        }
    }

    fn announce(&mut self, version: usize, value: Value) {
        let (id, kinds) = (self.versions[version].function, self.versions[version].kinds[value]);
        let mut position = self.facts[id].uses.partition_point(|each| each.0 < value);
        while let Some(&(_, user)) = self.facts[id].uses.get(position).filter(|each| each.0 == value) {
            match user {
                User::Instruction(inst) => self.evaluate(version, inst),
                User::Param(param) => self.gain(version, param, kinds),
            }
            position += 1;
        }
    }

    fn evaluate(&mut self, version: usize, inst: Value) {
        let function = &self.module.functions[self.versions[version].function];
        let (operands, known) = (function.operands(inst), &self.versions[version].kinds);
        let kinds_at = |position: usize| operands.get(position).map_or(Kinds::EMPTY, |&operand| known[operand]);
        match (op_of(function, inst, self.ops), function[inst].op) {
            (Some(op), _) => {
                let is_natural = op == Op::Power && self.is_natural(function, operands[1]);
                self.gain(version, inst, op.result_kinds(kinds_at(0).in_parts(), kinds_at(1).in_parts(), is_natural));
            }
            (_, Opcode::Select) => self.gain(version, inst, kinds_at(1) | kinds_at(2)),
            (_, Opcode::Call) => self.call(version, inst, false),
            (_, Opcode::Return) => self.return_(version, (0..operands.len()).map(kinds_at).collect()),
            _ => self.give(version, inst, |_| Kinds::FOREIGN),
        }
    }

    /// Whether a value is a constant integer that is not negative.
    fn is_natural(&self, function: &Function, value: Value) -> bool {
        op_of(function, value, self.ops) == Some(Op::FromInt)
            && function.as_signed(function.operands(value)[0]).is_some_and(|number| number >= 0)
    }

    /// Adds to the typeless results of an instruction the kinds for their positions.
    fn give(&mut self, version: usize, inst: Value, kinds_at: impl Fn(usize) -> Kinds) {
        let function = &self.module.functions[self.versions[version].function];
        for (position, result) in results_of(function, inst).into_iter().filter(|each| function.ty(each.1) == VALUE) {
            self.gain(version, result, kinds_at(position));
        }
    }

    fn return_(&mut self, version: usize, returned: List) {
        let Version { results, callers, is_original, function, .. } = &mut self.versions[version];
        let joined: List = results.iter().zip(returned).map(|(&known, kinds)| known | kinds).collect();
        if !*is_original && !self.facts[*function].has_tail_calls && joined != *results {
            *results = joined;
            self.work.extend(callers.iter().map(|&(caller, call)| (caller, Task::Evaluate(call))));
        }
    }

    /// Until `is_final`, a call waits for all its arguments, so that few versions are made in vain.
    fn call(&mut self, version: usize, call: Value, is_final: bool) {
        let (function, known) =
            (&self.module.functions[self.versions[version].function], &self.versions[version].kinds);
        let definition =
            function.callee(call).map(|symbol| self.module.declarations.symbols[symbol].final_definition());
        let Some(Definition::Function(id)) = definition else { return self.give(version, call, |_| Kinds::FOREIGN) };
        let args = &function.operands(call)[1..];
        if !is_final && args.iter().any(|&arg| function.ty(arg) == VALUE && known[arg] == Kinds::EMPTY) {
            return self.waiting.push((version, call));
        }
        let mut params: List = args.iter().map(|&arg| known[arg].canonical()).collect();
        if self.facts[id].version_count >= MOST_VERSIONS && !self.known.contains_key(&(id, params.clone())) {
            let typeless =
                params.iter_mut().zip(args).filter(|(kinds, arg)| function.ty(**arg) == VALUE && !kinds.stays_whole());
            typeless.for_each(|(kinds, _)| *kinds = Kinds::ANY);
        }
        let is_typeless = self.facts[id].uses_dialect
            || !params.iter().any(|kinds| kinds.stays_whole())
            || params.iter().any(|kinds| kinds.may_be(Kinds::NUMBER));
        let has_room = self.facts[id].version_count < 2 * MOST_VERSIONS;
        let callee = match self.known.get(&(id, params.clone())) {
            Some(&callee) => callee,
            None if is_typeless && has_room && self.has_versions(id) => {
                let callee = self.add_version(id, params.clone(), false);
                *self.known.entry((id, params)).or_insert(callee)
            }
            None => {
                self.add_original(id);
                self.versions[version].callees.remove(&call);
                return self.give(version, call, |_| Kinds::FOREIGN);
            }
        };
        if self.versions[version].callees.insert(call, callee) != Some(callee) {
            self.versions[callee].callers.push((version, call));
        }
        let results = self.versions[callee].results.clone();
        self.give(version, call, |position| results[position]);
    }
}

fn foreign(declared: &[AbiType]) -> List {
    declared.iter().map(|each| Kinds::FOREIGN.when(each.ty == VALUE)).collect()
}
