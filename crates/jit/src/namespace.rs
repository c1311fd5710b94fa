//! Links modules one after another, so that each sees the exports of those before it.
//!
//! A name has a stack of definitions, of which the latest counts. A function that is not hidden is reached through a
//! [`Gate`], even from its own module, so a later definition takes over every use at once.

use crate::gates::Gate;
use crate::link::{Binding, Surroundings};
use crate::{Compiled, FunctionType, Image, Imports, JitError};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use tinsmith_ir::{Behaviour, Definition, IdVec, Symbol, SymbolData};

/// A module that has been added. No two ever have the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModuleId(pub u64);

/// What a module does to the names that are defined already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    /// It replaces none but weak functions.
    Add,
    /// It replaces functions.
    Redefine,
}

struct Name {
    /// The latest comes last. There is at least one.
    definitions: SmallVec<[(ModuleId, Symbol); 1]>,
    gate: Option<Gate>,
    /// How many modules refer to it.
    users: usize,
}

struct Member {
    image: Arc<Image>,
    /// Its symbols that are among the definitions of their names.
    defines: SmallVec<[Symbol; 4]>,
    /// Its symbols that count among the users of their names.
    uses: SmallVec<[Symbol; 4]>,
}

impl Member {
    fn symbol(&self, symbol: Symbol) -> &SymbolData {
        &self.image.declarations().symbols[symbol]
    }
}

/// Modules that are linked with each other. Dropping it frees them all.
#[derive(Default)]
pub struct Namespace {
    /// Where names that no module defines are looked for.
    pub imports: Imports,
    names: FxHashMap<Box<str>, Name>,
    members: FxHashMap<ModuleId, Member>,
}

fn can_be_redefined(symbol: &SymbolData) -> bool {
    matches!(symbol.definition, Definition::Function(_)) && !symbol.linkage.is_hidden()
}

fn keeps_promise(new: Behaviour, old: Behaviour) -> bool {
    new == old || matches!((new, old), (_, Behaviour::Any) | (Behaviour::Pure, Behaviour::ReadOnly))
}

impl Drop for Namespace {
    /// The unwinder searches its list of tables from the newest, so any other order takes quadratic time.
    fn drop(&mut self) {
        let mut members: Vec<_> = self.members.drain().collect();
        members.sort_unstable_by_key(|&(id, _)| std::cmp::Reverse(id));
    }
}

impl Namespace {
    /// Loads a module. After an error, nothing has changed.
    pub fn load(&mut self, compiled: Compiled, intent: Intent) -> Result<ModuleId, JitError> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let symbols = &compiled.module.declarations.symbols;
        let mut bindings = IdVec::filled(symbols.len(), None);
        let mut defines = SmallVec::<[(Symbol, Option<Gate>); 4]>::new();
        for (id, symbol) in symbols.entries().filter(|(_, symbol)| symbol.is_shared() || !symbol.is_defined()) {
            let known = self.names.get(symbol.name());
            if symbol.is_shared() && self.takes_over(symbol, compiled.types.get(id), known, intent)? {
                let gate = (known.is_none() && can_be_redefined(symbol)).then(Gate::new).transpose()?;
                bindings[id] = gate.as_ref().map(|gate| Binding::Address(gate.address));
                defines.push((id, gate));
            }
            if let Some(known) = known {
                bindings[id] = Some(self.binding(known));
            }
        }
        let image = Image::load_among(compiled, Surroundings { imports: &self.imports, bindings: &bindings })?;
        let uses = image.uses.iter().copied().filter(|&symbol| bindings[symbol].is_some()).collect();
        let member = Member { image: image.into(), defines: defines.iter().map(|each| each.0).collect(), uses };
        member.uses.iter().try_for_each(|&symbol| self.check_use(&member, symbol))?;

