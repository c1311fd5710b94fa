//! Writes an ES module.
//!
//! An `i32` or a narrower integer is a Number that `| 0` leaves alone, an `i64` is a BigInt in the signed range, and a
//! float is a Number. Everything that is not the program's own has a name that starts with `$`.

mod body;
mod expression;
mod moves;
mod names;
mod runtime;
mod templates;

pub use body::{Scratch, function};
pub use names::Names;
pub use templates::has;

use crate::layout::{Address, Layout, export_name, is_exported};
use names::{quote, quoted};
use std::fmt::Write;
use tinsmith_ir::{Module, Symbol, SymbolData};

/// Whether a definition can say `export` itself.
fn is_exported_directly(symbol: &SymbolData, identifier: &str) -> bool {
    is_exported(symbol) && symbol.name() == identifier
}

struct Output<'a> {
    module: &'a Module,
    layout: &'a Layout,
    names: &'a Names,
    text: String,
    /// The parts of the runtime that the text names. It cannot be searched, since it holds the program's strings.
    runtime: String,
}

pub fn write(module: &Module, layout: &Layout, names: &Names, functions: &[Vec<u8>]) -> String {
    let mut output = Output { module, layout, names, text: String::new(), runtime: String::new() };
    output.imports();
    output.data();
    let functions: Vec<_> =
        functions.iter().map(|code| str::from_utf8(code).expect("it was written as text")).collect();
    functions.iter().for_each(|&code| output.text.extend([code, "\n"]));
    output.table();
    output.exports();

    let mut text = String::new();
    if layout.features.memory {
        _ = writeln!(text, "const $pages = {};\nconst $heapBase = {};", layout.pages(), layout.heap_base);
        layout.stack_top.iter().for_each(|top| _ = writeln!(text, "var $stack = {top};"));
        text.push('\n');
        output.runtime += "$memory";
    }
    text += &runtime::parts_for(functions.iter().copied().chain([output.runtime.as_str()]));
    text += output.text.trim_end();
    text + "\n"
}

impl Output<'_> {
    fn name(&self, symbol: Symbol) -> String {
        quoted(self.module.declarations.symbols[symbol].name())
    }

    /// A variable for each import, and the function that fills them.
    fn imports(&mut self) {
        let Self { layout, names, .. } = *self;
        let mut functions: Vec<Symbol> = layout.imported_functions.iter().map(|import| import.0).collect();
        functions.sort_unstable();
        functions.dedup();
        let addresses = layout.imported_addresses.iter().map(|&symbol| (symbol, "number", "-1"));
        let imports: Vec<_> =
            functions.iter().map(|&symbol| (symbol, "function", "$unlinked")).chain(addresses).collect();
        if imports.is_empty() {
            return;
        }
        self.runtime += "$imported $unlinked";
        imports.iter().for_each(|&(symbol, _, initial)| _ = writeln!(self.text, "let {} = {initial};", &names[symbol]));
        self.text += "\nfunction $link({ env: $env }) {\n";
        for (symbol, ty, _) in imports {
            _ = writeln!(self.text, "  {} = $imported($env, {}, \"{ty}\");", &names[symbol], self.name(symbol));
            if let Address::Fixed(index) = layout.addresses[symbol] {
                _ = writeln!(self.text, "  $table[{index}] = {};", &names[symbol]);
            }
        }
        for fixup in &layout.fixups {
            let (bits, address, name, offset) = (8 * fixup.size, fixup.address, &names[fixup.symbol], fixup.offset);
            _ = writeln!(self.text, "  $view.setInt{bits}({address}, {name} + {offset}, true);");
        }
        self.text += "}\n\n";
    }

    /// A constant for the address of each piece of data, and after it the contents.
    fn data(&mut self) {
        let Self { module, layout, names, .. } = *self;
        let start = self.text.len();
        for (symbol, data) in module.declarations.symbols.entries().filter(|entry| layout.is_data(entry.0)) {
            let Address::Fixed(address) = layout.addresses[symbol] else { continue };
            let name = &names[symbol];
            let export = if is_exported_directly(data, name) { "export " } else { "" };
            _ = writeln!(self.text, "{export}const {name} = {address};");
            let runs = &layout.runs[layout.runs.partition_point(|run| run.address < address)..];
            for run in runs.iter().take_while(|run| run.symbol == symbol) {
                // Memory starts as zeros.
                let bytes = &run.bytes[..run.bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
                let text = str::from_utf8(bytes).ok();
                let store = if text.is_some() { "$text" } else { "$binary" };
                if !self.runtime.contains(store) {
                    self.runtime += store;
                }
                _ = match run.address - address {
                    0 => write!(self.text, "{store}({name}, "),
                    offset => write!(self.text, "{store}({name} + {offset}, "),
                };
                match text {
                    Some(text) => quote(&mut self.text, text.chars(), true),
                    None => quote(&mut self.text, bytes.iter().map(|&byte| byte.into()), false),
                }
                self.text += ");\n";
            }
        }
        self.text += if self.text.len() > start { "\n" } else { "" };
    }

    fn table(&mut self) {
        if self.layout.features.table {
            self.text += "const $table = [\n  null,\n";
            self.layout.table.iter().for_each(|&symbol| self.text.extend(["  ", &self.names[symbol], ",\n"]));
            self.text += "];\n\n";
        }
    }

    /// The exports whose names are not their identifiers.
    fn exports(&mut self) {
        let Self { module, layout, names, .. } = *self;
        let has_imports = !(layout.imported_functions.is_empty() && layout.imported_addresses.is_empty());
        for (is_present, identifier, name) in [
            (has_imports, "$link", "__link"),
            (layout.features.memory, "$memory", "memory"),
            (layout.features.memory, "$heapBase", "__heap_base"),
            (layout.features.table, "$table", "__indirect_function_table"),
        ] {
            if is_present {
                _ = writeln!(self.text, "export {{ {identifier} as {} }};", export_name(module, name));
            }
        }
        for (symbol, data) in module.declarations.symbols.entries() {
            if is_exported(data) && !is_exported_directly(data, &names[symbol]) {
                _ = writeln!(self.text, "export {{ {} as {} }};", &names[symbol], self.name(symbol));
            }
        }
    }
}
