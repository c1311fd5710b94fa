//! Turns a `switch` into a binary search, whose leaves are single tests, bit tests and jump tables. A case
//! that outweighs all the others together is tested first.

use smallvec::SmallVec;
use tinsmith_ir::{
    Block, Case, Edge, Editor, Function, Graph, IdRange, IntCondition, Location, Node, Opcode, Type, Value,
};

const FEWEST_CASES_IN_TABLE: usize = 5;
/// A table has at most this many entries for each of its cases.
const ENTRIES_PER_CASE: u64 = 10;
/// A table grows to this many entries if that saves its bounds check.
const LARGEST_UNCHECKED_TABLE: u64 = 256;
const FEWEST_CASES_IN_BIT_TEST: usize = 3;
/// Up to this many cases are tested one after another.
const MOST_CASES_IN_CHAIN: usize = 3;

/// The cases still to tell apart in a block, and the bounds that the value is known to be in there.
#[derive(Clone, Copy)]
struct Search<'a> {
    block: Block,
    cases: &'a [Case],
    low: u64,
    high: u64,
}

/// Where one side of a test leads.
#[derive(Clone, Copy)]
enum Way {
    /// Along one of the original edges, by its position.
    Edge(u32),
    /// To a new block, with this weight.
    Block(Block, u32),
}

struct Lowering<'a> {
    function: &'a mut Function,
    value: Value,
    edges: IdRange<Edge>,
    location: Location,
}

/// Replaces the `switch` that ends a block.
pub fn lower(function: &mut Function, block: Block) {
    let switch = function.terminator(block);
    let value = function.resolve(function[switch].first());
    let high = highest_value(function, value);
    let edges = function.edges(block);
    let is_default = |edge| {
        function.target(edge) == function.target(edges.at(0)) && function.args(edge) == function.args(edges.at(0))
    };
    let reachable =
        function.cases(block).iter().filter(|case| !is_default(edges.at(case.edge as usize)) && case.low <= high);
    let mut cases: Vec<Case> = reachable.map(|&case| Case { high: case.high.min(high), ..case }).collect();
    let mut lowering = Lowering { edges: function.edges(block), location: function.location(switch), value, function };
    let block = lowering.test_dominant_case(block, &mut cases);
    let mut work = vec![Search { block, cases: &cases, low: 0, high }];
    while let Some(search) = work.pop() {
        lowering.step(search, &mut work);
    }
}

fn highest_value(function: &Function, value: Value) -> u64 {
    let node = function[value];
    match node.op {
        Opcode::Zext => function.ty(node.first()).mask(),
        Opcode::And => function.as_int(node.second()).unwrap_or(node.ty.mask()),
        _ => node.ty.mask(),
    }
}

