//! A module: functions, data, and the names and types that they share.

use crate::{Aggregate, AggregateId, Behaviour, Data, Dialects, Function, IdVec, Linkage, Signature, SignatureId};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use tinsmith_graph::{Id, define_id};

define_id! {
    /// A global name, defined in the module or not.
    pub Symbol = "symbol"
}

define_id! {
    /// A function that the module defines.
    pub FunctionId = "function"
}

define_id! {
    /// Data that the module defines.
    pub DataId = "data"
}

define_id! {
    /// A source file that locations refer to.
    pub FileId = "file"
}

/// What a symbol stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Definition {
    /// Something in another module.
    #[default]
    Undefined,
    /// A function of this module.
    Function(FunctionId),
    /// Data of this module.
    Data(DataId),
}

/// What is known of a symbol.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SymbolData {
    name: Box<str>,
    /// Who can see its definition. Of an undefined symbol, it says only whether references to it are weak.
    pub linkage: Linkage,
    /// What is promised about calls to it.
    pub behaviour: Behaviour,
    /// What it stands for.
    pub definition: Definition,
    /// Whether each thread has its own copy.
    pub thread_local: bool,
    /// Whether a call to it can return more than once. It is set for `setjmp`, `vfork` and their kin.
    pub returns_twice: bool,
    /// The signature of a function that is defined or declared.
    pub signature: Option<SignatureId>,
}

impl SymbolData {
    /// The name that the linker sees.
    #[inline]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether this module defines it.
    #[inline]
    pub fn is_defined(&self) -> bool {
        self.definition != Definition::Undefined
    }

    /// Whether this module defines it for other modules too.
    #[inline]
    pub fn is_shared(&self) -> bool {
        self.is_defined() && self.linkage != Linkage::Local
    }

    /// What it is certain to stand for when the program runs. A weak definition may be replaced, so it counts as none.
    #[inline]
    pub fn final_definition(&self) -> Definition {
        if self.linkage.is_weak() { Definition::Undefined } else { self.definition }
    }
}

/// Everything in a module that a function's body can refer to.
#[derive(Clone, Debug, Default)]
pub struct Declarations {
    /// The global names. [`Self::symbol`] adds one.
    pub symbols: IdVec<Symbol, SymbolData>,
    /// The aggregate types.
    pub aggregates: IdVec<AggregateId, Aggregate>,
    /// The signatures. [`Self::signature`] adds one.
    pub signatures: IdVec<SignatureId, Signature>,
    /// The paths of source files. [`Self::file`] adds one.
    pub files: IdVec<FileId, String>,
    /// The dialects, and the operations and context fields that are declared of them.
    pub dialects: Dialects,
    /// What a debugger needs to know of the source program.
    pub debug: crate::debug::Info,
    /// Whether optimizing has made an access of a `ptr` one of eight bytes, which only the machine targets can take.
    pub has_wide_pointers: bool,
    symbol_index: HashTable<Symbol>,
    signature_index: HashTable<SignatureId>,
    file_index: HashTable<FileId>,
}

impl Declarations {
    /// The symbol with this name. A new one is undefined.
    pub fn symbol(&mut self, name: &str) -> Symbol {
        let create = || SymbolData { name: name.into(), returns_twice: returns_twice(name), ..SymbolData::default() };
        intern(&mut self.symbol_index, &mut self.symbols, name, SymbolData::name, create)
    }

    /// The symbol with this name, if there is one.
    pub fn find_symbol(&self, name: &str) -> Option<Symbol> {
        self.symbol_index.find(FxBuildHasher.hash_one(name), |&symbol| self.symbols[symbol].name() == name).copied()
    }

    /// Gives a symbol a name that no other has.
    pub(crate) fn rename_symbol(&mut self, symbol: Symbol, name: &str) {
        let old_name = std::mem::replace(&mut self.symbols[symbol].name, name.into());
        let entry = self.symbol_index.find_entry(FxBuildHasher.hash_one(&*old_name), |&each| each == symbol);
        entry.expect("every symbol is in the index").remove();
        let hash = |&each: &Symbol| FxBuildHasher.hash_one(self.symbols[each].name());
        self.symbol_index.insert_unique(hash(&symbol), symbol, hash);
    }

