//! Nests a reducible graph along its dominator tree, after Ramsey's "Beyond Relooper", with a worklist.
//!
//! A block with one forward edge into it stands where that edge is taken. Any other is a *follower* of its immediate
//! dominator: it stands after a scope that its predecessors break out of. What follows a loop follows the whole loop.

use super::skeleton::Skeleton;
use super::{Counts, Scope, Shape, Step, Structure};
use tinsmith_graph::{Block, Cfg, Dominators, Edge, Graph, Groups, IdVec, Incoming, Loop, Loops};

/// Within this many conditionals, one more is written as a jump past the rest, so that chains of them do not nest.
const DEEPEST_CONDITIONAL: u32 = 8;
/// A way out of the middle of a loop stays inside it, if it leads to at most this many blocks of its own.
const LARGEST_EXIT_INSIDE: usize = 3;

/// Something left to write. `next` is the block that control comes to by running off the end of it, if any.
#[derive(Clone, Copy)]
enum Work {
    Block {
        block: Block,
        next: Block,
    },
    Edge {
        edge: Edge,
        next: Block,
    },
    Write(Step),
    /// Closes a scope that leads to `next`, and restores the earlier jump to there.
    Close {
        scope: Scope,
        next: Block,
        earlier: Option<Step>,
    },
}

#[derive(Clone, Copy, Default)]
struct Place {
    /// The edge at which the block stands, unless it is a follower.
    edge: Edge,
    /// The loop that the block's dominator is in and the block is not, the outermost if there are several.
    after: Loop,
    /// How to get here from the step that is being written.
    jump: Option<Step>,
}

#[derive(Default)]
pub struct Nester {
    pub structure: Structure,
    places: IdVec<Block, Place>,
    pairs: Vec<(Block, Block)>,
    children: Groups<Block, Block>,
    /// By the dominator, and by the header of the loop that they follow.
    followers: Groups<Block, Block>,
    loop_followers: Groups<Block, Block>,
    /// For each loop: the way out that follows it though it could stand inside, and its claim to that.
    main_exits: IdVec<Loop, (usize, Block)>,
    open_loops: Vec<Loop>,
    work: Vec<Work>,
    conditionals: u32,
}

struct Writer<'a, S> {
    nester: &'a mut Nester,
    shape: &'a S,
    graph: &'a Skeleton,
    loops: &'a Loops,
    dominators: &'a Dominators,
}

impl Nester {
    pub fn run(&mut self, shape: &impl Shape, graph: &Skeleton, cfg: &Cfg, loops: &Loops, dominators: &Dominators) {
        self.structure.steps.clear();
        self.structure.counts.clear();
        self.structure.has_label = false;
        let mut writer = Writer { nester: self, shape, graph, loops, dominators };
        writer.place_blocks(cfg);
        writer.choose_followers();
        writer.write_all();
        let Structure { steps, counts, .. } = &mut self.structure;
        let mut is_dropped = Vec::new();
        steps.retain(|step| match *step {
            Step::Block(scope) if counts[scope].breaks == 0 => {
                is_dropped.push(scope);
                false
            }
            Step::End(scope) => is_dropped.pop_if(|dropped| *dropped == scope).is_none(),
            _ => true,
        });
    }
}

