//! Turns a tree of comparisons on one value into a `switch`.
//!
//! ```text
//! if (x == 1) a else if (x == 2) b else if ... else z   →   switch x: 1 a, 2 b, ..., default z
//! ```
//!
//! A block joins the tree only if it has one predecessor and holds nothing but its comparison.

use crate::pipeline::Context;
use smallvec::SmallVec;
use tinsmith_graph::BitSet;
use tinsmith_ir::analysis::Cfg;
use tinsmith_ir::{Block, Case, Edge, Function, Graph, IdVec, IntCondition, Opcode, Value};

const FEWEST_COMPARISONS: usize = 4;

/// A branch on a value and a constant.
#[derive(Clone, Copy)]
struct Test {
    value: Value,
    condition: IntCondition,
    constant: u64,
}

/// The values from `low` to `high` that take an edge.
#[derive(Clone, Copy)]
struct Leaf {
    low: u64,
    high: u64,
    edge: Edge,
}

#[derive(Default)]
struct Tree {
    blocks: Vec<Block>,
    /// What equality tests pick out, outer ones first. They take precedence over `ranges`.
    points: Vec<Leaf>,
    ranges: Vec<Leaf>,
    /// The sign bit if the tree compares as signed. The leaves hold values with this bit flipped.
    bias: Option<u64>,
    work: Vec<(Block, Test, u64, u64)>,
    /// The latest edge that a `switch` got to each block.
    latest_to: IdVec<Block, Edge>,
}

pub fn recover(Context { function, analyses, .. }: &mut Context<'_>) -> bool {
    let (revision, cfg) = (function.revision(), analyses.cfg(function));
    let (mut tree, mut is_inside) = (Tree::default(), None);
    for &root in cfg.reverse_postorder() {
        let Some(test) = test_of(function, root) else { continue };
        let is_claimed = is_inside.as_ref().is_some_and(|inside: &BitSet<Block>| inside.contains(root));
        if is_claimed || function.edges(root).all(|edge| inner_test(function, cfg, edge, test.value).is_none()) {
            continue;
        }
        tree.explore(function, cfg, root, test);
        let inside = is_inside.get_or_insert_with(|| BitSet::new(function.block_count()));
        tree.blocks.iter().for_each(|&block| _ = inside.insert(block));
        if tree.blocks.len() >= FEWEST_COMPARISONS {
            tree.replace(function, root, test.value);
        }
    }
    function.revision() != revision
}

fn test_of(function: &Function, block: Block) -> Option<Test> {
    let branch = function.as_op(function.terminator(block), Opcode::Brnz)?;
    let compare = function.as_op(branch.first(), Opcode::Icmp)?;
    let is_hinted = function.edges(block).any(|edge| function.weight(edge) != 0);
    let constant = function.as_int(compare.second()).filter(|_| !is_hinted)?;
    Some(Test { value: compare.first(), condition: compare.int_condition(), constant })
}

/// The test of the block that an edge leads to, if it can join a tree on `value`.
fn inner_test(function: &Function, cfg: &Cfg, edge: Edge, value: Value) -> Option<Test> {
    let block = function.target(edge);
    let test = test_of(function, block).filter(|test| test.value == value)?;
    let (first, branch) = (function.first(block)?, function.terminator(block));
    let is_alone = function[branch].first() == first && function.next(first) == Some(branch);
    (is_alone && cfg.incoming(block).len() == 1 && function.params(block).is_empty()).then_some(test)
}

