//! The command line: QBE's flags, and ours beside them.

#[cfg(test)]
mod share;

use clap::{Args, Parser, Subcommand};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use tinsmith::options::{UnknownChoice, parse_cpu, parse_level, parse_syntax};
use tinsmith::{Cpu, Emit, Level, Linking, Options, RegisterAllocator, Syntax, Target};

/// Compiles QBE IL and Tinsmith IR to machine code.
#[derive(Parser)]
#[command(name = "tinsmith", version, args_override_self = true)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true, after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// The files of one module: `.tin` is Tinsmith IR, and anything else QBE IL.
    /// None, or `-`, is standard input. Objects and libraries go to the linker
    #[arg(value_name = "FILE", verbatim_doc_comment)]
    pub files: Vec<PathBuf>,
    /// Write to this file, and not to standard output. Its extension can choose the kind
    /// (.o, .a, .so, .tin, .dot, .html) or the target (.wasm, .js, .mjs)
    #[arg(short, long, value_name = "FILE", allow_hyphen_values = true, verbatim_doc_comment)]
    output: Option<PathBuf>,
    /// Compile for amd64_sysv, arm64, rv64, wasm32, js or a triple
    /// [default: this machine, which `-t '?'` prints]
    #[arg(short, long, value_parser = parse_target, verbatim_doc_comment)]
    pub target: Option<TargetChoice>,
    /// Write an object file, as `--emit obj` does
    #[arg(short = 'c', overrides_with = "emit")]
    object: bool,
    /// What to write: asm, obj, exe, static or shared (libraries), ir (optimized),
    /// dot (graphs) or html (a page of every pass) [default: asm]
    #[arg(long, value_name = "KIND", verbatim_doc_comment)]
    emit: Option<Emit>,
    /// The dialect of x86-64 assembly: att or intel [default: att]
    #[arg(long, value_parser = parse_syntax)]
    syntax: Option<Syntax>,
    /// Make code that links into a shared object
    #[arg(long)]
    pic: bool,
    /// Give each function a section, so that the linker can drop the unused ones
    #[arg(long)]
    function_sections: bool,
    #[command(flatten)]
    pub tuning: Tuning,
    /// Link with libNAME.so or libNAME.a
    #[arg(short, long = "library", value_name = "NAME", help_heading = LINKING)]
    libraries: Vec<OsString>,
    /// Look for libraries in this folder too
    #[arg(short = 'L', value_name = "FOLDER", help_heading = LINKING)]
    library_folders: Vec<PathBuf>,
    /// The C compiler that links [default: cc, or the target's cross GCC]
    #[arg(long, value_name = "PROGRAM", help_heading = LINKING)]
    linker: Option<PathBuf>,
    /// Pass an argument to it as it is, such as -static or -rdynamic
    #[arg(long = "link-arg", value_name = "ARG", allow_hyphen_values = true, help_heading = LINKING)]
    link_arguments: Vec<OsString>,
    /// Make thread-local data plain data, and atomic operations plain accesses
    #[arg(long, help_heading = WEB)]
    single_threaded: bool,
    /// The size of the shadow stack [default: 8 MiB more than the largest frame]
    #[arg(long, value_name = "BYTES", help_heading = WEB)]
    stack_size: Option<u32>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Compile in memory and run `main`, with no assembler or linker
    Run(RunArguments),
}

#[derive(Args)]
pub struct RunArguments {
    /// The files of one module: `.tin` is Tinsmith IR, and anything else QBE IL.
    /// None, or `-`, is standard input
    #[arg(value_name = "FILE", verbatim_doc_comment)]
    pub files: Vec<PathBuf>,
    /// Also look for symbols in libNAME.so, or in the library at a path
    #[arg(short, long = "library", value_name = "NAME")]
    pub libraries: Vec<String>,
    /// Interpret the IR as it is read, and stop at the first undefined operation
    #[arg(long, conflicts_with = "libraries")]
    pub interpret: bool,
    /// Name the functions in /tmp/perf-PID.map, for `perf report`
    #[arg(long, conflicts_with = "interpret")]
    pub perf_map: bool,
    /// The arguments of `main`
    #[arg(last = true, value_name = "ARGS")]
    pub arguments: Vec<OsString>,
    #[command(flatten)]
    pub tuning: Tuning,
}

