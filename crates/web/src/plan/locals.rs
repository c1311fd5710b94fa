//! Gives each value that outlives its statement a local, which others have before and after it.
//!
//! A value lives from its definition to its last use, or to the end of the outermost loop that holds that use and not
//! the definition. A first scan bundles block parameters with their arguments where their lives do not overlap, which
//! saves the move. A second gives the bundles their locals.

use super::trees::{Role, Trees};
use crate::Class;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use tinsmith_graph::{Cfg, Loops, define_id};
use tinsmith_ir::{Block, Function, Graph, IdVec, Opcode, Value};

define_id! {
    /// A variable of the output. The function's parameters are the first.
    pub Local = "v"
}

define_id! {
    /// Values that share a local.
    Bundle = "bundle"
}

/// A parameter looks for a bundle among this many of its arguments.
const MOST_ARGUMENTS_TRIED: usize = 8;

#[derive(Clone, Copy, Default)]
struct Life {
    start: u32,
    end: u32,
    /// A parameter that the value is passed to.
    param: Value,
    /// Where such passing ends, or first leads back to a loop's header.
    goal: Value,
    /// Its bundle. Until it has one, the bundle of some value that is passed on to it.
    bundle: Bundle,
    /// For a parameter: its position among those of its block.
    index: u32,
}

#[derive(Clone, Copy)]
struct BundleData {
    start: u32,
    end: u32,
    class: Class,
    local: Local,
}

#[derive(Default)]
pub struct Locals {
    pub classes: IdVec<Local, Class>,
    lives: IdVec<Value, Life>,
    /// The values that need a local, by the start of their lives.
    values: Vec<Value>,
    bundles: IdVec<Bundle, BundleData>,
    /// The first and last position of each loop around the current block, outermost first.
    open_loops: Vec<(u32, u32)>,
    taken: BinaryHeap<Reverse<(u32, Local)>>,
    free: [Vec<Local>; Class::ALL.len()],
}

impl Locals {
    /// `trees` was computed in the order of `loops`.
    pub fn compute(&mut self, function: &Function, cfg: &Cfg, loops: &Loops, trees: &Trees) {
        self.measure_lives(function, loops, trees);
        self.bundle(function, cfg);
        self.assign();
    }

    /// The local of a value, if it has one.
    pub fn of(&self, value: Value) -> Option<Local> {
        Some(self.bundles.get(self.lives[value].bundle)?.local)
    }

    fn measure_lives(&mut self, function: &Function, loops: &Loops, trees: &Trees) {
        self.lives.reset(function.value_count(), Life::default());
        self.values.clear();
        let position = |value: Value| trees.uses[value].position;
        for &block in loops.order() {
            let headed = loops.headed_by(block);
            self.open_loops.truncate(loops.depth(block) as usize - usize::from(headed.is_some()));
            let last_block = headed.and_then(|id| loops.blocks(id).last());
            self.open_loops.extend(last_block.map(|&last| (trees.starts[block], position(function.terminator(last)))));
            for (&param, index) in function.params(block).iter().zip(0..) {
                if block == Block::ENTRY || trees.needs_local(param) {
                    self.define(param, position(param));
                    self.lives[param].index = index;
                }
            }
            for inst in function.insts(block).filter(|&inst| trees.uses[inst].role != Role::Dead) {
                if function[inst].op != Opcode::Result {
                    function.for_each_use(inst, |value| self.use_at(value, position(inst)));
                }
                if trees.needs_local(inst) {
                    self.define(inst, position(inst));
                }
            }
            for edge in function.edges(block) {
                let is_back = trees.starts[function.target(edge)] <= trees.starts[block];
                for (&arg, &param) in function.args(edge).iter().zip(function.params(function.target(edge))) {
                    if trees.needs_local(param) && (is_back || self.lives[arg].param == Value::NONE) {
                        self.lives[arg].param = param;
                    }
                }
            }
        }
    }

    fn define(&mut self, value: Value, start: u32) {
        (self.lives[value].start, self.lives[value].end) = (start, start + 1);
        self.values.push(value);
    }

    fn use_at(&mut self, value: Value, position: u32) {
        let life = &mut self.lives[value];
        if life.end != 0 && life.end <= position {
            let outermost = self.open_loops.partition_point(|&(start, _)| start <= life.start);
            life.end = self.open_loops.get(outermost).map_or(position, |&(_, end)| end);
        }
    }

    fn bundle(&mut self, function: &Function, cfg: &Cfg) {
        for &value in self.values.iter().rev() {
            let Life { start, param, .. } = self.lives[value];
            let onward = self.lives.get(param).filter(|param| param.start > start).and_then(|param| param.goal.some());
            self.lives[value].goal = onward.unwrap_or(param);
        }
        self.bundles.clear();
        for &value in &self.values {
            let Life { start, end, param, goal, index, .. } = self.lives[value];
            let block = function.block_of(value).filter(|_| function[value].op == Opcode::Param);
            let incoming = block.map_or(&[][..], |block| cfg.incoming(block)).iter().take(MOST_ARGUMENTS_TRIED);
            let args = incoming.map(|incoming| function.args(incoming.edge)[index as usize]);
            let partners = [param, goal, value].into_iter().chain(args).filter_map(|partner| self.lives.get(partner));
            let is_free = |&bundle: &Bundle| self.bundles.get(bundle).is_some_and(|bundle| bundle.end <= start);
            let found = partners.map(|partner| partner.bundle).find(is_free);
            let class = Class::of(function.ty(value));
            let bundle =
                found.unwrap_or_else(|| self.bundles.push(BundleData { start, end, class, local: Local::NONE }));
            self.bundles[bundle].end = end;
            self.lives[value].bundle = bundle;
            for partner in [param, goal].into_iter().filter_map(Value::some) {
                self.lives[partner].bundle = self.lives[partner].bundle.some().unwrap_or(bundle);
            }
        }
    }

    fn assign(&mut self) {
        self.classes.clear();
        self.taken.clear();
        self.free.iter_mut().for_each(Vec::clear);
        for bundle in self.bundles.iter_mut() {
            while let Some(&Reverse((_, local))) = self.taken.peek().filter(|taken| taken.0.0 <= bundle.start) {
                self.free[self.classes[local] as usize].push(local);
                self.taken.pop();
            }
            bundle.local = self.free[bundle.class as usize].pop().unwrap_or_else(|| self.classes.push(bundle.class));
            self.taken.push(Reverse((bundle.end, bundle.local)));
        }
    }
}
