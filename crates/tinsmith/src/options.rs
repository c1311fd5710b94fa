//! The choices that a compile takes, and their names on a command line.

use crate::Linking;
use std::fmt;
use std::str::FromStr;
pub use tinsmith_machine::{Cpu, Syntax};
pub use tinsmith_opt::Level;

/// How to compile a module. The default is `-O2` assembly for the default target, on one thread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// How hard to optimize.
    pub level: Level,
    /// The machine to compile for.
    pub target: Target,
    /// What to produce.
    pub emit: Emit,
    /// The dialect of x86-64 assembly text.
    pub syntax: Syntax,
    /// Whether the code must link into a shared object. It always links as a position-independent executable.
    pub pic: bool,
    /// Whether to write DWARF 5 for a debugger. The code is the same either way.
    pub debug: bool,
    /// Whether code that is compiled into this process is named in `/tmp/perf-PID.map`, for `perf report`.
    pub perf_map: bool,
    /// Whether each function has a section of its own, so that the linker can drop those that nothing uses.
    pub function_sections: bool,
    /// What else goes into an executable or a library.
    pub linking: Linking,
    /// The optional instructions that the code may use.
    pub cpu: Cpu,
    /// Whether a `fmul` and the `fadd` or `fsub` that uses it may become one operation, which rounds only once.
    pub fp_contract: bool,
    /// Whether every signed operation that would be undefined calls a handler. See
    /// [`guard_arithmetic`](crate::guard_arithmetic).
    pub checked: bool,
    /// The function that [`Self::checked`] code calls, in place of one that prints and aborts.
    pub checked_handler: Option<String>,
    /// Whether the module is the whole program, so that only `main` and [`Self::keep_visible`] stay exported.
    pub whole_program: bool,
    /// The exports of a whole program that other code uses, besides `main`.
    pub keep_visible: Vec<String>,
    /// Whether calls to undefined `memcpy`, `sqrt` and their kin mean what they do in C.
    pub builtins: bool,
    /// Whether a call just before a `return` may become a jump from `-O2` on. Without this, each call that is not
    /// inlined takes stack, so endless recursion overflows it. A `tail_call` is always a jump.
    pub sibling_calls: bool,
    /// For WebAssembly and JavaScript: whether thread-local data is plain data, and atomic operations are plain
    /// accesses. Otherwise both are refused.
    pub single_threaded: bool,
    /// For WebAssembly and JavaScript: the bytes of the shadow stack. The default is 8 MiB more than the largest frame.
    pub stack_size: Option<u32>,
    /// How values get their registers.
    pub register_allocator: RegisterAllocator,
    /// The most threads to compile on. The output does not depend on it.
    pub threads: usize,
    /// Whether to verify the IR after every pass, and each register allocation symbolically.
    pub verify: bool,
    /// Whether functions that call may do without a frame pointer.
    pub omit_frame_pointer: bool,
    /// Allocates at most this many registers of each class, to put the allocator under pressure in tests.
    pub register_limit: Option<u8>,
    /// Stops rewriting after this many rewrites, to bisect to the one that breaks a program.
    pub rewrite_limit: Option<u64>,
    /// The stages to print in [`Output::dumps`](crate::Output::dumps): capital letters, as for QBE's `-d`.
    pub dump: String,
    /// The functions to show in graphs, pages and dumps. If it is empty, all are shown.
    pub functions: Vec<String>,
    /// Whether to fill [`Output::pass_times`](crate::Output::pass_times).
    pub time_passes: bool,
    /// Whether to fill [`Output::statistics`](crate::Output::statistics).
    pub statistics: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            level: Level::default(),
            target: Target::default(),
            emit: Emit::default(),
            syntax: Syntax::default(),
            pic: false,
            debug: false,
            perf_map: false,
            function_sections: false,
            linking: Linking::default(),
            cpu: Cpu::default(),
            fp_contract: false,
            checked: false,
            checked_handler: None,
            whole_program: false,
            keep_visible: Vec::new(),
            builtins: true,
            sibling_calls: true,
            single_threaded: false,
            stack_size: None,
            register_allocator: RegisterAllocator::default(),
            threads: 1,
            verify: false,
            omit_frame_pointer: false,
            register_limit: None,
            rewrite_limit: None,
            dump: String::new(),
            functions: Vec::new(),
            time_passes: false,
            statistics: false,
        }
    }
}

impl Options {
    /// Whether the output is other than text.
    pub fn gives_binary(&self) -> bool {
        self.emit.is_binary() || (self.target, self.emit) == (Target::Wasm32, Emit::Assembly)
    }

    /// The default, but with every optional instruction of the processor that this runs on.
    pub fn for_host() -> Self {
        Self { cpu: host_cpu(), ..Self::default() }
    }

    /// Whether [`Self::functions`] chooses this one.
    pub(crate) fn shows(&self, function: &str) -> bool {
        self.functions.is_empty() || self.functions.iter().any(|chosen| chosen == function)
    }
}

