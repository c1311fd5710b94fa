//! Analyses of a function, computed when they are first asked for and again when its graph has changed.

mod frequency;
mod liveness;

pub use frequency::Frequencies;
pub use liveness::Liveness;
pub use tinsmith_graph::{Cfg, Dominators, Frontiers, Incoming, Loop, Loops};

use crate::Function;

/// A cache of one function's analyses. Call [`Self::forget`] before using it for another.
///
/// ```
/// use tinsmith_ir::analysis::Analyses;
/// use tinsmith_ir::text;
///
/// let module = text::parse(b"function spin() {\n jump again\n again:\n jump again\n}")?;
/// let mut analyses = Analyses::default();
/// let (_, loops) = analyses.loops(module.functions.first().unwrap());
/// assert_eq!(loops.ids().len(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Default)]
pub struct Analyses {
    cfg: Cached<Cfg>,
    dominators: Cached<Dominators>,
    frontiers: Cached<Frontiers>,
    loops: Cached<Loops>,
    frequencies: Cached<Frequencies>,
    liveness: Liveness,
}

/// All that is known of a function's control flow.
#[derive(Clone, Copy)]
pub struct Flow<'a> {
    /// Predecessors and orders.
    pub cfg: &'a Cfg,
    /// The dominator tree.
    pub dominators: &'a Dominators,
    /// The loop nest.
    pub loops: &'a Loops,
    /// How often each block and edge runs.
    pub frequencies: &'a Frequencies,
}

#[derive(Default)]
struct Cached<T> {
    result: T,
    revision: Option<u32>,
}

impl<T> Cached<T> {
    fn get(&mut self, function: &Function, compute: impl FnOnce(&mut T)) -> &T {
        if self.revision.replace(function.revision()) != Some(function.revision()) {
            compute(&mut self.result);
        }
        &self.result
    }
}

impl Analyses {
    /// Drops every result, and keeps the memory.
    pub fn forget(&mut self) {
        self.cfg.revision = None;
        self.dominators.revision = None;
        self.frontiers.revision = None;
        self.loops.revision = None;
        self.frequencies.revision = None;
    }

    /// Predecessors and orders.
    pub fn cfg(&mut self, function: &Function) -> &Cfg {
        self.cfg.get(function, |cfg| cfg.compute(function))
    }

    /// The dominator tree.
    pub fn dominators(&mut self, function: &Function) -> (&Cfg, &Dominators) {
        self.cfg(function);
        let cfg = &self.cfg.result;
        (cfg, self.dominators.get(function, |dominators| dominators.compute(cfg)))
    }

    /// The dominance frontiers.
    pub fn frontiers(&mut self, function: &Function) -> &Frontiers {
        self.dominators(function);
        self.frontiers.get(function, |frontiers| frontiers.compute(&self.cfg.result, &self.dominators.result))
    }

    /// The loop nest.
    pub fn loops(&mut self, function: &Function) -> (&Cfg, &Loops) {
        self.cfg(function);
        let cfg = &self.cfg.result;
        (cfg, self.loops.get(function, |loops| loops.compute(cfg)))
    }

    /// How often each block and edge runs.
    pub fn frequencies(&mut self, function: &Function) -> (&Cfg, &Loops, &Frequencies) {
        self.loops(function);
        let (cfg, loops) = (&self.cfg.result, &self.loops.result);
        (cfg, loops, self.frequencies.get(function, |frequencies| frequencies.compute(function, cfg, loops)))
    }

    /// As [`Self::frequencies`], but every block and edge counts as running once, which takes no estimating.
    pub fn even_frequencies(&mut self, function: &Function) -> (&Cfg, &Loops, &Frequencies) {
        self.loops(function);
        self.frequencies.revision = None;
        self.frequencies.result.make_even(function, &self.loops.result);
        (&self.cfg.result, &self.loops.result, &self.frequencies.result)
    }

    /// Empties the blocks that the entry does not reach.
    pub fn clear_unreachable_blocks(&mut self, function: &mut Function) {
        let cfg = self.cfg(function);
        if cfg.reverse_postorder().len() < cfg.block_count() {
            function.blocks().filter(|&block| !cfg.is_reachable(block)).for_each(|block| function.clear_block(block));
        }
    }

    /// Which values are live into and out of each block. It is computed on every call, because it changes with any
    /// instruction and not only with the graph.
    pub fn liveness(&mut self, function: &Function) -> &Liveness {
        self.cfg(function);
        self.liveness.compute(function, &self.cfg.result);
        &self.liveness
    }

    /// Dominators, loops and frequencies together.
    pub fn flow(&mut self, function: &Function) -> Flow<'_> {
        self.dominators(function);
        self.frequencies(function);
        Flow {
            cfg: &self.cfg.result,
            dominators: &self.dominators.result,
            loops: &self.loops.result,
            frequencies: &self.frequencies.result,
        }
    }
}
