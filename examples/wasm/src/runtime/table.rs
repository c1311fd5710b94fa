//! Tables of references.

use crate::error::{Error, Trap};
use crate::runtime::span;
use std::cell::{Cell, RefCell};
use std::io::ErrorKind;
use std::rc::Rc;
use wasmparser::TableType;

/// The address of a [`Callee`](super::Callee), or what the host makes of an `externref`. Null is 0.
pub type Reference = usize;

/// As in WebAssembly's JavaScript interface.
const MOST_ELEMENTS: u64 = 10_000_000;

#[repr(C)]
pub struct Table {
    /// The start and the length of `elements`, for compiled code.
    pub start: Cell<*mut Reference>,
    pub length: Cell<u32>,
    pub ty: TableType,
    elements: RefCell<Vec<Reference>>,
}

impl Table {
    pub fn new(ty: TableType) -> Result<Rc<Self>, Error> {
        let table = Self { start: Cell::default(), length: Cell::new(0), ty, elements: RefCell::default() };
        table.grow(0, ty.initial as u32).ok_or_else(|| {
            let message = format!("a table of {} elements is too large; the limit is {MOST_ELEMENTS}", ty.initial);
            Error::Allocation(std::io::Error::new(ErrorKind::OutOfMemory, message))
        })?;
        Ok(Rc::new(table))
    }

    /// Gives the length before. The elements move only if there are more.
    pub fn grow(&self, value: Reference, count: u32) -> Option<u32> {
        let length = u64::from(self.length.get()) + u64::from(count);
        if length > self.ty.maximum.unwrap_or(u64::MAX).min(MOST_ELEMENTS) {
            return None;
        }
        let mut elements = self.elements.borrow_mut();
        elements.try_reserve(count as usize).ok()?;
        elements.resize(length as usize, value);
        self.start.set(elements.as_mut_ptr());
        Some(self.length.replace(length as u32))
    }

    /// `table.fill`
    pub fn fill(&self, to: u32, value: Reference, count: u32) -> Result<(), Trap> {
        let to = self.span(to, count)?;
        self.elements.borrow_mut()[to].fill(value);
        Ok(())
    }

    /// `table.copy`
    pub fn copy(&self, to: u32, source: &Self, from: u32, count: u32) -> Result<(), Trap> {
        if !std::ptr::eq(self, source) {
            return self.init(to, &source.elements.borrow(), from, count);
        }
        let (to, from) = (self.span(to, count)?, self.span(from, count)?);
        self.elements.borrow_mut().copy_within(from, to.start);
        Ok(())
    }

    /// `table.init`
    pub fn init(&self, to: u32, source: &[Reference], from: u32, count: u32) -> Result<(), Trap> {
        let (to, from) = (self.span(to, count)?, span(from, count, source.len()).ok_or(Trap::TableOutOfBounds)?);
        self.elements.borrow_mut()[to].copy_from_slice(&source[from]);
        Ok(())
    }

    fn span(&self, start: u32, count: u32) -> Result<std::ops::Range<usize>, Trap> {
        span(start, count, self.length.get() as usize).ok_or(Trap::TableOutOfBounds)
    }
}
