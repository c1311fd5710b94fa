//! What a user does in GDB.

use crate::{Program, debuggers, options, source, with_lines};
use tinsmith::{Emit, Level, Module, Options, Source, Target};

pub const PASCAL: &str = include_str!("pascal.tin");
pub const MIXED: &str = include_str!("mixed.tin");
const MIXED_C: &str = include_str!("mixed.c");

pub fn read(name: &str, text: &str) -> Module {
    tinsmith::read_with_lines([source(name, text)]).unwrap()
}

/// Runs a session on every target, for an object and for assembly text with a section per function.
fn check(test: &str, module: &Module, level: Level, c: &[(&str, &str)], session: impl Fn(Target) -> String) {
    for (target, gdb) in debuggers(test) {
        for emit in [Emit::Object, Emit::Assembly] {
            let options = Options { function_sections: emit == Emit::Assembly, ..options(target, level, emit) };
            gdb.check(&Program::build(module.clone(), &options, c, &[]).path, &session(target));
        }
    }
}

const NESTED: &str = "
    (gdb) break Inner
    (gdb) continue
    Inner () at pascal.tin:<<inner>>
    (gdb) backtrace
    #0  Inner ()
    #1  …Middle (step=4)
    #2  …Outer (depth=
    #3  …Outer (depth=
    #4  …Program ()
    (gdb) print step
    = 4
    (gdb) print total
    = 100
";

