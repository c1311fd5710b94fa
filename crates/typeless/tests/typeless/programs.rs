//! Seeded programs, which are both evaluated and built.

use crate::reference::{Outcome, Reference, truth};
use fastrand::Rng;
use tinsmith::{FunctionBuilder, Module, Signature, Symbol, Type, Value, Variable};
use tinsmith_typeless::{Dynamic, Op, Reason, TypelessBuilder, VALUE};

/// The first two are parameters. The others are none until they are assigned.
const VARIABLES: usize = 4;
/// How deep calls go. A function gets what is left as an `i32` and returns its first argument at zero.
pub const DEPTH: i32 = 3;

enum Expression {
    Constant(Dynamic),
    Variable(usize),
    Operation(Op, Vec<Expression>),
    Select(Box<[Expression; 3]>),
    Call(usize, Box<[Expression; 2]>),
}

enum Statement {
    Assign(usize, Expression),
    If(Expression, [Vec<Statement>; 2]),
    Repeat(i32, Vec<Statement>),
    Return(Expression),
}

pub struct Program(Vec<Vec<Statement>>);

/// The operations that take and give typeless values.
pub fn closed_operations() -> impl Iterator<Item = Op> {
    Op::ALL.iter().copied().filter(|op| op.result() == VALUE && op.params().first() == Some(&VALUE))
}

/// Mostly a number that keeps a program going.
pub fn value(random: &mut Rng) -> Dynamic {
    match random.u8(..40) {
        0 => Dynamic::None,
        1..5 => Dynamic::Bool(random.bool()),
        5..7 => Dynamic::Int(random.i64(..) >> random.u8(..40)),
        7 => Dynamic::Float(f64::from_bits(random.u64(..))),
        8..18 => Dynamic::Float(f64::from(random.i32(-40..40)) / 8.0),
        _ => Dynamic::Int(random.i64(-3..12)),
    }
}

struct Generator {
    random: Rng,
    functions: usize,
}

impl Generator {
    fn expression(&mut self, depth: u32) -> Expression {
        match self.random.u8(..if depth == 0 { 5 } else { 16 }) {
            0..2 => Expression::Constant(value(&mut self.random)),
            2..5 => Expression::Variable(self.random.usize(..VARIABLES)),
            5 => Expression::Select(Box::new([(); 3].map(|()| self.expression(depth - 1)))),
            6 => Expression::Call(
                self.random.usize(..self.functions),
                Box::new([(); 2].map(|()| self.expression(depth - 1))),
            ),
            choice => {
                let usual = [Op::Add, Op::Subtract, Op::Multiply, Op::Less];
                let ops: Vec<Op> = if choice < 12 { usual.into() } else { closed_operations().collect() };
                let op = ops[self.random.usize(..ops.len())];
                Expression::Operation(op, op.params().iter().map(|_| self.expression(depth - 1)).collect())
            }
        }
    }

    fn statements(&mut self, depth: u32) -> Vec<Statement> {
        let count = self.random.u8(1..4);
        let statement = |_| match self.random.u8(..if depth == 0 { 9 } else { 16 }) {
            0 if depth < 2 => Statement::Return(self.expression(1)),
            0..9 => Statement::Assign(self.random.usize(..VARIABLES), self.expression(2)),
            9..13 => Statement::If(self.expression(1), [(); 2].map(|()| self.statements(depth - 1))),
            _ => Statement::Repeat(self.random.i32(1..4), self.statements(depth - 1)),
        };
        (0..count).map(statement).collect()
    }

    fn function(&mut self) -> Vec<Statement> {
        let assigned = 2..VARIABLES - usize::from(self.random.u8(..8) == 0);
        let mut body: Vec<_> =
            assigned.map(|number| Statement::Assign(number, Expression::Constant(value(&mut self.random)))).collect();
        body.extend(self.statements(2));
        body.push(Statement::Return(self.expression(1)));
        body
    }
}

impl Program {
    pub fn new(seed: u64) -> Self {
        let mut generator = Generator { random: Rng::with_seed(seed), functions: 1 + seed as usize % 3 };
        Self((0..generator.functions).map(|_| generator.function()).collect())
    }

    pub fn evaluate(
        &self,
        reference: &mut Reference,
        function: usize,
        depth: i32,
        [first, second]: [Dynamic; 2],
    ) -> Outcome {
        if depth == 0 {
            return Ok(first);
        }
        let mut frame =
            Frame { program: self, reference, depth, variables: [first, second, Dynamic::None, Dynamic::None] };
        frame.run(&self.0[function]).map(Option::unwrap)
    }

