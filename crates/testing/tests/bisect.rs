//! Bisection names the rewrite that changes what a program does.

use tinsmith::{Emit, Options, text};
use tinsmith_testing::{Behaviour, Checker, Trial, Way, bisect};

/// The sum breaks its promise not to wrap, so the rule that believes it changes the exit status from 0 to 1.
const BROKEN_PROMISE: &str = "
export function grows(x:i32) -> i32 [inline(never)] {
    same = imul x, 1
    next = iadd same, 1 [no_wrap]
    is_greater = icmp sgt next, x
    result = or is_greater, 0
    return result
}

export function main() -> i32 {
    status = call @grows(2147483647)
    return status
}";

#[test]
fn bisection_finds_the_rule_and_the_function() {
    let checker = Checker::new(tinsmith::Target::default()).unwrap();
    let culprit = |status| {
        let (module, expected) =
            (text::parse(BROKEN_PROMISE.as_bytes()).unwrap(), Behaviour { output: String::new(), status: Ok(status) });
        let ways = vec![Way(Options { emit: Emit::Ir, ..Options::default() })];
        let failures = checker.check(vec![Trial { name: "promise".into(), module, expected, ways }]).unwrap();
        bisect(&checker, &failures[0]).unwrap().map(|rewrite| (rewrite.name, rewrite.function))
    };
    assert_eq!(culprit(0), Some(("compare_offset_value", "grows".into())));
    assert_eq!(culprit(2), None);
}
