//! Writes text for GNU as: the directives around each function's code, and all data.
//!
//! Whatever comes from the user's program is quoted and escaped, so it cannot end a line or start a directive.

use crate::sections::{self, Member, STACK_NOTE, Section, SectionKind};
use crate::{ObjectError, debug, dwarf};
use tinsmith_ir::{Data, DataItem, Id, Linkage, Module, Symbol};
use tinsmith_machine::assembly::{Names, is_spellable};
use tinsmith_machine::output::{AssemblyCode, Description};

const CHARACTERS_PER_LINE: usize = 96;
const NUMBERS_PER_LINE: usize = 24;

/// Finds what would make GNU as refuse or misread the text that [`write_assembly`] gives for a module.
pub fn check_assembly(module: &Module) -> Result<(), ObjectError> {
    let sections = sections::assign(module, |_| false);
    sections::check(module, &sections)?;
    let declarations = &module.declarations;
    // A private symbol that cannot be spelled gets another name.
    let mut shared = declarations.symbols.iter().filter(|it| it.is_shared() || !it.is_defined());
    let unspellable = shared.find(|symbol| !is_spellable(symbol.name())).map(|symbol| symbol.name());
    // The assembler keeps sections and symbols in one table.
    let mut section_names = sections.iter().map(|section| &*section.name);
    let taken = || section_names.find(|name| is_spellable(name) && declarations.find_symbol(name).is_some());
    unspellable.or_else(taken).map_or(Ok(()), |name| Err(ObjectError::NotInAssembly(name.into())))
}

/// The text of an assembly file. `functions` is parallel to `module.functions`, whose bodies are not read.
pub fn write_assembly(
    module: &Module,
    description: &Description,
    names: &Names,
    functions: &[AssemblyCode],
) -> Vec<u8> {
    /// More than the directives of a definition usually take.
    const DEFINITION_SIZE: usize = 256;
    let code_size: usize = functions.iter().map(|function| function.code.len() + function.literals.len()).sum();
    let text = Vec::with_capacity(code_size + (functions.len() + module.data.len()) * DEFINITION_SIZE);
    let mut writer = Writer { module, names, text };
    let has_debug = module.declarations.debug.is_wanted;
    for (number, path) in (1u32..).zip(module.declarations.files.iter()).filter(|_| !has_debug) {
        writer.put("\t.file ").number(number).put(" ").string(dwarf::file_name(path).as_bytes()).put("\n");
    }
    for (symbol, name) in names.aliases() {
        writer.put("\t.set ").put(names.symbol(*symbol)).put(", ").put(name).put("\n");
    }
    for (symbol, _) in module.declarations.symbols.entries().filter(|(_, it)| !it.is_defined() && it.linkage.is_weak())
    {
        writer.put("\t.weak ").symbol(symbol).put("\n");
    }
    for section in sections::assign(module, |function| !functions[function.index()].literals.is_empty()) {
        if section.kind != SectionKind::Common {
            writer.section(&section);
        }
        for &member in &section.members {
            match member {
                Member::Code(function) => {
                    let symbol = module.functions[function].symbol;
                    writer.label(symbol, "function", description.function_alignment);
                    writer.put(&functions[function.index()].code);
                    writer.put("\t.size ").symbol(symbol).put(", .-").symbol(symbol).put("\n");
                }
                Member::Literals(function) => _ = writer.put(&functions[function.index()].literals),
                Member::Data(data) if section.kind == SectionKind::Common => writer.common(&module.data[data]),
                Member::Data(data) => writer.data(&module.data[data]),
            }
        }
        writer.put("\n");
    }
    if has_debug {
        debug::write_text(&mut writer, description, functions).expect("every entry that is referred to exists");
    }
    writer.section(&Section::new(STACK_NOTE.into(), ""));
    writer.text
}

pub(crate) struct Writer<'a> {
    pub module: &'a Module,
    pub names: &'a Names,
    text: Vec<u8>,
}

impl Writer<'_> {
    #[inline]
    pub fn put(&mut self, text: &str) -> &mut Self {
        self.text.extend_from_slice(text.as_bytes());
        self
    }

    #[inline]
    pub fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.put(itoa::Buffer::new().format(number))
    }

    #[inline]
    pub fn symbol(&mut self, symbol: Symbol) -> &mut Self {
        self.put(self.names.definition(symbol))
    }

    pub fn offset(&mut self, offset: i64) -> &mut Self {
        if offset == 0 { self } else { self.put(if offset > 0 { "+" } else { "" }).number(offset) }
    }

    fn string(&mut self, bytes: &[u8]) -> &mut Self {
        self.text.push(b'"');
        for &byte in bytes {
            match byte {
                b'"' | b'\\' => self.text.extend([b'\\', byte]),
                b' '..=b'~' => self.text.push(byte),
                b'\n' => self.text.extend(b"\\n"),
                _ => self.text.extend([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]),
            }
        }
        self.put("\"")
    }

    pub fn section(&mut self, section: &Section) {
        self.put("\t.section ").string(section.name.as_bytes()).put(",\"");
        self.text.extend(section.flag_letters().map(|letter| letter as u8));
        self.put("\",@").put(section.kind.types().1).put("\n");
    }

    fn label(&mut self, symbol: Symbol, kind: &str, alignment: u32) {
        self.put("\n\t.balign ").number(alignment).put("\n");
        let linkage = self.module.declarations.symbols[symbol].linkage;
        if linkage != Linkage::Local {
            self.put(if linkage.is_weak() { "\t.weak " } else { "\t.globl " }).symbol(symbol).put("\n");
        }
        self.visibility(symbol);
        self.put("\t.type ").symbol(symbol).put(", @").put(kind).put("\n").symbol(symbol).put(":\n");
    }

    fn visibility(&mut self, symbol: Symbol) {
        if self.module.declarations.symbols[symbol].linkage.is_hidden() {
            self.put("\t.hidden ").symbol(symbol).put("\n");
        }
    }

    fn common(&mut self, data: &Data) {
        self.visibility(data.symbol);
        self.put("\t.comm ").symbol(data.symbol).put(", ").number(data.size());
        self.put(", ").number(data.alignment).put("\n");
    }

    fn data(&mut self, data: &Data) {
        self.label(data.symbol, "object", data.alignment);
        for item in &data.items {
            match *item {
                DataItem::Bytes(ref bytes) => self.bytes(bytes),
                // The assembler warns of an empty run.
                DataItem::Zeros(0) => {}
                DataItem::Zeros(count) => _ = self.put("\t.zero ").number(count).put("\n"),
                DataItem::Address { symbol, offset, size } => {
                    self.put(["\t.byte ", "\t.short ", "\t.long ", "\t.quad "][size.ilog2() as usize]).symbol(symbol);
                    self.offset(offset).put("\n");
                }
            }
        }
        self.put("\t.size ").symbol(data.symbol).put(", ").number(data.size()).put("\n");
    }

    /// Writes a string if most of the bytes are text, and otherwise numbers.
    pub fn bytes(&mut self, bytes: &[u8]) {
        let printable = bytes.iter().filter(|byte| (b' '..=b'~').contains(byte)).count();
        if printable * 3 >= bytes.len() * 2 {
            for line in bytes.chunks(CHARACTERS_PER_LINE) {
                self.put("\t.ascii ").string(line).put("\n");
            }
            return;
        }
        for line in bytes.chunks(NUMBERS_PER_LINE) {
            self.put("\t.byte ").number(line[0]);
            for &byte in &line[1..] {
                self.put(",").number(byte);
            }
            self.put("\n");
        }
    }
}
