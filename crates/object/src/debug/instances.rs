//! Arranges the scopes and the inlined calls that a function has code of as a tree, with the code of each.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tinsmith_ir::debug::{Call, Info, Scope};
use tinsmith_machine::debug::{DebugCode, Span};

/// A scope, within the function itself or within one inlined call.
pub struct Instance {
    pub scope: Scope,
    pub call: Call,
    /// The position of the instance around it. The function itself is at 0.
    pub parent: usize,
    pub depth: usize,
    /// Its code, which includes that of all within it: each stretch from one point to another.
    pub stretches: SmallVec<[(u32, u32); 1]>,
}

impl Instance {
    /// Those of a local's spans that share code with it. The others would be repeated in every call that is inlined.
    pub fn overlapping<'a>(&'a self, mut spans: &'a [Span]) -> impl Iterator<Item = &'a Span> {
        let mut stretches = &self.stretches[..];
        std::iter::from_fn(move || {
            loop {
                let &(start, end) = stretches.first()?;
                spans = &spans[spans.partition_point(|span| (span.end.point, span.end.is_inside) <= (start, false))..];
                let next = spans.first()?.start.point;
                if next < end {
                    return spans.split_off_first();
                }
                stretches = &stretches[stretches.partition_point(|stretch| stretch.1 <= next)..];
            }
        })
    }
}

/// The instances, each after its parent.
pub fn instances(info: &Info, code: &DebugCode) -> Vec<Instance> {
    let end = code.end().point;
    let root = Instance { scope: code.scope, call: Call::NONE, parent: 0, depth: 0, stretches: [(0, end)].into() };
    let mut tree = Tree { info, code, instances: vec![root], positions: FxHashMap::default(), path: Vec::new() };
    let (mut current, mut key) = (0, (code.scope, Call::NONE));
    for row in &code.rows {
        if key != (row.scope, row.call) {
            key = (row.scope, row.call);
            let next = tree.find(key);
            tree.go(current, next, row.point, end);
            current = next;
        }
    }
    tree.instances
}

struct Tree<'a> {
    info: &'a Info,
    code: &'a DebugCode,
    instances: Vec<Instance>,
    positions: FxHashMap<(Scope, Call), usize>,
    path: Vec<(Scope, Call)>,
}

impl Tree<'_> {
    /// The position of an instance, which is added with all around it if it is new.
    fn find(&mut self, mut key: (Scope, Call)) -> usize {
        let mut position = loop {
            if let Some(&known) = self.positions.get(&key) {
                break known;
            }
            let (scope, call) = (&self.info.scopes()[key.0], self.code.calls.get(key.1));
            let outer = match (scope.parent.filter(|_| scope.function.is_none()), call) {
                (Some(parent), _) => (parent, key.1),
                (None, Some(call)) => (call.scope, call.parent),
                (None, None) => break 0,
            };
            self.path.push(std::mem::replace(&mut key, outer));
        };
        while let Some((scope, call)) = self.path.pop() {
            let depth = self.instances[position].depth + 1;
            self.instances.push(Instance { scope, call, parent: position, depth, stretches: SmallVec::new() });
            position = self.instances.len() - 1;
            self.positions.insert((scope, call), position);
        }
        position
    }

    /// Ends the stretches of the instances that the code leaves at a point, and starts those of the ones that it enters.
    fn go(&mut self, mut from: usize, mut to: usize, point: u32, end: u32) {
        while from != to {
            if self.instances[from].depth >= self.instances[to].depth {
                self.instances[from].stretches.last_mut().expect("the instance has been entered").1 = point;
                from = self.instances[from].parent;
            } else {
                self.instances[to].stretches.push((point, end));
                to = self.instances[to].parent;
            }
        }
    }
}
