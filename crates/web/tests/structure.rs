//! A structured graph takes the same path as the graph, whatever its blocks choose.

use fastrand::Rng;
use std::collections::HashMap;
use tinsmith_graph::{Block, Cfg, Edge, Graph, IdRange, Loops};
use tinsmith_web::structure::{Shape, Step, Structure, Structurizer};

#[derive(Default)]
struct TestGraph {
    edges: Vec<IdRange<Edge>>,
    targets: Vec<Block>,
}

impl TestGraph {
    fn new(blocks: impl IntoIterator<Item = Vec<usize>>) -> Self {
        let mut graph = Self::default();
        for targets in blocks {
            graph.edges.push(IdRange::new(graph.targets.len()..graph.targets.len() + targets.len()));
            graph.targets.extend(targets.into_iter().map(|target| Block(target as u32)));
        }
        graph
    }

    /// Most edges lead a little forward, and one in `back` leads anywhere.
    fn random(random: &mut Rng, size: usize, back: u32) -> Self {
        Self::new((0..size).map(|block| {
            let count = if block + 1 == size { 0 } else { [1, 1, 2, 2, 2, 2, 5][random.usize(..7)] };
            let mut target = || match random.u32(..back) {
                0 => random.usize(1..size),
                _ => random.usize(block + 1..size.min(block + 5)),
            };
            (0..count).map(|_| target()).collect()
        }))
    }

    /// Structures it, and compares the paths for some runs of choices. Gives the number of steps, the depth and whether
    /// it has a label, after checking that it has one only if it must.
    fn check(&self, depth_limit: Option<usize>) -> (usize, usize, bool) {
        let (mut cfg, mut loops, mut structurizer) = (Cfg::default(), Loops::default(), Structurizer::default());
        cfg.compute(self);
        loops.compute(&cfg);
        let structure = structurizer.run(self, &cfg, &loops, depth_limit);
        if depth_limit.is_none() {
            assert_eq!(structure.has_label, !loops.ids().all(|id| loops[id].reducible));
        }
        let mut written: Vec<Block> = structure
            .steps
            .iter()
            .filter_map(|step| if let Step::Code(block) = *step { Some(block) } else { None })
            .collect();
        let mut reachable = cfg.reverse_postorder().to_vec();
        [&mut written, &mut reachable].into_iter().for_each(|blocks| blocks.sort());
        assert_eq!(written, reachable, "each block is written once");
        for seed in 0..5 {
            let length = 200 + 3 * self.block_count();
            assert_eq!(
                self.run_steps(structure, Rng::with_seed(seed), length),
                self.walk(Rng::with_seed(seed), length)
            );
        }
        (structure.steps.len(), structure.depth(), structure.has_label)
    }

    fn choose(&self, block: Block, random: &mut Rng) -> usize {
        random.usize(..self.edges(block).len().max(1))
    }

    /// The blocks and the moves that run, up to a number of blocks.
    fn walk(&self, mut random: Rng, length: usize) -> Vec<Step> {
        let (mut path, mut block) = (Vec::new(), Block::ENTRY);
        for count in 1.. {
            path.push(Step::Code(block));
            let Some(edge) = self.edges(block).nth(self.choose(block, &mut random)).filter(|_| count < length) else {
                break;
            };
            path.extend(self.has_moves(edge).then_some(Step::Moves(edge)));
            block = self.target(edge);
        }
        path
    }

    fn run_steps(&self, structure: &Structure, mut random: Rng, mut length: usize) -> Vec<Step> {
        let steps = &structure.steps;
        // For each step that opens something: its `Else` or its cases, and last its end.
        let (mut parts, mut open) = (vec![Vec::new(); steps.len()], Vec::<usize>::new());
        let (mut starts, mut owners) = (vec![0; structure.counts.len()], vec![0; steps.len()]);
        for (position, &step) in steps.iter().enumerate() {
            match step {
                Step::Block(scope) | Step::Loop(scope) | Step::Switch(scope, _) => {
                    starts[scope.0 as usize] = position;
                    open.push(position);
                }
                Step::If(..) => open.push(position),
                Step::Else | Step::Case(_) | Step::End(_) => {
                    owners[position] = open[open.len() - 1];
                    parts[owners[position]].push(position);
                    open.pop_if(|_| matches!(step, Step::End(_)));
                }
                Step::Break(scope) | Step::Continue(scope) => {
                    assert!(open.binary_search(&starts[scope.0 as usize]).is_ok())
                }
                _ => {}
            }
        }
        let case = |(position, step): (usize, &Step)| match *step {
            Step::Case(number) => Some(((owners[position], number), position)),
            _ => None,
        };
        let cases: HashMap<(usize, u32), usize> = steps.iter().enumerate().filter_map(case).collect();
        let end = |start: usize| parts[start][parts[start].len() - 1];
        let (mut path, mut position, mut choice, mut label) = (Vec::new(), 0, 0, 0);
        loop {
            position = 1 + match steps[position] {
                Step::Code(block) => {
                    path.push(Step::Code(block));
                    (choice, length) = (self.choose(block, &mut random), length - 1);
                    if length == 0 || self.edges(block).len() == 0 {
                        return path;
                    }
                    position
                }
                Step::Moves(edge) => {
                    path.push(Step::Moves(edge));
                    position
                }
                Step::SetLabel(number) => {
                    label = number;
                    position
                }
                Step::Switch(_, block) => {
                    let case = if block.is_some() { choice as u32 } else { label };
                    cases[&(position, case)]
                }
                Step::If(_, holds) if holds != (choice == 0) => parts[position][0],
                Step::Else => end(owners[position]),
                Step::Case(_) => panic!("a case runs on into the next"),
                Step::End(_) if matches!(steps[owners[position]], Step::Loop(_)) => owners[position],
                Step::Break(scope) => end(starts[scope.0 as usize]),
                Step::Continue(scope) => starts[scope.0 as usize],
                _ => position,
            };
        }
    }
}

