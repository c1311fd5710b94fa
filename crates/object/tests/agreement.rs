//! The ELF writer and GNU as, given the assembly writer's text, must make objects that mean the same.

use object::read::elf::{ElfFile64, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationTarget, SymbolKind};
use std::collections::BTreeSet;
use std::process::Command;
use tinsmith_ir::{Data, DataItem, Linkage, Module, Section};
use tinsmith_machine::assembly::Names;
use tinsmith_machine::output::{Architecture, Description};
use tinsmith_object::{ObjectError, check_assembly, write_assembly, write_elf};

const X64: Description = Description {
    architecture: Architecture::X64,
    function_alignment: 16,
    padding: 0xcc,
    return_address: 16,
    unwind_at_entry: &[],
};

fn assembled(module: &Module) -> Vec<u8> {
    check_assembly(module).unwrap();
    assemble(&write_assembly(module, &X64, &Names::new(&module.declarations), &[]), &["--fatal-warnings"])
}

fn assemble(text: &[u8], flags: &[&str]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.s"), text).unwrap();
    let output = Command::new("as").args(flags).arg("a.s").current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{}{}", String::from_utf8_lossy(&output.stderr), String::from_utf8_lossy(text));
    std::fs::read(folder.path().join("a.out")).unwrap()
}

/// A line for each section that has contents, each relocation and each symbol.
fn meaning(bytes: &[u8]) -> BTreeSet<String> {
    let file = ElfFile64::<LittleEndian>::parse(bytes).unwrap();
    let section_name = |index| file.section_by_index(index).unwrap().name().unwrap();
    let mut lines = BTreeSet::new();
    for section in file.sections().filter(|it| it.kind() != object::SectionKind::Metadata && it.size() > 0) {
        let (name, header) = (section.name().unwrap(), section.elf_section_header());
        let (kind, flags) = (header.sh_type(LittleEndian), header.sh_flags(LittleEndian));
        let (size, alignment) = (section.size(), section.align());
        lines.insert(format!("{name} {kind:?} {flags:?} {size} {alignment} {:?}", section.data().unwrap()));
        for (offset, relocation) in section.relocations() {
            let RelocationTarget::Symbol(symbol) = relocation.target() else { panic!("{relocation:?}") };
            let symbol = file.symbol_by_index(symbol).unwrap();
            let target = symbol.section_index().filter(|_| symbol.is_local()).map(section_name);
            let target = target.unwrap_or(symbol.name().unwrap());
            lines.insert(format!("{name}+{offset}: {:?} {target} {}", relocation.flags(), relocation.addend()));
        }
    }
    for symbol in file.symbols().filter(|symbol| symbol.kind() != SymbolKind::Section) {
        let (entry, section) = (symbol.elf_symbol(), symbol.section_index().map(section_name));
        let (name, value, size) = (symbol.name().unwrap(), entry.st_value.get(LittleEndian), symbol.size());
        lines.insert(format!("{name} {:?} {section:?} {value} {size}", entry.st_info));
    }
    lines
}

fn assert_agreement(module: &Module) {
    let (ours, theirs) = (meaning(&write_elf(module, &X64, &[]).unwrap()), meaning(&assembled(module)));
    let difference: Vec<_> = ours.symmetric_difference(&theirs).map(|line| (ours.contains(line), line)).collect();
    assert!(difference.is_empty(), "{difference:#?}");
}

fn define<'a>(module: &'a mut Module, name: &str, linkage: Linkage, items: Vec<DataItem>) -> &'a mut Data {
    let symbol = module.declarations.symbol(name);
    module.declarations.symbols[symbol].linkage = linkage;
    let id = module.push_data(Data::new(symbol, items));
    &mut module.data[id]
}

fn address(module: &mut Module, name: &str) -> DataItem {
    DataItem::Address { symbol: module.declarations.symbol(name), offset: 1, size: 8 }
}

fn section(name: &str, flags: Option<&str>) -> Option<Section> {
    Some(Section { name: name.into(), flags: flags.map(Into::into) })
}

#[test]
fn random_data_agrees() {
    let sections = [".data.a", ".rodata.b", ".init_array.5", ".fini_array", ".note.c", "d", "a \"b\"\n;#"];
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut module = Module::new();
        let name = |number: usize| format!("{}{number}", ["g", ".L", "a b"][number % 3]);
        for number in 0..20 {
            let mut item = |random: &mut fastrand::Rng| match random.u8(..4) {
                0 => DataItem::Bytes((0..random.u8(..)).map(|_| random.u8(..)).collect()),
                1 => DataItem::Bytes((0..random.u8(..)).map(|_| random.u8(..140)).collect()),
                2 => DataItem::Zeros(random.u64(..100)),
                _ => {
                    let symbol = module.declarations.symbol(&name(random.usize(5..25)));
                    DataItem::Address { symbol, offset: random.i64(-9..9), size: 1 << random.u8(..4) }
                }
            };
            let items = (0..random.u8(..4)).map(|_| item(&mut random)).collect();
            let linkage = if random.bool() { Linkage::Export } else { Linkage::Local };
            let data = define(&mut module, &name(number), linkage, items);
            (data.alignment, data.read_only) = (1 << random.u8(..7), random.bool());
            data.common = data.is_zeros() && data.size() > 0 && random.bool();
            let (symbol, thread_local) = (data.symbol, number < 5);
            if !thread_local && random.u8(..3) == 0 {
                data.section = section(random.choice(sections).unwrap(), random.bool().then_some("a"));
            }
            module.declarations.symbols[symbol].thread_local = thread_local;
        }
        module.declarations.symbol("never_used");
        assert_agreement(&module);
    }
}

