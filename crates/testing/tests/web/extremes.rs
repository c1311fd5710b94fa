//! Functions that are deeper or larger than engines take as they are.

use crate::{assert_all_pass, compile};
use tinsmith::{Level, Options, Target, text};
use tinsmith_testing::{Trial, Way};

fn repeated(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

/// A program whose `main` prints the `i32` that `body` leaves in `sum`.
fn program(others: &str, body: &str) -> String {
    format!(
        "declare function printf(ptr, ...) -> i32\ndata format {{ \"%d\\x00\" }}\nexport data seed {{ i32 7 }}\n{others}\n\
         export function main() -> i32 {{\nseed:i32 = load @seed\nsum:i32 = seed\n{body}call @printf(@format, sum)\nreturn 0\n}}"
    )
}

fn assert_runs(name: &str, level: Level, source: &str) {
    assert_all_pass(name, |target| {
        let ways = vec![Way(Options { target, level, ..Options::default() })];
        vec![Trial::against_interpreter(name.into(), text::parse(source.as_bytes()).unwrap(), ways).unwrap()]
    });
}

fn nested_loops(depth: usize) -> String {
    let headers = repeated(depth, |n| format!("jump head{n}(0)\nhead{n}(turn{n}:i32):\n"));
    let latches = repeated(depth, |index| {
        let (n, turns) = (depth - 1 - index, 1 + usize::from(index % 400 == 5));
        format!(
            "next{n} = iadd turn{n}, 1\nstore @seed, next{n} [volatile]\nmore{n} = icmp ult next{n}, {turns}\n\
             brnz more{n}, head{n}(next{n}), after{n}\nafter{n}:\n"
        )
    });
    program("", &format!("{headers}sum = load @seed\n{latches}"))
}

fn state_machine(states: usize) -> String {
    let blocks = repeated(states, |n| {
        let (next, other) = ((n + 1) % states, (n * n + 3) % states);
        format!(
            "state{n}:\nsum = imul sum, 31\nsum = iadd sum, {n}\nfuel = isub fuel, 1\nbrnz fuel, choose{n}, done\n\
             choose{n}:\nbit{n} = and sum, 64\nbrnz bit{n}, state{next}, state{other}\n"
        )
    });
    program("", &format!("fuel:i32 = 5000\nbrnz seed, state0, state{}\n{blocks}done:\n", states / 2))
}

#[test]
fn loops_nest_as_deeply_as_they_like() {
    [280, 2000].into_iter().for_each(|depth| assert_runs("nested loops", Level::O0, &nested_loops(depth)));
}

#[test]
fn an_irreducible_state_machine_runs() {
    [Level::O0, Level::O2].into_iter().for_each(|level| assert_runs("state machine", level, &state_machine(1500)));
}

#[test]
fn the_output_grows_no_faster_than_the_input() {
    for (shape, target) in
        [nested_loops, state_machine].into_iter().flat_map(|it| [(it, Target::Wasm32), (it, Target::Js)])
    {
        let options = Options { target, level: Level::O0, ..Options::default() };
        let [small, large] = [500, 4000].map(|size| compile("shape.tin", &shape(size), &options).unwrap().len());
        assert!(large < 10 * small, "{target}: {small} bytes, and then {large}");
    }
}

#[test]
fn a_switch_is_longer_than_a_table() {
    let cases = repeated(7500, |n| format!(", {}: way{}", 9 * n, n % 3));
    let ways = repeated(3, |n| format!("way{n}:\nreturn {n}\n"));
    let pick = format!("function pick(x:i32) -> i32 {{\nswitch x, default: other{cases}\n{ways}other:\nreturn 3\n}}");
    let calls = [0, 9, 10, 65511, 65519, 65520, 65529, 65538, 67491, 67492, -1];
    let body = calls.map(|x| format!("way = call @pick({x})\nsum = imul sum, 5\nsum = iadd sum, way\n"));
    assert_runs("long switch", Level::O0, &program(&pick, &body.concat()));
}

#[test]
fn more_values_are_live_than_there_can_be_locals() {
    let count = 50_500;
    let loads = repeated(count, |n| format!("x{n}:i32 = load @seed\n"));
    let sums = repeated(count, |n| format!("sum = iadd sum, x{n}\n"));
    let last = "wide:f64 = sint_to_float seed\n";
    let body = format!(
        "{loads}{last}store @seed, 0:i32\njump add\nadd:\n{sums}back:i32 = float_to_sint wide\nsum = iadd sum, back\n"
    );
    assert_runs("live values", Level::O0, &program("", &body));
}

#[test]
fn a_vector_counts_as_one_argument_of_a_tail_call() {
    let list = |item: fn(usize) -> String| (0..600).map(item).collect::<Vec<_>>().join(", ");
    let params = format!("{}, box:ptr by_value %box", list(|n| format!("p{n}:i32x4")));
    let steps = repeated(600, |n| format!("all = imul all, 3\nall = iadd all, p{n}\n"));
    let functions = format!(
        "type %box = struct {{i32}}
         function last({params}) -> i32 {{
             boxed:i32 = load box\nall:i32x4 = splat boxed\n{steps}sum = extract_lane all, 3\nreturn sum
         }}
         function first({params}) -> i32 {{\ntail_call @last({}, box)\n}}",
        list(|n| format!("p{}", 599 - n))
    );
    let call = format!("sum = call @first({}, @seed)\n", list(|n| n.to_string()));
    assert_runs("vector arguments", Level::O0, &program(&functions, &call));
}

#[test]
fn a_function_has_more_parameters_than_a_type_can() {
    let list = |item: fn(usize) -> String| (0..1200).map(item).collect::<Vec<_>>().join(", ");
    let steps = repeated(1200, |n| format!("sum = imul sum, 3\nsum = iadd sum, p{n}\n"));
    let wide =
        format!("function wide({}) -> i32 {{\nsum:i32 = 0\n{steps}return sum\n}}", list(|n| format!("p{n}:i32")));
    assert_runs("parameters", Level::O0, &program(&wide, &format!("sum = call @wide({})\n", list(|n| n.to_string()))));
}
