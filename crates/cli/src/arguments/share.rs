//! Keeps the man pages and the shell completions in `share` current. As files, they cost the command nothing.

use super::Arguments;
use clap::builder::PossibleValuesParser;
use clap::{Arg, Command, CommandFactory, Parser};
use clap_complete::Shell;
use std::fs;
use std::path::Path;

/// What a shell offers for the arguments that have parsers of their own.
const SUGGESTIONS: [(&str, &str); 6] = [
    ("target", "amd64_sysv arm64 rv64 wasm32 js"),
    ("emit", "asm obj exe static shared ir dot html"),
    ("syntax", "att intel"),
    ("level", "0 1 2 3"),
    ("cpu", "baseline native x86-64-v2 x86-64-v3 x86-64-v4"),
    ("regalloc", "linear coloring"),
];

fn with_suggestions(command: Command) -> Command {
    let suggest = |argument: Arg| match SUGGESTIONS.iter().find(|(id, _)| argument.get_id() == id) {
        Some((_, values)) => argument.value_parser(PossibleValuesParser::new(values.split(' '))),
        None => argument,
    };
    command.mut_args(suggest).mut_subcommands(with_suggestions)
}

fn assert_is_current(name: &str, contents: &[u8]) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("share").join(name);
    if std::env::var_os("UPDATE_SHARE").is_some() {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
    }
    assert!(fs::read(path).unwrap() == contents, "run `UPDATE_SHARE=1 cargo test -p tinsmith-cli --bins`");
}

#[test]
fn the_man_pages_are_current() {
    let mut command = Arguments::command();
    command.build();
    for command in command.get_subcommands().chain([&command]) {
        let source = concat!("Tinsmith ", env!("CARGO_PKG_VERSION"));
        let (page, mut text) = (clap_mangen::Man::new(command.clone()).source(source), Vec::new());
        page.render(&mut text).unwrap();
        assert_is_current(&format!("man/man1/{}", page.get_filename()), &text);
    }
}

#[test]
fn the_completions_are_current() {
    for (shell, name) in [
        (Shell::Bash, "bash-completion/completions/tinsmith"),
        (Shell::Fish, "fish/vendor_completions.d/tinsmith.fish"),
        (Shell::Zsh, "zsh/site-functions/_tinsmith"),
    ] {
        let mut text = Vec::new();
        clap_complete::generate(shell, &mut with_suggestions(Arguments::command()), "tinsmith", &mut text);
        assert_is_current(name, &text);
    }
}

#[test]
fn every_suggestion_is_accepted() {
    let command = Arguments::command();
    for (id, values) in SUGGESTIONS {
        let argument = command.get_arguments().find(|argument| argument.get_id() == id).unwrap();
        let short = || format!("-{}", argument.get_short().unwrap());
        let flag = argument.get_long().map_or_else(short, |long| format!("--{long}"));
        for value in values.split(' ') {
            assert!(Arguments::try_parse_from(["tinsmith", &flag, value]).is_ok(), "{flag} {value}");
        }
    }
}
