//! Checked ways to add declarations, data and types to a module.

use super::BuildError;
use crate::verify::declarations::{check_data, check_ends_at_ellipsis, check_signature, lay_out, symbol_data};
use crate::verify::require;
use crate::{
    AggregateId, AggregateShape, Behaviour, Data, DataId, DataItem, Definition, Linkage, Module, Signature, Symbol,
    text,
};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

impl Module {
    /// Declares a function so that it can be called, whether this module defines it later or another does.
    pub fn declare_function(&mut self, name: &str, signature: &Signature) -> Result<Symbol, BuildError> {
        let error = |message| BuildError { definition: Some(name.into()), message, instruction: None };
        self.check_function_declaration(name, signature).map_err(error)?;
        let (symbol, id) = (self.declarations.symbol(name), self.declarations.signature(signature));
        self.declarations.symbols[symbol].signature.get_or_insert(id);
        Ok(symbol)
    }

    pub(super) fn check_function_declaration(&self, name: &str, signature: &Signature) -> Result<(), String> {
        let declarations = &self.declarations;
        check_signature(declarations, signature)?;
        check_ends_at_ellipsis(signature)?;
        let Some(known) = declarations.find_symbol(name).map(|symbol| &declarations.symbols[symbol]) else {
            return Ok(());
        };
        let is_data = known.thread_local || matches!(known.definition, Definition::Data(_));
        require!(!is_data, "`{name}` is already data");
        if let Some(earlier) = known.signature.and_then(|id| declarations.signatures.get(id)) {
            require!(earlier.accepts(signature), "`{name}` is already a function `{}`", text::print_signature(earlier));
        }
        Ok(())
    }

    /// Declares a symbol so that its address can be taken, whether this module defines it later or another does.
    pub fn declare_symbol(&mut self, name: &str, thread_local: bool) -> Result<Symbol, BuildError> {
        let is_new = self.declarations.find_symbol(name).is_none();
        let symbol = self.declarations.symbol(name);
        let known = &mut self.declarations.symbols[symbol].thread_local;
        if !is_new && *known != thread_local {
            let message = format!("`{name}` is declared both with and without `thread_local`");
            return Err(BuildError::of_symbol(&self.declarations, symbol, message));
        }
        *known = thread_local;
        Ok(symbol)
    }

    /// Lets the program link without a definition of a declared symbol, whose address is then null. A definition in
    /// this module keeps its own linkage.
    pub fn declare_weak(&mut self, symbol: Symbol) -> Result<(), BuildError> {
        let blame = |message| BuildError::of_symbol(&self.declarations, symbol, message);
        let data = symbol_data(&self.declarations, symbol).map_err(blame)?;
        if !data.is_defined() {
            if data.thread_local {
                return Err(blame(format!("`{}` is thread-local, so a reference to it cannot be weak", data.name())));
            }
            self.declarations.symbols[symbol].linkage = Linkage::Weak;
        }
        Ok(())
    }

    /// Promises something about every call of a function that is declared or defined.
    ///
    /// ```
    /// use tinsmith_ir::{Behaviour, Module, Signature, Type};
    ///
    /// let mut module = Module::new();
    /// let exit = module.declare_function("exit", &Signature::new(&[Type::I32], &[]))?;
    /// module.promise(exit, Behaviour::NoReturn)?;
    /// assert!(module.promise(exit, Behaviour::Pure).is_err());
    /// # Ok::<(), tinsmith_ir::BuildError>(())
    /// ```
    pub fn promise(&mut self, function: Symbol, behaviour: Behaviour) -> Result<(), BuildError> {
        let blame = |message| BuildError::of_symbol(&self.declarations, function, message);
        let data = symbol_data(&self.declarations, function).map_err(blame)?;
        if data.signature.is_none() {
            return Err(blame(format!("`{}` is not declared as a function", data.name())));
        }
        self.declarations.symbols[function].behaviour = self.joined_behaviour(function, behaviour)?;
        Ok(())
    }

