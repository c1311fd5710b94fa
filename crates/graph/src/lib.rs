//! Typed ids, and the analyses of a control-flow graph that need nothing but its shape.
//!
//! Every analysis keeps its buffers, so computing it again for another graph allocates nothing. None recurses.

mod bit_set;
mod cfg;
mod dominators;
mod frontiers;
mod groups;
mod ids;
mod loops;

pub use bit_set::BitSet;
pub use cfg::{Block, Cfg, Edge, Graph, Incoming};
pub use dominators::Dominators;
pub use frontiers::Frontiers;
pub use groups::Groups;
pub use ids::{Id, IdRange, IdVec};
pub use loops::{Loop, LoopData, Loops};
