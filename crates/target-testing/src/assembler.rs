//! Compares what a target encodes with what GNU as makes of what it prints.

use crate::{is_installed, output_of};
use object::{Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, elf};
use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use tempfile::TempDir;
use tinsmith_ir::{Function, Linkage, Module, Signature, Symbol};
use tinsmith_machine::assembly::Names;
use tinsmith_machine::literals::Literals;
use tinsmith_machine::output::Architecture;
use tinsmith_machine::stream::Stream;
use tinsmith_machine::{Syntax, Target, emit};

/// The symbols that instructions may refer to. None is defined.
pub const SYMBOLS: [Symbol; 4] = [Symbol(0), Symbol(1), Symbol(2), Symbol(3)];
const SYMBOL_NAMES: [&str; 4] = ["ordinary", "two words", "sp", "x1"];
/// How many bytes of literals instructions may refer to.
pub const LITERAL_BYTES: u32 = 64;

/// Asserts that the two ways from a stream to an object give the same code and relocations. If the assembler is
/// missing, [`is_installed`] says what happens.
pub fn assert_agrees_with_assembler<T: Target>(stream: &Stream<T>, syntax: Syntax) {
    let architecture = match T::DESCRIPTION.architecture {
        Architecture::X64 => "x86_64",
        Architecture::Arm64 => "aarch64",
        Architecture::Rv64 => "riscv64",
    };
    let prefix =
        if architecture == std::env::consts::ARCH { String::new() } else { format!("{architecture}-linux-gnu-") };
    let [assembler, disassembler] = ["as", "objdump"].map(|tool| format!("{prefix}{tool}"));
    if !is_installed(&format!("the comparison with GNU as for {architecture}"), [&assembler, &disassembler]) {
        return;
    }
    let (ours, text) = object_and_text(stream, syntax);
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("ours.o"), &ours).unwrap();
    fs::write(folder.path().join("text.s"), text).unwrap();
    let run = |tool: &str, arguments: &str| {
        let output = output_of(Command::new(tool).args(arguments.split(' ')).current_dir(&folder));
        String::from_utf8_lossy(&output.unwrap_or_else(|error| panic!("{:.2000}", error.to_string()))).into_owned()
    };
    run(&assembler, "--fatal-warnings text.s -o theirs.o");
    let theirs = fs::read(folder.path().join("theirs.o")).unwrap();
    if let Some(offset) = first_difference(&ours, &theirs) {
        let range = format!("--start-address={} --stop-address={}", offset.saturating_sub(48), offset + 16);
        panic!("they differ at {offset:#x}:{}", run(&disassembler, &format!("-dr {range} ours.o theirs.o")));
    }
}

fn object_and_text<T: Target>(stream: &Stream<T>, syntax: Syntax) -> (Vec<u8>, Vec<u8>) {
    let mut module = Module::new();
    assert_eq!(SYMBOL_NAMES.map(|name| module.declarations.symbol(name)), SYMBOLS);
    let (symbol, signature) =
        (module.declarations.symbol("sample"), module.declarations.signature(&Signature::default()));
    module.declarations.symbols[symbol].linkage = Linkage::Export;
    let function = module.push_function(Function::new(symbol, signature));
    let (names, mut literals) = (Names::new(&module.declarations), Literals::default());
    (0..LITERAL_BYTES / 8).for_each(|word| _ = literals.word(word.into()));
    let (bytes, text) = emit::both_ways(stream, &module.functions[function], &literals, &names, syntax);
    let object = tinsmith_object::write_elf(&module, &T::DESCRIPTION, &[bytes]).unwrap();
    (object, tinsmith_object::write_assembly(&module, &T::DESCRIPTION, &names, &[text]))
}

/// The offset of the first byte or relocation in which two objects' code differs.
fn first_difference(ours: &[u8], theirs: &[u8]) -> Option<u64> {
    let [(our_code, our_relocations), (their_code, their_relocations)] = [ours, theirs].map(code_and_relocations);
    assert!(!our_code.is_empty());
    let length = our_code.len().max(their_code.len());
    let in_code = (0..length).find(|&offset| our_code.get(offset) != their_code.get(offset)).map(|it| it as u64);
    in_code.or_else(|| our_relocations.symmetric_difference(&their_relocations).next().map(|(offset, _)| *offset))
}

/// A relocation against a local symbol is described by the place that it leads to.
fn code_and_relocations(bytes: &[u8]) -> (&[u8], BTreeSet<(u64, String)>) {
    let file = object::File::parse(bytes).unwrap();
    let describe = |(offset, relocation): (u64, object::Relocation)| {
        let RelocationTarget::Symbol(index) = relocation.target() else { return (offset, format!("{relocation:?}")) };
        let symbol = file.symbol_by_index(index).unwrap();
        let section = symbol.section_index().filter(|_| symbol.is_local()).map(|it| file.section_by_index(it).unwrap());
        let name = section.map_or_else(|| symbol.name(), |section| section.name()).unwrap();
        (offset, format!("{:?} {name} {}", relocation.flags(), symbol.address() as i64 + relocation.addend()))
    };
    // For RISC-V, GNU as lists each branch to a label as well as filling it in.
    let is_for_linker = |(_, relocation): &(u64, object::Relocation)| {
        let branches = [elf::R_RISCV_BRANCH, elf::R_RISCV_JAL, elf::R_RISCV_RVC_BRANCH, elf::R_RISCV_RVC_JUMP];
        let is_branch = branches.map(|r_type| RelocationFlags::Elf { r_type }).contains(&relocation.flags());
        !is_branch || file.architecture() != object::Architecture::Riscv64
    };
    let (code, size) = (file.section_by_name(".text").unwrap(), file.symbol_by_name("sample").unwrap().size());
    (&code.data().unwrap()[..size as usize], code.relocations().filter(is_for_linker).map(describe).collect())
}
