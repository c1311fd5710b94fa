//! The state of one function as it is generated, its locals, and its checksum.

use super::memory::{Area, Base};
use super::{Callee, Choose, POINTER_SPAN, Program, VALID};
use fastrand::Rng;
use tinsmith::{Block, FunctionBuilder, Inlining, Module, Signature, Slot, SourceLocation, Type, Value, Variable};

/// A kind of statement: its usual weight, and what adds one.
type Statement = (usize, fn(&mut Body));

pub const STATEMENTS: &[Statement] = &[
    (8, |body| body.assignment()),
    (3, |body| body.observation()),
    (5, |body| body.store()),
    (2, |body| body.bulk_memory()),
    (1, |body| body.pointer_assignment()),
    (1, |body| body.new_area()),
    (4, |body| body.call()),
    (4, |body| body.if_else()),
    (1, |body| body.guarded_operation()),
    (1, |body| body.check()),
    (2, |body| body.trapping_access()),
    (2, |body| body.early_exit()),
    (2, |body| body.switch()),
    (3, |body| body.counted_loop()),
    (1, |body| body.pointer_loop()),
    (3, |body| body.array_loop()),
    (1, |body| body.maze()),
    (1, |body| body.indirect_branch()),
    (1, |body| body.tail_call_ring()),
    (1, |body| body.shuffle()),
    (1, |body| body.pressure()),
    (6, |body| body.dialect_statement()),
    (1, |body| body.atomic_scope()),
    (2, |body| body.vector_scope()),
    (3, |body| body.vector_assignment()),
    (2, |body| body.wide_scope()),
    (2, |body| body.overflow_test()),
];

/// The most statements that one call of a function runs, roughly.
pub const MAX_COST: u64 = 1500;
const MAX_NESTING: u32 = 4;

/// Something that is assigned many times. C front ends keep each in a slot.
#[derive(Clone, Copy)]
pub enum Local {
    Variable(Variable, Type),
    Slot(Slot, Type),
}

impl Local {
    pub fn ty(self) -> Type {
        let (Self::Variable(_, ty) | Self::Slot(_, ty)) = self;
        ty
    }
}

pub struct Body<'a> {
    pub builder: FunctionBuilder<'a>,
    pub program: &'a Program,
    pub random: &'a mut Rng,
    pub signature: Signature,
    /// Numbers that any statement may assign.
    pub locals: Vec<Local>,
    /// Locals that hold pointers.
    pub pointers: Vec<Local>,
    /// Locals that hold vectors, within the statement that made them.
    pub vectors: Vec<Local>,
    /// Numbers whose definitions dominate the current block.
    pub values: Vec<Value>,
    /// Loop counters, each with a number that it is below.
    pub indices: Vec<(Value, u32)>,
    pub areas: Vec<Area>,
    /// Floats whose bits are specified even if they are NaNs.
    pub exact_floats: Vec<Value>,
    /// Where `break` and `continue` lead, for each enclosing loop.
    pub loop_exits: Vec<Block>,
    /// How often the current statement may run in one call.
    pub repeats: u64,
    pub cost: u64,
    pub sum: Local,
    /// Whether the function returns its sum in a result, and leaves the program's checksum alone.
    pub is_quiet: bool,
    /// `main` must get as far as printing.
    pub is_main: bool,
    keeps_locals_in_slots: bool,
    statements_left: u32,
    nesting: u32,
}

impl<'a> Body<'a> {
    /// Starts a function in its entry block.
    pub fn new(module: &'a mut Module, name: &str, program: &'a Program, random: &'a mut Rng) -> Self {
        let mut builder = FunctionBuilder::new(module, name);
        let entry = builder.create_block();
        builder.switch_to_block(entry);
        let (signature, locals, pointers, values, indices, exact_floats, loop_exits) = Default::default();
        Self {
            sum: Local::Variable(builder.create_variable(Type::I64), Type::I64),
            keeps_locals_in_slots: random.one_in(3),
            statements_left: random.pick(&[0, 1, 3, 6, 12, 25]),
            areas: program.globals.clone(),
            vectors: Vec::new(),
            is_quiet: false,
            is_main: name == "main",
            repeats: 1,
            cost: 1,
            nesting: 0,
            builder,
            program,
            random,
            signature,
            locals,
            pointers,
            values,
            indices,
            exact_floats,
            loop_exits,
        }
    }

