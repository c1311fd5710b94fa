//! Gives every symbol an address, and fills in the module's data.

use crate::memory::Kind;
use crate::{Interpreter, Outcome, library};
use tinsmith_ir::{Data, DataItem, Definition, Symbol, Type};

impl Interpreter<'_> {
    pub(crate) fn load(&mut self) -> Outcome {
        let module = self.module;
        for symbol in module.declarations.symbols.ids() {
            let address = self.allocate_symbol(symbol)?;
            self.addresses.push(address);
        }
        module.data.iter().try_for_each(|data| self.initialize(data))
    }

    fn allocate_symbol(&mut self, symbol: Symbol) -> Outcome<u64> {
        let name = self.module.declarations.symbols[symbol].name();
        let kind = match self.module.declarations.symbols[symbol].definition {
            Definition::Data(id) => {
                let data = &self.module.data[id];
                return self.memory.allocate_zeros(Kind::Data(name.into()), data.size(), data.alignment);
            }
            Definition::Function(id) => Kind::Function(id),
            Definition::Undefined if let Some(value) = library::variable(name) => {
                let address = self.memory.allocate(Kind::Startup, 8, 8)?;
                return self.memory.store(address, Type::I64, value).map(|()| address);
            }
            Definition::Undefined if let Some(routine) = library::routine(name) => Kind::Library(routine),
            Definition::Undefined if self.module.declarations.symbols[symbol].linkage.is_weak() => return Ok(0),
            Definition::Undefined => Kind::Undefined(name.into()),
        };
        self.memory.allocate(kind, 0, 1)
    }

    fn initialize(&mut self, data: &Data) -> Outcome {
        let mut address = self.addresses[data.symbol];
        for item in &data.items {
            match *item {
                DataItem::Bytes(ref bytes) => self.memory.write(address, bytes)?,
                DataItem::Zeros(_) => {}
                DataItem::Address { symbol, offset, size } => {
                    let target = self.addresses[symbol].wrapping_add_signed(offset);
                    self.memory.write(address, &target.to_le_bytes()[..size.into()])?;
                }
            }
            address += item.size();
        }
        if data.read_only {
            self.memory.protect(self.addresses[data.symbol]);
        }
        Ok(())
    }

    /// Runs `thread` with fresh copies of all thread-local data.
    pub(crate) fn in_new_thread<T>(&mut self, thread: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let module = self.module;
        let mut outer = Vec::new();
        for data in module.data.iter().filter(|data| module.declarations.symbols[data.symbol].thread_local) {
            let fresh = self.allocate_symbol(data.symbol)?;
            outer.push((data.symbol, std::mem::replace(&mut self.addresses[data.symbol], fresh)));
            self.initialize(data)?;
        }
        let result = thread(self);
        for (symbol, address) in outer {
            self.memory.release(std::mem::replace(&mut self.addresses[symbol], address));
        }
        result
    }

    /// The addresses in a section such as `.init_array`. Those in `.init_array.N` come first, by their numbers.
    pub(crate) fn function_table(&self, section: &str) -> Outcome<Vec<u64>> {
        let tables = self.module.data_by_priority(section);
        let entries = |data: &Data| (self.addresses[data.symbol]..).step_by(8).take(data.size() as usize / 8);
        tables.into_iter().flat_map(entries).map(|entry| self.memory.load(entry, Type::Ptr)).collect()
    }
}
