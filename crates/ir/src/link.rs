//! Joins modules into one, as a linker joins object files.
//!
//! An export satisfies the other modules' references to its name. A local definition stays private: it gets a fresh
//! name, such as `helper.1`, if any other module has the same one. A weak definition yields to a strong one, and to
//! an earlier weak one.

use crate::dialect::Renumbering;
use crate::{
    AggregateId, AggregateShape, Behaviour, Block, Data, DataItem, Declarations, Definition, FieldType, FileId,
    Function, FunctionId, Id, IdVec, Linkage, Module, Node, Opcode, Passing, SignatureId, Symbol, SymbolData, Value,
};

/// Why modules cannot be joined.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct LinkError {
    /// The cause, which names the symbol.
    pub message: String,
    /// The position, among the modules that were given, of the one that shows the fault.
    pub module: usize,
}

/// A direct call that passes no environment to a function that reads one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OmittedEnv {
    /// The function that holds the call.
    pub caller: FunctionId,
    /// The call.
    pub call: Value,
    /// The function that it calls.
    pub callee: Symbol,
}

impl Module {
    /// Adds another module to this one, which is left empty on an error.
    ///
    /// This looks at every call of both, so join many modules with [`Self::link_all`].
    pub fn link(&mut self, other: Self) -> Result<(), LinkError> {
        *self = Self::link_all([std::mem::take(self), other])?;
        Ok(())
    }

    /// Joins modules, in time proportional to their total size.
    pub fn link_all(modules: impl IntoIterator<Item = Self>) -> Result<Self, LinkError> {
        let mut modules = modules.into_iter();
        let mut linker = Linker { module: modules.next().unwrap_or_default(), ..Linker::default() };
        let mut first_functions = vec![0];
        for other in modules {
            let position = first_functions.len();
            first_functions.push(linker.module.functions.len());
            linker.add(other).map_err(|message| LinkError { message, module: position })?;
        }
        let mut module = linker.module;
        if first_functions.len() > 1
            && let Err(OmittedEnv { caller, callee, .. }) = module.bind_calls(module.all_calls())
        {
            let name = |symbol| module.declarations.symbols[symbol].name();
            let (from, to) = (name(module.functions[caller].symbol), name(callee));
            return Err(LinkError {
                message: format!("a call in `{from}` omits the `env` argument that `{to}` reads"),
                module: first_functions.partition_point(|&first| first <= caller.index()) - 1,
            });
        }
        Ok(module)
    }

    /// Adds the definitions of a later part of the same file, whose aggregates start with this module's. The two share
    /// their local names. There is no result if both define a symbol, or if it is thread-local in only one.
    pub fn continued_by(mut self, mut rest: Self) -> Option<Self> {
        self.declarations.aggregates = std::mem::take(&mut rest.declarations.aggregates);
        let mut linker =
            Linker { aggregates: self.declarations.aggregates.ids().collect(), module: self, ..Linker::default() };
        for theirs in rest.declarations.symbols.iter() {
            let declarations = &mut linker.module.declarations;
            let next = declarations.symbols.next_id();
            let symbol = declarations.symbol(theirs.name());
            let ours = &mut declarations.symbols[symbol];
            if (symbol != next && ours.thread_local != theirs.thread_local)
                || (ours.is_defined() && theirs.is_defined())
            {
                return None;
            }
            ours.thread_local = theirs.thread_local;
            if theirs.is_defined() {
                (ours.linkage, ours.behaviour) = (theirs.linkage, theirs.behaviour);
            }
            linker.symbols.push(symbol);
        }
        linker.add_signatures(&rest.declarations);
        linker.add_definitions(rest).ok()?;
        Some(linker.module)
    }

    /// Makes each of these calls a `call` if it names a symbol whose signature accepts it, and otherwise a
    /// `call_indirect`. Calls that are in no block are left alone.
    pub fn bind_calls(&mut self, calls: impl IntoIterator<Item = (FunctionId, Value)>) -> Result<(), OmittedEnv> {
        let Declarations { symbols, signatures, .. } = &self.declarations;
        let reads_env: IdVec<FunctionId, bool> =
            self.functions.iter().map(|each| signatures[each.signature].has_env() && uses_first_param(each)).collect();
        for (caller, call) in calls {
            let function = &mut self.functions[caller];
            let Some(callee) = function.block_of(call).and_then(|_| function.callee(call)) else { continue };
            let used = function[call].signature();
            let needs_env = matches!(symbols[callee].definition, Definition::Function(id) if reads_env[id]);
            if needs_env && !signatures[used].has_env() {
                return Err(OmittedEnv { caller, call, callee });
            }
            let accepts = |own| own == used || signatures[own].accepts(&signatures[used]);
            let is_accepted = symbols[callee].signature.is_some_and(accepts);
            function[call].op = Opcode::call(is_accepted, function[call].op.is_tail_call());
        }
        Ok(())
    }