#[test]
fn named_sections_get_the_flags_that_the_assembler_gives() {
    let names = ".text.a .data.a .bss.a .rodata.a .preinit_array .init_array .init_array.1 .fini_array .note.a .noinit \
                 .persistent .init .fini .data1 .rodata1 .textual .comment.a .test_array other";
    let cases = names.split_whitespace().map(|name| (name, None));
    for (name, flags) in cases.chain([(".bss.a", Some("w")), (".text.a", Some("a")), ("other", Some("awR"))]) {
        let mut module = Module::new();
        define(&mut module, "x", Linkage::Local, vec![DataItem::Zeros(8)]).section = section(name, flags);
        let flags = flags.map(|letters| format!(",\"{letters}\"")).unwrap_or_default();
        let text = format!(".section {name}{flags}\n.balign 8\n.type x,@object\nx: .zero 8\n.size x,8\n");
        let wanted = meaning(&assemble(text.as_bytes(), &[]));
        assert_eq!(meaning(&write_elf(&module, &X64, &[]).unwrap()), wanted);
        assert_agreement(&module);
    }
}

#[test]
fn odd_names_stay_names() {
    let names = ["rax", "byte", "a b", "a\"b", "a\\b", "a\\", "1f", "0", "$x", "a;b#c/*d", "é", "a,b", "a:b", "'", "-"];
    for linkage in [Some(Linkage::Local), Some(Linkage::Export), None] {
        let mut module = Module::new();
        let items = names.iter().map(|name| address(&mut module, name)).collect();
        define(&mut module, "table", Linkage::Export, items);
        for (name, linkage) in names.iter().zip(linkage.iter().cycle()) {
            define(&mut module, name, *linkage, vec![DataItem::Bytes(vec![1])]);
        }
        assert_agreement(&module);
    }
}

#[test]
fn names_that_the_assembler_misreads_are_replaced_or_refused() {
    for name in [".text", ".bss", ".", "%rax", "a\n.byte 1", "a@PLT"] {
        let mut module = Module::new();
        let items = vec![address(&mut module, name)];
        define(&mut module, "table", Linkage::Export, items);
        assert_eq!(check_assembly(&module), Err(ObjectError::NotInAssembly(name.into())));
        define(&mut module, name, Linkage::Local, vec![DataItem::Bytes(vec![1])]);
        assert!(meaning(&assembled(&module)).is_subset(&meaning(&write_elf(&module, &X64, &[]).unwrap())), "{name}");
    }
}

#[test]
fn zeros_take_no_room() {
    let mut module = Module::new();
    for name in ["a", "b", "c"] {
        define(&mut module, name, Linkage::Export, vec![DataItem::Zeros(Data::MAX_SIZE)]);
    }
    assert!(write_elf(&module, &X64, &[]).unwrap().len() < 1000);
    assert_agreement(&module);
}

#[test]
fn more_sections_than_a_symbol_can_number() {
    let mut module = Module::new();
    for number in 0..66_000 {
        let items = vec![DataItem::Bytes(vec![number as u8])];
        define(&mut module, &format!("x{number}"), Linkage::Export, items).section =
            section(&format!(".data.{number}"), None);
    }
    assert_agreement(&module);
}

#[test]
fn what_no_object_can_hold_is_refused() {
    let refusal = |items: Vec<DataItem>, name: &str, flags| {
        let mut module = Module::new();
        define(&mut module, "x", Linkage::Export, items.clone()).section = section(name, flags);
        define(&mut module, "y", Linkage::Export, items).section = section(name, flags);
        write_elf(&module, &X64, &[]).unwrap_err().to_string()
    };
    let one = || vec![DataItem::Bytes(vec![1])];
    assert_eq!(refusal(one(), ".bss.x", None), "`x` is not all zeros, so it cannot be in the section `.bss.x`");
    assert_eq!(refusal(one(), "s", Some("aq")), "the section `s` has the unknown flag `q`");
    assert_eq!(refusal(one(), ".tdata", None), "`x` is not thread-local, but its section `.tdata` is");
    assert!(refusal(one(), "a\0", None).contains("zero byte"));
    assert!(refusal(vec![DataItem::Zeros(Data::MAX_SIZE)], ".data", None).contains("the limit is 2 GiB"));
}