/// An instruction set with its calling convention and object format, or a language of the web.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// x86-64 with the System V convention and ELF.
    X64,
    /// AArch64 with the AAPCS64 convention and ELF.
    Arm64,
    /// RV64GC with the LP64D convention and ELF.
    Rv64,
    /// WebAssembly with 32-bit memory. [`Emit::Assembly`] and [`Emit::Object`] both give a whole binary module.
    ///
    /// ```
    /// use tinsmith::{Options, Source, Target};
    ///
    /// let module = tinsmith::read([Source::new("one.tin", "export function one() -> i32 {\n return 1\n}")])?;
    /// let output = tinsmith::compile(module, &Options { target: Target::Wasm32, ..Options::default() })?;
    /// assert!(output.bytes.starts_with(b"\0asm"));
    /// # Ok::<(), tinsmith::Error>(())
    /// ```
    Wasm32,
    /// JavaScript. [`Emit::Assembly`] gives an ES module.
    Js,
}

/// What a compile produces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Emit {
    /// Text for GNU as.
    #[default]
    Assembly,
    /// A relocatable object file.
    Object,
    /// A program, linked by the target's C compiler.
    Executable,
    /// An archive of the object and of [`Linking::files`], with an index of their symbols.
    StaticLibrary,
    /// A shared object, linked by the target's C compiler. It implies [`Options::pic`].
    SharedLibrary,
    /// The optimized module in the `.tin` text form.
    Ir,
    /// The optimized functions' control-flow graphs, for Graphviz.
    Dot,
    /// A web page that follows each function from input to assembly.
    Html,
}

impl Emit {
    /// Whether the output is other than text.
    pub fn is_binary(self) -> bool {
        matches!(self, Self::Object | Self::Executable | Self::StaticLibrary | Self::SharedLibrary)
    }
}

/// A way to give values their registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RegisterAllocator {
    /// A linear scan that splits lifetimes around loops.
    #[default]
    Linear,
    /// Chaitin and Briggs's graph coloring.
    Coloring,
}

/// A name that stands for none of an option's choices.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("Tinsmith has no {option} `{name}`; the choices are {choices}")]
pub struct UnknownChoice {
    option: &'static str,
    name: String,
    choices: String,
}

fn choose<T: Copy>(option: &'static str, name: &str, choices: &[(&str, T)]) -> Result<T, UnknownChoice> {
    choices.iter().find(|(known, _)| *known == name).map(|&(_, choice)| choice).ok_or_else(|| {
        let choices = choices.iter().map(|&(known, _)| known).collect::<Vec<_>>().join(", ");
        UnknownChoice { option, name: name.into(), choices }
    })
}

/// `0` to `3`.
pub fn parse_level(name: &str) -> Result<Level, UnknownChoice> {
    choose("optimization level", name, &[("0", Level::O0), ("1", Level::O1), ("2", Level::O2), ("3", Level::O3)])
}

/// `att` or `intel`.
pub fn parse_syntax(name: &str) -> Result<Syntax, UnknownChoice> {
    choose("syntax", name, &[("att", Syntax::Att), ("intel", Syntax::Intel)])
}

/// `baseline`, `native`, a level such as `x86-64-v3`, or a processor's name in GCC and LLVM.
pub fn parse_cpu(name: &str) -> Result<Cpu, UnknownChoice> {
    let baseline = Cpu::default();
    let core2 = Cpu { ssse3: true, ..baseline };
    let penryn = Cpu { sse41: true, ..core2 };
    let version2 = Cpu { sse42: true, popcnt: true, ..penryn };
    let version3 = Cpu { lzcnt: true, bmi1: true, bmi2: true, avx2: true, fma: true, ..version2 };
    let families = [
        ("baseline generic x86-64 k8", baseline),
        ("core2", core2),
        ("penryn", penryn),
        ("native", if name == "native" { host_cpu() } else { baseline }),
        ("x86-64-v2 nehalem westmere sandybridge ivybridge silvermont goldmont tremont", version2),
        ("x86-64-v3 x86-64-v4 haswell broadwell skylake skylake-avx512 cascadelake", version3),
        ("icelake-client icelake-server tigerlake alderlake raptorlake meteorlake sapphirerapids", version3),
        ("znver1 znver2 znver3 znver4 znver5", version3),
    ];
    let choices = families.into_iter().flat_map(|(names, cpu)| names.split(' ').map(move |name| (name, cpu)));
    choose("CPU", name, &choices.collect::<Vec<_>>())
}

/// The optional instructions of the processor that this runs on.
pub fn host_cpu() -> Cpu {
    #[cfg(target_arch = "x86_64")]
    return Cpu {
        ssse3: is_x86_feature_detected!("ssse3"),
        sse41: is_x86_feature_detected!("sse4.1"),
        sse42: is_x86_feature_detected!("sse4.2"),
        popcnt: is_x86_feature_detected!("popcnt"),
        lzcnt: is_x86_feature_detected!("lzcnt"),
        bmi1: is_x86_feature_detected!("bmi1"),
        bmi2: is_x86_feature_detected!("bmi2"),
        avx2: is_x86_feature_detected!("avx2"),
        fma: is_x86_feature_detected!("fma"),
    };
    #[cfg(not(target_arch = "x86_64"))]
    Cpu::default()
}