    fn all_calls(&self) -> Vec<(FunctionId, Value)> {
        let mut calls = Vec::new();
        for (id, function) in self.functions.entries() {
            calls.extend(function.values().filter(|&value| function[value].op.is_call()).map(|call| (id, call)));
        }
        calls
    }
}

fn uses_first_param(function: &Function) -> bool {
    let (param, mut is_used) = (function.params(Block::ENTRY)[0], false);
    for inst in function.blocks().flat_map(|block| function.insts(block)) {
        function.for_each_use(inst, |value| is_used |= value == param);
    }
    is_used
}

fn is_local(symbol: &SymbolData) -> bool {
    symbol.is_defined() && symbol.linkage == Linkage::Local
}

/// Which of two definitions of a symbol stays, where one is weak.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Winner {
    Earlier,
    Later,
}

/// Gives a shared symbol what another module says of it, and decides between a weak definition and its rival.
fn merge_symbol(ours: &mut SymbolData, theirs: &SymbolData) -> Option<Winner> {
    let (we_are_weak, they_are_weak) = (ours.linkage.is_weak(), theirs.linkage.is_weak());
    let (is_weak, winner) = match (ours.is_defined(), theirs.is_defined()) {
        (true, true) if they_are_weak => (we_are_weak, Some(Winner::Earlier)),
        (true, true) => (false, we_are_weak.then_some(Winner::Later)),
        (true, false) => (we_are_weak, None),
        (false, true) => (they_are_weak, None),
        (false, false) => (we_are_weak && they_are_weak, None),
    };
    ours.linkage = Linkage::shared(is_weak, ours.linkage.is_hidden() || theirs.linkage.is_hidden());
    if winner == Some(Winner::Later) || winner.is_none() && ours.behaviour == Behaviour::Any {
        ours.behaviour = theirs.behaviour;
    }
    winner
}

#[derive(Default)]
struct Linker {
    module: Module,
    /// The latest suffix of a fresh name.
    suffix: u64,
    /// What the ids of the module that is being added become.
    symbols: IdVec<Symbol, Symbol>,
    aggregates: IdVec<AggregateId, AggregateId>,
    signatures: IdVec<SignatureId, SignatureId>,
    files: IdVec<FileId, FileId>,
    debug: crate::debug::Shift,
    dialects: Renumbering,
    /// The symbols that the module that is being added defines again, where one of the two is weak.
    winners: rustc_hash::FxHashMap<Symbol, Winner>,
    /// Equal types of two modules become one, so that calls between the modules match their callees.
    known_aggregates: rustc_hash::FxHashMap<(AggregateShape, u32), AggregateId>,
    /// How many of the module's aggregates are in `known_aggregates`.
    indexed_aggregates: usize,
}

impl Linker {
    fn add(&mut self, other: Module) -> Result<(), String> {
        self.module.declarations.has_wide_pointers |= other.declarations.has_wide_pointers;
        self.add_aggregates(&other.declarations);
        self.add_signatures(&other.declarations);
        self.symbols.clear();
        self.winners.clear();
        for symbol in other.declarations.symbols.iter() {
            let joined = self.add_symbol(symbol)?;
            self.symbols.push(joined);
        }
        self.add_definitions(other)
    }

    fn add_definitions(&mut self, other: Module) -> Result<(), String> {
        self.files = other.declarations.files.iter().map(|path| self.module.declarations.file(path)).collect();
        self.dialects = self.module.declarations.dialects.merge(&other.declarations.dialects)?;
        self.debug = self.module.declarations.debug.append(other.declarations.debug, &self.files, &self.symbols);
        other.functions.into_iter().try_for_each(|function| self.add_function(function))?;
        other.data.into_iter().try_for_each(|data| self.add_data(data))
    }

    fn add_aggregates(&mut self, other: &Declarations) {
        let ours = &mut self.module.declarations;
        for (id, aggregate) in ours.aggregates.entries().skip(self.indexed_aggregates) {
            self.known_aggregates.entry((aggregate.shape.clone(), aggregate.alignment)).or_insert(id);
        }
        self.aggregates.clear();
        for mut aggregate in other.aggregates.iter().cloned() {
            let variants = match &mut aggregate.shape {
                AggregateShape::Struct(fields) => std::slice::from_mut(fields),
                AggregateShape::Union(variants) => variants,
                AggregateShape::Opaque(_) => &mut [],
            };
            for field in variants.iter_mut().flatten() {
                if let FieldType::Aggregate(id) = &mut field.ty {
                    *id = self.aggregates[*id];
                }
            }
            let known = self.known_aggregates.entry((aggregate.shape.clone(), aggregate.alignment));
            self.aggregates.push(*known.or_insert_with(|| ours.aggregates.push(aggregate)));
        }
        self.indexed_aggregates = ours.aggregates.len();
    }

    fn add_signatures(&mut self, other: &Declarations) {
        self.signatures.clear();
        for mut signature in other.signatures.iter().cloned() {
            for each in signature.params.iter_mut().chain(&mut signature.results) {
                if let Passing::Aggregate(id) = &mut each.passing {
                    *id = self.aggregates[*id];
                }
            }
            self.signatures.push(self.module.declarations.signature(&signature));
        }
    }

