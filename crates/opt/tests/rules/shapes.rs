//! Small expressions over the operators of the opcode table: listing them, mutating them and making functions of them.

use crate::inputs;
use fastrand::Rng;
use tinsmith_ir::eval::{self, Fault};
use tinsmith_ir::{
    Block, Declarations, Flags, FloatCondition, Function, Immediate, IntCondition, Location, Node, Opcode, Signature,
    Type, Value, text,
};

pub const INTEGERS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
const TYPES: [Type; 6] = [Type::I8, Type::I16, Type::I32, Type::I64, Type::F32, Type::F64];
/// What a function returns when one of its guards fails.
const REFUSAL: u64 = 0x5a;
const LARGEST_MUTANT: usize = 16;

/// An opcode with its types, and its flag or condition.
#[derive(Clone)]
pub struct Operator {
    pub node: Node,
    pub operands: Vec<Type>,
}

impl Operator {
    pub fn apply(&self, operands: Vec<Expression>) -> Expression {
        Expression::Apply(self.node, operands)
    }
}

/// Every operator that `eval` knows, and loads.
pub fn operators() -> Vec<Operator> {
    let load = |ty| Operator { node: Node::load(ty, Value::NONE, 0), operands: vec![Type::I64] };
    let mut operators = TYPES.map(load).to_vec();
    for &op in Opcode::ALL.iter().filter(|&&op| !op.row().operands.is_empty() && op != Opcode::PtrAdd) {
        let mut choices = vec![Vec::new()];
        for rule in op.row().operands {
            let longer = |before: Vec<Type>| {
                let allowed = TYPES.into_iter().filter(|&ty| rule.allows(ty, &before));
                allowed.map(|ty| [&before[..], &[ty]].concat()).collect::<Vec<_>>()
            };
            choices = choices.into_iter().flat_map(longer).collect();
        }
        for operands in choices {
            let results = TYPES.into_iter().filter(|&ty| op.row().result.allows(ty, &operands));
            let nodes = results.flat_map(|ty| variants(Node::new(op, ty, &[])));
            let pure = nodes.filter(|node| eval::evaluate(node, operands[0], [1; 3]) != Err(Fault::NotPure));
            operators.extend(pure.map(|node| Operator { node, operands: operands.clone() }));
        }
    }
    operators
}

fn variants(node: Node) -> Vec<Node> {
    let none = Value::NONE;
    match node.op.row().immediate {
        Immediate::Wrapping => vec![node, node.with_flags(Flags::NO_WRAP)],
        Immediate::IntCondition => IntCondition::ALL.iter().map(|&each| Node::icmp(each, none, none)).collect(),
        Immediate::FloatCondition => FloatCondition::ALL.iter().map(|&each| Node::fcmp(each, none, none)).collect(),
        _ => vec![node],
    }
}

/// A tree. Value numbering merges its equal branches.
#[derive(Clone)]
pub enum Expression {
    /// The function's parameter with this number among those of the type.
    Input(Type, usize),
    Constant(Type, u64),
    /// The address of a symbol.
    Address,
    Apply(Node, Vec<Self>),
}

impl Expression {
    fn ty(&self) -> Type {
        match *self {
            Self::Input(ty, _) | Self::Constant(ty, _) => ty,
            Self::Address => Type::I64,
            Self::Apply(node, _) => node.ty,
        }
    }

    pub fn with_constant(self, op: Opcode, bits: u64) -> Self {
        let ty = self.ty();
        Self::Apply(Node::new(op, ty, &[]), vec![self, Self::Constant(ty, bits)])
    }

    pub fn compared(self, condition: IntCondition, other: Self) -> Self {
        Self::Apply(Node::icmp(condition, Value::NONE, Value::NONE), vec![self, other])
    }

    /// The expression and all within it, each before its operands.
    fn parts(&self) -> Vec<&Self> {
        let operands = if let Self::Apply(_, operands) = self { &operands[..] } else { &[] };
        std::iter::once(self).chain(operands.iter().flat_map(Self::parts)).collect()
    }