    /// The id of a signature.
    pub fn signature(&mut self, signature: &Signature) -> SignatureId {
        intern(&mut self.signature_index, &mut self.signatures, signature, Borrow::borrow, || signature.clone())
    }

    /// The id of a source file.
    pub fn file(&mut self, path: &str) -> FileId {
        intern(&mut self.file_index, &mut self.files, path, String::as_str, || path.into())
    }
}

fn returns_twice(name: &str) -> bool {
    let bare = name.strip_prefix("rt.").unwrap_or(name).trim_start_matches('_');
    matches!(bare, "setjmp" | "sigsetjmp" | "savectx" | "vfork" | "getcontext" | "swapcontext")
}

fn intern<K: Id, V, Key: Hash + Eq + ?Sized>(
    index: &mut HashTable<K>,
    items: &mut IdVec<K, V>,
    key: &Key,
    key_of: impl Fn(&V) -> &Key,
    create: impl FnOnce() -> V,
) -> K {
    let hash = FxBuildHasher.hash_one(key);
    if let Some(&id) = index.find(hash, |&id| key_of(&items[id]) == key) {
        return id;
    }
    let id = items.push(create());
    index.insert_unique(hash, id, |&id| FxBuildHasher.hash_one(key_of(&items[id])));
    id
}

/// A unit of compilation.
///
/// ```
/// use tinsmith_ir::{Definition, text};
///
/// let module = text::parse(b"function twice(x:i32) -> i32 {\n y = iadd x, x\n return y\n}")?;
/// let symbol = module.declarations.find_symbol("twice").unwrap();
/// let Definition::Function(id) = module.declarations.symbols[symbol].definition else { panic!() };
/// assert_eq!(module.functions[id].symbol, symbol);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// Names and types.
    pub declarations: Declarations,
    /// The functions that it defines.
    pub functions: IdVec<FunctionId, Function>,
    /// The data that it defines.
    pub data: IdVec<DataId, Data>,
}

impl Module {
    /// An empty module.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes a function the definition of its symbol, which must be undefined.
    pub fn push_function(&mut self, function: Function) -> FunctionId {
        let symbol = &mut self.declarations.symbols[function.symbol];
        symbol.signature = Some(function.signature);
        symbol.definition = Definition::Function(self.functions.next_id());
        self.functions.push(function)
    }

    /// Makes data the definition of its symbol, which must be undefined.
    pub fn push_data(&mut self, data: Data) -> DataId {
        self.declarations.symbols[data.symbol].definition = Definition::Data(self.data.next_id());
        self.data.push(data)
    }

    /// The data in a section such as `.init_array`. That in `.init_array.N` comes first, by its number.
    pub fn data_by_priority(&self, section: &str) -> Vec<&Data> {
        let priority = |data: &Data| match data.section.as_ref()?.name.strip_prefix(section)? {
            "" => Some(u32::MAX),
            suffix => Some(suffix.strip_prefix('.')?.parse().unwrap_or(u32::MAX)),
        };
        let mut found: Vec<&Data> = self.data.iter().filter(|data| priority(data).is_some()).collect();
        found.sort_by_key(|data| priority(data));
        found
    }

    /// Drops the definitions of the symbols that `keep` rejects. Function and data ids change.
    pub fn retain_definitions(&mut self, keep: impl Fn(Symbol) -> bool) {
        for symbol in self.declarations.symbols.iter_mut() {
            symbol.definition = Definition::Undefined;
        }
        for function in std::mem::take(&mut self.functions).into_iter().filter(|function| keep(function.symbol)) {
            self.push_function(function);
        }
        for data in std::mem::take(&mut self.data).into_iter().filter(|data| keep(data.symbol)) {
            self.push_data(data);
        }
    }
}