impl Lowering<'_> {
    fn weight(&self, position: u32) -> u32 {
        self.function.weight(self.edges.at(position as usize))
    }

    /// The weight of the way to some cases: the sum of theirs, or `guess` if the front end gives none.
    fn weight_of(&self, cases: &[Case], guess: usize) -> u32 {
        let sum = cases.iter().fold(0u32, |sum, case| sum.saturating_add(self.weight(case.edge)));
        if sum == 0 { guess as u32 } else { sum }
    }

    /// Takes out the case that is likelier than not, if there is one. Returns the block where the others go on.
    fn test_dominant_case(&mut self, block: Block, cases: &mut Vec<Case>) -> Block {
        let weights = cases.iter().map(|case| u64::from(self.weight(case.edge)));
        let total = weights.clone().sum::<u64>() + u64::from(self.weight(0));
        let dominant = weights.enumerate().find(|&(_, weight)| 2 * weight > total && cases.len() > 1);
        let Some((position, weight)) = dominant else { return block };
        let (case, rest) = (cases.remove(position), self.new_block());
        let (_, inside) = self.range_test(block, case.low, case.high);
        self.branch(block, inside, Way::Edge(case.edge), Way::Block(rest, (total - weight).max(1) as u32));
        rest
    }

    fn step<'a>(&mut self, search: Search<'a>, work: &mut Vec<Search<'a>>) {
        let Search { block, cases, low, high } = search;
        let [first, ..] = *cases else { return self.jump(block, 0) };
        let last = cases[cases.len() - 1];
        let extent = last.high - first.low;
        if cases.len() >= FEWEST_CASES_IN_BIT_TEST && extent < 64 && cases.iter().all(|case| case.edge == first.edge) {
            self.bit_test(search);
        } else if cases.len() >= FEWEST_CASES_IN_TABLE && extent / ENTRIES_PER_CASE < cases.len() as u64 {
            self.table(search);
        } else if (first.low, first.high) == (low, high) {
            self.jump(block, first.edge);
        } else if cases.len() <= MOST_CASES_IN_CHAIN {
            let low = if first.low == low { first.high + 1 } else { low };
            let rest = match cases.len() {
                1 => Way::Edge(0),
                _ => self.continue_with(Search { cases: &cases[1..], low, ..search }, work),
            };
            let (_, inside) = self.range_test(block, first.low, first.high);
            self.branch(block, inside, Way::Edge(first.edge), rest);
        } else {
            let (below, above) = cases.split_at(split_point(cases));
            let pivot = above[0].low;
            let below = self.continue_with(Search { cases: below, high: pivot - 1, ..search }, work);
            let above = self.continue_with(Search { cases: above, low: pivot, ..search }, work);
            let value = self.value;
            let is_below = self.editor(block).compare_constant(IntCondition::Ult, value, pivot);
            self.branch(block, is_below, below, above);
        }
    }

    fn continue_with<'a>(&mut self, search: Search<'a>, work: &mut Vec<Search<'a>>) -> Way {
        let block = self.new_block();
        work.push(Search { block, ..search });
        Way::Block(block, self.weight_of(search.cases, search.cases.len()))
    }

    fn new_block(&mut self) -> Block {
        let block = self.function.create_block();
        self.function.append(block, Node::trap(), self.location);
        block
    }

    fn editor(&mut self, block: Block) -> Editor<'_> {
        let terminator = self.function.terminator(block);
        Editor::before(self.function, terminator)
    }

    /// The value less `low`, and whether the value is from `low` to `high`.
    fn range_test(&mut self, block: Block, low: u64, high: u64) -> (Value, Value) {
        let value = self.value;
        let mut editor = self.editor(block);
        if low == high {
            return (Value::NONE, editor.compare_constant(IntCondition::Eq, value, low));
        }
        let index = editor.binary_constant(Opcode::Iadd, value, low.wrapping_neg());
        (index, editor.compare_constant(IntCondition::Ule, index, high - low))
    }

    /// Sends values outside the cases' bounds to the default. Returns the block where the others go on, the lowest of
    /// them, and their distance from it as an `i64`.
    fn check_bounds(&mut self, search: Search<'_>, free_range: u64) -> (Block, u64, Value) {
        let Search { mut block, cases, low, high } = search;
        let (mut first, last) = (cases[0].low, cases[cases.len() - 1].high);
        let (value, index);
        if high - low < free_range.max(last - first + 1) {
            (first, value) = (low, self.value);
            index = self.editor(block).binary_constant(Opcode::Iadd, value, low.wrapping_neg());
        } else {
            // A few more entries save the subtraction.
            if last < free_range && first <= last / 4 {
                first = 0;
            }
            let inside;
            (index, inside) = self.range_test(block, first, last);
            let checked = self.new_block();
            self.branch(block, inside, Way::Block(checked, self.weight_of(cases, 2 * cases.len())), Way::Edge(0));
            block = checked;
        }
        (block, first, self.editor(block).convert(index, Type::I64, Opcode::Zext))
    }

    fn bit_test(&mut self, search: Search<'_>) {
        let (block, first, index) = self.check_bounds(search, 64);
        let values = search.cases.iter().flat_map(|case| case.low..=case.high);
        let members = self.function.constant(Type::I64, values.map(|value| 1 << (value - first)).sum());
        let mut editor = self.editor(block);
        let shifted = editor.binary(Opcode::Ushr, members, index);
        let bit = editor.binary_constant(Opcode::And, shifted, 1);
        self.branch(block, bit, Way::Edge(search.cases[0].edge), Way::Edge(0));
    }

    fn table(&mut self, search: Search<'_>) {
        let free_range = LARGEST_UNCHECKED_TABLE.min(ENTRIES_PER_CASE * search.cases.len() as u64);
        let (block, first, index) = self.check_bounds(search, free_range);
        let mut used: Vec<u32> = search.cases.iter().map(|case| case.edge).chain([0]).collect();
        used.sort_unstable();
        used.dedup();
        let rebased = |case: &Case| Case {
            low: case.low - first,
            high: case.high - first,
            edge: used.partition_point(|&edge| edge < case.edge) as u32,
        };
        let mut cases: Vec<Case> = search.cases.iter().map(rebased).collect();
        // With no bounds check, the table reaches to the highest value.
        let end = cases[cases.len() - 1].high + 1;
        if block == search.block && end <= search.high - first {
            cases.push(Case { low: end, high: search.high - first, edge: 0 });
        }
        let edges: Vec<Edge> = used.iter().map(|&position| self.copy_edge(position)).collect();
        let switch = self.function.switch_node(index, edges[0], &cases);
        self.function.set_terminator(block, switch);
    }

    fn copy_edge(&mut self, position: u32) -> Edge {
        let (target, args) = self.destination(Way::Edge(position));
        let copy = self.function.create_edge(target, &args);
        self.function.set_weight(copy, self.weight(position));
        copy
    }

    fn jump(&mut self, block: Block, position: u32) {
        let edge = self.copy_edge(position);
        self.function.set_terminator(block, Function::jump_along(edge));
    }

    fn branch(&mut self, block: Block, condition: Value, nonzero: Way, zero: Way) {
        let (first, second) = (self.destination(nonzero), self.destination(zero));
        let branch = self.function.brnz_node(condition, (first.0, &first.1), (second.0, &second.1));
        self.function.set_terminator(block, branch);
        for (edge, way) in self.function.edges(block).zip([nonzero, zero]) {
            let weight = match way {
                Way::Edge(position) => self.weight(position),
                Way::Block(_, weight) => weight,
            };
            self.function.set_weight(edge, weight);
        }
    }

    fn destination(&self, way: Way) -> (Block, SmallVec<[Value; 4]>) {
        match way {
            Way::Edge(position) => {
                let edge = self.edges.at(position as usize);
                (self.function.target(edge), self.function.args(edge).into())
            }
            Way::Block(block, _) => (block, SmallVec::new()),
        }
    }
}

/// Splits at the widest gap if that keeps a dense run together, and otherwise in the middle.
fn split_point(cases: &[Case]) -> usize {
    /// Cutting off one outlier at a time would make long switches deep.
    const LARGEST_UNEVEN_SPLIT: usize = 512;
    let gap = |index: usize| cases[index].low - cases[index - 1].high;
    let extent = cases[cases.len() - 1].high - cases[0].low;
    let leaves_table = |index: usize| {
        let dense = |part: &[Case]| (part[part.len() - 1].high - part[0].low) / ENTRIES_PER_CASE < part.len() as u64;
        let larger = if 2 * index > cases.len() { &cases[..index] } else { &cases[index..] };
        larger.len() >= FEWEST_CASES_IN_TABLE && (dense(larger) || gap(index) >= extent / 4 * 3)
    };
    let widest = (1..cases.len()).max_by_key(|&index| gap(index));
    widest.filter(|&index| cases.len() <= LARGEST_UNEVEN_SPLIT && leaves_table(index)).unwrap_or(cases.len() / 2)
}
