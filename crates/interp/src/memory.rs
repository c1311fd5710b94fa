//! Memory as separate objects, so that an access that strays from one is caught and never lands in another.
//!
//! An address is `generation:7 | object:24 | position:32`. An object starts well into its positions, so addresses a
//! little before or after it still belong to it. The generation tells a dead object from the one that reuses its number.

use crate::library::Routine;
use crate::{Cause, Outcome};
use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;
use tinsmith_ir::{Data, FunctionId, Type};

/// What an object is.
#[derive(Clone)]
pub enum Kind {
    Nothing,
    Function(FunctionId),
    Library(Routine),
    Undefined(Rc<str>),
    Data(Rc<str>),
    Stack,
    Heap,
    /// What the C library and the system set up.
    Startup,
}

struct Object {
    kind: Kind,
    /// The address of the first byte.
    start: u64,
    /// Empty once the object is dead.
    bytes: Vec<u8>,
    is_live: bool,
    is_writable: bool,
}

pub struct Memory {
    objects: Vec<Object>,
    /// Dead objects, oldest first.
    dead: VecDeque<usize>,
    live_bytes: u64,
    noise: u64,
}

const MAX_OBJECTS: usize = 1 << 24;
const MAX_LIVE_BYTES: u64 = 1 << 32;
const FIRST_POSITION: u64 = 1 << 30;
/// How many objects must die after one before its number is used again.
const QUARANTINE: usize = 1024;
/// A dead object with a buffer no larger than this keeps it for the next.
const KEPT_CAPACITY: usize = 256;

#[inline]
fn number_of(address: u64) -> usize {
    (address >> 32) as usize % MAX_OBJECTS
}

impl Memory {
    pub fn new(noise: u64) -> Self {
        let mut memory = Self { objects: Vec::new(), dead: VecDeque::new(), live_bytes: 0, noise };
        // Object 0 is what null and small integers point to.
        for _ in 0..=memory.unspecified() % 64 {
            memory.objects.push(Object::nothing());
        }
        memory
    }

    /// Bits that the program must not depend on. Without noise they are zeros.
    pub fn unspecified(&mut self) -> u64 {
        // Xorshift, which leaves zero as it is.
        self.noise ^= self.noise << 13;
        self.noise ^= self.noise >> 7;
        self.noise ^= self.noise << 17;
        self.noise.wrapping_mul(0x2545_f491_4f6c_dd1d)
    }

    pub fn allocate_zeros(&mut self, kind: Kind, size: u64, alignment: u32) -> Outcome<u64> {
        if size > Data::MAX_SIZE || self.live_bytes + size > MAX_LIVE_BYTES {
            return Err(Cause::Limit("memory (2 GiB an object, 4 GiB in all)"));
        }
        let number = match self.dead.len() {
            QUARANTINE.. => self.dead.pop_front().unwrap_or_default(),
            _ if self.objects.len() == MAX_OBJECTS => return Err(Cause::Limit("objects (2^24)")),
            _ => {
                self.objects.push(Object::nothing());
                self.objects.len() - 1
            }
        };
        let position = FIRST_POSITION + ((self.unspecified() % FIRST_POSITION) & !(u64::from(alignment) - 1));
        let object = &mut self.objects[number];
        let generation = ((object.start >> 56) + 1) % 128;
        object.start = generation << 56 | (number as u64) << 32 | position;
        (object.kind, object.is_live, object.is_writable) = (kind, true, true);
        if size as usize > KEPT_CAPACITY {
            // The system gives zeroed pages without touching them.
            object.bytes = vec![0; size as usize];
        }
        object.bytes.resize(size as usize, 0);
        self.live_bytes += size;
        Ok(object.start)
    }

    /// An object whose bytes are unspecified.
    pub fn allocate(&mut self, kind: Kind, size: u64, alignment: u32) -> Outcome<u64> {
        let address = self.allocate_zeros(kind, size, alignment)?;
        let pattern = self.unspecified().to_le_bytes();
        if pattern != [0; 8] {
            self.bytes_mut(address, size)?
                .iter_mut()
                .zip(pattern.iter().cycle())
                .for_each(|(byte, &fill)| *byte = fill);
        }
        Ok(address)
    }

    /// An object that holds `text` and a zero.
    pub fn allocate_string(&mut self, kind: Kind, text: &[u8]) -> Outcome<u64> {
        let address = self.allocate_zeros(kind, text.len() as u64 + 1, 16)?;
        self.write(address, text).map(|()| address)
    }

    /// Ends the life of a live object, and returns its size.
    pub fn release(&mut self, address: u64) -> u64 {
        let object = &mut self.objects[number_of(address)];
        let size = object.bytes.len() as u64;
        self.live_bytes -= size;
        object.is_live = false;
        object.bytes.clear();
        object.bytes.shrink_to(KEPT_CAPACITY);
        self.dead.push_back(number_of(address));
        size
    }

    pub fn protect(&mut self, address: u64) {
        self.objects[number_of(address)].is_writable = false;
    }

    /// The kind and the size of the live object that starts at an address.
    #[inline]
    pub fn object_at(&self, address: u64) -> Option<(&Kind, u64)> {
        let object = self.objects.get(number_of(address)).filter(|object| object.start == address && object.is_live)?;
        Some((&object.kind, object.bytes.len() as u64))
    }

