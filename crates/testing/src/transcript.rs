//! Runs the commands that a page of the manual shows.

use std::fs;
use std::path::Path;
use std::process::Command;

/// Each fenced block of a Markdown text, with its language.
pub fn code_blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

/// Follows a page in a folder, with the folder of `binary` on the path, and returns how many commands ran.
///
/// A block whose first line is a comment with a file's name is written to that file. In a `console` block, each line
/// that starts with `$` must print the lines after it, where `...` stands for any text and a space for a tab too.
///
/// # Panics
/// If a command prints something else.
pub fn follow_transcript(page: &str, folder: &Path, binary: &Path) -> usize {
    let path = format!("{}:{}", binary.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut count = 0;
    for (language, text) in code_blocks(page) {
        if let Some(name) = file_name(text) {
            fs::write(folder.join(name), text).unwrap();
        }
        for step in format!("\n{text}").split("\n$ ").skip(1).filter(|_| language == "console") {
            let (command, wanted) = step.split_once('\n').unwrap_or((step, ""));
            let mut shell = Command::new("bash");
            shell.args(["-c", &format!("exec 2>&1; {command}")]).current_dir(folder).env("PATH", &path);
            let found = String::from_utf8_lossy(&shell.output().unwrap().stdout).replace('\t', " ");
            assert!(matches(found.trim(), wanted.trim()), "$ {command}\n{found}");
            count += 1;
        }
    }
    count
}

fn file_name(block: &str) -> Option<&str> {
    let name = block.lines().next()?.strip_prefix(['/', '#', '{'])?.trim_matches(['/', '}', ' ']);
    (name.contains('.') && !name.contains(' ')).then_some(name)
}

fn matches(text: &str, pattern: &str) -> bool {
    let Some((first, others)) = pattern.split_once("...") else { return text == pattern };
    let (middle, last) = others.rsplit_once("...").unwrap_or(("", others));
    let inside = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    inside
        .and_then(|inside| middle.split("...").try_fold(inside, |rest, part| Some(rest.split_once(part)?.1)))
        .is_some()
}
