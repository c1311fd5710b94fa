//! Runs the peephole engine on a few instructions.

use std::fmt::Debug;
use std::marker::PhantomData;
use tinsmith_ir::Location;
use tinsmith_machine::body::Located;
use tinsmith_machine::frame::Frame;
use tinsmith_machine::peephole::Peephole;
use tinsmith_machine::{Register, RegisterSet, Target};

/// Assertions about one pattern, and the surroundings of the blocks that they are made on.
pub struct PatternTest<T: Target> {
    name: &'static str,
    predecessor: Vec<T::Inst>,
    live_out: RegisterSet,
    target: PhantomData<T>,
}

impl<T: Target<Inst: Debug + PartialEq>> PatternTest<T> {
    /// For the pattern of this name, in a block with many ways in, after which no register matters.
    pub fn of(name: &'static str) -> Self {
        Self { name, predecessor: Vec::new(), live_out: RegisterSet::EMPTY, target: PhantomData }
    }

    /// In a block that only these instructions lead to.
    pub fn after(self, predecessor: &[T::Inst]) -> Self {
        Self { predecessor: predecessor.to_vec(), ..self }
    }

    /// In a block after which this register matters.
    pub fn with_live(self, register: Register) -> Self {
        Self { live_out: self.live_out | register, ..self }
    }

    /// Asserts that the pattern applies, and that all patterns together leave `after`.
    #[track_caller]
    pub fn rewrites(&self, before: &[T::Inst], after: &[T::Inst]) {
        let (result, count) = self.run(before);
        assert!(count > 0, "`{}` does not apply", self.name);
        assert_eq!(result, after);
    }

    /// Asserts that the pattern does not apply.
    #[track_caller]
    pub fn leaves(&self, block: &[T::Inst]) {
        let (result, count) = self.run(block);
        assert!(count == 0, "`{}` applies, and gives {result:#?}", self.name);
    }

    fn run(&self, block: &[T::Inst]) -> (Vec<T::Inst>, u64) {
        let located =
            |insts: &[T::Inst]| insts.iter().map(|&inst| Located::new(inst, Location::NONE)).collect::<Vec<_>>();
        let (mut peephole, mut block) = (Peephole::new::<T>(), located(block));
        let length =
            peephole.improve::<T>(&mut block, &located(&self.predecessor), &|| self.live_out, &Frame::default());
        let counted = peephole.statistics.patterns.iter().find(|(name, _)| *name == self.name);
        (block[..length].iter().map(|each| each.inst).collect(), counted.expect("the target has the pattern").1)
    }
}
