//! Turns any control-flow graph into nested blocks, loops, conditionals and switches.
//!
//! A reducible graph is nested along its dominator tree, and no block is repeated. An irreducible region first gets a
//! dispatcher, which chooses among its entries by one variable, the *label*. So does a graph that nests too deeply.
//!
//! ```text
//! 0 → 1;  1 → 2, 3;  2 → 1        Code(0)  Loop  Code(1)  If(not 1)  Break  End  Code(2)  End  Code(3)
//! ```

mod nest;
mod skeleton;

use nest::Nester;
use skeleton::Skeleton;
use tinsmith_graph::{Block, Cfg, Dominators, Edge, Graph, IdVec, Loops, define_id};

define_id! {
    /// A block, a loop or a switch of the output, which a `Break` can leave.
    pub Scope = "scope"
}

/// What the structurizer needs to know of a graph besides its edges. A block with two edges is a conditional, unless it
/// is a switch, and a block with none leaves the function.
pub trait Shape: Graph {
    /// Whether a block chooses among its edges by a number. A block with more than two edges must.
    fn is_switch(&self, block: Block) -> bool;
    /// Whether a block does anything besides choosing an edge. A block with no edges does.
    fn has_code(&self, block: Block) -> bool;
    /// Whether taking an edge assigns anything.
    fn has_moves(&self, edge: Edge) -> bool;
    /// Whether a block hardly ever runs.
    fn is_rare(&self, block: Block) -> bool;
}

/// One step of a structured function, in the order of its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Does what a block does before it chooses an edge.
    Code(Block),
    /// Does the assignments of an edge.
    Moves(Edge),
    /// Sets the label, for the next dispatcher.
    SetLabel(u32),
    /// Opens a scope that runs once.
    Block(Scope),
    /// Opens a scope that starts again when it reaches its end.
    Loop(Scope),
    /// Opens a scope of `Case`s, and goes to the one that a block's switch chooses. With no block, the label chooses.
    Switch(Scope, Option<Block>),
    /// Starts the code for the edge at this position. No case runs on into the next. Cases that only break or continue
    /// come first, and within both groups positions rise, with 0 last.
    Case(u32),
    /// Opens a conditional, which runs if the block takes its first edge, or with `false` its second.
    If(Block, bool),
    /// Starts the other side of a conditional.
    Else,
    /// Closes the innermost open scope, or with [`Scope::NONE`] a conditional.
    End(Scope),
    /// Goes to just after the end of an open scope.
    Break(Scope),
    /// Goes to the start of an open loop.
    Continue(Scope),
}

impl Step {
    /// Closes a conditional.
    pub const END_IF: Self = Self::End(Scope::NONE);
}

/// How many steps of each kind belong to a scope.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    /// Its `Break`s.
    pub breaks: u32,
    /// Its `Continue`s.
    pub continues: u32,
    /// Its `Case`s.
    pub cases: u32,
}

/// A function in structured form. Control never runs past the last step.
#[derive(Debug, Default)]
pub struct Structure {
    /// The steps.
    pub steps: Vec<Step>,
    /// The counts for each scope.
    pub counts: IdVec<Scope, Counts>,
    /// Whether any step sets the label.
    pub has_label: bool,
}

impl Structure {
    /// The most scopes and conditionals that are open at once.
    pub fn depth(&self) -> usize {
        let depths = self.steps.iter().scan(0, |depth, step| {
            match step {
                Step::Block(_) | Step::Loop(_) | Step::Switch(..) | Step::If(..) => *depth += 1,
                Step::End(_) => *depth -= 1,
                _ => {}
            }
            Some(*depth)
        });
        depths.max().unwrap_or(0)
    }
}

/// Structures one graph after another, with the same memory.
///
/// ```
/// use tinsmith_graph::{Block, Cfg, Edge, Graph, IdRange, Loops};
/// use tinsmith_web::structure::{Shape, Step, Structurizer};
///
/// /// Block 0 leads to block 1, which leads to itself.
/// struct Spin;
///
/// impl Graph for Spin {
///     fn block_count(&self) -> usize { 2 }
///     fn edges(&self, block: Block) -> IdRange<Edge> { IdRange::new(block.0 as usize..block.0 as usize + 1) }
///     fn target(&self, _: Edge) -> Block { Block(1) }
/// }
///
/// impl Shape for Spin {
///     fn is_switch(&self, _: Block) -> bool { false }
///     fn has_code(&self, block: Block) -> bool { block == Block(1) }
///     fn has_moves(&self, _: Edge) -> bool { false }
///     fn is_rare(&self, _: Block) -> bool { false }
/// }
///
/// let (mut cfg, mut loops, mut structurizer) = (Cfg::default(), Loops::default(), Structurizer::default());
/// cfg.compute(&Spin);
/// loops.compute(&cfg);
/// let steps = &structurizer.run(&Spin, &cfg, &loops, None).steps;
/// assert!(matches!(steps[..], [Step::Loop(_), Step::Code(Block(1)), Step::End(_)]));
/// ```
#[derive(Default)]
pub struct Structurizer {
    skeleton: Skeleton,
    /// These two describe the skeleton once it has dispatchers.
    cfg: Cfg,
    loops: Loops,
    dominators: Dominators,
    nester: Nester,
}

impl Structurizer {
    /// The least that the limit on depth can be.
    pub const LEAST_DEPTH_LIMIT: usize = 5 * skeleton::LARGEST_UNCUT_TREE;

    /// Structures the graph that `cfg` and `loops` describe. Only a graph that is irreducible, or that would nest deeper
    /// than `depth_limit`, uses the label.
    pub fn run(&mut self, shape: &impl Shape, cfg: &Cfg, loops: &Loops, depth_limit: Option<usize>) -> &Structure {
        self.skeleton.copy(shape, cfg);
        if self.skeleton.make_reducible(cfg, loops) {
            self.nest_with_dispatchers(shape);
        } else {
            self.dominators.compute(cfg);
            self.nester.run(shape, &self.skeleton, cfg, loops, &self.dominators);
        }
        if depth_limit.is_some_and(|limit| self.nester.structure.depth() > limit) {
            self.skeleton.copy(shape, cfg);
            self.dominators.compute(cfg);
            self.skeleton.flatten(cfg, &self.dominators);
            self.analyze_skeleton();
            self.skeleton.make_reducible(&self.cfg, &self.loops);
            self.nest_with_dispatchers(shape);
        }
        self.structure()
    }

    /// The result of the latest run.
    pub fn structure(&self) -> &Structure {
        &self.nester.structure
    }

    fn analyze_skeleton(&mut self) {
        self.cfg.compute(&self.skeleton);
        self.loops.compute(&self.cfg);
    }

    fn nest_with_dispatchers(&mut self, shape: &impl Shape) {
        self.analyze_skeleton();
        self.dominators.compute(&self.cfg);
        self.nester.run(shape, &self.skeleton, &self.cfg, &self.loops, &self.dominators);
    }
}