#[test]
fn every_kind_of_type_prints_and_every_variable_can_be_assigned() {
    let session = "
        (gdb) break Program
        (gdb) continue
        Program () at pascal.tin:<<first>>
        (gdb) info source
        Source language is pascal
        Producer is a test (Tinsmith
        DWARF 5
        (gdb) next
        <<second>>
        (gdb) break pascal.tin:<<goto>>
        line <<goto>>.
        (gdb) continue
        (gdb) info locals
        i = -3
        shade = Red
        palette = [Red, Blue]
        born = 1984
        ratio = 2.5
        is_done = true
        letter = 120 'x'
        small = 200
        list = {value = 1, next = 0x
        (gdb) print list.next^
        = {value = 2, next = 0x0}
        (gdb) whatis totals
        array [1900..2100] of byte
        (gdb) print totals[1901] + totals[2100]
        = 17
        (gdb) print squares
        = {{1, 2, 3}, {4, 5, 6}}
        (gdb) print squares[2][-1]
        = 4
        (gdb) print name
        = 'abc'
        (gdb) whatis born
        1900..2100
        (gdb) whatis unused
        Count
        (gdb) print unused := 6
        (gdb) print shade := Blue
        (gdb) until <<block>>
        (gdb) print i
        = 0.25
        (gdb) next
        <<after>>
        (gdb) print i := 40
        (gdb) next
        (gdb) info locals
        i = 41
        shade = Blue
        unused = 6
        (gdb) step
        Last (length=2, items=…) at pascal.tin:<<last>>
        (gdb) print items
        = {1, 2}
    ";
    let ending = "
        (gdb) print depth
        = 1
        (gdb) print total := 500
        (gdb) finish
        Value returned is … = 504
    ";
    let session = with_lines(&[session, NESTED, ending].concat(), &[PASCAL]);
    check("types in GDB", &read("pascal.tin", PASCAL), Level::O0, &[], |_| session.clone());
}

#[test]
fn gdb_follows_the_static_link_in_a_language_from_the_user_range() {
    let text = PASCAL.replace("= pascal, here", "= 0x8042, here");
    let session = with_lines(&[NESTED, "(gdb) info locals\nNo locals.\n(gdb) print depth\n= 1"].concat(), &[PASCAL]);
    check("static links in GDB", &read("pascal.tin", &text), Level::O0, &[], |_| session.clone());
}

#[test]
fn an_optimized_nested_function_shows_the_variables_around_it() {
    check("nested functions in GDB", &read("pascal.tin", PASCAL), Level::O2, &[], |_| {
        let backtrace = NESTED.find("(gdb) backtrace").unwrap()..NESTED.find("(gdb) print").unwrap();
        with_lines(&NESTED.replace(&NESTED[backtrace], ""), &[PASCAL])
    });
}

#[test]
fn stepping_goes_from_c_into_our_code_and_back() {
    let session = "
        (gdb) break mixed.c:<<main>>
        (gdb) continue
        (gdb) step
        measure (p=…, b=…, then=0x… <in_c>) at mixed.tin:<<measure>>
        (gdb) print p
        = {x = 3, y = 1.5}
        (gdb) print b
        = {items = {1, 2, 3, 4, 5}}
        (gdb) print b.items[4] = 50
        (gdb) whatis then
        type = int (*)(int)
        (gdb) print smile
        = 9786 U'
        (gdb) until <<callback>>
        (gdb) print number
        = {whole = 4611686018427387904, real = 2}
        (gdb) print aligned + (long) &aligned % 64
        = 64
        (gdb) print thing
        hidden *) 0x0
        (gdb) step
        in_c (value=3) at mixed.c:<<in_c>>
        (gdb) backtrace
        #1  …measure (…mixed.tin:<<callback>>
        #2  …main () at mixed.c:<<main>>
        (gdb) step 2
        measure (…mixed.tin:<<back>>
        (gdb) finish
        Value returned is … = 54
        (gdb) next
        <<returned>>…return root
        (gdb) print sum
        = 54
    ";
    // QEMU's stub cannot find a thread's data.
    let threads = |target| if target == Target::default() { "(gdb) print per_thread\n= 77" } else { "" };
    let module = read("mixed.tin", MIXED);
    check("stepping in GDB", &module, Level::O0, &[("mixed.c", MIXED_C)], |target| {
        with_lines(&[session, threads(target)].concat(), &[MIXED, MIXED_C])
    });
}

#[test]
fn optimized_code_has_inlined_frames_and_values() {
    let session = "
        (gdb) break measure
        (gdb) continue
        (gdb) print p.x
        = 3
        (gdb) print b
        = {items = {1, 2, 3, 4, 5}}
        (gdb) break mixed.tin:<<leaf>>
        (gdb) continue
        (gdb) info frame
        inlined into frame 1
        (gdb) delete
        (gdb) break in_c if value == 12
        (gdb) continue
        (gdb) backtrace
        #0  in_c (value=12)
        #1  …leaf (n=12) at mixed.tin:<<leaf>>
        #2  branch (m=6) at mixed.tin:<<branch>>
        #3  root (count=8) at mixed.tin:<<root>>
        #4  …main ()
        (gdb) frame 2
        (gdb) info locals
        doubled = 12
        (gdb) frame 3
        (gdb) info locals
        turn = 6
        total = 16
        gone = <optimized out>
        fixed = 42
        pair = {x = 8, y = 0.5}
    ";
    // The second file's tables come behind the first's, and the whole goes through the text form.
    let other = PASCAL.replace("export function main", "export function other");
    let linked = tinsmith::read_with_lines([source("pascal.tin", &other), source("mixed.tin", MIXED)]).unwrap();
    let module = tinsmith::text::parse(tinsmith::text::print_module(&linked).as_bytes()).unwrap();
    check("inlined frames in GDB", &module, Level::O2, &[("mixed.c", MIXED_C)], |_| with_lines(session, &[MIXED]));
}

#[test]
fn no_pointer_leads_to_memory_that_lacks_a_store() {
    const TEXT: &str = "
        source here = \"heap.tin\"
        debug unit heap = c, here, \"test\"
        debug type int = signed int 4
        debug type address = pointer to int
        debug function update [at(here, HERE)]
        debug parameter cell: address [in(update)]
        debug parameter seed: int [in(update)]
        export function update(cell:ptr, seed:i32) {
            debug function update
            debug variable cell = cell
            debug variable seed = seed
            store cell, 7:i32 [at(here, HERE)]
            square = imul seed, seed [at(here, HERE)] // dropped
            store cell, square [at(here, HERE)]
            return [at(here, HERE)] // stored
        }";
    let main = "void update(int *, int); int main(void) { int cell = 1; update(&cell, 3); }";
    let session = "
        (gdb) break heap.tin:<<dropped>>
        (gdb) break heap.tin:<<stored>>
        (gdb) continue
        (gdb) print seed
        = 3
        (gdb) print *cell
        optimized out
        (gdb) continue
        (gdb) print *cell
        = 9
    ";
    check("memory in GDB", &read("heap.tin", TEXT), Level::O2, &[("main.c", main)], |_| with_lines(session, &[TEXT]));
}

#[test]
fn a_by_value_aggregate_of_an_inlined_call_shows_its_parts() {
    let caller = "
        debug function wrapper -> long [at(here, HERE)]
        export function wrapper(x:i32, then:ptr) -> i64 {
            slot p = 16
            slot b = 40
            debug function wrapper
            store &p, x
            store &b+32, 9:i64
            result = call @measure(&p, &b, then)
            return result
        }";
    let text = [&MIXED.replace("then:ptr) -> i64 {", "then:ptr) -> i64 [inline(always)] {"), caller].concat();
    let c =
        "long wrapper(int, int (*)(int)); int in_c(int n) { return n; } int main() { return wrapper(3, in_c) - 12; }";
    let session = "
        (gdb) break in_c
        (gdb) continue
        (gdb) up
        measure (
        (gdb) print b.items[4]
        = 9
        (gdb) up
        wrapper (
    ";
    for level in [Level::O0, Level::O2] {
        check("inlined aggregates in GDB", &read("mixed.tin", &text), level, &[("main.c", c)], |_| session.into());
    }
}

#[test]
fn floats_are_found_in_their_registers() {
    let text = "source here = \"floats.tin\"
        debug type double = float double 8
        debug type float = float float 4
        debug function scale [at(here, HERE)]
        debug parameter wide: double [in(scale)]
        debug parameter narrow: float [in(scale)]
        export function scale(wide:f64, narrow:f32) -> f64 {
            debug function scale
            debug variable wide = wide
            debug variable narrow = narrow
            factor:f64 = fpromote narrow
            product = fmul wide, factor
            return product
        }";
    let c = "double scale(double, float); int main() { return scale(1.5, 0.25f) > 1; }";
    let session = "(gdb) break scale\n(gdb) continue\nscale (wide=1.5, narrow=0.25)";
    check("floats in GDB", &read("floats.tin", text), Level::O2, &[("main.c", c)], |_| session.into());
}

#[test]
fn qbe_il_without_dbgloc_is_its_own_source() {
    let text = "dbgfile \"unused.c\"
        function w $twice(w %x) {
        @start
            %y =w call $abs(w %x)
            %z =w add %y, %x
            ret %z
        }
        export function w $main(w %count) {
        @start
            %r =w call $twice(w %count)
            %s =w sub %r, 2
            ret %s
        }";
    let session = "
        (gdb) break twice
        (gdb) continue
        twice () at plain.ssa:4
        (gdb) backtrace
        #1  …main () at plain.ssa:10
        (gdb) break plain.ssa:11
        (gdb) continue
        main () at plain.ssa:11
    ";
    let module = tinsmith::read_with_lines([Source::new("plain.ssa", text)]).unwrap();
    for (target, gdb) in debuggers("lines of QBE IL in GDB") {
        for level in [Level::O0, Level::O2] {
            gdb.check(&Program::build(module.clone(), &options(target, level, Emit::Object), &[], &[]).path, session);
        }
    }
}
