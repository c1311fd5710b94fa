//! GDB and `perf` see the code of `tinsmith run`.

use crate::Folder;
use tinsmith_target_testing::is_installed;

const PROGRAM: &str = "\
declare function getpid() -> i32
declare function printf(ptr, ...) -> i32
data format [read_only] { \"%d\\x00\" }
function inner() -> i32 [inline(never)] {
    id = call @getpid()
    call @printf(@format, id)
    return 0
}
export function main() -> i32 {
    status = call @inner()
    return status
}
";

#[test]
fn gdb_stops_at_a_line_and_sees_the_callers() {
    if !is_installed("GDB on code in memory", ["gdb"]) {
        return;
    }
    let commands = "-ex 'set breakpoint pending on' -ex 'break main.tin:6' -ex run -ex backtrace";
    let folder = Folder::new().with("main.tin", PROGRAM);
    let log = folder.stdout(&format!(
        "gdb -nx -batch -iex 'set auto-load off' {commands} --args tinsmith run -g -O0 main.tin 2>&1"
    ));
    for expected in ["inner () at main.tin:6", "in main () at main.tin:10", "run_main"] {
        assert!(log.lines().any(|line| line.starts_with('#') && line.contains(expected)), "{log}");
    }
}

#[test]
fn the_perf_map_names_each_function() {
    let process = Folder::new().with("main.tin", PROGRAM).stdout("tinsmith run --perf-map main.tin");
    let path = format!("/tmp/perf-{process}.map");
    let map = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    let rows: Vec<Vec<_>> = map.lines().map(|line| line.split(' ').collect()).collect();
    assert_eq!(rows.iter().map(|row| row[2]).collect::<Vec<_>>(), ["inner", "main"]);
    let number = |text| u64::from_str_radix(text, 16).unwrap();
    assert!((1..16 + number(rows[0][1])).contains(&(number(rows[1][0]) - number(rows[0][0]))), "{map}");
}
