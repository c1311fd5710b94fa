//! Orders the assignments of an edge, which happen all at once, so that they can be made one after another.

use crate::plan::{Local, Plan};
use tinsmith_ir::{Edge, IdVec, Value};

/// One assignment. [`Local::NONE`] is a spare variable.
#[derive(Clone, Copy)]
pub enum Move {
    Local { to: Local, from: Local },
    Constant { to: Local, value: Value },
}

#[derive(Clone, Copy, Default)]
struct State {
    /// Where its new value comes from, until that is assigned.
    source: Local,
    /// How many assignments still need its old value.
    readers: u32,
}

#[derive(Default)]
pub struct Sequencer {
    /// Between edges, every entry is the default.
    locals: IdVec<Local, State>,
    pub moves: Vec<Move>,
}

impl Sequencer {
    pub fn order(&mut self, plan: Plan<'_>, edge: Edge) {
        self.locals.grow(plan.locals().len(), State::default());
        self.moves.clear();
        let copies = || plan.moves(edge).filter_map(|(to, value)| Some((to, plan.local(value)?)));
        for (to, from) in copies() {
            self.locals[to].source = from;
            self.locals[from].readers += 1;
        }
        copies().for_each(|(to, _)| self.follow_chain(to));
        // Only cycles are left.
        for (start, _) in copies() {
            if self.locals[start].source != Local::NONE {
                self.moves.push(Move::Local { to: Local::NONE, from: start });
                self.locals[start].readers = 0;
                let mut to = start;
                while let Some(from) = std::mem::take(&mut self.locals[to]).source.some() {
                    self.moves.push(Move::Local { to, from: if from == start { Local::NONE } else { from } });
                    to = from;
                }
            }
        }
        let constants = plan.moves(edge).filter(|&(_, value)| plan.local(value).is_none());
        self.moves.extend(constants.map(|(to, value)| Move::Constant { to, value }));
    }

    /// Assigns a local whose old value nothing needs, then its source if that is now so too, and so on.
    fn follow_chain(&mut self, mut to: Local) {
        while self.locals[to].readers == 0
            && let Some(from) = std::mem::take(&mut self.locals[to].source).some()
        {
            self.moves.push(Move::Local { to, from });
            self.locals[from].readers -= 1;
            to = from;
        }
    }
}