/// The flags that shape the code, wherever it goes.
#[derive(Args)]
#[command(next_help_heading = "Code")]
pub struct Tuning {
    /// How hard to optimize: 0, 1, 2 or 3 [default: 2]
    #[arg(short = 'O', value_parser = parse_level)]
    level: Option<Level>,
    /// The instructions to allow: baseline, native, x86-64-v3, znver3... [default: baseline]
    #[arg(long, value_parser = parse_cpu)]
    cpu: Option<Cpu>,
    /// Fuse multiplications and additions of floats, which changes the rounding
    #[arg(long)]
    fp_contract: bool,
    /// Stop with a message at an undefined signed division or `no_wrap` operation
    #[arg(long)]
    checked: bool,
    /// As --checked, but call NAME(file, line, operation) there
    #[arg(long, value_name = "NAME")]
    checked_handler: Option<String>,
    /// Take the files as the whole program: only `main` stays visible to the linker
    #[arg(long)]
    whole_program: bool,
    /// Keep this export of a whole program visible too; repeat it for more
    #[arg(long, value_name = "NAME", requires = "whole_program")]
    keep_visible: Vec<String>,
    /// Assume nothing of `memcpy`, `sqrt` and their kin
    #[arg(long)]
    no_builtins: bool,
    /// The register allocator: linear or coloring [default: linear]
    #[arg(long, value_name = "KIND")]
    regalloc: Option<RegisterAllocator>,
    /// Compile on at most this many threads [default: all cores, within make's jobserver]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub jobs: Option<u16>,
    /// Write debug information; without locations in the input, it has the input's lines
    #[arg(short = 'g')]
    debug: bool,
    /// Keep no frame pointer unless a function needs one
    #[arg(long)]
    omit_frame_pointer: bool,
    /// Print the code on standard error after these stages: P input, A ABI lowering,
    /// M slot promotion, C simplification, K inlining, I legalization, R assembly
    #[arg(short, long, value_name = "LETTERS", verbatim_doc_comment, help_heading = DEBUGGING)]
    dump: Vec<String>,
    /// Show only this function in `--emit dot`, `--emit html` and -d; repeat it for more
    #[arg(long = "function", value_name = "NAME", help_heading = DEBUGGING)]
    functions: Vec<String>,
    /// Verify the IR after every pass, and each register allocation
    #[arg(long, help_heading = DEBUGGING)]
    verify: bool,
    /// Print the time of each pass on standard error
    #[arg(long, help_heading = DEBUGGING)]
    time_passes: bool,
    /// Print what the peephole pass did on standard error
    #[arg(long, help_heading = DEBUGGING)]
    stats: bool,
    /// Allocate at most this many registers of each class
    #[arg(long, value_name = "N", help_heading = DEBUGGING)]
    register_limit: Option<u8>,
    /// Stop rewriting after this many rewrites, and name the last on standard error
    #[arg(long, value_name = "N", help_heading = DEBUGGING)]
    rewrite_limit: Option<u64>,
}

const EXAMPLES: &str = "\
Examples:
  tinsmith run hello.ssa                     Compile in memory, and run
  tinsmith -o hello.s hello.ssa              Write assembly, as QBE does
  tinsmith -g --emit exe -o hello hello.ssa  Make a program that GDB can follow
  tinsmith -t arm64 -o hello.o hello.ssa     Write an object for another machine
  tinsmith -o hello.html hello.ssa           Show what each pass does";

const WEB: &str = "WebAssembly and JavaScript";
const LINKING: &str = "Linking an executable or a shared library";
const DEBUGGING: &str = "Looking into the compiler";

/// The value of `-t`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TargetChoice {
    PrintDefault,
    Use(Target),
}

fn parse_target(name: &str) -> Result<TargetChoice, UnknownChoice> {
    if name == "?" { Ok(TargetChoice::PrintDefault) } else { name.parse().map(TargetChoice::Use) }
}

