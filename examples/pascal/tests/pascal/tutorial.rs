//! Follows the tutorial's second half. The command's tests follow the first, and its Rust runs as documentation tests.

use crate::program;
use std::fs;
use tinsmith_target_testing::is_installed;
use tinsmith_testing::{code_blocks, follow_transcript};

const TUTORIAL: &str = include_str!("../../../../docs/tutorial.md");

#[test]
fn the_commands_print_what_the_tutorial_shows() {
    if is_installed("the tutorial", ["gdb", "cc"]) {
        let folder = tempfile::tempdir().unwrap();
        fs::copy(program("weather.pas"), folder.path().join("weather.pas")).unwrap();
        let (_, page) = TUTORIAL.split_once("\n## The Pascal compiler").unwrap();
        assert!(follow_transcript(page, folder.path(), env!("CARGO_BIN_EXE_pascal").as_ref()) >= 6);
    }
}

#[test]
fn the_excerpts_are_from_the_program() {
    let source = fs::read_to_string(program("weather.pas")).unwrap();
    let excerpts = code_blocks(TUTORIAL).filter(|(language, text)| *language == "pascal" && !text.starts_with('{'));
    assert!(excerpts.inspect(|(_, text)| assert!(source.contains(text), "{text}")).count() > 0);
}
