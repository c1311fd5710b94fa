//! The header is current, and C programs work with the installed libraries.

use std::path::{Path, PathBuf};
use std::process::Command;
use tinsmith_target_testing::{is_installed, output_of};

const CRATE: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn the_header_is_current() {
    let (path, config) = (Path::new(CRATE).join("include/tinsmith.h"), cbindgen::Config::from_root_or_default(CRATE));
    let mut header = Vec::new();
    cbindgen::Builder::new()
        .with_config(config)
        .with_src(format!("{CRATE}/src/lib.rs"))
        .generate()
        .unwrap()
        .write(&mut header);
    if std::env::var_os("UPDATE_HEADER").is_some() {
        std::fs::write(&path, &header).unwrap();
    }
    assert!(std::fs::read(&path).unwrap() == header, "run `UPDATE_HEADER=1 cargo test -p tinsmith-capi header`");
}

#[test]
fn the_trap_codes_are_those_of_the_ir() {
    let header = std::fs::read_to_string(format!("{CRATE}/include/tinsmith.h")).unwrap();
    for &(code, name) in tinsmith::TrapCode::STANDARD.iter().chain(&[(tinsmith::TrapCode::User(0), "user")]) {
        assert!(
            header.contains(&format!("#define TINSMITH_TRAP_{} {}\n", name.to_uppercase(), code.number() + 1)),
            "{name}"
        );
    }
}

/// The libraries that Cargo has built beside this test, installed in a folder.
struct Installation(tempfile::TempDir);

impl Installation {
    fn new() -> Self {
        let (prefix, test) = (tempfile::tempdir().unwrap(), std::env::current_exe().unwrap());
        output_of(Command::new(format!("{CRATE}/install.sh")).arg(prefix.path()).arg(test.parent().unwrap())).unwrap();
        Self(prefix)
    }

    fn libraries(&self) -> PathBuf {
        self.0.path().join("lib")
    }

    fn pkg_config(&self, flags: &[&str]) -> String {
        let mut command = Command::new("pkg-config");
        command.env("PKG_CONFIG_PATH", self.libraries().join("pkgconfig")).args(flags).arg("tinsmith");
        String::from_utf8(output_of(&mut command).unwrap()).unwrap()
    }

    /// Builds a program, and gives what it prints under Valgrind.
    fn run(&self, source: &str, flags: &str, arguments: &[&str]) -> String {
        let program = self.0.path().join("program");
        let strict = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-o"];
        let mut compile = Command::new("cc");
        output_of(compile.args(strict).arg(&program).arg(Path::new(CRATE).join(source)).args(flags.split_whitespace()))
            .unwrap();
        let mut valgrind = Command::new("valgrind");
        valgrind.args(["-q", "--error-exitcode=9", "--leak-check=full", "--errors-for-leak-kinds=definite,indirect"]);
        valgrind.args(["--show-leak-kinds=definite,indirect", "--vex-iropt-register-updates=allregs-at-mem-access"]);
        String::from_utf8(
            output_of(valgrind.arg(program).args(arguments).env("LD_LIBRARY_PATH", self.libraries())).unwrap(),
        )
        .unwrap()
    }
}

#[test]
fn c_programs_are_clean_under_valgrind() {
    if !is_installed("the C programs", ["cc", "c++", "pkg-config", "valgrind"]) {
        return;
    }
    let installation = Installation::new();
    let version = format!("{}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(installation.pkg_config(&["--modversion"]), version);
    output_of(
        Command::new("c++")
            .args(["-fsyntax-only", "-xc++", "-Wall", "-Werror"])
            .arg(format!("{CRATE}/include/tinsmith.h")),
    )
    .unwrap();
    let flags = installation.pkg_config(&["--cflags", "--libs"]);
    let tour = installation.run("examples/tour.c", &flags, &[]);
    assert_eq!(tour, "divides with sdiv\n11\n3\n11\ntrap `division_by_zero` in `mean` at mean.src:4:12\n");
    let (_, excerpt) = include_str!("../../../docs/c-api.md").split_once("```c\n").unwrap();
    let (excerpt, path) = (excerpt.split("```").next().unwrap(), installation.0.path().join("manual.c"));
    let end = "tinsmith_engine_free(engine), tinsmith_module_free(m);\nreturn five != 5;";
    std::fs::write(&path, format!("#include <tinsmith.h>\nint main(void) {{\n{excerpt}{end}\n}}\n")).unwrap();
    assert_eq!(installation.run(path.to_str().unwrap(), &flags, &[]), "");
    assert_eq!(installation.run("examples/chain.c", &flags, &["60"]), "");
    assert_eq!(installation.run("tests/dialect.c", &flags, &[]), "");
    assert_eq!(installation.run("tests/debug.c", &flags, &[]), include_str!("debug.tin"));

    std::fs::remove_file(installation.libraries().join("libtinsmith_capi.so")).unwrap();
    assert_eq!(
        installation.run("tests/rules.c", &installation.pkg_config(&["--static", "--cflags", "--libs"]), &[]),
        version
    );
}
