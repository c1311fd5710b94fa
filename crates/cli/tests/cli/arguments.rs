//! Flags, inputs and errors.

use crate::Folder;

#[test]
fn takes_the_flags_of_qbe_under_its_name() {
    let folder = Folder::new();
    let wanted = folder.stdout("ln -s $(which tinsmith) qbe; tinsmith --emit ir next.ssa");
    assert!(wanted.contains("iadd"));
    for arguments in [
        "-tamd64_sysv next.ssa",
        "next.ssa -t amd64_sysv -o -",
        "-t x86_64-unknown-linux-gnu -o- -- next.ssa",
        "-o unused -O0 -t amd64_sysv -o - -O2 -t amd64_sysv --verify --verify next.ssa",
        "< next.ssa",
        "- < next.ssa",
    ] {
        assert_eq!(folder.stdout(&format!("./qbe --emit ir {arguments}")), wanted, "{arguments}");
    }
    assert_eq!(folder.names(), ["next.ssa", "qbe"]);
    assert_eq!(folder.stdout("./qbe -t '?'; ./qbe '-t?' missing.ssa"), "amd64_sysv\namd64_sysv\n");
    assert!(folder.stdout("./qbe -h").contains("Usage: qbe"));
}

#[test]
fn a_wrong_command_line_ends_with_1() {
    let folder = Folder::new();
    folder.assert_refused("tinsmith -t amd64_apple next.ssa", "no target `amd64_apple`; the choices are amd64_sysv");
    folder.assert_refused("tinsmith -O7 next.ssa", "no optimization level `7`");
    folder.assert_refused("tinsmith --cpu z80 next.ssa", "no CPU `z80`");
    folder.assert_refused("tinsmith --emit pdf next.ssa", "no kind of output `pdf`");
    folder.assert_refused("tinsmith -j0 next.ssa", "--jobs");
    folder.assert_refused("tinsmith --frobnicate", "--frobnicate");
    folder.assert_refused("tinsmith next.ssa -o", "--output");
    folder.assert_refused("tinsmith missing.ssa", "cannot read `missing.ssa`: No such file");
    folder.assert_refused("tinsmith .", "cannot read `.`");
}

#[test]
fn a_mistake_shows_its_line_and_leaves_the_output_alone() {
    let text = b"function w $f() { # \xff\n@start\n\t%count =w copy 1\n\tret %cuont\n}";
    let folder = Folder::new().with("bad.ssa", text).with("out.s", "earlier");
    folder.assert_refused("tinsmith -o out.s next.ssa bad.ssa", " --> bad.ssa:4:6\n  |\n4 |     ret %cuont\n");
    folder.assert_refused("tinsmith -o out.s < bad.ssa", "<stdin>:4:6");
    assert_eq!(folder.read("out.s"), b"earlier");
    assert_eq!(folder.names(), ["bad.ssa", "next.ssa", "out.s"]);
}

#[test]
fn files_join_into_one_module() {
    let text = |name| format!("data $own = {{ w 1 }}\nexport data ${name} = {{ l $own }}");
    let folder = Folder::new().with("a.ssa", text("a")).with("b.ssa", text("b"));
    assert_eq!(folder.stdout("tinsmith --emit ir a.ssa b.ssa").matches("data ").count(), 4);
    folder.assert_refused("cp a.ssa c.ssa; tinsmith --emit ir a.ssa b.ssa c.ssa", "c.ssa: ");
}
