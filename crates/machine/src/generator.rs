//! Takes a function through the steps from optimized IR to a finished stream of instructions.

use crate::abi::{CallLayouts, tail_calls};
use crate::assembly::Names;
use crate::body::Body;
use crate::debug::{self, Generated, Recorder};
use crate::emit::{Encoder, Finished, Printer};
use crate::frame::{Frame, STACK_ALIGNMENT};
use crate::layout::Layout;
use crate::output::{AssemblyCode, MachineCode};
use crate::peephole::{Peephole, Statistics};
use crate::select::Selection;
use crate::shrink_wrap::ShrinkWrapper;
use crate::stream::{Label, Stream};
use crate::{CheckError, Class, RegisterSet, Settings, Syntax, Target, legalize};
use tinsmith_ir::analysis::Analyses;
use tinsmith_ir::{Declarations, Function, Linkage, Observer, Symbol};
use tinsmith_regalloc::{Allocator, Effort, Registers};

/// No instruction needs more registers of a class than this.
const FEWEST_REGISTERS: u8 = 4;

/// What all functions of a module share.
pub struct Unit<'a> {
    /// The module's names and lowered signatures.
    pub declarations: &'a Declarations,
    /// Where each signature's values travel.
    pub layouts: &'a CallLayouts,
    /// How code is generated.
    pub settings: Settings,
    /// The C library's function that finds thread-local data, for code in a shared object.
    pub tls_get_addr: Symbol,
}

impl Unit<'_> {
    /// Whether a symbol plus an offset is certain to be in reach, in the same executable or shared object as this code.
    #[inline]
    pub fn is_near(&self, symbol: Symbol, offset: i32) -> bool {
        const LARGEST_OFFSET: u32 = 1 << 24;
        let data = &self.declarations.symbols[symbol];
        offset.unsigned_abs() < LARGEST_OFFSET
            && data.is_defined()
            && (data.linkage == Linkage::Local || data.linkage.is_hidden() || !self.settings.pic)
    }
}

/// Why a function has no code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GenerateError {
    /// Its frame or its stack arguments take this many bytes, which is more than [`Frame::MAX_SIZE`].
    FrameTooLarge(u64),
    /// The register allocation is wrong.
    Allocation(CheckError),
}

/// The code generator for one target, with memory that is reused between functions.
pub struct Generator<T: Target> {
    selection: Selection<T>,
    allocator: Allocator,
    body: Body<T>,
    shrink_wrapper: ShrinkWrapper,
    peephole: Peephole,
    layout: Layout,
    stream: Stream<T>,
    encoder: Encoder,
    recorder: Recorder<T>,
}

impl<T: Target> Default for Generator<T> {
    fn default() -> Self {
        let (selection, allocator, body, shrink_wrapper, layout, stream, encoder) = Default::default();
        let peephole = Peephole::new::<T>();
        Self {
            selection,
            allocator,
            body,
            shrink_wrapper,
            peephole,
            layout,
            stream,
            encoder,
            recorder: Recorder::default(),
        }
    }
}

