//! Optimizes a shape, compares its results before and after, and remembers which shapes fire which rules.

use crate::inputs;
use crate::machine::Machine;
use crate::shapes::Shape;
use fastrand::Rng;
use tinsmith_ir::text::{Numbering, print_function};
use tinsmith_ir::{Block, Declarations, Function, FunctionId, IdVec, Type, verify};
use tinsmith_opt::{Level, Optimizer, Settings, Unit};

/// How many arguments a shape is tried on, unless it is tried on all.
const SAMPLES: usize = 64;
/// A shape with one byte of input is always tried on all. So are this many for each rule that have two.
const EXHAUSTIVE_PAIRS_PER_RULE: u32 = 3;
const WITNESSES_PER_RULE: usize = 64;

#[derive(Clone, Default)]
struct Record {
    hits: u64,
    exhaustive_pairs: u32,
    /// Some of the shapes that fire the rule.
    witnesses: Vec<Shape>,
}

pub struct Oracle {
    declarations: Declarations,
    optimizer: Optimizer,
    records: Vec<Record>,
    random: Rng,
}

impl Oracle {
    pub fn new() -> Self {
        let optimizer = Optimizer::default();
        let records = vec![Record::default(); optimizer.rule_counts().count()];
        Self { declarations: Declarations::default(), optimizer, records, random: Rng::with_seed(0) }
    }

    pub fn rule_count(&self) -> usize {
        self.records.len()
    }

    pub fn witness(&mut self, rule: usize) -> Option<&Shape> {
        self.random.choice(&self.records[rule].witnesses)
    }

    pub fn idle_rules(&self) -> Vec<&'static str> {
        self.optimizer.rule_counts().filter(|rule| rule.1 == 0).map(|rule| rule.0).collect()
    }

    pub fn check(&mut self, shape: &Shape) {
        self.check_with_limit(shape, None);
    }

    /// Returns how many rewrites the optimizer made.
    pub fn check_with_limit(&mut self, shape: &Shape, limit: Option<u64>) -> u64 {
        let before = shape.to_function(&mut self.declarations);
        let (mut after, start) = (before.clone(), self.optimizer.rewrites().0);
        let settings =
            Settings { level: Level::O3, rewrite_limit: limit.map(|limit| start + limit), ..Settings::default() };
        let unit = Unit { declarations: &self.declarations, data: &IdVec::default(), schedule: None, settings };
        if self.optimizer.run(FunctionId(0), &mut after, &unit, &mut ()) {
            self.compare(shape, &before, &after);
        }
        self.optimizer.rewrites().0 - start
    }

    fn compare(&mut self, shape: &Shape, before: &Function, after: &Function) {
        let types: Vec<Type> = before.params(Block::ENTRY).iter().map(|&param| before.ty(param)).collect();
        let input_bits: u32 = types.iter().map(|ty| ty.bits()).sum();
        let (mut fired, mut is_exhaustive) = (Vec::new(), input_bits <= 8);
        for ((name, hits), record) in self.optimizer.rule_counts().zip(&mut self.records) {
            if std::mem::replace(&mut record.hits, hits) == hits {
                continue;
            }
            fired.push(name);
            if input_bits == 16 && record.exhaustive_pairs < EXHAUSTIVE_PAIRS_PER_RULE {
                record.exhaustive_pairs += 1;
                is_exhaustive = true;
            }
            if record.witnesses.len() == WITNESSES_PER_RULE {
                // The earliest stay, since they are the smallest.
                record.witnesses.swap_remove(self.random.usize(WITNESSES_PER_RULE / 2..WITNESSES_PER_RULE));
            }
            record.witnesses.push(shape.clone());
        }
        let fail = |problem: String| {
            let [before, after] =
                [before, after].map(|each| print_function(&self.declarations, each, Numbering::Internal));
            panic!("{problem}, after the rules {fired:?} turn\n{before}into\n{after}");
        };
        verify::function(&self.declarations, after).unwrap_or_else(|error| fail(error.to_string()));
        let (mut original, mut optimized) = (Machine::new(before), Machine::new(after));
        let (constants, mut arguments) = (inputs::constants(before), vec![0; types.len()]);
        for mut bits in 0..if is_exhaustive { 1 << input_bits } else { SAMPLES as u64 } {
            for (argument, &ty) in arguments.iter_mut().zip(&types) {
                *argument =
                    if is_exhaustive { bits & ty.mask() } else { inputs::sample(ty, &constants, &mut self.random) };
                bits = bits.unbounded_shr(ty.bits());
            }
            if let Ok(expected) = original.run(&arguments) {
                let found = optimized.run(&arguments);
                if found != Ok(expected) {
                    fail(format!("the arguments {arguments:x?} give {found:x?} and not {expected:x} (hexadecimal)"));
                }
            }
        }
    }
}
