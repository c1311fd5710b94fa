//! The loop nest, irreducible loops included, by Havlak's algorithm with Ramalingam's repair.
//!
//! A header is the target of a back edge. Its loop is every block below it in the depth-first tree that reaches such
//! an edge. Inner loops are found first, and collapsed into their headers.

use crate::{Block, Cfg, IdRange, IdVec, define_id};

define_id! {
    /// A loop. Inner loops have lower numbers than the loops around them.
    pub Loop = "loop"
}

/// What is known of one loop.
#[derive(Clone, Copy, Debug)]
pub struct LoopData {
    /// The block that the back edges lead to.
    pub header: Block,
    /// The loop directly around this one, or [`Loop::NONE`].
    pub parent: Loop,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// Whether the header is the only way in.
    pub reducible: bool,
    /// Whether no other loop is inside.
    pub innermost: bool,
    /// The lowest preorder number of a block through which the search reached both this loop and a way into it.
    highest_entry: usize,
    start: u32,
    size: u32,
}

#[derive(Clone, Copy, Default)]
struct BlockState {
    innermost: Loop,
    /// Union-find link toward the header of the outermost loop found so far.
    collapsed_into: Block,
    position: u32,
    /// Side entries that matter once this block's turn comes.
    deferred: SideEntry,
    /// Side entries into the loop collapsed into this block.
    side_entries: SideEntry,
}

define_id! {
    /// An edge that enters a loop elsewhere than at its header.
    SideEntry = "entry"
}

#[derive(Clone, Copy)]
struct SideEntryData {
    from: Block,
    header: Block,
    next: SideEntry,
}

/// The loops of a graph.
#[derive(Default)]
pub struct Loops {
    loops: IdVec<Loop, LoopData>,
    blocks: IdVec<Block, BlockState>,
    order: Vec<Block>,
    side_entries: IdVec<SideEntry, SideEntryData>,
    work: Vec<Block>,
    next_position: IdVec<Loop, u32>,
}

impl Loops {
    /// Analyzes the graph behind `cfg`.
    pub fn compute(&mut self, cfg: &Cfg) {
        self.loops.clear();
        self.side_entries.clear();
        self.blocks.reset(cfg.block_count(), BlockState::default());
        let possible_headers = if cfg.has_cycle() { cfg.preorder() } else { &[] };
        for &header in possible_headers.iter().rev() {
            self.attach_side_entries(header);
            let latches = cfg.incoming(header).iter().map(|incoming| incoming.from);
            self.work.extend(latches.filter(|&from| cfg.is_back_edge(from, header)));
            if !self.work.is_empty() {
                self.collapse_loop(cfg, header);
            }
        }
        for id in self.loops.ids().rev() {
            self.loops[id].depth = 1 + self.loops[id].parent.some().map_or(0, |parent| self.loops[parent].depth);
        }
        self.order_blocks(cfg);
    }

    fn collapse_loop(&mut self, cfg: &Cfg, header: Block) {
        let id = self.loops.next_id();
        let mut data = LoopData {
            header,
            parent: Loop::NONE,
            depth: 0,
            reducible: true,
            innermost: true,
            highest_entry: usize::MAX,
            start: 0,
            size: 1,
        };
        self.blocks[header].innermost = id;
        while let Some(reached) = self.work.pop() {
            if !cfg.is_ancestor(header, reached) {
                data.highest_entry = data.highest_entry.min(self.defer_side_entry(cfg, reached, header));
                continue;
            }
            let member = self.representative(reached);
            if member == header {
                continue;
            }
            self.blocks[member].collapsed_into = header;
            if let Some(inner) = self.blocks[member].innermost.some() {
                self.loops[inner].parent = id;
                data.size += self.loops[inner].size;
                data.innermost = false;
                data.highest_entry = data.highest_entry.min(self.loops[inner].highest_entry);
            } else {
                self.blocks[member].innermost = id;
                data.size += 1;
            }
            self.work.extend(cfg.incoming(member).iter().map(|incoming| incoming.from));
            let mut entry = self.blocks[member].side_entries;
            while let Some(side) = self.side_entries.get(entry) {
                self.work.push(side.from);
                entry = side.next;
            }
        }
        data.reducible = data.highest_entry >= cfg.preorder_number(header);
        self.loops.push(data);
    }

    /// Only a loop that holds both ends of the edge needs to see it. Returns the first block that could head one.
    fn defer_side_entry(&mut self, cfg: &Cfg, from: Block, header: Block) -> usize {
        let mut common = from;
        while !cfg.is_ancestor(common, header) {
            common = cfg.parent(common);
        }
        let next = self.blocks[common].deferred;
        self.blocks[common].deferred = self.side_entries.push(SideEntryData { from, header, next });
        cfg.preorder_number(common)
    }

    fn attach_side_entries(&mut self, block: Block) {
        let mut entry = self.blocks[block].deferred;
        while let Some(&SideEntryData { header, next, .. }) = self.side_entries.get(entry) {
            let outermost = self.representative(header);
            self.side_entries[entry].next = std::mem::replace(&mut self.blocks[outermost].side_entries, entry);
            entry = next;
        }
    }

    fn representative(&mut self, mut block: Block) -> Block {
        while let Some(above) = self.blocks[block].collapsed_into.some() {
            let next = self.blocks[above].collapsed_into.some().unwrap_or(above);
            self.blocks[block].collapsed_into = next;
            block = next;
        }
        block
    }

    fn order_blocks(&mut self, cfg: &Cfg) {
        self.order.clear();
        self.order.resize(cfg.reverse_postorder().len(), Block::NONE);
        self.next_position.reset(self.loops.len(), 0);
        let mut next_outside_loops = 0;
        for &block in cfg.reverse_postorder() {
            let headed = self.headed_by(block);
            let (around, size) = match headed {
                Some(id) => (self.loops[id].parent.some(), self.loops[id].size),
                None => (self.innermost(block), 1),
            };
            let next = around.map_or(&mut next_outside_loops, |id| &mut self.next_position[id]);
            let position = std::mem::replace(next, *next + size);
            if let Some(id) = headed {
                self.loops[id].start = position;
                self.next_position[id] = position + 1;
            }
            self.blocks[block].position = position;
            self.order[position as usize] = block;
        }
    }

    /// Every loop, inner ones first.
    #[inline]
    pub fn ids(&self) -> IdRange<Loop> {
        self.loops.ids()
    }

    /// The smallest loop around a block.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.blocks[block].innermost.some()
    }

    /// The loop whose header this block is.
    #[inline]
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost(block).filter(|&id| self.loops[id].header == block)
    }

    /// How many loops are around a block.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |id| self.loops[id].depth)
    }

    /// Whether a reachable block is in the loop, or in a loop inside it.
    #[inline]
    pub fn contains(&self, id: Loop, block: Block) -> bool {
        self.blocks[block].position.wrapping_sub(self.loops[id].start) < self.loops[id].size
    }

    /// The blocks of a loop and of those inside it, header first.
    #[inline]
    pub fn blocks(&self, id: Loop) -> &[Block] {
        &self.order[self.loops[id].start as usize..][..self.loops[id].size as usize]
    }

    /// The reachable blocks in reverse postorder, except that each loop's blocks stand together.
    /// A block comes after its dominators and after at least one predecessor.
    #[inline]
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// Where a reachable block stands in [`Self::order`].
    #[inline]
    pub fn position(&self, block: Block) -> usize {
        self.blocks[block].position as usize
    }
}

impl std::ops::Index<Loop> for Loops {
    type Output = LoopData;

    #[inline]
    fn index(&self, id: Loop) -> &LoopData {
        &self.loops[id]
    }
}
