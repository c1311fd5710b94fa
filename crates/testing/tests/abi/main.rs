//! Calls between Tinsmith's code and the C compiler's, in both directions, with generated signatures.
//!
//! `ABI_SEEDS="$(seq 20)"` tries other suites.

mod c_side;
mod il_side;
mod signatures;
mod tin_side;

use signatures::Suite;
use std::{env, fs};
use tempfile::TempDir;
use tinsmith::{Emit, Level, Options, Source, Target};
use tinsmith_testing::{Toolchain, output_of, runnable_targets};

const SIGNATURES_IN_SUITE: usize = 150;
const MOST_REPORTS: usize = 4;

/// What goes wrong, in words.
fn faults(suite: &Suite, target: Target) -> String {
    let (directory, toolchain) = (TempDir::new().unwrap(), Toolchain::of(target));
    let compile_c = |args: &str| output_of(toolchain.compiler().args(args.split(' ')).current_dir(&directory)).unwrap();
    fs::write(directory.path().join("c.c"), c_side::source(suite)).unwrap();
    compile_c("-O1 -fno-strict-aliasing -w -c c.c");
    let source = match suite.is_wide {
        true => Source::new("il.tin", tin_side::source(suite)),
        false => Source::new("il.ssa", il_side::source(suite)),
    };
    let module = tinsmith::read([source]).unwrap();
    let mut faults = String::new();
    for (level, pic) in [(Level::O0, false), (Level::O2, false), (Level::O2, true)] {
        let options = Options {
            target,
            level,
            pic,
            omit_frame_pointer: pic,
            emit: Emit::Object,
            verify: true,
            ..Options::default()
        };
        fs::write(directory.path().join("il.o"), tinsmith::compile(module.clone(), &options).unwrap().bytes).unwrap();
        compile_c("c.o il.o -o suite");
        let output = toolchain.launcher(&[], &directory.path().join("suite")).output().unwrap();
        for line in String::from_utf8_lossy(&output.stdout).lines().take(MOST_REPORTS) {
            let index: usize = line.split(' ').next().unwrap().parse().unwrap();
            faults +=
                &format!("{target} {level:?}, signature {line}\n  {}", il_side::call(&suite.signatures[index], index));
        }
        if !output.status.success() {
            faults += &format!("{target} {level:?} ends with {}\n", output.status);
        }
    }
    faults
}

fn assert_suites_agree(signature_count: usize, is_wide: bool) {
    let targets = runnable_targets("the ABI test");
    let seeds = env::var("ABI_SEEDS").unwrap_or("0".into());
    for seed in seeds.split_whitespace().map(|seed| seed.parse().expect("ABI_SEEDS holds numbers")) {
        let suite = Suite::generate(seed, signature_count, is_wide);
        let faults: String = targets.iter().map(|&target| faults(&suite, target)).collect();
        assert!(faults.is_empty(), "seed {seed}\n{}{faults}", il_side::definitions(&suite));
    }
}

#[test]
fn calls_agree_with_the_c_compiler() {
    assert_suites_agree(SIGNATURES_IN_SUITE, false);
}

#[test]
fn calls_with_int128_agree_with_the_c_compiler() {
    assert_suites_agree(SIGNATURES_IN_SUITE / 2, true);
}
