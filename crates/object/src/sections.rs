//! Decides which section each definition goes to, and what kind of section that is.
//!
//! A named section gets the flags and the type that GNU as gives it, so that objects and assembly text agree.

use crate::ObjectError;
use object::elf;
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use tinsmith_graph::define_id;
use tinsmith_ir::{Data, DataId, DataItem, FunctionId, IdVec, Linkage, Module, Symbol};

define_id! {
    /// A section of the output.
    pub SectionId = "section"
}

/// What a section is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SectionKind {
    /// Bytes in the file.
    Bytes,
    /// Zeros, which take no room in the file.
    Zeros,
    /// Zeros that the linker merges by name. No section of the file holds them.
    Common,
    /// Functions to call before those of [`Self::Constructors`].
    EarlyConstructors,
    /// Functions to call before `main`.
    Constructors,
    /// Functions to call at exit.
    Destructors,
    /// Notes to the loader.
    Note,
}

impl SectionKind {
    /// Whether the file holds the contents.
    pub fn is_stored(self) -> bool {
        !matches!(self, Self::Zeros | Self::Common)
    }

    /// The type in ELF and in assembly text.
    pub(crate) fn types(self) -> (elf::SectionType, &'static str) {
        match self {
            Self::Bytes => (elf::SHT_PROGBITS, "progbits"),
            Self::Zeros | Self::Common => (elf::SHT_NOBITS, "nobits"),
            Self::EarlyConstructors => (elf::SHT_PREINIT_ARRAY, "preinit_array"),
            Self::Constructors => (elf::SHT_INIT_ARRAY, "init_array"),
            Self::Destructors => (elf::SHT_FINI_ARRAY, "fini_array"),
            Self::Note => (elf::SHT_NOTE, "note"),
        }
    }
}

/// GNU as's flag letters. `M` counts for nothing, because it needs the size of an entry beside it.
const FLAG_LETTERS: [(char, elf::SectionFlags); 8] = [
    ('a', elf::SHF_ALLOC),
    ('w', elf::SHF_WRITE),
    ('x', elf::SHF_EXECINSTR),
    ('T', elf::SHF_TLS),
    ('S', elf::SHF_STRINGS),
    ('R', elf::SHF_GNU_RETAIN),
    ('e', elf::SHF_EXCLUDE),
    ('M', elf::SectionFlags(0)),
];

/// The names that GNU as knows. One that ends in a dot stands for the name without it, and for all that start with it.
const KNOWN_NAMES: [(&str, &str, SectionKind); 18] = [
    (".text.", "ax", SectionKind::Bytes),
    (".data.", "aw", SectionKind::Bytes),
    (".rodata.", "a", SectionKind::Bytes),
    (".bss.", "aw", SectionKind::Zeros),
    (".tdata.", "awT", SectionKind::Bytes),
    (".tbss.", "awT", SectionKind::Zeros),
    (".preinit_array.", "aw", SectionKind::EarlyConstructors),
    (".init_array.", "aw", SectionKind::Constructors),
    (".fini_array.", "aw", SectionKind::Destructors),
    (STACK_NOTE, "", SectionKind::Bytes),
    (".note.", "", SectionKind::Note),
    (".noinit.", "aw", SectionKind::Zeros),
    (".persistent.", "aw", SectionKind::Bytes),
    (".init", "ax", SectionKind::Bytes),
    (".fini", "ax", SectionKind::Bytes),
    (".data1", "aw", SectionKind::Bytes),
    (".rodata1", "a", SectionKind::Bytes),
    (".got", "aw", SectionKind::Bytes),
];

/// The empty section that tells the linker that the stack need not be executable.
pub(crate) const STACK_NOTE: &str = ".note.GNU-stack";

/// Something that takes room in a section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Member {
    Code(FunctionId),
    Literals(FunctionId),
    Data(DataId),
}

/// A section of the output.
#[derive(Clone, Debug)]
pub struct Section<'a> {
    /// Its name.
    pub name: Cow<'a, str>,
    /// What it is for.
    pub kind: SectionKind,
    pub(crate) flags: elf::SectionFlags,
    pub(crate) members: Vec<Member>,
}

