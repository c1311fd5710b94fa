//! Generates functions that branch, loop, use memory and trap, and checks them against an evaluator of their trees.

use crate::Folder;
use fastrand::Rng;
use std::fmt::Write;

const LOCALS: usize = 4;
const MEMORY: usize = 1 << 16;
/// All loops of a call together turn at most this often.
const FUEL: u32 = 20;

type Arithmetic = (&'static str, fn(u32, u32) -> Option<u32>);
const OPERATORS: [Arithmetic; 8] = [
    ("add", |a, b| Some(a.wrapping_add(b))),
    ("sub", |a, b| Some(a.wrapping_sub(b))),
    ("mul", |a, b| Some(a.wrapping_mul(b))),
    ("and", |a, b| Some(a & b)),
    ("xor", |a, b| Some(a ^ b)),
    ("shr_u", |a, b| Some(a.wrapping_shr(b))),
    ("lt_u", |a, b| Some((a < b).into())),
    ("rem_u", u32::checked_rem),
];

/// Each gives one `i32`.
enum Tree {
    Constant(u32),
    Get(usize),
    Tee(usize, Box<Self>),
    Binary(Arithmetic, Box<[Self; 2]>),
    /// The offset, and the address.
    Load(usize, Box<Self>),
    /// The offset, then the address and the value. It gives 0.
    Store(usize, Box<[Self; 2]>),
    Block(Box<[Self; 2]>),
    If(Box<[Self; 3]>),
    /// The labels, then the value and the index.
    Table([usize; 3], Box<[Self; 2]>),
    /// Repeats while the result is not zero and there is fuel, and gives 0. No branch leaves it.
    Loop(Box<Self>),
}

fn generate(random: &mut Rng, depth: u32, labels: usize) -> Tree {
    fn some<const N: usize>(random: &mut Rng, depth: u32, labels: usize) -> Box<[Tree; N]> {
        Box::new(std::array::from_fn(|_| generate(random, depth - 1, labels)))
    }
    let one = |random: &mut Rng, labels| Box::new(generate(random, depth - 1, labels));
    match random.u8(if depth == 0 { 0..2 } else { 1..14 }) {
        0 => Tree::Constant(random.choice([1, 2, 3, 4, 7, 8, 255, 65533]).unwrap()),
        1 => Tree::Get(random.usize(..LOCALS)),
        2 | 3 => Tree::Tee(random.usize(..LOCALS), one(random, labels)),
        4 => Tree::Load(random.usize(..4), one(random, labels)),
        5 | 6 => Tree::Store(random.usize(..4), some(random, depth, labels)),
        7 => Tree::Block(some(random, depth, labels + 1)),
        8 => {
            let [consequent, alternative] = *some(random, depth, labels + 1);
            Tree::If(Box::new([*one(random, labels), consequent, alternative]))
        }
        9 if labels > 0 => Tree::Table([(); 3].map(|()| random.usize(..labels)), some(random, depth, labels)),
        10 => Tree::Loop(one(random, 0)),
        _ => Tree::Binary(random.choice(OPERATORS).unwrap(), some(random, depth, labels)),
    }
}

fn print(tree: &Tree) -> String {
    let both = |[first, second]: &[Tree; 2]| print(first) + &print(second);
    match tree {
        Tree::Constant(number) => format!("(i32.const {number})"),
        Tree::Get(local) => format!("(local.get {local})"),
        Tree::Tee(local, value) => format!("(local.tee {local} {})", print(value)),
        Tree::Binary((name, _), operands) => format!("(i32.{name} {})", both(operands)),
        Tree::Load(offset, address) => format!("(i32.load offset={offset} {})", print(address)),
        Tree::Store(offset, operands) => format!("(i32.store16 offset={offset} {}) (i32.const 0)", both(operands)),
        Tree::Block(parts) => format!("(block (result i32) (drop {}) {})", print(&parts[0]), print(&parts[1])),
        Tree::If(parts) => {
            let [condition, consequent, alternative] = parts.each_ref().map(print);
            format!("(if (result i32) {condition} (then {consequent}) (else {alternative}))")
        }
        Tree::Table([a, b, default], operands) => format!("(br_table {a} {b} {default} {})", both(operands)),
        Tree::Loop(body) => format!(
            "(loop (br_if 0 (select (i32.const 0) {} (i32.gt_u
                (local.tee $turns (i32.add (local.get $turns) (i32.const 1))) (i32.const {FUEL}))))) (i32.const 0)",
            print(body)
        ),
    }
}