impl Tree {
    fn explore(&mut self, function: &Function, cfg: &Cfg, root: Block, test: Test) {
        let ty = function.ty(test.value);
        self.blocks.clear();
        self.points.clear();
        self.ranges.clear();
        self.bias = None;
        self.work.push((root, test, 0, ty.mask()));
        let bias_of = |test: Test| if test.condition.is_signed() { ty.sign_bit() } else { 0 };
        while let Some((block, test, low, high)) = self.work.pop() {
            self.blocks.push(block);
            if !test.condition.is_equality() && self.bias.is_none() {
                self.bias = Some(bias_of(test));
                self.points
                    .iter_mut()
                    .for_each(|point| (point.low, point.high) = (point.low ^ bias_of(test), point.low ^ bias_of(test)));
            }
            let constant = test.constant ^ self.bias.unwrap_or(0);
            for (edge, condition) in function.edges(block).zip([test.condition, test.condition.negated()]) {
                let bounds = match condition.unsigned() {
                    IntCondition::Eq => Some((constant, constant)),
                    IntCondition::Ult => constant.checked_sub(1).map(|below| (low, below)),
                    IntCondition::Ule => Some((low, constant)),
                    IntCondition::Ugt => constant.checked_add(1).map(|above| (above, high)),
                    IntCondition::Uge => Some((constant, high)),
                    _ => Some((low, high)),
                };
                let Some((low, high)) =
                    bounds.map(|(from, to)| (from.max(low), to.min(high))).filter(|(low, high)| low <= high)
                else {
                    continue;
                };
                let fits = |inner: &Test| {
                    inner.condition.is_equality() || self.bias.is_none_or(|bias| bias == bias_of(*inner))
                };
                match inner_test(function, cfg, edge, test.value).filter(fits) {
                    _ if condition == IntCondition::Eq => self.points.push(Leaf { low, high, edge }),
                    Some(inner) => self.work.push((function.target(edge), inner, low, high)),
                    None => self.ranges.push(Leaf { low, high, edge }),
                }
            }
        }
    }

    /// The leaves without overlap, as unsigned values in order.
    fn leaves(&mut self, highest: u64) -> Vec<Leaf> {
        self.points.sort_by_key(|point| point.low);
        self.points.dedup_by_key(|point| point.low);
        let (bias, mut leaves) = (self.bias.unwrap_or(0), self.points.clone());
        for range in &self.ranges {
            let inside = &self.points[self.points.partition_point(|point| point.low < range.low)..];
            let mut low = Some(range.low);
            for point in inside.iter().take_while(|point| point.low <= range.high) {
                leaves.extend(low.filter(|&low| low < point.low).map(|low| Leaf {
                    low,
                    high: point.low - 1,
                    ..*range
                }));
                low = point.low.checked_add(1);
            }
            leaves.extend(low.filter(|&low| low <= range.high).map(|low| Leaf { low, ..*range }));
        }
        if let Some(straddling) = leaves.iter_mut().find(|leaf| leaf.low < bias && bias <= leaf.high) {
            let upper = Leaf { low: bias, ..*straddling };
            straddling.high = highest >> 1;
            leaves.push(upper);
        }
        leaves.iter_mut().for_each(|leaf| (leaf.low, leaf.high) = (leaf.low ^ bias, leaf.high ^ bias));
        leaves.sort_unstable_by_key(|leaf| leaf.low);
        leaves
    }

    fn replace(&mut self, function: &mut Function, root: Block, value: Value) {
        // A comparison may have other uses.
        for &block in &self.blocks[1..] {
            let comparison = function[function.terminator(block)].first();
            function.move_before(function.terminator(root), comparison);
        }
        let leaves = self.leaves(function.ty(value).mask());
        let widest = leaves.iter().max_by_key(|leaf| leaf.high - leaf.low).expect("every value leads somewhere").edge;
        let first = Edge(function.edge_count() as u32);
        let latest_to = &mut self.latest_to;
        latest_to.grow(function.block_count(), Edge::NONE);
        let mut position_of = |function: &mut Function, old: Edge| {
            let (target, args) = (function.target(old), SmallVec::<[Value; 4]>::from(function.args(old)));
            if latest_to[target].some().is_none_or(|known| known < first || function.args(known) != &args[..]) {
                latest_to[target] = function.create_edge(target, &args);
            }
            latest_to[target].0 - first.0
        };
        position_of(function, widest);
        let mut cases: Vec<Case> = Vec::new();
        for Leaf { low, high, edge } in leaves {
            match (position_of(function, edge), cases.last_mut()) {
                (0, _) => {}
                (edge, Some(last)) if last.edge == edge && last.high + 1 == low => last.high = high,
                (edge, _) => cases.push(Case { low, high, edge }),
            }
        }
        let switch = function.switch_node(value, first, &cases);
        function.set_terminator(root, switch);
    }
}
