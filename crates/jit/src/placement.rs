//! Gives a module's three segments their memory: in a shared chunk if it is small, and otherwise in pages of its own.

use crate::arena::{self, Room};
use crate::host::flush_instruction_cache;
use crate::memory::{Pages, page_size};
use libc::{PROT_EXEC, PROT_READ};
use std::io;
use std::sync::Arc;
use tinsmith_object::layout::Extent;

enum Home {
    /// The code and the constants are put together in the buffer.
    Chunk(Room, Vec<u8>),
    Own(Pages),
}

/// Zeroed memory for code, constants and data, in that order, which is still being filled in.
pub struct Placement {
    /// Where each segment will be when the module runs.
    pub addresses: [u64; 3],
    sizes: [u64; 3],
    home: Home,
}

impl Placement {
    pub fn new(segments: [Extent; 3], may_share: bool) -> io::Result<Self> {
        let ([code, constants, data], sizes) = (segments, segments.map(|segment| segment.size));
        let mut fixed = code;
        let constants_offset = fixed.append(constants.size, constants.alignment);
        if may_share && arena::is_small([fixed, data]) {
            let room = Room::reserve([fixed, data])?;
            let addresses = [room.code_address, room.code_address + constants_offset, room.data_address];
            return Ok(Self { addresses, sizes, home: Home::Chunk(room, vec![0; fixed.size as usize]) });
        }
        let mut whole = Extent::EMPTY;
        let starts = segments.map(|segment| whole.append(segment.size, segment.alignment.max(page_size())));
        let pages = Pages::new(whole)?;
        Ok(Self { addresses: starts.map(|start| pages.address() + start), sizes, home: Home::Own(pages) })
    }

    /// The bytes of a segment, from an address in it to its end.
    pub fn bytes(&mut self, segment: usize, address: u64) -> &mut [u8] {
        let (start, size) = (self.addresses[segment], self.sizes[segment] as usize);
        let bytes = match &mut self.home {
            Home::Chunk(room, buffer) if segment < 2 => &mut buffer[(start - room.code_address) as usize..][..size],
            // SAFETY: the memory is writable until `finish`, and belongs to this module alone.
            _ => unsafe { std::slice::from_raw_parts_mut(start as *mut u8, size) },
        };
        &mut bytes[(address - start) as usize..]
    }

    /// Makes the code ready to run, and gives the pages that have to stay mapped.
    pub fn finish(self) -> io::Result<Arc<Pages>> {
        let pages = match self.home {
            Home::Chunk(room, buffer) => room.write_code(&buffer).map(|()| room.pages)?,
            Home::Own(mut pages) => {
                for (segment, access) in [PROT_READ | PROT_EXEC, PROT_READ].into_iter().enumerate() {
                    pages.protect(self.addresses[segment] - pages.address(), self.sizes[segment], access)?;
                }
                pages.into()
            }
        };
        flush_instruction_cache(self.addresses[0], self.sizes[0]);
        Ok(pages)
    }
}