impl<'a> Section<'a> {
    /// An empty section, as `.section name, "letters"` makes it.
    pub(crate) fn new(name: Cow<'a, str>, letters: &str) -> Self {
        let matches = |known: &str| match known.strip_suffix('.') {
            Some(bare) => name == bare || name.starts_with(known),
            None => name == known,
        };
        let known = KNOWN_NAMES.iter().find(|(known, ..)| matches(known));
        let (usual, kind) = known.map_or(("", SectionKind::Bytes), |&(_, usual, kind)| (usual, kind));
        // These exist before the assembler reads a line, and their flags cannot change.
        let letters = if [".text", ".data", ".bss"].contains(&&*name) { "" } else { letters };
        let contradicts = letters.chars().any(|letter| "awxT".contains(letter) && !usual.contains(letter));
        let flags = parse_flags(letters) | parse_flags(if contradicts { "" } else { usual });
        Self { name, kind, flags, members: Vec::new() }
    }

    /// Whether it holds code.
    pub fn is_executable(&self) -> bool {
        self.flags.contains(elf::SHF_EXECINSTR)
    }

    /// Whether the program may write to it, once it is linked and loaded.
    pub fn is_writable(&self) -> bool {
        self.flags.contains(elf::SHF_WRITE) && self.name != Standard::Relocated.name()
    }

    /// Whether each thread has its own copy.
    pub fn is_thread_local(&self) -> bool {
        self.flags.contains(elf::SHF_TLS)
    }

    pub(crate) fn flag_letters(&self) -> impl Iterator<Item = char> {
        FLAG_LETTERS.iter().filter(|&&(_, flag)| self.flags.intersects(flag)).map(|&(letter, _)| letter)
    }
}

fn parse_flags(letters: &str) -> elf::SectionFlags {
    let given = FLAG_LETTERS.iter().filter(|(letter, _)| letters.contains(*letter));
    given.fold(elf::SectionFlags(0), |flags, &(_, flag)| flags | flag)
}

/// The sections for definitions that name none.
#[derive(Clone, Copy)]
enum Standard {
    Text,
    Data,
    ReadOnly,
    /// Read-only once the loader has filled in its addresses.
    Relocated,
    Zeros,
    ThreadData,
    ThreadZeros,
}

impl Standard {
    const NAMES: [&str; 7] = [".text", ".data", ".rodata", ".data.rel.ro", ".bss", ".tdata", ".tbss"];

    fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    fn of(data: &Data, thread_local: bool) -> Self {
        match (thread_local, data.is_zeros()) {
            (true, true) => Self::ThreadZeros,
            (true, false) => Self::ThreadData,
            _ if data.read_only && data.referenced_symbols().next().is_some() => Self::Relocated,
            _ if data.read_only => Self::ReadOnly,
            (false, true) => Self::Zeros,
            (false, false) => Self::Data,
        }
    }
}

#[derive(Default)]
struct Sorter<'a> {
    sections: IdVec<SectionId, Section<'a>>,
    by_name: FxHashMap<Cow<'a, str>, SectionId>,
    standard: [SectionId; Standard::NAMES.len()],
}

