//! The commands and the IR on every page of the manual work as they are shown.

use crate::Folder;
use std::fs;
use std::path::Path;
use tinsmith::{text, verify};
use tinsmith_testing::{code_blocks, follow_transcript};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// The text of each page. A failure is on the last that is named.
fn pages() -> impl Iterator<Item = String> {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    paths.chain([Path::new(ROOT).join("README.md")]).map(|path| {
        println!("{}", path.display());
        fs::read_to_string(path).unwrap()
    })
}

#[test]
fn the_commands_run() {
    let follow = |page: String| {
        // From there on the tutorial needs `pascal`, whose own tests follow it.
        let page = page.split("\n## The Pascal compiler").next().unwrap();
        let folder = Folder::new();
        folder.stdout("ln -s \"$EXAMPLES\" examples");
        follow_transcript(page, folder.0.path(), env!("CARGO_BIN_EXE_tinsmith").as_ref())
    };
    // The engine's own tests follow its page.
    let pages = pages().filter(|page| !page.starts_with("# The WebAssembly engine"));
    assert!(pages.map(follow).sum::<usize>() >= 12);
}

#[test]
fn the_ir_is_valid_and_prints_as_it_parses() {
    let mut count = 0;
    for page in pages() {
        let reprint = |example: &str| {
            let module = text::parse(example.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{example}"));
            verify::module(&module).unwrap();
            text::print_module(&module)
        };
        for (_, example) in code_blocks(&page).filter(|&(language, _)| language == "tin") {
            let printed = reprint(example);
            assert_eq!(reprint(&printed), printed);
            count += 1;
        }
    }
    assert!(count >= 15);
}