    /// Builds a function with a callee's signature, and fills in its symbol and its cost.
    pub fn build_callee(mut self, callee: &mut Callee) {
        self.signature = callee.signature.clone();
        self.is_quiet = self.signature.results.first().is_some_and(|result| result.ty.is_int()) && self.random.bool();
        self.builder.set_inlining(self.random.pick(&[
            Inlining::Auto,
            Inlining::Auto,
            Inlining::Always,
            Inlining::Never,
        ]));
        if self.random.one_in(5) {
            self.builder.export();
        }
        callee.symbol = self.builder.symbol();
        let depth = self.receive_params(&callee.variable_args);
        self.declare_locals();
        self.statements_to_the_end();
        if let Some(depth) = depth {
            self.recurse(callee, depth);
        }
        self.return_();
        callee.cost = self.cost;
        self.builder.finalize().expect(VALID);
    }

    pub fn build_main(mut self) {
        self.builder.export();
        self.builder.add_result(Type::I32);
        self.statements_left += 3;
        self.declare_locals();
        self.statements_to_the_end();
        for callee in &self.program.callees {
            self.call_to(callee);
        }
        for &global in &self.program.globals {
            self.observe_area(global);
        }
        self.observe_locals();
        let checksum = self.publish_sum();
        let format = self.builder.symbol_addr(self.program.format, 0);
        self.builder.call(self.program.printf, &[format, checksum]);
        let status = self.builder.iconst_i32(0);
        self.builder.return_(&[status]);
        self.builder.finalize().expect(VALID);
    }

    fn declare_locals(&mut self) {
        let (size, is_crowded) = (self.statements_left, self.random.one_in(6));
        for _ in 0..if is_crowded { size + size / 2 } else { self.random.u32(1..=2 + size / 3) } {
            let ty = self.number_type();
            let value = if self.random.bool() { self.load(ty) } else { self.leaf(ty) };
            let local = self.new_local(value);
            self.locals.push(local);
        }
        for _ in 0..self.random.u32(0..=size.min(3)) {
            self.new_area();
        }
        for _ in 0..self.random.u32(0..=size.min(2)) {
            let pointer = self.pointer();
            let local = self.new_local(pointer);
            self.pointers.push(local);
            self.areas.push(Area::new(Base::Local(local), POINTER_SPAN));
        }
    }

    pub fn new_local(&mut self, initial: Value) -> Local {
        let ty = self.builder.type_of(initial);
        let local = match self.keeps_locals_in_slots {
            true => Local::Slot(self.builder.create_slot(ty.bytes(), ty.bytes()), ty),
            false => Local::Variable(self.builder.create_variable(ty), ty),
        };
        self.set(local, initial);
        local
    }

    pub fn get(&mut self, local: Local) -> Value {
        match local {
            Local::Variable(variable, _) => self.builder.get_variable(variable),
            Local::Slot(slot, ty) => {
                let address = self.builder.slot_addr(slot, 0);
                self.builder.load(ty, address, 0)
            }
        }
    }

    pub fn set(&mut self, local: Local, value: Value) {
        match local {
            Local::Variable(variable, _) => self.builder.set_variable(variable, value),
            Local::Slot(slot, _) => {
                let address = self.builder.slot_addr(slot, 0);
                self.builder.store(address, 0, value);
            }
        }
    }

    pub fn number_type(&mut self) -> Type {
        self.random.pick(&self.program.types)
    }

    pub fn integer_type(&mut self) -> Type {
        self.number_type().as_int()
    }