impl FromStr for RegisterAllocator {
    type Err = UnknownChoice;

    fn from_str(name: &str) -> Result<Self, UnknownChoice> {
        choose("register allocator", name, &[("linear", Self::Linear), ("coloring", Self::Coloring)])
    }
}

impl FromStr for Emit {
    type Err = UnknownChoice;

    fn from_str(name: &str) -> Result<Self, UnknownChoice> {
        choose(
            "kind of output",
            name,
            &[
                ("asm", Self::Assembly),
                ("obj", Self::Object),
                ("exe", Self::Executable),
                ("static", Self::StaticLibrary),
                ("shared", Self::SharedLibrary),
                ("ir", Self::Ir),
                ("dot", Self::Dot),
                ("html", Self::Html),
            ],
        )
    }
}

impl Target {
    /// Each target with its name, which for a machine is QBE's.
    const NAMES: [(&str, Self); 5] = [
        ("amd64_sysv", Self::X64),
        ("arm64", Self::Arm64),
        ("rv64", Self::Rv64),
        ("wasm32", Self::Wasm32),
        ("js", Self::Js),
    ];

    /// Every target that [is a machine](Self::is_machine).
    pub fn all() -> impl Iterator<Item = Self> {
        Self::NAMES.into_iter().map(|(_, target)| target).filter(|target| target.is_machine())
    }

    /// Whether it is a processor, and not WebAssembly or JavaScript.
    pub fn is_machine(self) -> bool {
        !matches!(self, Self::Wasm32 | Self::Js)
    }

    /// The target of a triple such as `x86_64-unknown-linux-gnu`.
    fn from_triple(triple: &str) -> Option<Self> {
        /// Vendors, systems and environments that use ELF and the architecture's usual 64-bit convention.
        const USUAL: [&str; 14] = [
            "unknown",
            "pc",
            "redhat",
            "suse",
            "alpine",
            "none",
            "elf",
            "linux",
            "gnu",
            "musl",
            "freebsd",
            "netbsd",
            "openbsd",
            "dragonfly",
        ];
        let mut parts = triple.split('-');
        let target = match parts.next()? {
            "x86_64" | "amd64" => Self::X64,
            "aarch64" | "arm64" => Self::Arm64,
            "riscv64" | "riscv64gc" => Self::Rv64,
            "wasm32" => return parts.all(|part| part == "unknown" || part == "none").then_some(Self::Wasm32),
            _ => return None,
        };
        let is_version = |character: char| character.is_ascii_digit() || character == '.';
        parts.all(|part| USUAL.contains(&part.trim_end_matches(is_version))).then_some(target)
    }
}

impl Default for Target {
    /// The machine that this runs on, or x86-64 if that is not a target.
    fn default() -> Self {
        std::env::consts::ARCH.parse().unwrap_or(Self::X64)
    }
}

impl FromStr for Target {
    type Err = UnknownChoice;

    /// Takes QBE's name for a target, or a triple.
    fn from_str(name: &str) -> Result<Self, UnknownChoice> {
        Self::from_triple(name).map_or_else(|| choose("target", name, &Self::NAMES), Ok)
    }
}

impl fmt::Display for Target {
    /// Writes QBE's name for the target.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize].0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_have_qbe_names_and_triples() {
        for name in ["amd64_sysv", "x86_64", "x86_64-linux-gnu", "x86_64-unknown-linux-musl", "amd64-pc-freebsd14.1"] {
            assert_eq!(name.parse(), Ok(Target::X64), "{name}");
        }
        for name in ["arm64", "aarch64", "aarch64-linux-gnu", "aarch64-unknown-linux-musl"] {
            assert_eq!(name.parse(), Ok(Target::Arm64), "{name}");
        }
        for name in ["rv64", "riscv64-linux-gnu", "riscv64gc-unknown-linux-musl"] {
            assert_eq!(name.parse(), Ok(Target::Rv64), "{name}");
        }
        for name in ["", "amd64_apple", "x86_64-apple-darwin", "x86_64-pc-windows-gnu", "x86_64-linux-gnux32", "mips"] {
            assert!(name.parse::<Target>().unwrap_err().to_string().contains("amd64_sysv"), "{name}");
        }
        assert!(Target::NAMES.iter().all(|(name, target)| target.to_string() == *name));
    }

    #[test]
    fn processors_are_sets_of_features() {
        assert_eq!(parse_cpu("baseline"), Ok(Cpu::default()));
        let version2 = Cpu { ssse3: true, sse41: true, sse42: true, popcnt: true, ..Cpu::default() };
        assert_eq!(parse_cpu("x86-64-v2"), Ok(version2));
        assert_eq!(parse_cpu("znver3"), parse_cpu("x86-64-v3"));
        assert_eq!(parse_cpu("native"), Ok(host_cpu()));
        assert!(parse_cpu("z80").is_err());
    }
}
