//! Several files make one module.

use crate::{assert_prints, read};
use tinsmith_ir::text::print_module;
use tinsmith_ir::{LinkError, Module, verify};

fn link(files: &[&str]) -> Result<Module, LinkError> {
    Module::link_all(files.iter().map(read)).inspect(|module| verify::module(module).unwrap())
}

#[test]
fn exports_satisfy_calls_in_either_order() {
    let caller = "type :x = { b } type :i = { w } type :t = { :i, d } function $f() {\n@s\ncall $g(:t 0)\nret\n}";
    let callee = "type :j = { w } type :u = { { :j } } type :x = { :j, d } export function $g(:x %p) {\n@s\nret\n}";
    for files in [[caller, callee], [callee, caller]] {
        assert_prints(&link(&files).unwrap(), &["call @g("]);
    }
    let mut module = read(caller);
    module.link(read(callee.replace(":j, d", ":j, s"))).unwrap();
    assert_prints(&module, &["call_indirect"]);
}

#[test]
fn locals_stay_private() {
    let local = |tag| format!("data $x = {{ b \"{tag}\" }} export data ${tag} = {{ l $x }}");
    let (first, second) = (local("first"), local("second"));
    let module = link(&[&first, &second, "export data $import = { l $x }"]).unwrap();
    let pieces = ["x.2 [align(8)] { \"first\" }", "first [align(8)] { ptr @x.2 }", "second [align(8)] { ptr @x.1 }"];
    assert_prints(&module, &pieces);
    assert_prints(&module, &["import [align(8)] { ptr @x }", "declare symbol x\n"]);
    let module = link(&[&first, "export data $x = { b \"public\" }", &second]).unwrap();
    assert_prints(&module, &["export data x [align(8)] { \"public\" }", "first [align(8)] { ptr @x.1 }"]);
}

#[test]
fn a_fresh_name_gives_way_to_a_real_one() {
    let module = link(&["data $x = {} data $x.1 = {}", "data $x = { b 1 } export data $x.2 = { l $x }"]).unwrap();
    assert_prints(&module, &["export data x.2 [align(8)] { ptr @x.2.3 }"]);
}

#[test]
fn bodies_keep_their_symbols_and_files() {
    let second = "dbgfile \"b\" export function $f() {\n@s\ndbgloc 3\nstorel $g, thread $t\nret\n}";
    let module = link(&["dbgfile \"a\" data $other = {} export thread data $t = {}", second]).unwrap();
    assert_prints(&module, &["source file1 = \"b\"", "thread_addr @t [at(file1, 3", "symbol_addr @g"]);
}

#[test]
fn common_data_merges() {
    let (small, large) = ("common data $c = align 32 { z 2 }", "common data $c = { z 9 }");
    assert_prints(&link(&[small, large, small]).unwrap(), &["c [align(32), common] { zeros 9 }"]);
    let real = "export data $c = { b \"ab\" }";
    let (before, after) = (link(&[real, small, large]).unwrap(), link(&[large, small, real]).unwrap());
    assert_prints(&before, &["c [align(32)]", "\"ab\"", "zeros 7"]);
    assert_eq!(print_module(&before), print_module(&after));
}

#[test]
fn conflicts_name_the_symbol_and_the_file() {
    let (data, function) = ("export data $g = {}", "export function l $g(env %e) {\n@s\nret %e\n}");
    let caller = "function $f() {\n@s\ncall $g()\nret\n}";
    for (files, message, module) in [
        ([data, "", data], "`g` is exported by two files", 2),
        ([function, data, ""], "`g` is exported by two files", 1),
        ([data, function, ""], "`g` is exported by two files", 1),
        ([caller, "export thread data $g = {}", ""], "`g` is thread-local in one file and not in another", 1),
        (["", caller, function], "a call in `f` omits the `env` argument that `g` reads", 1),
    ] {
        assert_eq!(link(&files).unwrap_err(), LinkError { message: message.into(), module });
    }
}
