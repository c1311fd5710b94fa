//! Encodes a stream, with each branch as short as its distance allows.
//!
//! Everything but branches and padding is encoded once. Those start at their smallest, and grow until all reach.

use super::{Finished, Reach};
use crate::Target;
use crate::literals::{Literal, Literals};
use crate::output::{MachineCode, Part, Referent, Relocation, RelocationKind, Unwind};
use crate::stream::{Item, Label, Stream};
use crate::traps::TrapSite;
use std::ops::Range;
use tinsmith_ir::{Function, IdVec, Location, TrapCode};

/// Branches that still push one another out of reach after this many rounds all take their longest form.
const MOST_ROUNDS: usize = 12;
/// A loop is not aligned if that takes more padding.
pub(super) const MOST_PADDING: u32 = 10;

/// A place in the code, before the sizes of branches are known.
#[derive(Clone, Copy, Default)]
struct Mark {
    /// How many fixed bytes come before it.
    fixed: u32,
    /// How many gaps come before it.
    gaps: u32,
}

/// Room for a branch or for padding.
#[derive(Clone, Copy)]
struct Gap {
    fixed: u32,
    size: u8,
    filling: Filling,
}

#[derive(Clone, Copy)]
enum Filling {
    Branch(u32, Label),
    Align(u8),
}

/// What a target encodes its instructions into.
#[derive(Default)]
pub struct Encoder {
    /// The bytes so far, without branches to labels.
    pub code: Vec<u8>,
    relocations: Vec<Relocation>,
    gaps: Vec<Gap>,
    /// The total size of the first so many gaps.
    gap_totals: Vec<u32>,
    labels: IdVec<Label, Mark>,
    unwind: Vec<(Mark, Unwind)>,
    lines: Vec<(Mark, Location)>,
    traps: Vec<(Range<Mark>, TrapCode, Location)>,
}

impl Encoder {
    /// Has the linker fill in the field that starts with the next byte.
    #[inline]
    pub fn relocate(&mut self, kind: RelocationKind, referent: Referent, addend: i64) {
        self.relocations.push(Relocation { part: Part::Code, offset: self.code.len() as u32, kind, referent, addend });
    }

    pub(crate) fn encode<T: Target>(&mut self, finished: &Finished<'_, T>) -> MachineCode {
        self.relax(finished.stream);
        let mut output = MachineCode {
            debug: None,
            code: self.fill_gaps::<T>(&finished.stream.branches),
            literals: Vec::new(),
            literal_alignment: Literals::ALIGNMENT,
            relocations: self.relocations.clone(),
            unwind: self.unwind.iter().map(|&(mark, rule)| (self.offset(mark), rule)).collect(),
            lines: self.lines.iter().map(|&(mark, at)| (self.offset(mark), finished.function.locations[at])).collect(),
            traps: self.traps.iter().map(|trap| self.trap_site(trap, finished.function)).collect(),
        };
        let mut gaps = 0;
        for relocation in &mut output.relocations {
            gaps += self.gaps[gaps..].iter().take_while(|gap| gap.fixed <= relocation.offset).count();
            relocation.offset += self.gap_totals[gaps];
        }
        self.add_literals(finished, &mut output);
        output
    }

    /// The offset of a label in the function that was encoded last.
    #[inline]
    pub(crate) fn label_offset(&self, label: Label) -> u32 {
        self.offset(self.labels[label])
    }

    /// How far each branch of a stream goes and how large it is, in their order.
    pub(super) fn reaches<T: Target>(&mut self, stream: &Stream<T>) -> Vec<Reach> {
        self.relax(stream);
        let reach = |(index, gap): (usize, &Gap)| match gap.filling {
            Filling::Branch(_, label) => Some(Reach { distance: self.distance(index, label), size: gap.size }),
            Filling::Align(_) => None,
        };
        self.gaps.iter().enumerate().filter_map(reach).collect()
    }

    fn relax<T: Target>(&mut self, stream: &Stream<T>) {
        self.encode_fixed(stream);
        for round in 0.. {
            self.add_up_gaps();
            if !self.grow_branches::<T>(&stream.branches, round >= MOST_ROUNDS) {
                break;
            }
        }
    }