impl Graph for TestGraph {
    fn block_count(&self) -> usize {
        self.edges.len()
    }

    fn edges(&self, block: Block) -> IdRange<Edge> {
        self.edges[block.0 as usize]
    }

    fn target(&self, edge: Edge) -> Block {
        self.targets[edge.0 as usize]
    }
}

impl Shape for TestGraph {
    fn is_switch(&self, block: Block) -> bool {
        self.edges(block).len() > 2
    }

    fn has_code(&self, _: Block) -> bool {
        true
    }

    fn has_moves(&self, edge: Edge) -> bool {
        edge.0.is_multiple_of(3)
    }

    fn is_rare(&self, block: Block) -> bool {
        block.0 % 7 == 6
    }
}

#[test]
fn random_graphs_keep_their_paths_and_stay_linear() {
    let mut irreducible = 0;
    for seed in 0..1500 {
        let mut random = Rng::with_seed(seed);
        let (size, back) = (random.usize(2..40), random.u32(1..30));
        let graph = TestGraph::random(&mut random, size, back);
        let (steps, _, has_label) = graph.check(None);
        assert!(steps <= 6 * (size + graph.targets.len()), "seed {seed}");
        irreducible += usize::from(has_label);
    }
    assert!((300..1200).contains(&irreducible), "{irreducible}");
}

#[test]
fn large_random_graphs_keep_to_the_depth_limit() {
    let limit = Structurizer::LEAST_DEPTH_LIMIT;
    for seed in 0..12 {
        let graph = TestGraph::random(&mut Rng::with_seed(seed), 3000, 2 + 4 * seed as u32);
        assert!(graph.check(Some(limit)).1 <= limit, "seed {seed}");
    }
}

#[test]
fn nested_loops_need_a_label_only_past_the_limit() {
    let depth = 10_000;
    let headers = (0..=depth).map(|block| vec![block + 1]);
    let latches = (1..=depth).map(|index| vec![depth + 1 - index, depth + index + 1]);
    let graph = TestGraph::new(headers.chain(latches).chain([vec![]]));
    assert!(graph.check(None).1 >= depth);
    let (_, depth, has_label) = graph.check(Some(Structurizer::LEAST_DEPTH_LIMIT));
    assert!(has_label && depth <= Structurizer::LEAST_DEPTH_LIMIT);
}

#[test]
fn sequences_chains_and_switches_do_not_nest() {
    let count = 2000;
    let loops = (0..count).map(|block| if block == 0 { vec![1] } else { vec![block, block + 1] });
    let diamonds =
        (0..3 * count).map(|block| if block % 3 == 0 { vec![block + 1, block + 2] } else { vec![block / 3 * 3 + 3] });
    let early_exits = (0..count).map(|block| vec![count, block + 1]);
    let else_ifs =
        (0..2 * count).map(|block| if block % 2 == 0 { vec![block + 1, block + 2] } else { vec![2 * count] });
    let switch = (0..count).map(|block| if block == 0 { (1..count).collect() } else { vec![count] });
    let graphs: [Vec<Vec<usize>>; 5] =
        [loops.collect(), diamonds.collect(), early_exits.collect(), else_ifs.collect(), switch.collect()];
    for (number, blocks) in graphs.into_iter().enumerate() {
        let (_, depth, _) = TestGraph::new(blocks.into_iter().chain([vec![]])).check(None);
        assert!(depth <= 12, "graph {number} nests {depth} deep");
    }
}