    fn statements_to_the_end(&mut self) {
        while self.statements_left > 0 {
            self.statement();
        }
    }

    pub fn statement(&mut self) {
        self.statements_left = self.statements_left.saturating_sub(1);
        self.cost += self.repeats;
        if self.random.one_in(16) {
            let file = self.builder.module().declarations.file("generated.c");
            self.builder.set_location(Some(SourceLocation {
                file,
                line: self.random.u32(1..999),
                column: self.random.u32(..9),
            }));
        }
        let may_nest = self.nesting < MAX_NESTING && self.statements_left > 0 && self.cost < MAX_COST;
        let (_, add) = STATEMENTS[if may_nest || self.nesting == 0 {
            self.random.pick(&self.program.statements)
        } else {
            self.random.usize(..3)
        }];
        add(self);
    }

    /// Runs `inside`, and then forgets what it defined, which does not dominate what follows.
    pub fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let (values, indices, areas) = (self.values.len(), self.indices.len(), self.areas.len());
        self.nesting += 1;
        let result = inside(self);
        self.nesting -= 1;
        self.values.truncate(values);
        self.indices.truncate(indices);
        self.areas.truncate(areas);
        result
    }

    /// A few statements, in a scope of their own.
    pub fn statements(&mut self) {
        let count = self.random.pick(&[0, 1, 1, 1, 2, 2, 3, 5]);
        self.scoped(|body| (0..count).for_each(|_| body.statement()));
    }

    pub fn assignment(&mut self) {
        if let Some(&local) = self.random.choice(&self.locals) {
            let value = self.expression(local.ty());
            self.set(local, value);
        }
    }

    pub fn observation(&mut self) {
        let ty = self.number_type();
        let value = self.expression(ty);
        self.observe(value);
    }

    /// Rotates the values of locals of one type, which makes cycles of moves on edges.
    fn shuffle(&mut self) {
        let ty = self.number_type();
        let mut locals: Vec<Local> = self.locals.iter().copied().filter(|local| local.ty() == ty).collect();
        let values: Vec<Value> = locals.iter().map(|&local| self.get(local)).collect();
        self.random.shuffle(&mut locals);
        locals.into_iter().zip(values).for_each(|(local, value)| self.set(local, value));
    }

    /// Keeps many values alive across other statements.
    fn pressure(&mut self) {
        let mut values = Vec::new();
        for _ in 0..self.random.u32(6..36) {
            let ty = self.number_type();
            values.push(if self.random.bool() { self.load(ty) } else { self.operation(ty, 1) });
        }
        self.cost += self.repeats * values.len() as u64 / 4;
        self.statements();
        self.random.shuffle(&mut values);
        values.into_iter().for_each(|value| self.observe(value));
    }

    /// Mixes a number into the function's sum.
    pub fn observe(&mut self, value: Value) {
        let (sum, bits) = (self.get(self.sum), self.convert(value, Type::I64));
        let sum = self.mix(sum, bits);
        self.set(self.sum, sum);
    }

    /// A change to either operand alone changes the result.
    fn mix(&mut self, sum: Value, bits: Value) -> Value {
        let (count, factor) = (self.builder.iconst_i32(7), self.builder.iconst_i64(0x0100_0193));
        let stirred = if self.random.bool() { self.builder.rotl(sum, count) } else { self.builder.imul(sum, factor) };
        if self.random.bool() { self.builder.xor(stirred, bits) } else { self.builder.iadd(stirred, bits) }
    }

    pub fn observe_locals(&mut self) {
        for local in self.locals.clone() {
            let value = self.get(local);
            self.observe(value);
        }
    }

    /// Mixes the function's sum into the program's checksum, and gives that.
    pub fn publish_sum(&mut self) -> Value {
        let address = self.builder.symbol_addr(self.program.checksum, 0);
        let (old, sum) = (self.builder.load(Type::I64, address, 0), self.get(self.sum));
        let new = self.mix(old, sum);
        self.builder.store(address, 0, new);
        new
    }
}
