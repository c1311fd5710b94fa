//! Compares each analysis with its definition, on seeded random graphs.

use tinsmith_graph::{Block, Cfg, Dominators, Edge, Frontiers, Graph, Id, IdRange, Loops};

struct Lists {
    starts: Vec<usize>,
    targets: Vec<Block>,
}

impl Graph for Lists {
    fn block_count(&self) -> usize {
        self.starts.len() - 1
    }

    fn edges(&self, block: Block) -> IdRange<Edge> {
        IdRange::new(self.starts[block.index()]..self.starts[block.index() + 1])
    }

    fn target(&self, edge: Edge) -> Block {
        self.targets[edge.index()]
    }
}

fn for_random_graphs(check: impl Fn(&Lists, &Cfg, &Dominators)) {
    let (mut cfg, mut dominators) = (Cfg::default(), Dominators::default());
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let count = random.u32(2..14);
        let mut graph = Lists { starts: vec![0], targets: Vec::new() };
        for _ in 0..count {
            let edges = [0, 1, 1, 2, 2, 2, 3][random.usize(..7)];
            graph.targets.extend((0..edges).map(|_| Block(random.u32(1..count))));
            graph.starts.push(graph.targets.len());
        }
        cfg.compute(&graph);
        dominators.compute(&cfg);
        check(&graph, &cfg, &dominators);
    }
}

/// Whether a path, which may be empty, leads from `from` to `to` through allowed blocks.
fn reaches(graph: &Lists, from: Block, to: Block, allowed: impl Fn(Block) -> bool) -> bool {
    let (mut seen, mut work) = (Vec::new(), vec![from]);
    while let Some(block) = work.pop() {
        if allowed(block) && !seen.contains(&block) {
            seen.push(block);
            work.extend(graph.edges(block).map(|edge| graph.target(edge)));
        }
    }
    seen.contains(&to)
}

#[test]
fn dominators_and_frontiers_match_their_definitions() {
    for_random_graphs(|graph, cfg, dominators| {
        let mut frontiers = Frontiers::default();
        frontiers.compute(cfg, dominators);
        for &a in cfg.reverse_postorder() {
            for &b in cfg.reverse_postorder() {
                assert_eq!(dominators.dominates(a, b), !reaches(graph, Block::ENTRY, b, |block| block != a));
                let dominates_a_predecessor = cfg.incoming(b).iter().any(|edge| dominators.dominates(a, edge.from));
                let in_frontier = dominates_a_predecessor && (a == b || !dominators.dominates(a, b));
                assert_eq!(frontiers.of(a).contains(&b), in_frontier);
            }
        }
    });
}

#[test]
fn frontiers_for_iteration_have_the_same_closure() {
    for_random_graphs(|_, cfg, dominators| {
        let (mut full, mut reduced) = (Frontiers::default(), Frontiers::default());
        full.compute(cfg, dominators);
        reduced.compute_for_iteration(cfg, dominators);
        let closure = |frontiers: &Frontiers, block| {
            let (mut found, mut work) = (std::collections::BTreeSet::new(), vec![block]);
            while let Some(block) = work.pop() {
                work.extend(frontiers.of(block).iter().filter(|&&join| found.insert(join)));
            }
            found
        };
        for &block in cfg.reverse_postorder() {
            assert_eq!(closure(&full, block), closure(&reduced, block));
        }
    });
}

#[test]
fn loops_match_their_definition() {
    for_random_graphs(|graph, cfg, dominators| {
        let mut loops = Loops::default();
        loops.compute(cfg);
        for &block in cfg.reverse_postorder() {
            let in_cycle = graph.edges(block).any(|edge| reaches(graph, graph.target(edge), block, |_| true));
            assert_eq!(loops.innermost(block).is_some(), in_cycle);
            assert!(dominators.immediate(block).is_none_or(|above| loops.position(above) < loops.position(block)));
        }
        for id in loops.ids() {
            let header = loops[id].header;
            let below_header = |block| cfg.is_back_edge(block, header);
            for &block in cfg.reverse_postorder() {
                assert_eq!(loops.contains(id, block), reaches(graph, block, header, below_header));
            }
            let single_entry = loops.blocks(id).iter().all(|&block| dominators.dominates(header, block));
            assert_eq!(loops[id].reducible, single_entry);
        }
    });
}
