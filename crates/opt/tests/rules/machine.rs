//! Runs a function that has no effects, in a memory where each byte depends on its address.

use tinsmith_ir::eval::{self, Fault};
use tinsmith_ir::{Block, Function, Graph, IdVec, Opcode, Type, Value};

const SYMBOL_ADDRESS: u64 = 0x7000_0000;

pub struct Machine<'a> {
    function: &'a Function,
    values: IdVec<Value, u64>,
}

impl<'a> Machine<'a> {
    pub fn new(function: &'a Function) -> Self {
        let initial = |value| match function[value] {
            node if node.op == Opcode::SymbolAddr => SYMBOL_ADDRESS.wrapping_add_signed(node.offset().into()),
            node => node.bits(),
        };
        Self { function, values: function.values().map(initial).collect() }
    }

    /// The result, with all NaNs made the same.
    pub fn run(&mut self, arguments: &[u64]) -> Result<u64, Fault> {
        let Self { function, values } = self;
        let mut block = Block::ENTRY;
        function.params(block).iter().zip(arguments).for_each(|(&param, &bits)| values[param] = bits);
        loop {
            for inst in function.insts(block) {
                let (node, mut operands) = (&function[inst], [0; 3]);
                let mut operand_type = Type::Void;
                for (position, &operand) in function.operands(inst).iter().enumerate().rev() {
                    (operands[position], operand_type) = (values[operand], function.ty(operand));
                }
                let is_nan = || operand_type.is_float() && eval::float_value(operand_type, operands[0]).is_nan();
                match node.op {
                    Opcode::Return => return Ok(if is_nan() { u64::MAX } else { operands[0] }),
                    // The bits of a computed NaN are unspecified.
                    Opcode::Bitcast if is_nan() => return Err(Fault::OutOfRange),
                    Opcode::Copysign if eval::float_value(node.ty, operands[1]).is_nan() => {
                        return Err(Fault::OutOfRange);
                    }
                    Opcode::Load => values[inst] = read(node.ty, operands[0].wrapping_add_signed(node.offset().into())),
                    op if op.is_terminator() => {
                        let edge = function.edge_taken(block, operands[0]);
                        block = function.target(edge);
                        for (&param, &arg) in function.params(block).iter().zip(function.args(edge)) {
                            values[param] = values[arg];
                        }
                    }
                    _ => values[inst] = eval::evaluate(node, operand_type, operands)?,
                }
            }
        }
    }
}

fn read(ty: Type, address: u64) -> u64 {
    let byte = |offset| (address.wrapping_add(offset as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8;
    u64::from_le_bytes(std::array::from_fn(byte)) & ty.mask()
}
