//! The verifier on faults that only a pass can make. Those that text can hold are tested with the reader.

use tinsmith_ir::text::{Numbering, parse, print_function};
use tinsmith_ir::{Block, Edge, Flags, Function, Graph, Location, Node, Opcode, Type, Value, Variable, verify};

const SOURCE: &[u8] = b"declare function pair() -> i32, i32
function f(x:i32) -> i32 {
    a, b = call @pair()
    sum = iadd a, b
    jump exit(sum)
exit(result:i32):
    return result
}";

/// Damages the function, given its entry's call, result, sum and jump.
type Damage = fn(&mut Function, [Value; 4]);

fn verdict(damage: Damage) -> Result<(), String> {
    let module = parse(SOURCE).unwrap();
    let mut function = module.functions.first().unwrap().clone();
    let insts: Vec<Value> = function.insts(Block::ENTRY).collect();
    damage(&mut function, insts.try_into().unwrap());
    for numbering in [Numbering::PrintOrder, Numbering::Internal] {
        assert!(print_function(&module.declarations, &function, numbering).ends_with("}\n"));
    }
    verify::function(&module.declarations, &function).map_err(|error| error.to_string())
}

#[test]
fn damage_is_reported_and_still_prints() {
    let damages: [(Damage, &str); 14] = [
        (|function, [call, _, sum, _]| function.replace(sum, call), "was replaced by"),
        (|function, [_, _, sum, _]| function.remove(sum), "was removed"),
        (|function, [.., jump]| function.remove(jump), "does not end with a terminator"),
        (|function, [_, result, sum, _]| function.move_before(result, sum), "does not dominate"),
        (
            |function, [call, result, ..]| {
                _ = function.insert_before(result, Node::unary(Opcode::Ineg, Type::I32, call))
            },
            "directly follow",
        ),
        (|function, [call, result, ..]| function[result] = Node::result(Type::I32, call, 2), "only 2 results"),
        (|function, [call, ..]| _ = function.insert_before(call, Node::constant(Type::I8, 1)), "belongs to no block"),
        (|function, [call, ..]| _ = function.insert_before(call, Node::trap()), "must end its block"),
        (|function, [_, _, sum, _]| function[sum] = Node::get_variable(Type::I32, Variable(0)), "variable remains"),
        (|function, [_, _, sum, _]| function[sum].flags = Flags::VOLATILE, "cannot have this flag"),
        (|function, [_, _, sum, _]| function.operands_mut(sum)[0] = Value::NONE, "not in this function"),
        (
            |function, [call, ..]| function[call] = Node::binary(Opcode::Call, Type::I32, Value(50), Value(9)),
            "not in this function",
        ),
        (|function, _| function.set_target(Edge(0), Block(7)), "`block7` is not in this function"),
        (
            |function, _| {
                let shared = Function::jump_along(function.edges(Block::ENTRY).at(0));
                function.set_terminator(Block(1), shared);
            },
            "belongs to another terminator",
        ),
    ];
    for (damage, expected) in damages {
        let error = verdict(damage).unwrap_err();
        assert!(error.starts_with("in `f`: ") && error.contains(expected), "{error}");
    }
}

#[test]
fn unreachable_blocks_count_for_nothing() {
    let garbage: Damage = |function, _| {
        let block = function.create_block();
        function.append(block, Node::unary(Opcode::Fneg, Type::I8, Value(999)), Location(5));
    };
    assert_eq!(verdict(garbage), Ok(()));
}