    fn add_symbol(&mut self, theirs: &SymbolData) -> Result<Symbol, String> {
        let name = theirs.name();
        let (symbol, is_new) = match self.module.declarations.find_symbol(name) {
            None => (self.module.declarations.symbol(name), true),
            Some(_) if is_local(theirs) => {
                let fresh = self.fresh_name(name);
                (self.module.declarations.symbol(&fresh), true)
            }
            Some(ours) if is_local(&self.module.declarations.symbols[ours]) => {
                let fresh = self.fresh_name(name);
                self.module.declarations.rename_symbol(ours, &fresh);
                (self.module.declarations.symbol(name), true)
            }
            Some(ours) => (ours, false),
        };
        let ours = &mut self.module.declarations.symbols[symbol];
        if !is_new && ours.thread_local != theirs.thread_local {
            return Err(format!("`{name}` is thread-local in one file and not in another"));
        }
        ours.thread_local = theirs.thread_local;
        if is_new {
            (ours.linkage, ours.behaviour) = (theirs.linkage, theirs.behaviour);
        } else if let Some(winner) = merge_symbol(ours, theirs) {
            self.winners.insert(symbol, winner);
        }
        if !theirs.is_defined() && !ours.is_defined() && ours.signature.is_none() {
            ours.signature = theirs.signature.map(|signature| self.signatures[signature]);
        }
        // A local's name is decided before its definition arrives, and a later symbol may want its fresh name.
        if is_local(theirs) {
            ours.definition = theirs.definition;
        }
        Ok(symbol)
    }

    fn fresh_name(&mut self, name: &str) -> String {
        loop {
            self.suffix += 1;
            let fresh = format!("{name}.{}", self.suffix);
            if self.module.declarations.find_symbol(&fresh).is_none() {
                return fresh;
            }
        }
    }

    /// The definition that an earlier module exports under this symbol.
    fn rival(&self, symbol: Symbol) -> Definition {
        let data = &self.module.declarations.symbols[symbol];
        if data.is_shared() { data.definition } else { Definition::Undefined }
    }

    fn defined_twice(&self, symbol: Symbol) -> Result<(), String> {
        Err(format!("`{}` is exported by two files", self.module.declarations.symbols[symbol].name()))
    }

    fn add_function(&mut self, mut function: Function) -> Result<(), String> {
        (function.symbol, function.signature) = (self.symbols[function.symbol], self.signatures[function.signature]);
        let replaced = match (self.rival(function.symbol), self.winners.get(&function.symbol)) {
            (Definition::Undefined, _) => None,
            (Definition::Function(_), Some(Winner::Earlier)) => return Ok(()),
            (Definition::Function(id), Some(Winner::Later)) => Some(id),
            _ => return self.defined_twice(function.symbol),
        };
        for location in function.locations.iter_mut() {
            location.file = self.files[location.file];
        }
        if let Some(debug) = &mut function.debug {
            debug.shift(self.debug, &self.files, &self.symbols);
        }
        let moved =
            |node: Node| Node { op: node.op, ..Node::symbol_addr(node.ty, self.symbols[node.symbol()], node.offset()) };
        // Distinct symbols stay distinct, so no constants merge.
        function.map_constants(|node| if node.op == Opcode::SymbolAddr { moved(node) } else { node });
        for value in function.values() {
            let node = function[value];
            if node.op == Opcode::ThreadAddr {
                function[value] = moved(node);
            } else if node.op.is_dialect() {
                let (operations, fields) = &self.dialects;
                let id =
                    if node.op == Opcode::Dialect { operations[node.operation()].0 } else { fields[node.field()].0 };
                function[value] = node.with_operand(2, Value(id));
            } else if node.op.is_call() {
                function[value] = node.with_signature(self.signatures[node.signature()]);
            }
        }
        self.module.declarations.symbols[function.symbol].signature = Some(function.signature);
        match replaced {
            Some(id) => self.module.functions[id] = function,
            None => _ = self.module.push_function(function),
        }
        Ok(())
    }

    fn add_data(&mut self, mut data: Data) -> Result<(), String> {
        data.symbol = self.symbols[data.symbol];
        for item in &mut data.items {
            if let DataItem::Address { symbol, .. } = item {
                *symbol = self.symbols[*symbol];
            }
        }
        self.module.declarations.symbols[data.symbol].signature = None;
        match self.rival(data.symbol) {
            Definition::Undefined => _ = self.module.push_data(data),
            Definition::Data(ours) if let Some(&winner) = self.winners.get(&data.symbol) => {
                if winner == Winner::Later {
                    self.module.data[ours] = data;
                }
            }
            Definition::Data(ours) if data.common => self.module.data[ours].merge_common(&data),
            Definition::Data(ours) if self.module.data[ours].common => {
                data.merge_common(&self.module.data[ours]);
                self.module.data[ours] = data;
            }
            _ => return self.defined_twice(data.symbol),
        }
        Ok(())
    }
}
