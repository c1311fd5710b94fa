//! Graphs and the page of stages.

use crate::{Folder, many_functions};

#[test]
fn a_graph_shows_the_chosen_functions() {
    let folder = Folder::new().with("many.ssa", many_functions(3));
    let all = folder.stdout("tinsmith -O0 --emit dot many.ssa");
    assert!(all.starts_with("digraph") && all.contains("label=\"nonzero"), "{all}");
    assert_eq!(all.matches("export function").count(), 3);
    let chosen = folder.stdout("tinsmith -O0 -o graph.dot --function f0 --function f2 many.ssa; cat graph.dot");
    assert_eq!(["f0", "f1", "f2"].map(|name| chosen.contains(&format!("function {name}("))), [true, false, true]);
}

#[test]
fn a_page_goes_from_input_to_assembly() {
    let folder = Folder::new().with("many.ssa", many_functions(1000));
    for level in ["-O0", "-O2"] {
        let page = folder.stdout(&format!("tinsmith {level} -o page.html --function f7 many.ssa; cat page.html"));
        assert_eq!((page.matches("<option>").count(), page.matches("<option>f7<").count()), (1, 1));
        let places =
            ["\"input\"", "\"legalize\"", "\"assembly\"", "\\tret"].map(|piece| page.find(piece).expect(piece));
        assert!(places.is_sorted() && page.contains("\"#   return v") && !page.contains(".loc "), "{page}");
    }
    folder.stdout("cmp <(tinsmith -j1 --emit html many.ssa) <(tinsmith -j4 --emit html many.ssa)");
}

#[test]
fn dumps_show_the_chosen_functions() {
    let outcome = Folder::new().with("many.ssa", many_functions(3)).run("tinsmith -dP --function f1 many.ssa");
    assert!(outcome.stderr.starts_with("> f1 after input") && !outcome.stderr.contains("> f2"), "{outcome:#?}");
}

#[test]
fn a_function_that_cannot_be_shown_is_an_error() {
    let folder = Folder::new().with("unused.ssa", "function $unused() {\n@start\nret\n}");
    for kind in ["dot", "html"] {
        let command = format!("tinsmith --emit {kind} next.ssa unused.ssa --function");
        folder.assert_refused(&format!("{command} nxet"), "no function is named `nxet`; did you mean `next`?");
        folder.assert_refused(&format!("{command} unused"), "`unused` is dropped");
        assert!(folder.stdout(&format!("{command} unused -O0")).contains("function unused("));
    }
}
