//! The names of each option's choices, as a command line gives them.

use super::{Cpu, Emit, Level, RegisterAllocator, Syntax, Target};
use std::fmt;
use std::str::FromStr;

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
