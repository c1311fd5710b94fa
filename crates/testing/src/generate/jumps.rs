//! Guaranteed tail calls, pure functions, and branches through the addresses of blocks.

use super::body::Body;
use super::{Callee, Choose, NUMBERS, VALID, constants};
use fastrand::Rng;
use tinsmith::{AbiType, Behaviour, Block, FunctionBuilder, Inlining, Opcode, Passing, Signature, Symbol, Type, Value};

/// Every target passes this many arguments in registers, besides the address of the results.
const IN_REGISTERS: usize = 5;

impl Body<'_> {
    /// Ends the block with a guaranteed tail call, if every target can make it. Tells whether it did.
    pub fn guaranteed_tail_call(&mut self, callee: &Callee, args: &[Value]) -> bool {
        let signature = callee.signature.for_call(args.iter().map(|&arg| self.builder.type_of(arg)));
        let is_aggregate = |param: &AbiType| matches!(param.passing, Passing::Aggregate(_));
        let is_word = |param: &AbiType| !is_aggregate(param) && param.ty.bytes() <= 8;
        let is_small = args.len() <= IN_REGISTERS && signature.params.iter().all(is_word);
        if self.signature.fixed_params.is_some() || !(is_small || signature == self.signature) {
            return false;
        }
        let mut args = args.to_vec();
        for (arg, &param) in args.iter_mut().zip(&signature.params) {
            // The frame is gone when the callee runs.
            if param.ty == Type::Ptr && !is_aggregate(&param) {
                *arg = self.produce(param, true);
            }
        }
        let address = self.random.one_in(3).then(|| self.builder.symbol_addr(callee.symbol, 0));
        self.publish_sum();
        match address {
            Some(address) => self.builder.tail_call_indirect(address, &signature, &args),
            None => self.builder.tail_call(callee.symbol, &args),
        }
        true
    }

    /// Calls into a new ring of pure functions that tail-call each other, with few or many arguments.
    pub fn tail_call_ring(&mut self) {
        let (random, module) = (&mut *self.random, self.builder.module());
        let count = random.usize(1..4);
        let declare = |_| {
            let numbers = (0..random.pick(&[0, 3, 9, 24])).map(|_| random.pick(&NUMBERS));
            let params: Vec<Type> = std::iter::once(Type::I32).chain(numbers).collect();
            let name = format!("ring{}", module.declarations.symbols.len());
            (module.declare_function(&name, &Signature::new(&params, &[Type::I64])).expect(VALID), params)
        };
        let ring: Vec<(Symbol, Vec<Type>)> = (0..count).map(declare).collect();
        for (position, (symbol, params)) in ring.iter().enumerate() {
            let name = module.declarations.symbols[*symbol].name().to_string();
            build_member(FunctionBuilder::new(module, &name), random, params, &ring[(position + 1) % ring.len()]);
        }
        let (first, params) = &ring[0];
        let argument = |body: &mut Self, ty: Type| if ty.is_int() { body.leaf(ty) } else { body.constant(ty) };
        let mut args: Vec<Value> = params.iter().map(|&ty| argument(self, ty)).collect();
        args[0] = self.with_constant(Opcode::And, args[0], 3);
        for _ in 0..self.random.pick(&[1, 1, 2]) {
            self.cost += self.repeats * 20;
            let result = self.builder.call(*first, &args)[0];
            self.values.push(result);
            self.observe(result);
        }
    }

    /// Chooses the address of a block, perhaps keeps it in memory, and jumps to it.
    pub fn indirect_branch(&mut self) {
        let [join] = self.blocks();
        let arms: Vec<Block> = (0..self.random.pick(&[1, 2, 6])).map(|_| self.blocks::<1>()[0]).collect();
        let mut address = self.builder.block_addr(arms[0]);
        for &arm in &arms[1..] {
            let (condition, other) = (self.comparison(0), self.builder.block_addr(arm));
            address = self.builder.select(condition, other, address);
        }
        if self.random.bool() {
            let slot = self.builder.create_slot(8, 8);
            let cell = self.builder.slot_addr(slot, 0);
            let access = tinsmith::Access { volatile: self.random.bool(), ..Default::default() };
            self.builder.store(cell, access, address);
            address = self.builder.load(Type::Ptr, cell, access);
        }
        self.builder.jump_indirect(address, &arms);
        for arm in arms {
            self.builder.switch_to_block(arm);
            self.scoped(Self::observation);
            self.builder.jump(join, &[]);
        }
        self.builder.switch_to_block(join);
    }
}

/// A function that hashes its parameters if the first is zero, and otherwise hands some of them to the next.
fn build_member(mut builder: FunctionBuilder<'_>, random: &mut Rng, types: &[Type], next: &(Symbol, Vec<Type>)) {
    let params: Vec<Value> = types.iter().map(|&ty| builder.add_param(ty)).collect();
    builder.add_result(Type::I64);
    builder.set_inlining(random.pick(&[Inlining::Auto, Inlining::Always, Inlining::Never, Inlining::Never]));
    builder.promise(random.pick(&[Behaviour::Any, Behaviour::ReadOnly, Behaviour::Pure]));
    let [entry, more, done] = [(); 3].map(|()| builder.create_block());
    builder.switch_to_block(entry);
    builder.brnz(params[0], more, &[], done, &[]);

    builder.switch_to_block(more);
    let one = builder.iconst_i32(1);
    let mut args = vec![builder.isub(params[0], one)];
    for &ty in &next.1[1..] {
        let alike: Vec<Value> = params.iter().copied().filter(|&param| builder.type_of(param) == ty).collect();
        let in_place = params.get(args.len()).filter(|param| alike.contains(param) && random.bool());
        let passed = in_place.or_else(|| random.choice(&alike)).copied().filter(|_| !random.one_in(6));
        args.push(passed.unwrap_or_else(|| builder.constant(ty, constants::bits(random, ty))));
    }
    builder.tail_call(next.0, &args);

    builder.switch_to_block(done);
    let (mut hash, factor) = (builder.iconst_i64(0), builder.iconst_i64(0x0100_0000_01b3));
    for (mut value, &ty) in params.into_iter().zip(types) {
        value = if ty.is_float() { builder.bitcast(ty.as_int(), value) } else { value };
        value = if ty.bytes() < 8 { builder.zext(Type::I64, value) } else { value };
        let mixed = builder.xor(hash, value);
        hash = builder.imul(mixed, factor);
    }
    builder.return_(&[hash]);
    builder.finalize().expect(VALID);
}
