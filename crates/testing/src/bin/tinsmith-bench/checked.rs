//! Builds a program in the ways that show what checked arithmetic costs.
//!
//! QBE IL does not say which additions are signed, so a run finds the 32-bit ones that never overflow. They include all
//! that are signed in the C source, and are marked `no_wrap`.

use crate::Result;
use crate::corpus::{self, Program};
use crate::meter::Meter;
use std::path::{Path, PathBuf};
use std::process::Command;
use tinsmith::{Editor, Emit, Flags, FunctionId, Linking, Module, Node, Opcode, Options, Source, Type, Value, text};

pub const COLUMNS: [&str; 4] = ["IL", "IL checked", "Signed", "Signed checked"];

/// An executable for each of [`COLUMNS`]. The last two are right for a run with this `argument`.
pub fn build(program: &Program, argument: Option<&str>, work: &Path) -> Result<Vec<PathBuf>> {
    let sources = program.il.iter().map(|path| Ok(Source::new(path.display().to_string(), corpus::read(path)?)));
    let plain = tinsmith::read_with_lines(sources.collect::<Result<Vec<_>>>()?)?;
    let (mut signed, sites) = (plain.clone(), candidates(&plain));
    let recorder = link(recording(plain.clone(), &sites)?, false, work.join("recorder"))?;
    let output = Meter::Time.read(Command::new(recorder).args(argument), work)?.output;
    let has_wrapped =
        &output[output.windows(MARK.len()).position(|bytes| bytes == MARK.as_bytes()).ok_or("no record")?..];
    for (&(id, inst, _), _) in sites.iter().zip(&has_wrapped[MARK.len()..]).filter(|(_, wrapped)| **wrapped == 0) {
        signed.functions[id][inst].flags = Flags::NO_WRAP;
    }
    let ways = [(&plain, false), (&plain, true), (&signed, false), (&signed, true)];
    ways.into_iter()
        .zip(COLUMNS)
        .map(|((module, checked), name)| link(module.clone(), checked, work.join(name)))
        .collect()
}

/// Where the record starts in a recorder's output.
const MARK: &str = "<wrapped>";

/// An instruction, with its test for a signed overflow.
type Site = (FunctionId, Value, Opcode);

fn candidates(module: &Module) -> Vec<Site> {
    let tests = [Opcode::SaddOverflows, Opcode::SsubOverflows, Opcode::SmulOverflows];
    let mut sites = Vec::new();
    for (id, function) in module.functions.entries() {
        let insts =
            function.blocks().flat_map(|block| function.insts(block)).filter(|&inst| function.ty(inst) == Type::I32);
        let test_of = |inst| tests.into_iter().find(|test| test.tested() == Some(function[inst].op));
        sites.extend(insts.filter_map(|inst| Some((id, inst, test_of(inst)?))));
    }
    sites
}

/// The module with a byte for each site, which an overflow sets and which it prints at its end.
fn recording(mut module: Module, sites: &[Site]) -> Result<Module> {
    let (count, size) = (sites.len(), MARK.len() + sites.len());
    let recorder = format!(
        "declare function write(i32, ptr, i64) -> i64
        export data recorder.bytes {{ \"{MARK}\", zeros {count} }}
        data at_exit [section(\".fini_array\")] {{ ptr @print }}
        function print() {{\ncall @write(1, @recorder.bytes, {size})\nreturn\n}}"
    );
    module.link(text::parse(recorder.as_bytes())?)?;
    let bytes = module.declarations.symbol("recorder.bytes");
    for (&(id, inst, test), offset) in sites.iter().zip(MARK.len() as i32..) {
        let (node, mut editor) = (module.functions[id][inst], Editor::before(&mut module.functions[id], inst));
        let address = editor.function.intern(Node::symbol_addr(Type::I64, bytes, offset));
        let overflows = editor.insert(Node::new(test, Type::I32, node.operands()));
        let (new, old) = (editor.unary(Opcode::Trunc, Type::I8, overflows), editor.load(Type::I8, address, 0));
        let either = editor.binary(Opcode::Or, old, new);
        editor.store(address, 0, either);
    }
    Ok(module)
}

fn link(module: Module, checked: bool, path: PathBuf) -> Result<PathBuf> {
    let linking = Linking { libraries: vec!["m".into()], ..Linking::default() };
    tinsmith::compile(module, &Options { emit: Emit::Executable, checked, linking, ..Options::default() })?
        .save(&path)?;
    Ok(path)
}