impl<T: Target> Generator<T> {
    /// Generates a function's code, which [`Self::encode`] or [`Self::print`] then writes. `analyses` must be
    /// fresh or for this function.
    pub fn generate(
        &mut self,
        function: &mut Function,
        analyses: &mut Analyses,
        unit: &Unit<'_>,
        observer: &mut dyn Observer,
    ) -> Result<(), GenerateError> {
        let settings = unit.settings;
        observer.begin("legalize");
        if !settings.optimize {
            function.pin_locals(&unit.declarations.debug, STACK_ALIGNMENT);
            legalize::unread_slots::drop_stored_symbols(function);
        }
        tail_calls::read_arguments_first(function, unit);
        legalize::run::<T>(function, settings);
        observer.changed(function);
        observer.finished(function);

        observer.begin("select");
        let (_, loops, frequencies) =
            if settings.optimize { analyses.frequencies(function) } else { analyses.even_frequencies(function) };
        self.selection.select(function, unit, loops, frequencies);

        observer.begin("allocate");
        let Selection { program, frame, .. } = &mut self.selection;
        if !settings.optimize {
            debug::reserve_homes(function, frame);
        }
        // GDB steps past a prologue of x86 only if it sets up a frame pointer.
        let is_stepped_into = !settings.optimize && function.has_locals();
        frame.has_frame_pointer =
            frame.is_dynamic() || (frame.has_calls || is_stepped_into) && !settings.omit_frame_pointer;
        let registers = registers::<T>(frame, settings);
        program.call_clobbers = T::ALLOCATABLE - T::PRESERVED;
        // No convention preserves all of a vector register.
        if frame.vector_bytes > 0 {
            program.call_clobbers |= T::ALLOCATABLE & Class::Float.registers();
        }
        let effort = match settings {
            Settings { coloring: true, .. } => Effort::Coloring,
            Settings { optimize: true, .. } => Effort::Full,
            _ => Effort::Least,
        };
        let allocation =
            self.allocator.run(program, registers, effort, settings.verify).map_err(GenerateError::Allocation)?;

        observer.begin("rewrite");
        let size = frame.lay_out(allocation.used & T::PRESERVED, allocation.slot_count)
            + u64::from(unit.layouts[function.signature].usage().stack_bytes);
        if size > Frame::MAX_SIZE {
            return Err(GenerateError::FrameTooLarge(size));
        }
        self.body.build(&mut self.selection, allocation, unit);
        let (info, frame) = (&unit.declarations.debug, &self.selection.frame);
        let is_described = info.is_wanted && function.debug.is_some();
        if is_described {
            self.recorder.note_allocated(function, &mut self.body, settings.optimize);
        }
        self.shrink_wrapper.run(&mut self.body, settings.optimize && !frame.is_large() && frame.variadic.is_none());

        observer.begin("peephole");
        if settings.optimize {
            self.peephole.run(&mut self.body, frame, allocation);
        } else {
            self.peephole.skip(&self.body);
        }

        observer.begin("lay-out");
        if settings.optimize {
            self.layout.compute(&self.body);
        } else {
            self.layout.keep_order(&self.body);
        }
        self.stream.build(&self.body, &self.layout.order, frame, settings.optimize, is_described);
        self.recorder.code = None;
        if is_described {
            observer.begin("describe");
            let (selection, body) = (&self.selection, &self.body);
            let generated = Generated {
                info,
                params: &unit.layouts[function.signature].params,
                selection,
                allocation,
                body,
                is_optimized: settings.optimize,
            };
            self.recorder.finish(function, &mut self.stream, &generated);
        }
        Ok(())
    }

    /// What the peephole pass has done since the last call.
    pub fn take_statistics(&mut self) -> Statistics {
        std::mem::replace(&mut self.peephole, Peephole::new::<T>()).statistics
    }

    /// The function that was generated last, as bytes.
    pub fn encode(&mut self, function: &Function) -> MachineCode {
        let Self { stream, body, selection, encoder, recorder, .. } = self;
        let code = encoder.encode(&Finished { function, stream, body, literals: &selection.literals, points: &[] });
        let mut debug = recorder.code.take();
        debug.iter_mut().flat_map(|it| &mut it.points).for_each(|point| *point = encoder.label_offset(Label(*point)));
        MachineCode { debug, ..code }
    }

    /// The function that was generated last, as text.
    pub fn print(&self, function: &Function, names: &Names, syntax: Syntax) -> AssemblyCode {
        let Self { stream, body, selection, recorder, .. } = self;
        let points = recorder.code.as_ref().map_or(&[][..], |debug| &debug.points);
        let finished = Finished { function, stream, body, literals: &selection.literals, points };
        AssemblyCode { debug: recorder.code.clone(), ..Printer::new(names, syntax, function.symbol).print(&finished) }
    }
}

fn registers<T: Target>(frame: &Frame, settings: Settings) -> Registers {
    let mut allocatable = T::ALLOCATABLE;
    if frame.has_frame_pointer {
        allocatable -= T::FRAME_POINTER;
    }
    if let Some(limit) = settings.register_limit {
        // Some of each kind, so that tests see both.
        let limit = usize::from(limit.max(FEWEST_REGISTERS));
        let some_of = |class: Class| {
            let all = allocatable & class.registers();
            let preserved: RegisterSet = (all & T::PRESERVED).iter().take(limit / 3).collect();
            preserved | (all - T::PRESERVED).iter().take(limit - preserved.len()).collect::<RegisterSet>()
        };
        allocatable = some_of(Class::Int) | some_of(Class::Float);
    }
    Registers { allocatable, preserved: T::PRESERVED }
}
