//! Flags, inputs and errors.

use crate::Folder;

#[test]
fn takes_the_flags_of_qbe_under_its_name() {
    let folder = Folder::new();
    let wanted = folder.stdout("ln -s $(command -v tinsmith) qbe; tinsmith --emit ir next.ssa");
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
fn the_last_flag_or_else_the_extension_gives_the_kind_of_output() {
    let folder = Folder::new();
    for (flags, name, wanted) in [
        ("", "a", ".globl next"),
        ("", "a.o", "ELF"),
        ("", "a.tin", "export function next"),
        ("-c", "a.s", "ELF"),
        ("--emit ir -c", "b", "ELF"),
        ("-c --emit asm", "b.o", ".globl next"),
        ("--syntax intel", "b.s", ".intel_syntax"),
    ] {
        assert!(folder.stdout(&format!("tinsmith {flags} -o {name} next.ssa; cat {name}")).contains(wanted), "{name}");
    }
    assert_eq!(folder.stdout("tinsmith -O0 --emit ir a.tin"), folder.stdout("tinsmith -O0 --emit ir next.ssa"));
}

#[test]
fn dumps_and_times_go_to_standard_error() {
    let folder = Folder::new();
    let outcome = folder.run("tinsmith -dp -d R next.ssa");
    assert!(
        outcome.stdout.is_empty() && outcome.stderr.contains("iadd") && outcome.stderr.contains("%eax"),
        "{outcome:?}"
    );
    assert_eq!(folder.run("tinsmith -dP -o - next.ssa").stdout, folder.stdout("tinsmith next.ssa"));
    for command in ["tinsmith", "tinsmith run"] {
        let times = folder.run(&format!("{command} --time-passes $EXAMPLES/hello.ssa")).stderr;
        assert!(times.contains("%  read\n") && times.ends_with("100.0%  total\n"), "{times}");
    }
}

#[test]
fn statistics_count_instructions_and_patterns() {
    let folder = Folder::new();
    let report = folder.run("tinsmith --stats -t amd64_sysv $EXAMPLES/hello.ssa").stderr;
    let count = |name| report.lines().find_map(|line| line.strip_suffix(name)?.trim().parse::<u32>().ok()).unwrap();
    assert!(count("instructions before") >= count("instructions after") && count("instructions after") > 0, "{report}");
    assert_eq!(count("clear-by-xor") as usize, folder.stdout("tinsmith $EXAMPLES/hello.ssa").matches("xorl").count());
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
