//! GDB shows a Pascal program as its author wrote it, on every target.

use crate::{compile, program};
use std::fs;
use std::path::Path;
use tinsmith::Target;
use tinsmith_target_testing::Gdb;
use tinsmith_testing::runnable_targets;

fn check(name: &str, level: &str, session: &str) {
    check_source(&program(name), &[level, "-g"], session);
}

fn check_source(source: &Path, flags: &[&str], session: &str) {
    let folder = tempfile::tempdir().unwrap();
    for target in runnable_targets("debugging Pascal") {
        if let Some(gdb) = Gdb::new("debugging Pascal", target.gnu_name()) {
            gdb.check(&compile(source, folder.path(), target, flags), session);
        }
    }
}

#[test]
fn every_kind_of_type_prints_as_pascal() {
    let session = "
        (gdb) break weather.pas:80
        (gdb) continue
        main () at weather.pas:80
        (gdb) print latest.alert
        = Red
        (gdb) print latest
        = {when = 2024, rain = 101.75, alert = Red, checked = true, grade = 66 'B'}
        (gdb) print seen
        = [Red, Blue]
        (gdb) print storms
        = {3, 4, 0 <repeats 198 times>, 5}
        (gdb) print storms[2100]
        = 5
        (gdb) print stations^.next^
        = {height = 120, next = 0x0}
        (gdb) whatis storms
        type = History
        (gdb) ptype storms
        type = array [1900..2100] of integer
        (gdb) ptype Year
        type = 1900..2100
        (gdb) ptype seen
        type = set of Red..Blue
        (gdb) ptype Colour
        (Red, Green, Blue)
        (gdb) ptype Station
        height : integer;
        next : Link;";
    check("weather.pas", "-O0", session);
}

#[test]
fn steps_follow_the_lines_and_aggregates_cross_calls() {
    let session = "
        (gdb) break weather.pas:77
        (gdb) continue
        (gdb) step
        Build (list=0x…, height=850) at weather.pas:61
        (gdb) print list^.height
        = 120
        (gdb) next
        62…added^.height := height;
        (gdb) finish
        (gdb) break Worsened
        (gdb) continue
        Worsened (old=..., extra=2.25) at weather.pas:34
        (gdb) next
        35…if old.rain > 100 then
        (gdb) next
        36…old.alert := Red;
        (gdb) next
        37…Worsened := old
        (gdb) print old
        = {when = 2024, rain = 101.75, alert = Red,
        (gdb) print latest
        = {when = 2024, rain = 99.5, alert = Blue,
        (gdb) break Total
        (gdb) continue
        Total (counts=..., first=1900, last=2100) at weather.pas:51
        (gdb) print counts[1901]
        = 4
        (gdb) next
        52…for current := first to last do
        (gdb) next
        53…Add(counts[current]);
        (gdb) next
        52…for current := first to last do";
    check("weather.pas", "-O0", session);
}

#[test]
fn a_nested_procedure_reads_and_assigns_the_variables_around_it() {
    let session = "
        (gdb) break weather.pas:47
        (gdb) continue
        (gdb) continue
        (gdb) backtrace
        #0  Add (count=4) at weather.pas:47
        #1  … in Total (counts=..., first=1900, last=2100) at weather.pas:53
        #2  … in main () at weather.pas:81
        (gdb) print sum
        = 9
        (gdb) print current
        = 1901
        (gdb) print counts[2100]
        = 5
        (gdb) set var sum := 1000
        (gdb) delete
        (gdb) up
        (gdb) finish
        Value returned is … = 1041";
    check("weather.pas", "-O0", session);
}

/// `IsFree` is in `Place`, which calls itself and is in `Queens`.
#[test]
fn static_links_lead_past_recursive_calls() {
    let session = "
        (gdb) break tour.pas:41 if row > 1
        (gdb) continue
        (gdb) backtrace
        #0  IsFree () at tour.pas:41
        #1  … in Place (row=2)
        #2  … in Place (row=1)
        #3  … in Place (row=0)
        #4  … in Queens ()
        (gdb) print columns
        = [0, 2]
        (gdb) frame 2
        (gdb) print column
        = 2";
    check("tour.pas", "-O0", session);
}

#[test]
fn optimized_code_shows_its_inlined_frames() {
    let session = "
        (gdb) break Square
        (gdb) continue
        (gdb) continue
        (gdb) backtrace
        #0  Square (n=4) at weather.pas:29
        #1  Add (count=4) at weather.pas:47
        #2  Total (counts=..., first=1900, last=2100) at weather.pas:53
        #3  main () at weather.pas:81
        (gdb) info frame
        inlined into frame 1
        (gdb) up
        (gdb) print current
        = 1901
        (gdb) print latest.alert
        = Red
        (gdb) up
        (gdb) print counts[2100]
        = 5";
    check("weather.pas", "-O2", session);
}

/// The store of line 5 is dropped, so on line 6 memory still holds 0.
#[test]
fn a_global_whose_store_is_dropped_is_not_shown_wrong() {
    let text = "program P; var total, seed: integer;
        procedure Reset(var sum: integer; start: integer);
        var next: integer;
        begin
          sum := start;
          next := start * start;
          sum := next;
          writeln(next)
        end;
        begin seed := trunc(sqrt(25.0 + seed)); Reset(total, seed); writeln(total) end.";
    let session = "
        (gdb) break p.pas:6
        (gdb) continue
        (gdb) print start
        = 5
        (gdb) print sum
        optimized out
        (gdb) print total
        optimized out
        (gdb) break p.pas:8
        (gdb) continue
        (gdb) print total
        = 25";
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("p.pas"), text).unwrap();
    check_source(&folder.path().join("p.pas"), &["-O2", "-g", "--unchecked"], session);
}

#[test]
fn the_tables_grow_no_faster_than_the_inlined_calls_of_a_nested_procedure() {
    let folder = tempfile::tempdir().unwrap();
    let size = |calls: usize| {
        let text = format!(
            "program P; var seed: integer;
            procedure Outer(k: integer); var sum: integer;
              procedure Add; begin sum := sum * k + 1 end;
            begin {} writeln(sum) end;
            begin Outer(trunc(sqrt(seed))); seed := 1 end.",
            "Add;\n".repeat(calls)
        );
        let source = folder.path().join("p.pas");
        fs::write(&source, text).unwrap();
        let flags = ["-O2", "-g", "--unchecked", "--emit", "obj"];
        fs::metadata(compile(&source, folder.path(), Target::default(), &flags)).unwrap().len()
    };
    let (small, large) = (size(100), size(400));
    assert!(large < 5 * small, "{small} bytes become {large}");
}