    /// Puts `new` in the place of one of [`Self::parts`].
    fn replace(&mut self, mut index: usize, new: Self) {
        match self {
            Self::Apply(_, operands) if index > 0 => {
                for operand in operands {
                    let size = operand.parts().len();
                    if index <= size {
                        return operand.replace(index - 1, new);
                    }
                    index -= size;
                }
            }
            _ => *self = new,
        }
    }

    fn of_value(function: &Function, value: Value) -> Self {
        let node = function[value];
        match node.op {
            Opcode::Iconst | Opcode::Fconst => Self::Constant(node.ty, node.bits()),
            Opcode::Param => {
                Self::Input(node.ty, function.params(Block::ENTRY).iter().take_while(|&&each| each != value).count())
            }
            _ => Self::Apply(node, node.operands().iter().map(|&each| Self::of_value(function, each)).collect()),
        }
    }
}

/// An expression that is computed only where each guard is nonzero, or else zero, as its flag says.
#[derive(Clone)]
pub struct Shape {
    pub guards: Vec<(Expression, bool)>,
    pub result: Expression,
}

impl From<Expression> for Shape {
    fn from(result: Expression) -> Self {
        Self { guards: Vec::new(), result }
    }
}

impl Shape {
    pub fn to_function(&self, declarations: &mut Declarations) -> Function {
        let mut function = Function::default();
        let mut block = function.create_block();
        let mut emitter = Emitter { function, declarations, inputs: Vec::new() };
        for (guard, is_nonzero) in &self.guards {
            let condition = emitter.emit(block, guard);
            let (passed, refused) = (emitter.function.create_block(), emitter.function.create_block());
            let (nonzero, zero) = if *is_nonzero { (passed, refused) } else { (refused, passed) };
            let branch = emitter.function.brnz_node(condition, (nonzero, &[]), (zero, &[]));
            emitter.function.append(block, branch, Location::NONE);
            emitter.emit_return(refused, &Expression::Constant(self.result.ty(), REFUSAL));
            block = passed;
        }
        emitter.emit_return(block, &self.result);
        let params: Vec<Type> = emitter.inputs.iter().map(|input| input.0).collect();
        function = emitter.function;
        function.symbol = declarations.symbol("shape");
        function.signature = declarations.signature(&Signature::new(&params, &[self.result.ty()]));
        function
    }
}

struct Emitter<'a> {
    function: Function,
    declarations: &'a mut Declarations,
    inputs: Vec<(Type, usize)>,
}

impl Emitter<'_> {
    fn emit(&mut self, block: Block, expression: &Expression) -> Value {
        match *expression {
            Expression::Input(ty, number) => match self.inputs.iter().position(|&input| input == (ty, number)) {
                Some(position) => self.function.params(Block::ENTRY)[position],
                None => {
                    self.inputs.push((ty, number));
                    self.function.add_param(Block::ENTRY, ty)
                }
            },
            Expression::Constant(ty, bits) => self.function.constant(ty, bits),
            Expression::Address => {
                self.function.intern(Node::symbol_addr(Type::I64, self.declarations.symbol("table"), 0))
            }
            Expression::Apply(mut node, ref operands) => {
                for (position, operand) in operands.iter().enumerate() {
                    node = node.with_operand(position, self.emit(block, operand));
                }
                self.function.append(block, node, Location::NONE)
            }
        }
    }

    fn emit_return(&mut self, block: Block, result: &Expression) {
        let result = self.emit(block, result);
        let node = self.function.return_node(&[result]);
        self.function.append(block, node, Location::NONE);
    }
}

/// The expressions of `seeds.tin`, at each width.
pub fn seeds() -> Vec<Shape> {
    let at_width = |ty: Type| {
        let source = include_str!("seeds.tin").replace("INT", ty.name());
        let module = text::parse(source.as_bytes()).unwrap_or_else(|error| panic!("seeds.tin: {error}"));
        module.functions.into_iter().map(|function| {
            Expression::of_value(&function, function.operands(function.terminator(Block::ENTRY))[0]).into()
        })
    };
    INTEGERS.into_iter().flat_map(at_width).collect()
}

/// Makes random choices among the operators and the leaves.
pub struct Grammar {
    operators: Vec<Operator>,
    random: Rng,
}

