//! Makes trials of the programs in a folder, whose right output is in files beside them.

use crate::{Behaviour, Trial, Way};
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use tinsmith::Source;

/// The sources of a program, and the file that holds what it prints.
pub struct Case {
    sources: Vec<PathBuf>,
    output: PathBuf,
}

/// The programs of a folder, by name. Each `NAME.ssa` or `NAME.tin` beside a `NAME.out` is one. So is a folder of the
/// corpus, with `amd64_sysv/*.ssa`: it prints `full.out`, or with an argument such as `quick` the file of that name.
pub fn cases_in(folder: &Path, argument: Option<&str>) -> Result<Vec<Case>, Box<dyn Error>> {
    let sources_in = |folder: &Path| -> Result<Vec<PathBuf>, Box<dyn Error>> {
        let entries = fs::read_dir(folder).map_err(|error| format!("cannot read `{}`: {error}", folder.display()))?;
        let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "ssa" || extension == "tin"));
        paths.sort();
        Ok(paths)
    };
    let whole = folder.join("amd64_sysv");
    if whole.is_dir() {
        let output = folder.join(format!("{}.out", argument.unwrap_or("full")));
        return Ok(vec![Case { sources: sources_in(&whole)?, output }]);
    }
    let case = |source: PathBuf| Case { output: source.with_extension("out"), sources: vec![source] };
    let cases: Vec<Case> = sources_in(folder)?.into_iter().map(case).filter(|case| case.output.exists()).collect();
    if cases.is_empty() {
        Err(format!("`{}` holds no program with its output", folder.display()).into())
    } else {
        Ok(cases)
    }
}

impl Case {
    /// Reads the files. The program has to exit with 0.
    pub fn trial(&self, ways: Vec<Way>) -> Result<Trial, Box<dyn Error>> {
        let read =
            |path: &PathBuf| fs::read(path).map_err(|error| format!("cannot read `{}`: {error}", path.display()));
        let sources = self.sources.iter().map(|path| Ok(Source::new(path.display().to_string(), read(path)?)));
        let module = tinsmith::read(sources.collect::<Result<Vec<_>, String>>()?)?;
        let expected = Behaviour { output: String::from_utf8_lossy(&read(&self.output)?).into(), status: Ok(0) };
        Ok(Trial { name: self.output.display().to_string(), module, expected, ways })
    }
}
