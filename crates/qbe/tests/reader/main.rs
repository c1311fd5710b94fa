//! Tests of the QBE reader, and of linking what it reads.

mod data;
mod errors;
mod functions;
mod link;
mod random;

use tinsmith_ir::{Block, Function, Graph, IdVec, Module, Opcode, Type, Value, eval, text, verify};

/// Reads IL that must be valid.
#[track_caller]
fn read(il: impl AsRef<[u8]>) -> Module {
    let shown = String::from_utf8_lossy(il.as_ref());
    let module = tinsmith_qbe::read(il.as_ref()).unwrap_or_else(|error| panic!("{error:?}\n{shown}"));
    verify::module(&module).unwrap_or_else(|error| panic!("{error}\n{shown}"));
    module
}

/// Checks that each of the pieces is in the module's text form.
#[track_caller]
fn assert_prints(module: &Module, pieces: &[&str]) {
    let printed = text::print_module(module);
    for piece in pieces {
        assert!(printed.contains(piece), "`{piece}` is not in\n{printed}");
    }
}

/// The result of a function that neither calls nor touches memory.
fn run(function: &Function, arguments: &[u64]) -> u64 {
    let mut values: IdVec<Value, u64> = function.values().map(|value| function[value].bits()).collect();
    let (mut block, mut arguments) = (Block::ENTRY, arguments.to_vec());
    loop {
        for (&param, bits) in function.params(block).iter().zip(arguments) {
            values[param] = bits & function.ty(param).mask();
        }
        let mut operands = [0; 3];
        for inst in function.insts(block) {
            let inputs = function.operands(inst);
            operands = [0, 1, 2].map(|index| inputs.get(index).map_or(0, |&input| values[input]));
            if !function[inst].op.is_terminator() {
                let operand_type = inputs.first().map_or(Type::Void, |&input| function.ty(input));
                values[inst] = eval::evaluate(&function[inst], operand_type, operands).unwrap();
            }
        }
        if function[function.terminator(block)].op == Opcode::Return {
            return operands[0];
        }
        let edge = function.edge_taken(block, operands[0]);
        (block, arguments) = (function.target(edge), function.args(edge).iter().map(|&arg| values[arg]).collect());
    }
}

/// The result of the first function of some IL.
#[track_caller]
fn result_of(il: &str, arguments: &[u64]) -> u64 {
    run(read(il).functions.first().unwrap(), arguments)
}