impl Grammar {
    pub fn new(seed: u64) -> Self {
        Self { operators: operators(), random: Rng::with_seed(seed) }
    }

    pub fn leaf(&mut self, ty: Type) -> Expression {
        match self.random.u8(..24) {
            0..9 => Expression::Input(ty, 0),
            9..13 => Expression::Input(ty, 1),
            13 if ty == Type::I64 => Expression::Address,
            _ => Expression::Constant(ty, inputs::edge_value(ty, &mut self.random)),
        }
    }

    /// A run of ones, or all but one.
    pub fn mask(&mut self, ty: Type) -> u64 {
        let run = ty.mask() >> self.random.u32(..ty.bits()) << (self.random.u32(..ty.bits()) * self.random.u32(..2));
        if self.random.u8(..4) == 0 { !run } else { run }
    }

    fn leaves(&mut self, operator: &Operator) -> Vec<Expression> {
        operator.operands.iter().map(|&ty| self.leaf(ty)).collect()
    }

    /// Visits each operator with each other one in each of its operands, and at times in the first too.
    pub fn for_each_pair(&mut self, mut visit: impl FnMut(Expression)) {
        let operators = self.operators.clone();
        for outer in &operators {
            for (position, &ty) in outer.operands.iter().enumerate() {
                for inner in operators.iter().filter(|inner| inner.node.ty == ty) {
                    let (mut operands, mut inner_operands) = (self.leaves(outer), self.leaves(inner));
                    if let Expression::Constant(ty, _) = inner_operands[0] {
                        inner_operands[0] = Expression::Input(ty, 0);
                    }
                    if outer.operands[0] == ty && self.random.u8(..3) == 0 {
                        operands[0] = inner.apply(self.leaves(inner));
                    }
                    operands[position] = inner.apply(inner_operands);
                    visit(outer.apply(operands));
                }
            }
        }
    }

    fn operator(&mut self, is_fit: impl Fn(&Operator) -> bool) -> Operator {
        let fit: Vec<&Operator> = self.operators.iter().filter(|operator| is_fit(operator)).collect();
        self.random.choice(fit).expect("a caller asks for what some operator is").clone()
    }

    /// The shape with one part changed, or with a guard on one.
    pub fn mutate(&mut self, shape: &Shape) -> Shape {
        let (parts, mut mutant) = (shape.result.parts(), shape.clone());
        let index = self.random.usize(..parts.len());
        let (part, ty) = (parts[index], parts[index].ty());
        let new = match (self.random.u8(..10), part) {
            _ if parts.len() > LARGEST_MUTANT => self.leaf(ty),
            (0..5, Expression::Apply(_, operands)) => {
                let types: Vec<Type> = operands.iter().map(Expression::ty).collect();
                self.operator(|other| other.node.ty == ty && other.operands == types).apply(operands.clone())
            }
            (5, Expression::Apply(node, operands)) if operands.len() == 2 && operands[0].ty() == operands[1].ty() => {
                Expression::Apply(*node, operands.iter().rev().cloned().collect())
            }
            (0..2, &Expression::Constant(_, bits)) => {
                Expression::Constant(ty, bits.wrapping_add_signed(self.random.i64(-2..=2)))
            }
            (6, _) => self
                .random
                .choice(parts.iter().filter(|other| other.ty() == ty).collect::<Vec<_>>())
                .map_or_else(|| part.clone(), |&other| other.clone()),
            (7, _) if ty.is_int() && shape.guards.len() < 2 => {
                let condition = IntCondition::ALL[self.random.usize(..IntCondition::ALL.len())];
                mutant.guards.push((part.clone().compared(condition, self.leaf(ty)), self.random.bool()));
                return mutant;
            }
            (7..10, _) => {
                let operator = self.operator(|other| other.node.ty == ty);
                let mut operands = self.leaves(&operator);
                if operator.operands[0] == ty {
                    operands[0] = part.clone();
                }
                operator.apply(operands)
            }
            _ => self.leaf(ty),
        };
        mutant.result.replace(index, new);
        mutant
    }
}
