//! Runs the commands that a page of the manual shows.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use tinsmith_target_testing::is_installed;

/// The marks of a script that builds or installs packages, or has a placeholder for something of the reader's.
const OUT_OF_REACH: [&str; 7] = ["cargo", "pip", "install", "valgrind", "CORPUS", "FOLDER", "OPTIONS"];

/// The programs that a machine with only Rust and its linker lacks.
const TOOLS: [&str; 2] = ["gdb", "node"];

/// Each fenced block of a Markdown text, with its language.
pub fn code_blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

/// Follows a page in a folder, with the folder of `binary` on the path, and returns how many scripts ran.
///
/// A block whose first line is a comment with a file's name is written to that file. An `sh` block must succeed, unless
/// it has a word of `OUT_OF_REACH`. In a `console` block, each line that starts with `$` must print the lines after it,
/// where `...` stands for any text and a space for a tab too.
///
/// # Panics
/// If a command fails or prints something else.
pub fn follow_transcript(page: &str, folder: &Path, binary: &Path) -> usize {
    let path = format!("{}:{}", binary.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut count = 0;
    let mut run = |script: &str| {
        let tools = TOOLS.into_iter().filter(|tool| has_word(script, tool));
        is_installed("a command of the manual", tools).then(|| {
            count += 1;
            let mut shell = Command::new("bash");
            shell.args(["-c", &format!("exec 2>&1; {script}")]).current_dir(folder).env("PATH", &path);
            let output = shell.stdin(Stdio::null()).output().unwrap();
            (output.status, String::from_utf8_lossy(&output.stdout).replace('\t', " "))
        })
    };
    for (language, text) in code_blocks(page) {
        if let Some(name) = file_name(text) {
            fs::write(folder.join(name), text).unwrap();
        }
        if language == "sh" && !OUT_OF_REACH.iter().any(|word| has_word(text, word)) {
            // `set -e` alone would overlook a failure before `&&`.
            if let Some((status, found)) = run(&format!("set -eo pipefail\n{}", text.replace(" && ", "; "))) {
                assert!(status.success(), "{text}\n{found}");
            }
        }
        for step in format!("\n{text}").split("\n$ ").skip(1).filter(|_| language == "console") {
            let (command, wanted) = step.split_once('\n').unwrap_or((step, ""));
            if let Some((_, found)) = run(command) {
                assert!(matches(found.trim(), wanted.trim()), "$ {command}\n{found}");
            }
        }
    }
    count
}

fn has_word(script: &str, word: &str) -> bool {
    script.split(|character: char| !character.is_alphanumeric()).any(|each| each == word)
}

fn file_name(block: &str) -> Option<&str> {
    let name = block.lines().next()?.strip_prefix(['/', '#', '{'])?.trim_matches(['/', '}', ' ']);
    (name.contains('.') && !name.contains([' ', '/'])).then_some(name)
}

fn matches(text: &str, pattern: &str) -> bool {
    let Some((first, others)) = pattern.split_once("...") else { return text == pattern };
    let (middle, last) = others.rsplit_once("...").unwrap_or(("", others));
    let inside = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    inside
        .and_then(|inside| middle.split("...").try_fold(inside, |rest, part| Some(rest.split_once(part)?.1)))
        .is_some()
}