    fn encode_fixed<T: Target>(&mut self, stream: &Stream<T>) {
        self.code.clear();
        self.relocations.clear();
        self.gaps.clear();
        self.unwind.clear();
        self.lines.clear();
        self.traps.clear();
        self.labels.reset(stream.label_count, Mark::default());
        for item in &stream.items {
            let here = Mark { fixed: self.code.len() as u32, gaps: self.gaps.len() as u32 };
            match *item {
                Item::Inst(ref inst) => T::encode(inst, self),
                Item::Branch(index, label) => {
                    let size = T::branch_size(&stream.branches[index as usize], 0);
                    self.gaps.push(Gap { fixed: here.fixed, size, filling: Filling::Branch(index, label) })
                }
                Item::Align(power) => {
                    self.gaps.push(Gap { fixed: here.fixed, size: 0, filling: Filling::Align(power) })
                }
                Item::Label(label) => self.labels[label] = here,
                Item::TrapStart(code, location) => self.traps.push((here..here, code, location)),
                Item::TrapEnd => self.traps.last_mut().expect("the site has started").0.end = here,
                Item::Unwind(rule) => self.unwind.push((here, rule)),
                Item::Location(location) => self.lines.push((here, location)),
            }
        }
    }

    fn add_up_gaps(&mut self) {
        self.gap_totals.clear();
        let mut total = 0;
        for gap in &mut self.gaps {
            self.gap_totals.push(total);
            if let Filling::Align(power) = gap.filling {
                let padding = (gap.fixed + total).wrapping_neg() % (1 << power);
                gap.size = if padding <= MOST_PADDING { padding as u8 } else { 0 };
            }
            total += u32::from(gap.size);
        }
        self.gap_totals.push(total);
    }

    fn grow_branches<T: Target>(&mut self, branches: &[T::Inst], to_longest: bool) -> bool {
        let mut has_grown = false;
        for index in 0..self.gaps.len() {
            if let Filling::Branch(branch, label) = self.gaps[index].filling {
                let size = T::branch_size(
                    &branches[branch as usize],
                    if to_longest { i32::MAX.into() } else { self.distance(index, label) },
                );
                has_grown |= size > self.gaps[index].size;
                self.gaps[index].size = size.max(self.gaps[index].size);
            }
        }
        has_grown
    }

    fn fill_gaps<T: Target>(&self, branches: &[T::Inst]) -> Vec<u8> {
        let mut code = Vec::with_capacity(self.code.len() + self.gap_totals[self.gaps.len()] as usize);
        let mut copied = 0;
        for (index, gap) in self.gaps.iter().enumerate() {
            code.extend_from_slice(&self.code[copied..gap.fixed as usize]);
            copied = gap.fixed as usize;
            match gap.filling {
                Filling::Branch(branch, label) => {
                    T::encode_branch(&branches[branch as usize], self.distance(index, label), gap.size, &mut code)
                }
                Filling::Align(_) => T::encode_padding(gap.size, &mut code),
            }
        }
        code.extend_from_slice(&self.code[copied..]);
        code
    }

    fn add_literals<T: Target>(&self, finished: &Finished<'_, T>, output: &mut MachineCode) {
        for literal in &finished.literals.entries {
            let start = output.literals.len();
            match literal {
                Literal::Word(bits) => output.literals.extend(bits.to_le_bytes()),
                Literal::Table { owner, edges } => {
                    output.literals.resize(start + 4 * edges.len(), 0);
                    output.relocations.extend(finished.table_labels(*owner, edges).zip(0..).map(|(label, entry)| {
                        Relocation {
                            part: Part::Literals,
                            offset: start as u32 + 4 * entry,
                            kind: RelocationKind::Relative32,
                            referent: Referent::Own(Part::Code),
                            addend: i64::from(self.offset(self.labels[label]) + 4 * entry),
                        }
                    }));
                }
            }
        }
    }

    fn trap_site(&self, (marks, code, at): &(Range<Mark>, TrapCode, Location), function: &Function) -> TrapSite {
        let (offset, location) = (self.offset(marks.start), function.locations.get(*at).copied());
        TrapSite { offset, length: self.offset(marks.end) - offset, code: *code, location }
    }

    #[inline]
    fn offset(&self, mark: Mark) -> u32 {
        mark.fixed + self.gap_totals[mark.gaps as usize]
    }

    /// From the start of a gap to a label.
    #[inline]
    fn distance(&self, gap: usize, label: Label) -> i64 {
        i64::from(self.offset(self.labels[label])) - i64::from(self.gaps[gap].fixed + self.gap_totals[gap])
    }
}