impl<S: Shape> Writer<'_, S> {
    /// Finds each block's edge and the loop that it comes after, and each loop's main exit.
    fn place_blocks(&mut self, cfg: &Cfg) {
        let (nester, loops, graph) = (&mut *self.nester, self.loops, self.graph);
        nester.places.reset(graph.block_count(), Place::default());
        nester.main_exits.reset(loops.ids().len(), (0, Block::NONE));
        nester.pairs.clear();
        nester.pairs.extend(loops.order().iter().filter_map(|&block| Some((self.dominators.immediate(block)?, block))));
        nester.children.rebuild(graph.block_count(), &nester.pairs);
        for &dominator in loops.order() {
            let headed = loops.headed_by(dominator);
            nester.open_loops.truncate(loops.depth(dominator) as usize - usize::from(headed.is_some()));
            nester.open_loops.extend(headed);
            let is_latch =
                || graph.edges(dominator).take(2).any(|edge| cfg.is_back_edge(dominator, graph.target(edge)));
            for &block in &nester.children[dominator] {
                let depth = loops.depth(block) as usize - usize::from(loops.headed_by(block).is_some());
                let after = nester.open_loops.get(depth).copied().unwrap_or_default();
                let mut forward = cfg.incoming(block).iter().filter(|each| !cfg.is_back_edge(each.from, block));
                let edge = match (forward.next(), forward.next()) {
                    (Some(&Incoming { edge, .. }), None) => edge,
                    _ => Edge::NONE,
                };
                nester.places[block] = Place { edge, after, jump: None };
                if after != Loop::NONE && edge != Edge::NONE {
                    let size = self.dominators.subtree(block).len();
                    let is_rare = !graph.is_dispatcher(block) && self.shape.is_rare(block);
                    let is_at_an_end = !is_rare && (headed.is_some() || is_latch());
                    let claim = 2 * size + usize::from(is_at_an_end);
                    if (is_at_an_end || size > LARGEST_EXIT_INSIDE) && claim > nester.main_exits[after].0 {
                        nester.main_exits[after] = (claim, block);
                    }
                }
            }
        }
    }

    fn choose_followers(&mut self) {
        let (nester, loops) = (&mut *self.nester, self.loops);
        for exit in nester.main_exits.iter().filter_map(|exit| exit.1.some()) {
            nester.places[exit].edge = Edge::NONE;
        }
        let all = || loops.order()[1..].iter().copied().filter(|&block| nester.places[block].edge == Edge::NONE);
        let after = |block: Block| nester.places[block].after.some();
        nester.pairs.clear();
        nester.pairs.extend(all().filter_map(|block| Some((loops[after(block)?].header, block))));
        nester.loop_followers.rebuild(self.graph.block_count(), &nester.pairs);
        nester.pairs.clear();
        let others = all().filter(|&block| after(block).is_none());
        nester.pairs.extend(others.filter_map(|block| Some((self.dominators.immediate(block)?, block))));
        nester.followers.rebuild(self.graph.block_count(), &nester.pairs);
    }

    fn write_all(&mut self) {
        self.later(Work::Block { block: Block::ENTRY, next: Block::NONE });
        while let Some(work) = self.nester.work.pop() {
            match work {
                Work::Block { block, next } => self.block(block, next),
                Work::Edge { edge, next } => self.edge(edge, next),
                Work::Write(step) => self.write(step),
                Work::Close { scope, next, earlier } => {
                    self.write(Step::End(scope));
                    if next != Block::NONE {
                        self.nester.places[next].jump = earlier;
                    }
                }
            }
        }
    }

    fn later(&mut self, work: Work) {
        self.nester.work.push(work);
    }

    fn write(&mut self, step: Step) {
        let structure = &mut self.nester.structure;
        match step {
            Step::Break(scope) => structure.counts[scope].breaks += 1,
            Step::Continue(scope) => structure.counts[scope].continues += 1,
            Step::SetLabel(_) => structure.has_label = true,
            Step::If(..) => self.nester.conditionals += 1,
            Step::END_IF => self.nester.conditionals -= 1,
            _ => {}
        }
        structure.steps.push(step);
    }

    /// Opens a scope that leads to `next`. It closes after all work that is added from now on.
    fn open(&mut self, step: impl FnOnce(Scope) -> Step, next: Block) -> Scope {
        let scope = self.nester.structure.counts.push(Counts::default());
        let earlier = next.some().and_then(|next| self.nester.places[next].jump.replace(Step::Break(scope)));
        self.write(step(scope));
        self.later(Work::Close { scope, next, earlier });
        scope
    }

    /// Opens a scope for each follower, the last one outermost. Gives the block that comes next within them all.
    fn open_followers(&mut self, group: fn(&Nester) -> &Groups<Block, Block>, owner: Block, mut next: Block) -> Block {
        for position in (0..group(self.nester)[owner].len()).rev() {
            let block = group(self.nester)[owner][position];
            self.later(Work::Block { block, next });
            self.open(Step::Block, block);
            next = block;
        }
        next
    }

    fn block(&mut self, block: Block, mut next: Block) {
        if self.loops.headed_by(block).is_some() {
            next = self.open_followers(|nester| &nester.loop_followers, block, next);
            let scope = self.open(Step::Loop, next);
            self.nester.places[block].jump = Some(Step::Continue(scope));
            next = block;
        }
        let own = Some(block).filter(|&block| !self.graph.is_dispatcher(block));
        if own.is_some_and(|block| self.shape.has_code(block)) {
            self.write(Step::Code(block));
        }
        next = self.open_followers(|nester| &nester.followers, block, next);
        let edges = self.graph.edges(block);
        match edges.len() {
            0 => {}
            _ if own.is_none_or(|block| self.shape.is_switch(block)) => self.switch(block, own, next),
            1 => self.later(Work::Edge { edge: edges.at(0), next }),
            _ => self.conditional(block, next),
        }
    }

    fn switch(&mut self, block: Block, own: Option<Block>, next: Block) {
        let edges = self.graph.edges(block);
        let scope = self.open(|scope| Step::Switch(scope, own), next);
        self.nester.structure.counts[scope].cases = edges.len() as u32;
        let mut next = next;
        for is_jump in [false, true] {
            for position in std::iter::once(0).chain((1..edges.len()).rev()) {
                let edge = edges.at(position);
                if (self.weight(edge) == 0) == is_jump {
                    // Only the last case, which is added first, can run off the end.
                    let next = std::mem::replace(&mut next, Block::NONE);
                    self.later(Work::Edge { edge, next: if is_jump { Block::NONE } else { next } });
                    self.later(Work::Write(Step::Case(position as u32)));
                }
            }
        }
    }

    fn conditional(&mut self, block: Block, next: Block) {
        let (first, second) = (self.graph.edges(block).at(0), self.graph.edges(block).at(1));
        let is_empty = |edge| self.weight(edge) == 0 && self.graph.target(edge) == next;
        let rank = |edge| (self.weight(edge), !is_empty(edge));
        let (light, heavy) = if rank(second) < rank(first) { (second, first) } else { (first, second) };
        let target = self.graph.target(light);
        let light_leaves = if self.is_inline(light) { self.graph.edges(target).len() == 0 } else { target != next };
        let is_shallow = self.nester.conditionals < DEEPEST_CONDITIONAL;

        let (inside, inside_next) = if is_empty(light) && (is_shallow || !self.is_inline(heavy)) {
            self.later(Work::Write(Step::END_IF));
            (heavy, next)
        } else if light_leaves || next == Block::NONE || !is_shallow {
            self.later(Work::Edge { edge: heavy, next });
            self.later(Work::Write(Step::END_IF));
            (light, Block::NONE)
        } else {
            self.later(Work::Write(Step::END_IF));
            self.later(Work::Edge { edge: second, next });
            self.later(Work::Write(Step::Else));
            (first, next)
        };
        self.write(Step::If(block, inside == first));
        self.later(Work::Edge { edge: inside, next: inside_next });
    }

    fn edge(&mut self, edge: Edge, next: Block) {
        if self.has_moves(edge) {
            self.write(Step::Moves(edge));
        }
        if let Some(label) = self.graph.label(edge) {
            self.write(Step::SetLabel(label));
        }
        let block = self.graph.target(edge);
        if self.is_inline(edge) {
            self.later(Work::Block { block, next });
        } else if block != next {
            self.write(self.nester.places[block].jump.expect("a scope that leads to the block is open"));
        }
    }

    fn has_moves(&self, edge: Edge) -> bool {
        self.graph.is_own(edge) && self.shape.has_moves(edge)
    }

    fn is_inline(&self, edge: Edge) -> bool {
        self.nester.places[self.graph.target(edge)].edge == edge
    }

    /// How much stands at an edge. It is 0 for a bare jump.
    fn weight(&self, edge: Edge) -> usize {
        match self.is_inline(edge) {
            true => 1 + self.dominators.subtree(self.graph.target(edge)).len(),
            false => usize::from(self.has_moves(edge) || self.graph.label(edge).is_some()),
        }
    }
}