impl<'a> Sorter<'a> {
    /// The section of this name. Its first use decides its flags.
    fn named(&mut self, name: Cow<'a, str>, letters: &str) -> &mut Section<'a> {
        let id = self.find(name, letters);
        &mut self.sections[id]
    }

    fn find(&mut self, name: Cow<'a, str>, letters: &str) -> SectionId {
        *self.by_name.entry(name).or_insert_with_key(|name| self.sections.push(Section::new(name.clone(), letters)))
    }

    /// The section that the front end asks for, with the flags that a definition cannot work without.
    fn requested(&mut self, request: &'a tinsmith_ir::Section, needed: &str) -> &mut Section<'a> {
        let section = self.named(request.name.as_str().into(), request.flags.as_deref().unwrap_or(""));
        section.flags |= parse_flags(needed);
        section
    }

    #[inline]
    fn standard(&mut self, standard: Standard) -> &mut Section<'a> {
        if self.standard[standard as usize] == SectionId::NONE {
            self.standard[standard as usize] = self.find(standard.name().into(), "");
        }
        &mut self.sections[self.standard[standard as usize]]
    }
}

/// Sorts a module's definitions into sections. Within each, they keep their order.
pub(crate) fn assign(module: &Module, has_literals: impl Fn(FunctionId) -> bool) -> IdVec<SectionId, Section<'_>> {
    let mut sorter = Sorter::default();
    for (id, function) in module.functions.entries() {
        let section = match &function.section {
            Some(request) => sorter.requested(request, "ax"),
            None => sorter.standard(Standard::Text),
        };
        section.members.push(Member::Code(id));
        if has_literals(id) {
            let section = match &function.section {
                // In a shared section, a jump table would keep the linker from dropping an unused function.
                Some(request) => sorter.named(format!(".rodata.{}", request.name.trim_start_matches('.')).into(), ""),
                None => sorter.standard(Standard::ReadOnly),
            };
            section.members.push(Member::Literals(id));
        }
    }
    let mut common = Section { kind: SectionKind::Common, ..Section::new(Standard::Zeros.name().into(), "") };
    for (id, data) in module.data.entries() {
        let symbol = &module.declarations.symbols[data.symbol];
        let is_strong = matches!(symbol.linkage, Linkage::Export | Linkage::Hidden);
        let section = match &data.section {
            Some(request) => sorter.requested(request, if symbol.thread_local { "awT" } else { "" }),
            None if data.common && is_strong && !symbol.thread_local => &mut common,
            None => sorter.standard(Standard::of(data, symbol.thread_local)),
        };
        section.members.push(Member::Data(id));
    }
    if !common.members.is_empty() {
        sorter.sections.push(common);
    }
    sorter.sections
}

/// Finds the first definition that cannot be in the section that it asks for.
pub(crate) fn check(module: &Module, sections: &[Section]) -> Result<(), ObjectError> {
    for section in sections {
        check_name(&section.name)?;
        for &member in &section.members {
            match member {
                Member::Code(id) => {
                    let function = &module.functions[id];
                    check_member(module, section, function.symbol, function.section.as_ref(), || false)?;
                }
                Member::Data(id) => {
                    let data = &module.data[id];
                    let is_blank = || data.items.iter().all(is_blank);
                    check_member(module, section, data.symbol, data.section.as_ref(), is_blank)?;
                }
                Member::Literals(_) => {}
            }
        }
    }
    Ok(())
}

fn check_member(
    module: &Module,
    section: &Section,
    symbol: Symbol,
    request: Option<&tinsmith_ir::Section>,
    is_blank: impl Fn() -> bool,
) -> Result<(), ObjectError> {
    let Some(request) = request else { return Ok(()) };
    let symbol = &module.declarations.symbols[symbol];
    let is_unknown = |letter: &char| FLAG_LETTERS.iter().all(|(known, _)| known != letter);
    if let Some(letter) = request.flags.iter().flat_map(|letters| letters.chars()).find(is_unknown) {
        return Err(ObjectError::UnknownSectionFlag { section: request.name.clone(), letter });
    }
    if !section.kind.is_stored() && !is_blank() {
        return Err(ObjectError::ContentsInZeroSection { symbol: symbol.name().into(), section: request.name.clone() });
    }
    if section.is_thread_local() && !symbol.thread_local {
        return Err(ObjectError::NotThreadLocal { symbol: symbol.name().into(), section: request.name.clone() });
    }
    Ok(())
}

fn is_blank(item: &DataItem) -> bool {
    match item {
        DataItem::Bytes(bytes) => bytes.iter().all(|&byte| byte == 0),
        DataItem::Zeros(_) => true,
        DataItem::Address { .. } => false,
    }
}

pub(crate) fn check_name(name: &str) -> Result<(), ObjectError> {
    if name.is_empty() || name.contains('\0') { Err(ObjectError::BadName(name.into())) } else { Ok(()) }
}
