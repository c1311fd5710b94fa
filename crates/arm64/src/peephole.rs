//! Improves a block once its registers are known.

use crate::instructions::Inst;
use tinsmith_machine::body::Located;

pub fn run(_block: &mut [Located<Inst>]) {}
