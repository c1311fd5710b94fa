//! Finds the programs of a corpus, and their files.

use crate::Result;
use std::fs;
use std::path::{Path, PathBuf};
use tinsmith::Target;

/// A program, as IL and as the C that the IL came from.
pub struct Program {
    pub name: String,
    pub folder: PathBuf,
    pub il: Vec<PathBuf>,
    pub c: Vec<PathBuf>,
}

/// The folders that have IL for the target. Unless `only` is empty, it names them.
pub fn programs(corpus: &Path, target: Target, only: &[String]) -> Result<Vec<Program>> {
    let mut programs = Vec::new();
    for folder in entries(corpus)? {
        let (name, il, c) = (name_of(&folder), folder.join(target.to_string()), folder.join("c"));
        if il.is_dir() && (only.is_empty() || only.contains(&name)) {
            let c = if c.is_dir() { files(&c, &["c"])? } else { Vec::new() };
            programs.push(Program { name, il: files(&il, &["ssa"])?, c, folder });
        }
    }
    match only.iter().find(|&name| programs.iter().all(|program| program.name != *name)) {
        Some(name) => Err(format!("`{}` has no program `{name}` for {target}", corpus.display()).into()),
        None if programs.is_empty() => Err(format!("`{}` has no programs for {target}", corpus.display()).into()),
        None => Ok(programs),
    }
}

/// The files of a folder that have one of some extensions, in order.
pub fn files(folder: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>> {
    Ok(entries(folder)?.into_iter().filter(|path| extensions.iter().any(|each| has_extension(path, each))).collect())
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listing = fs::read_dir(folder).map_err(|error| format!("cannot read `{}`: {error}", folder.display()))?;
    let mut paths = listing.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

pub fn name_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().display().to_string()
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    Ok(fs::read(path).map_err(|error| format!("cannot read `{}`: {error}", path.display()))?)
}
