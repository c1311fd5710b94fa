//! Sparse conditional constant propagation (Wegman and Zadeck).
//!
//! It assumes that no edge is taken and every value is constant until shown otherwise. So it finds what `simplify`
//! cannot, which knows nothing of a back edge:
//!
//! ```text
//! x = 1; loop { if x != 1 { x = 2 } }     →     x = 1
//! ```

use crate::pipeline::Context;
use tinsmith_graph::{BitSet, Groups};
use tinsmith_ir::{Block, Function, Graph, IdVec, Opcode, Value, eval};

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// Nothing that runs has computed it yet.
    Unseen,
    Constant(u64),
    Varying,
}

struct Propagator<'a> {
    function: &'a Function,
    states: IdVec<Value, State>,
    users: Groups<Value, Value>,
    reached: BitSet<Block>,
    /// The instructions to look at again, each listed once.
    work: Vec<Value>,
    is_listed: BitSet<Value>,
}

pub fn propagate(Context { function, analyses, .. }: &mut Context<'_>) -> bool {
    let (cfg, loops) = analyses.loops(function);
    let is_constant = |&arg: &Value| matches!(function[arg].op, Opcode::Iconst | Opcode::Fconst);
    let mut entries = loops.ids().flat_map(|id| cfg.incoming(loops[id].header));
    if !entries.any(|entry| function.args(entry.edge).iter().any(is_constant)) {
        return false;
    }
    let states = Propagator::solve(function, cfg.reverse_postorder());
    let mut changed = false;
    for &block in cfg.reverse_postorder() {
        // Once the parameters are constants, `simplify` folds what follows from them.
        for position in 0..function.params(block).len() {
            let param = function.params(block)[position];
            if let State::Constant(bits) = states[param] {
                let constant = function.constant(function.ty(param), bits);
                cfg.incoming(block).iter().for_each(|incoming| function.args_mut(incoming.edge)[position] = constant);
                changed = true;
            }
        }
    }
    changed
}

impl<'a> Propagator<'a> {
    fn solve(function: &'a Function, blocks: &[Block]) -> IdVec<Value, State> {
        let (mut uses, mut users) = (Vec::new(), Groups::default());
        for inst in blocks.iter().flat_map(|&block| function.insts(block)) {
            function.for_each_use(inst, |value| uses.push((value, inst)));
        }
        users.rebuild(function.value_count(), &uses);
        let initial = |value| match function[value].op {
            Opcode::Iconst | Opcode::Fconst => State::Constant(function[value].bits()),
            _ if function.block_of(value).is_none() || function.ty(value).is_vector() => State::Varying,
            _ => State::Unseen,
        };
        let (reached, is_listed) = (BitSet::new(function.block_count()), BitSet::new(function.value_count()));
        let mut this = Self {
            function,
            states: function.values().map(initial).collect(),
            users,
            reached,
            work: Vec::new(),
            is_listed,
        };
        function.params(Block::ENTRY).iter().for_each(|&param| this.states[param] = State::Varying);
        this.reach(Block::ENTRY);
        // A terminator has many operands that change one by one, so the work goes in waves.
        while !this.work.is_empty() {
            for inst in std::mem::take(&mut this.work) {
                this.is_listed.remove(inst);
                this.visit(inst);
            }
        }
        this.states
    }

    fn reach(&mut self, block: Block) {
        if self.reached.insert(block) {
            self.work.extend(self.function.insts(block).filter(|&inst| self.is_listed.insert(inst)));
        }
    }

    fn visit(&mut self, inst: Value) {
        let (function, node) = (self.function, self.function[inst]);
        let Some(block) = function.block_of(inst).filter(|&block| self.reached.contains(block)) else { return };
        if !node.op.is_terminator() {
            return self.lower(inst, self.evaluate(inst));
        }
        let condition = node.operands().first().map_or(State::Varying, |&operand| self.states[operand]);
        for edge in function.edges(block) {
            if condition == State::Varying
                || matches!(condition, State::Constant(bits) if function.edge_taken(block, bits) == edge)
            {
                self.reach(function.target(edge));
                let bindings = function.params(function.target(edge)).iter().zip(function.args(edge));
                bindings.for_each(|(&param, &arg)| self.lower(param, self.states[arg]));
            }
        }
    }

    fn evaluate(&self, inst: Value) -> State {
        let node = &self.function[inst];
        let mut operands = [0; 3];
        for (bits, &operand) in operands.iter_mut().zip(node.operands()) {
            let State::Constant(known) = self.states[operand] else { return self.states[operand] };
            *bits = known;
        }
        let bits =
            node.operands().first().and_then(|&first| eval::evaluate(node, self.function.ty(first), operands).ok());
        // Which NaN an operation gives is up to the target.
        bits.filter(|&bits| !node.ty.is_float() || !eval::float_value(node.ty, bits).is_nan())
            .map_or(State::Varying, State::Constant)
    }

    fn lower(&mut self, value: Value, state: State) {
        let merged = match (self.states[value], state) {
            (old, State::Unseen) => old,
            (old, new) if old == State::Unseen || old == new => new,
            _ => State::Varying,
        };
        if std::mem::replace(&mut self.states[value], merged) != merged {
            self.work.extend(self.users[value].iter().filter(|&&user| self.is_listed.insert(user)));
        }
    }
}