    #[inline]
    fn locate(&self, address: u64, length: u64) -> Outcome<(usize, Range<usize>)> {
        let number = number_of(address);
        if let Some(object) = self.objects.get(number) {
            let (offset, size) = (address.wrapping_sub(object.start), object.bytes.len() as u64);
            if offset <= size && length <= size - offset {
                return Ok((number, offset as usize..(offset + length) as usize));
            }
        }
        if length == 0 { Ok((0, 0..0)) } else { Err(self.explain(address, length)) }
    }

    #[cold]
    fn explain(&self, address: u64, length: u64) -> Cause {
        let nothing = Object::nothing();
        let object = self.objects.get(number_of(address)).unwrap_or(&nothing);
        let name = match &object.kind {
            Kind::Nothing => return Cause::OutOfBounds(format!("no object is at the address {address:#x}")),
            _ if address >> 56 != object.start >> 56 => {
                return Cause::Dangling("use of memory that was freed, or whose function has returned".into());
            }
            Kind::Stack if !object.is_live => {
                return Cause::Dangling("use of stack memory after its function has returned".into());
            }
            _ if !object.is_live => return Cause::Dangling("use of memory after it was freed".into()),
            Kind::Undefined(name) => return Cause::Undefined(name.to_string()),
            Kind::Function(_) | Kind::Library(_) => return Cause::Misuse("a function's code is used as data".into()),
            Kind::Data(name) => format!("`{name}`"),
            Kind::Stack => "stack memory".into(),
            Kind::Heap => "heap memory".into(),
            Kind::Startup => "the system's memory".into(),
        };
        let (offset, size) = (address.wrapping_sub(object.start) as i64, object.bytes.len());
        Cause::OutOfBounds(format!("{length} bytes at offset {offset} of {name}, which has {size}"))
    }

    #[inline]
    pub fn bytes(&self, address: u64, length: u64) -> Outcome<&[u8]> {
        self.locate(address, length).map(|(number, range)| &self.objects[number].bytes[range])
    }

    #[inline]
    pub fn bytes_mut(&mut self, address: u64, length: u64) -> Outcome<&mut [u8]> {
        let (number, range) = self.locate(address, length)?;
        match &mut self.objects[number] {
            Object { is_writable: false, kind: Kind::Data(name), .. } if length > 0 => {
                Err(Cause::Misuse(format!("a write to `{name}`, which is read-only")))
            }
            object => Ok(&mut object.bytes[range]),
        }
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Outcome {
        self.bytes_mut(address, bytes.len() as u64).map(|target| target.copy_from_slice(bytes))
    }

    #[inline]
    pub fn load(&self, address: u64, ty: Type) -> Outcome<u64> {
        let bytes = self.bytes(address, ty.bytes().into())?;
        Ok(match *bytes {
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            _ if let Ok(whole) = bytes.try_into() => u64::from_le_bytes(whole),
            _ => bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
        })
    }

    #[inline]
    pub fn store(&mut self, address: u64, ty: Type, bits: u64) -> Outcome {
        self.write(address, &bits.to_le_bytes()[..ty.bytes() as usize])
    }

    /// Copies between spans that may overlap.
    pub fn move_bytes(&mut self, to: u64, from: u64, length: u64) -> Outcome {
        self.bytes_mut(to, length)?;
        let ((target, target_range), (source, source_range)) = (self.locate(to, length)?, self.locate(from, length)?);
        match self.objects.get_disjoint_mut([target, source]) {
            Ok([target, source]) => target.bytes[target_range].copy_from_slice(&source.bytes[source_range]),
            Err(_) => self.objects[target].bytes.copy_within(source_range, target_range.start),
        }
        Ok(())
    }

    /// Copies between spans that are the same or do not overlap.
    pub fn copy(&mut self, to: u64, from: u64, length: u64) -> Outcome {
        self.move_bytes(to, from, length)?;
        let overlaps = (1..length).contains(&to.abs_diff(from));
        if overlaps {
            Err(Cause::Misuse(format!("a copy of {length} bytes between spans that overlap")))
        } else {
            Ok(())
        }
    }

    /// The bytes from an address to the end of its object.
    pub fn rest(&self, address: u64) -> Outcome<&[u8]> {
        self.locate(address, 0).map(|(number, range)| &self.objects[number].bytes[range.start..])
    }

    /// The bytes from an address up to the first that is `end`, but at most `limit` of them.
    pub fn bytes_until(&self, address: u64, end: u8, limit: u64) -> Outcome<&[u8]> {
        let rest = self.rest(address)?;
        let length = rest.iter().take(limit as usize).position(|&byte| byte == end);
        self.bytes(address, length.map_or(limit.min(rest.len() as u64 + 1), |length| length as u64))
    }

    /// The C string at an address, without its zero.
    pub fn string(&self, address: u64) -> Outcome<&[u8]> {
        self.bytes_until(address, 0, u64::MAX)
    }
}

impl Object {
    fn nothing() -> Self {
        Self { kind: Kind::Nothing, start: 0, bytes: Vec::new(), is_live: false, is_writable: false }
    }
}
