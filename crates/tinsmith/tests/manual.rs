//! The excerpts in `docs/extending.md` are the code that they say they are.

use std::path::Path;

#[test]
fn each_excerpt_is_in_its_file() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let manual = std::fs::read_to_string(root.join("docs/extending.md")).unwrap();
    let excerpts: Vec<_> = manual.split("```rs").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(!excerpts.is_empty());
    for excerpt in excerpts {
        let (path, code) = excerpt.trim_start().trim_start_matches("// ").split_once('\n').unwrap();
        let source = std::fs::read_to_string(root.join(path.trim_end())).unwrap();
        assert!(words(&source).contains(&words(code)), "docs/extending.md quotes what {path} lacks:\n{code}");
    }
}
