//! Times programs in Node: our WebAssembly and JavaScript, and Clang's WebAssembly.

use crate::bench::medians;
use crate::contender::{Contender, Family};
use crate::corpus::{self, Program};
use crate::meter::Meter;
use crate::table::Table;
use crate::{Arguments, Result};
use std::path::{Path, PathBuf, absolute};
use std::process::Command;
use tinsmith::Target;
use tinsmith_testing::{Node, output_of};

/// Other programs need more of the C library than the host has.
const USUAL_PROGRAM: &str = "numeric";

pub fn run_costs(corpus: &Path, arguments: &Arguments, work: &Path) -> Result<Table> {
    let only = if arguments.only.is_empty() { &[USUAL_PROGRAM.into()] } else { &arguments.only[..] };
    let (contenders, mut node) = (arguments.tools.web_contenders()?, Node::new()?);
    node.seconds = 3600;
    let columns: Vec<&Contender> = contenders.iter().collect();
    let mut table = Table::new("ms", columns.iter().map(|contender| contender.name));
    for program in corpus::programs(&absolute(corpus)?, Target::X64, only)? {
        let expected = String::from_utf8(corpus::read(&program.folder.join("full.out"))?)?;
        let measure = |contender: &Contender| {
            let reading = Meter::Time.read(&node.host(&[build(&program, contender, work)?]), work)?;
            match &Node::behaviours(&reading.output)[..] {
                [ran] if ran.status == Ok(0) && ran.output == expected => {}
                ran => return Err(format!("the output is wrong: {ran:?}").into()),
            }
            Ok(reading.cost - Meter::Time.read(&node.host(&[] as &[&Path]), work)?.cost)
        };
        table.rows.push((program.name.clone(), medians(&program.name, &columns, arguments.runs, measure)?));
    }
    Ok(table.comparing(&[("wasm32", "Clang"), ("wasm32", "Clang with SIMD"), ("js", "wasm32")]))
}

/// Builds a program, unless that has been done.
fn build(program: &Program, contender: &Contender, work: &Path) -> Result<PathBuf> {
    let extension = Node::extension(if contender.writes_text { Target::Js } else { Target::Wasm32 });
    let module = work.join(format!("{}-{}.{extension}", program.name, contender.name));
    if !module.exists() {
        let sources = if contender.family == Family::Tinsmith { &program.il } else { &program.c };
        output_of(
            Command::new(&contender.executable).args(contender.flags.split(' ')).args(sources).arg("-o").arg(&module),
        )?;
    }
    Ok(module)
}