impl Tuning {
    pub fn options(&self) -> Options {
        Options {
            level: self.level.unwrap_or(Options::default().level),
            cpu: self.cpu.unwrap_or_default(),
            fp_contract: self.fp_contract,
            checked: self.checked || self.checked_handler.is_some(),
            checked_handler: self.checked_handler.clone(),
            whole_program: self.whole_program,
            keep_visible: self.keep_visible.clone(),
            builtins: !self.no_builtins,
            register_allocator: self.regalloc.unwrap_or_default(),
            debug: self.debug,
            omit_frame_pointer: self.omit_frame_pointer,
            dump: self.dump.concat().to_ascii_uppercase(),
            functions: self.functions.clone(),
            verify: self.verify,
            time_passes: self.time_passes,
            statistics: self.stats,
            register_limit: self.register_limit,
            rewrite_limit: self.rewrite_limit,
            ..Options::default()
        }
    }
}

impl Arguments {
    /// The file to write, or none for standard output.
    pub fn output(&self) -> Option<&Path> {
        self.output.as_deref().filter(|&path| path != "-")
    }

    /// As in QBE, dumps take the place of the output unless `-o` asks for it.
    pub fn wants_output(&self) -> bool {
        self.output.is_some() || self.tuning.dump.is_empty()
    }

    pub fn options(&self) -> Options {
        let inferred = match self.output().and_then(Path::extension) {
            _ if self.object => Emit::Object,
            Some(extension) if extension == "o" => Emit::Object,
            Some(extension) if extension == "a" => Emit::StaticLibrary,
            _ if self.output().is_some_and(is_shared_library) => Emit::SharedLibrary,
            Some(extension) if extension == "tin" => Emit::Ir,
            Some(extension) if extension == "dot" => Emit::Dot,
            Some(extension) if extension == "html" => Emit::Html,
            _ => Emit::Assembly,
        };
        let target = match (self.target, self.output().and_then(Path::extension)) {
            (Some(TargetChoice::Use(target)), _) => target,
            (_, Some(extension)) if extension == "wasm" => Target::Wasm32,
            (_, Some(extension)) if extension == "js" || extension == "mjs" => Target::Js,
            _ => Target::default(),
        };
        let (emit, syntax) = (self.emit.unwrap_or(inferred), self.syntax.unwrap_or_default());
        let linking = Linking {
            files: self.files.iter().filter(|file| is_for_linker(file, emit)).cloned().collect(),
            libraries: self.libraries.clone(),
            library_folders: self.library_folders.clone(),
            linker: self.linker.clone(),
            arguments: self.link_arguments.clone(),
        };
        let Self { pic, function_sections, single_threaded, stack_size, .. } = *self;
        Options {
            target,
            emit,
            syntax,
            pic,
            function_sections,
            linking,
            single_threaded,
            stack_size,
            ..self.tuning.options()
        }
    }

    /// The files that make the module. With no file of any kind, that is standard input.
    pub fn sources(&self, emit: Emit) -> Vec<PathBuf> {
        or_standard_input(&self.files).into_iter().filter(|file| !is_for_linker(file, emit)).collect()
    }
}

impl RunArguments {
    /// The files that make the module.
    pub fn sources(&self) -> Vec<PathBuf> {
        or_standard_input(&self.files)
    }
}

fn or_standard_input(files: &[PathBuf]) -> Vec<PathBuf> {
    if files.is_empty() { vec!["-".into()] } else { files.into() }
}

/// Whether a file is named as `libz.so` or `libz.so.1.3` is.
fn is_shared_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_version = |version: &str| version.split('.').skip(1).all(|part| part.parse::<u32>().is_ok());
    name.rsplit_once(".so").is_some_and(|(_, rest)| (rest.is_empty() || rest.starts_with('.')) && is_version(rest))
}

fn is_for_linker(path: &Path, emit: Emit) -> bool {
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("o" | "a") => true,
        Some("c" | "s" | "S") => matches!(emit, Emit::Executable | Emit::StaticLibrary | Emit::SharedLibrary),
        _ => is_shared_library(path),
    }
}