    /// What is promised of a function after one more promise.
    pub(super) fn joined_behaviour(&self, function: Symbol, added: Behaviour) -> Result<Behaviour, BuildError> {
        let data = &self.declarations.symbols[function];
        match (data.behaviour.name(), added.name()) {
            (Some(old), Some(new)) if old != new => {
                let message = format!("`{}` cannot be both `{old}` and `{new}`", data.name());
                Err(BuildError::of_symbol(&self.declarations, function, message))
            }
            (_, Some(_)) => Ok(added),
            (_, None) => Ok(data.behaviour),
        }
    }

    /// Defines data for a symbol from [`Self::declare_symbol`].
    ///
    /// ```
    /// use tinsmith_ir::{Data, DataItem, Linkage, Module};
    ///
    /// let mut module = Module::new();
    /// let greeting = module.declare_symbol("greeting", false)?;
    /// let data = Data { read_only: true, ..Data::new(greeting, vec![DataItem::Bytes(b"hello\0".into())]) };
    /// module.define_data(data.clone(), Linkage::Export)?;
    /// assert!(module.define_data(data, Linkage::Export).is_err());
    /// # Ok::<(), tinsmith_ir::BuildError>(())
    /// ```
    pub fn define_data(&mut self, data: Data, linkage: Linkage) -> Result<DataId, BuildError> {
        let check = || {
            let symbol = symbol_data(&self.declarations, data.symbol)?;
            require!(symbol.signature.is_none(), "`{}` is already a function", symbol.name());
            check_data(&self.declarations, &data)
        };
        check().map_err(|message| BuildError::of_symbol(&self.declarations, data.symbol, message))?;
        self.claim(data.symbol, linkage)?;
        Ok(self.push_data(data))
    }

    /// Defines local, read-only data that holds some bytes and then a zero, as a C string does. Equal strings share a
    /// symbol.
    ///
    /// ```
    /// let mut module = tinsmith_ir::Module::new();
    /// assert_eq!(module.define_string("hello"), module.define_string(b"hello"));
    /// ```
    pub fn define_string(&mut self, text: impl AsRef<[u8]>) -> Symbol {
        let items = vec![DataItem::Bytes([text.as_ref(), &[0]].concat())];
        let mut number = FxBuildHasher.hash_one(text.as_ref());
        loop {
            let name = format!(".Lstring.{number:x}");
            let Some(known) = self.declarations.find_symbol(&name) else {
                let symbol = self.declarations.symbol(&name);
                self.push_data(Data { alignment: 1, read_only: true, ..Data::new(symbol, items) });
                return symbol;
            };
            match self.declarations.symbols[known].final_definition() {
                Definition::Data(id) if self.data[id].read_only && self.data[id].items == items => return known,
                _ => number = number.wrapping_add(1),
            }
        }
    }

    /// Gives a linkage to a symbol that is about to be defined, unless it has a definition.
    pub(crate) fn claim(&mut self, symbol: Symbol, linkage: Linkage) -> Result<(), BuildError> {
        let data = &mut self.declarations.symbols[symbol];
        if data.is_defined() {
            let message = format!("`{}` is defined twice", data.name());
            return Err(BuildError::of_symbol(&self.declarations, symbol, message));
        }
        data.linkage = linkage;
        Ok(())
    }

    /// Declares a struct or a union to pass by value. `alignment` raises the natural one, so 1 leaves it as it is.
    pub fn declare_aggregate(&mut self, shape: AggregateShape, alignment: u32) -> Result<AggregateId, BuildError> {
        let aggregate = lay_out(&self.declarations, self.declarations.aggregates.next_id(), shape, alignment.into())
            .map_err(|message| BuildError { definition: None, message, instruction: None })?;
        Ok(self.declarations.aggregates.push(aggregate))
    }
}