    /// A module whose function `start` takes two values, and evaluates the first function.
    pub fn build(&self) -> Module {
        let mut module = Module::new();
        let signature = Signature::new(&[VALUE, Type::I32, VALUE], &[VALUE]);
        let symbols: Vec<_> = (0..self.0.len())
            .map(|number| module.declare_function(&format!("f{number}"), &signature).unwrap())
            .collect();
        for (number, body) in self.0.iter().enumerate() {
            let mut builder = FunctionBuilder::new(&mut module, &format!("f{number}"));
            let [first, depth, second] = [VALUE, Type::I32, VALUE].map(|ty| builder.add_param(ty));
            builder.add_result(VALUE);
            let [entry, bottom, start] = [(); 3].map(|()| builder.create_block());
            let variables = [(); VARIABLES].map(|()| builder.create_variable(VALUE));
            builder.switch_to_block(entry);
            builder.set_variable(variables[0], first);
            builder.set_variable(variables[1], second);
            builder.brnz(depth, start, &[], bottom, &[]);
            builder.switch_to_block(bottom);
            builder.return_(&[first]);
            builder.switch_to_block(start);
            let mut emitter = Emitter { builder, symbols: &symbols, variables, depth };
            emitter.statements(body);
            emitter.builder.trap();
            emitter.builder.finalize().unwrap();
        }
        crate::define(&mut module, "start", 2, |builder, params| {
            let depth = builder.iconst_i32(DEPTH);
            builder.call(symbols[0], &[params[0], depth, params[1]])[0]
        });
        module
    }
}

struct Frame<'a> {
    program: &'a Program,
    reference: &'a mut Reference,
    depth: i32,
    variables: [Dynamic; VARIABLES],
}

impl Frame<'_> {
    /// Gives what is returned, if anything is.
    fn run(&mut self, statements: &[Statement]) -> Result<Option<Dynamic>, Reason> {
        for statement in statements {
            let (inner, times) = match statement {
                Statement::Assign(number, value) => {
                    self.variables[*number] = self.value(value)?;
                    continue;
                }
                Statement::Return(value) => return self.value(value).map(Some),
                Statement::If(condition, arms) => (&arms[usize::from(!truth(self.value(condition)?))], 1),
                Statement::Repeat(times, body) => (body, *times),
            };
            if let Some(ending) = (0..times).find_map(|_| self.run(inner).transpose()) {
                return ending.map(Some);
            }
        }
        Ok(None)
    }

    fn value(&mut self, expression: &Expression) -> Outcome {
        let mut all =
            |operands: &[Expression]| operands.iter().map(|each| self.value(each)).collect::<Result<Vec<_>, _>>();
        match expression {
            Expression::Constant(constant) => Ok(*constant),
            Expression::Variable(number) => Ok(self.variables[*number]),
            Expression::Select(operands) => all(&operands[..]).map(|values| values[2 - usize::from(truth(values[0]))]),
            Expression::Operation(op, operands) => {
                let values = all(operands)?;
                self.reference.apply(*op, values[0], values[values.len() - 1])
            }
            Expression::Call(callee, args) => {
                let args = all(&args[..])?;
                self.program.evaluate(self.reference, *callee, self.depth - 1, [args[0], args[1]])
            }
        }
    }
}

struct Emitter<'a> {
    builder: FunctionBuilder<'a>,
    symbols: &'a [Symbol],
    variables: [Variable; VARIABLES],
    depth: Value,
}

impl Emitter<'_> {
    fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            let [inside, other, after] = [(); 3].map(|()| self.builder.create_block());
            match statement {
                Statement::Assign(number, value) => {
                    let value = self.value(value);
                    self.builder.set_variable(self.variables[*number], value);
                    continue;
                }
                Statement::Return(value) => {
                    let value = self.value(value);
                    self.builder.return_(&[value]);
                }
                Statement::If(condition, arms) => {
                    let condition = self.value(condition);
                    let holds = self.builder.typeless(Op::Truth, &[condition]);
                    self.builder.brnz(holds, inside, &[], other, &[]);
                    for (block, arm) in [inside, other].into_iter().zip(arms) {
                        self.builder.switch_to_block(block);
                        self.statements(arm);
                        self.builder.jump(after, &[]);
                    }
                }
                Statement::Repeat(times, body) => {
                    let [times, one] = [*times, 1].map(|number| self.builder.iconst_i32(number));
                    self.builder.jump(inside, &[times]);
                    self.builder.switch_to_block(inside);
                    let left = self.builder.add_block_param(inside, Type::I32);
                    self.statements(body);
                    let left = self.builder.isub(left, one);
                    self.builder.brnz(left, inside, &[left], after, &[]);
                }
            }
            self.builder.switch_to_block(after);
        }
    }

    fn value(&mut self, expression: &Expression) -> Value {
        let mut all = |operands: &[Expression]| operands.iter().map(|each| self.value(each)).collect::<Vec<_>>();
        match expression {
            Expression::Constant(constant) => self.builder.typeless_constant(*constant),
            Expression::Variable(number) => self.builder.get_variable(self.variables[*number]),
            Expression::Select(operands) => {
                let values = all(&operands[..]);
                let holds = self.builder.typeless(Op::Truth, &values[..1]);
                self.builder.select(holds, values[1], values[2])
            }
            Expression::Operation(op, operands) => {
                let values = all(operands);
                self.builder.typeless(*op, &values)
            }
            Expression::Call(callee, args) => {
                let (args, one) = (all(&args[..]), self.builder.iconst_i32(1));
                let depth = self.builder.isub(self.depth, one);
                self.builder.call(self.symbols[*callee], &[args[0], depth, args[1]])[0]
            }
        }
    }
}