        let id = ModuleId(NEXT_ID.fetch_add(1, Ordering::Relaxed));
        for (symbol, gate) in defines {
            let new = || Name { definitions: SmallVec::new(), gate, users: 0 };
            let name = self.names.entry(member.symbol(symbol).name().into()).or_insert_with(new);
            name.definitions.push((id, symbol));
            // A new gate is opened before an old one can lead another thread to code that uses it.
            if let (Some(gate), [_]) = (&name.gate, &name.definitions[..]) {
                gate.lead_to(member.image.address_of(symbol));
            }
        }
        for &symbol in &member.defines {
            self.name_mut(&member, symbol).gate.iter().for_each(|gate| gate.lead_to(member.image.address_of(symbol)));
        }
        member.uses.iter().for_each(|&symbol| self.name_mut(&member, symbol).users += 1);
        self.members.insert(id, member);
        Ok(id)
    }

    /// Whether an export becomes the definition of its name. A weak one gives way to an earlier one.
    fn takes_over(
        &self,
        new: &SymbolData,
        ty: Option<&FunctionType>,
        known: Option<&Name>,
        intent: Intent,
    ) -> Result<bool, JitError> {
        let name = new.name();
        let Some(known) = known else {
            return if self.imports.is_bound(name) { Err(JitError::Duplicate(name.into())) } else { Ok(true) };
        };
        let (member, old) = self.latest(known);
        match intent {
            Intent::Add if new.linkage.is_weak() => return Ok(false),
            Intent::Add if !member.symbol(old).linkage.is_weak() => return Err(JitError::Duplicate(name.into())),
            _ => {}
        }
        let ty = ty.filter(|_| known.gate.is_some() && can_be_redefined(new));
        let promised = member.symbol(old).behaviour;
        let (ty, old) = ty.zip(member.image.function_type(old)).ok_or_else(|| JitError::Fixed(name.into()))?;
        if !keeps_promise(new.behaviour, promised) {
            return Err(JitError::BrokenPromise(name.into()));
        }
        // Either may be the one that counts, once the other is freed.
        JitError::check_call(name, ty, old).and(JitError::check_call(name, old, ty)).map(|()| true)
    }

    fn check_use(&self, user: &Member, symbol: Symbol) -> Result<(), JitError> {
        let name = user.symbol(symbol).name();
        let (Some(call), Some(known)) = (user.image.function_type(symbol), self.names.get(name)) else { return Ok(()) };
        let (member, callee) = self.latest(known);
        JitError::check_call(name, call, member.image.callee_type(callee)?)
    }

    fn latest(&self, name: &Name) -> (&Member, Symbol) {
        let &(id, symbol) = name.definitions.last().expect("a name has a definition");
        (&self.members[&id], symbol)
    }

    fn binding(&self, name: &Name) -> Binding {
        let (member, symbol) = self.latest(name);
        name.gate.as_ref().map_or_else(|| member.image.binding(symbol), |gate| Binding::Address(gate.address))
    }

    fn name_mut(&mut self, member: &Member, symbol: Symbol) -> &mut Name {
        self.names.get_mut(member.symbol(symbol).name()).expect("a name lasts while it is defined or used")
    }

    /// The address of an export; of thread-local data, in the calling thread.
    pub fn address(&self, name: &str) -> Option<*mut c_void> {
        let name = self.names.get(name)?;
        let (member, symbol) = self.latest(name);
        Some(name.gate.as_ref().map_or_else(|| member.image.address_of(symbol), |gate| gate.address) as *mut c_void)
    }

    /// The address of an exported function, if a call of this type suits it.
    pub fn checked_address(&self, name: &str, call: &FunctionType) -> Result<*const c_void, JitError> {
        let known = self.names.get(name).ok_or_else(|| JitError::NoSuchExport(name.into()))?;
        let code = self.latest(known).0.image.checked_address(name, call)?;
        Ok(known.gate.as_ref().map_or(code, |gate| gate.address as *const c_void))
    }

    /// A module's own code and data.
    pub fn image(&self, id: ModuleId) -> Result<&Arc<Image>, JitError> {
        self.members.get(&id).map(|member| &member.image).ok_or(JitError::NoSuchModule)
    }

    /// Frees modules, unless another uses a name that only they define. A function that they redefined gets its
    /// earlier definition back.
    pub fn free(&mut self, ids: &[ModuleId]) -> Result<(), JitError> {
        let mut ids = SmallVec::<[ModuleId; 4]>::from_slice(ids);
        ids.sort_unstable();
        ids.dedup();
        self.check_unused(&ids)?;
        let members: SmallVec<[Member; 1]> = ids.iter().filter_map(|id| self.members.remove(id)).collect();
        for member in &members {
            member.uses.iter().for_each(|&symbol| self.name_mut(member, symbol).users -= 1);
        }
        for (member, &symbol) in members.iter().flat_map(|member| member.defines.iter().map(move |each| (member, each)))
        {
            let text = member.symbol(symbol).name();
            let Some(name) = self.names.get_mut(text) else { continue };
            name.definitions.retain(|each| ids.binary_search(&each.0).is_err());
            match (name.definitions.last(), &name.gate) {
                (Some((id, symbol)), Some(gate)) => gate.lead_to(self.members[id].image.address_of(*symbol)),
                _ => _ = self.names.remove(text),
            }
        }
        Ok(())
    }

    fn check_unused(&self, sorted_ids: &[ModuleId]) -> Result<(), JitError> {
        sorted_ids.iter().try_for_each(|&id| self.image(id).map(drop))?;
        let members = || sorted_ids.iter().map(|id| &self.members[id]);
        let mut own_uses = FxHashMap::<&str, usize>::default();
        for name in members().flat_map(|member| member.uses.iter().map(|&symbol| member.symbol(symbol).name())) {
            *own_uses.entry(name).or_default() += 1;
        }
        let mut defined =
            members().flat_map(|member| member.defines.iter().map(|&symbol| member.symbol(symbol).name()));
        let is_missed = |name: &&str| {
            let Name { definitions, users, .. } = &self.names[*name];
            *users > own_uses.get(name).copied().unwrap_or(0)
                && definitions.iter().all(|each| sorted_ids.binary_search(&each.0).is_ok())
        };
        defined.find(is_missed).map_or(Ok(()), |name| Err(JitError::InUse(name.into())))
    }
}