enum Exit {
    Branch(usize, u32),
    Trap(&'static str),
}

struct Machine<'a> {
    locals: [u32; LOCALS],
    turns: u32,
    memory: &'a mut [u8],
}

impl Machine<'_> {
    fn bytes<const N: usize>(&mut self, address: u32, offset: usize) -> Result<&mut [u8; N], Exit> {
        let rest = self.memory.get_mut(address as usize + offset..);
        rest.and_then(|rest| rest.first_chunk_mut()).ok_or(Exit::Trap("out of bounds memory access"))
    }

    fn in_label(&mut self, trees: &[Tree]) -> Result<u32, Exit> {
        match trees.iter().try_fold(0, |_, tree| self.evaluate(tree)) {
            Err(Exit::Branch(0, value)) => Ok(value),
            Err(Exit::Branch(depth, value)) => Err(Exit::Branch(depth - 1, value)),
            other => other,
        }
    }

    fn evaluate(&mut self, tree: &Tree) -> Result<u32, Exit> {
        let mut both = |[first, second]: &[Tree; 2]| Ok((self.evaluate(first)?, self.evaluate(second)?));
        match tree {
            Tree::Constant(number) => Ok(*number),
            Tree::Get(local) => Ok(self.locals[*local]),
            Tree::Tee(local, value) => self.evaluate(value).inspect(|&value| self.locals[*local] = value),
            Tree::Binary((_, compute), operands) => both(operands)
                .and_then(|(left, right)| compute(left, right).ok_or(Exit::Trap("integer divide by zero"))),
            Tree::Load(offset, address) => {
                self.evaluate(address).and_then(|address| Ok(u32::from_le_bytes(*self.bytes(address, *offset)?)))
            }
            Tree::Store(offset, operands) => {
                let (address, value) = both(operands)?;
                *self.bytes(address, *offset)? = (value as u16).to_le_bytes();
                Ok(0)
            }
            Tree::Block(parts) => self.in_label(&parts[..]),
            Tree::If(parts) => {
                let arm = if self.evaluate(&parts[0])? == 0 { 2 } else { 1 };
                self.in_label(&parts[arm..=arm])
            }
            Tree::Table(labels, operands) => {
                both(operands).and_then(|(value, index)| Err(Exit::Branch(labels[index.min(2) as usize], value)))
            }
            Tree::Loop(body) => loop {
                let again = self.evaluate(body)?;
                self.turns += 1;
                if again == 0 || self.turns > FUEL {
                    return Ok(0);
                }
            },
        }
    }
}

#[test]
fn random_functions_agree_with_their_trees() {
    const FUNCTIONS: usize = 200;
    const CALLS: usize = 3;
    let mut random = Rng::with_seed(7);
    let (mut functions, mut assertions, mut memory) = (String::new(), String::new(), vec![0; MEMORY]);
    for name in 0..FUNCTIONS {
        let tree = generate(&mut random, 6, 1);
        let header = format!("(param {}) (result i32) (local $turns i32)", "i32 ".repeat(LOCALS));
        writeln!(functions, "(func (export \"{name}\") {header} {})", print(&tree)).unwrap();
        for _ in 0..CALLS {
            let locals = [(); LOCALS].map(|()| random.u32(..12));
            let call = format!("(invoke \"{name}\" {})", locals.map(|arg| print(&Tree::Constant(arg))).concat());
            match (Machine { locals, turns: 0, memory: &mut memory }).evaluate(&tree) {
                Ok(value) | Err(Exit::Branch(_, value)) => {
                    writeln!(assertions, "(assert_return {call} (i32.const {value}))")
                }
                Err(Exit::Trap(message)) => writeln!(assertions, "(assert_trap {call} \"{message}\")"),
            }
            .unwrap();
            let start = i64::from_le_bytes(*memory.first_chunk().unwrap());
            writeln!(assertions, "(assert_return (invoke \"start\") (i64.const {start}))").unwrap();
        }
    }
    let start = "(func (export \"start\") (result i64) (i64.load (i32.const 0)))";
    let script = format!("(module (memory 1) {start} {functions})\n{assertions}");
    Folder::with(&[("random.wast", &script)]).expect_passes(".", 2 * FUNCTIONS * CALLS);
}
