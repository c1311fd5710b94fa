//! WebAssembly and JavaScript, run in Node.

mod extremes;
mod hosts;
mod programs;

use std::fs;
use tinsmith::{Level, Options, Source, Target};
use tinsmith_testing::{Checker, Node, Trial, output_of, web_targets};

fn compile(name: &str, text: &str, options: &Options) -> Result<Vec<u8>, tinsmith::Error> {
    Ok(tinsmith::compile(tinsmith::read([Source::new(name, text)])?, options)?.bytes)
}

/// Checks the trials as WebAssembly and as JavaScript.
fn assert_all_pass(test: &str, trials: impl Fn(Target) -> Vec<Trial>) {
    for target in web_targets(test) {
        Checker::assert_all_pass(target, trials(target));
    }
}

/// Runs a script against a program on both targets, at `-O0` and `-O2`. It has `assert`, `isWasm`, and `load(env)`,
/// which gives the exports. `reason(m, run)` is the code with which `run` traps.
fn assert_script_passes(name: &str, program: &str, script: &str) {
    for target in web_targets(name) {
        let (folder, node) = (tempfile::tempdir().unwrap(), Node::new().unwrap());
        let (module, path) =
            (folder.path().join(format!("m.{}", Node::extension(target))), folder.path().join("test.mjs"));
        let prelude = match target {
            Target::Wasm32 => {
                "const isWasm = true, bytes = readFileSync(new URL('m.wasm', import.meta.url));
                 const load = (env) => new WebAssembly.Instance(new WebAssembly.Module(bytes), { env }).exports;"
            }
            _ => {
                "import * as namespace from './m.mjs';
                 const isWasm = false, load = (env) => (namespace.__link?.({ env }), namespace);"
            }
        };
        let common = "import assert from 'node:assert/strict';
            import { readFileSync } from 'node:fs';
            function reason(m, run) {
              try { run(); } catch (error) { return error instanceof WebAssembly.RuntimeError ? m.__trap_code.value : error.code; }
            }";
        fs::write(&path, [common, prelude, script].join("\n")).unwrap();
        for level in [Level::O0, Level::O2] {
            let options = Options { target, level, verify: true, ..Options::default() };
            fs::write(&module, compile(name, program, &options).unwrap_or_else(|error| panic!("{error}"))).unwrap();
            output_of(&mut node.command(&path)).unwrap_or_else(|error| panic!("{target} at {level:?}: {error}"));
        }
    }
}
