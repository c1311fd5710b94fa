//! Packs small modules into shared chunks, so that loading one takes a single system call and no page of its own.
//!
//! ```text
//! | code and constants: a view of a file in memory, never writable | data: private, never executable |
//! ```
//!
//! Code is written through the file. Room is handed out once and never reused, so no processor, emulator or forked
//! child holds an older meaning of an address. A chunk is unmapped when its last module is dropped.

use crate::memory::{Pages, page_size};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, PoisonError};
use tinsmith_object::layout::Extent;

/// The size of each half of a chunk. It is a whole number of pages everywhere.
const HALF_SIZE: u64 = 64 << 10;
/// A module with more code or more data gets pages of its own.
const LARGEST_PART: u64 = 8 << 10;

/// The chunk that has room.
struct OpenChunk {
    pages: Arc<Pages>,
    file: Arc<File>,
    /// A forked child shares the file, and so leaves the rest of it to its parent.
    process: u32,
    used: [Extent; 2],
}

static OPEN_CHUNK: Mutex<Option<OpenChunk>> = Mutex::new(None);

impl OpenChunk {
    fn new(process: u32) -> io::Result<Self> {
        // SAFETY: the name is a C string, and a descriptor that the call gives is ours alone.
        let file = match unsafe { libc::memfd_create(c"tinsmith".as_ptr(), libc::MFD_CLOEXEC) } {
            -1 => return Err(io::Error::last_os_error()),
            descriptor => unsafe { File::from_raw_fd(descriptor) },
        };
        file.set_len(HALF_SIZE)?;
        let pages = Pages::new(Extent { size: 2 * HALF_SIZE, alignment: page_size() })?;
        let (access, kind) = (libc::PROT_READ | libc::PROT_EXEC, libc::MAP_SHARED | libc::MAP_FIXED);
        // SAFETY: it replaces the first half of pages that nothing uses yet.
        match unsafe { libc::mmap(pages.address() as *mut _, HALF_SIZE as usize, access, kind, file.as_raw_fd(), 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            _ => Ok(Self { pages: pages.into(), file: file.into(), process, used: [Extent::EMPTY; 2] }),
        }
    }

    fn has_room(&self, parts: [Extent; 2]) -> bool {
        self.used.iter().zip(parts).all(|(used, part)| used.size + part.alignment + part.size <= HALF_SIZE)
    }
}

/// Room for one module in a chunk.
pub struct Room {
    /// Keeps the chunk mapped.
    pub pages: Arc<Pages>,
    pub code_address: u64,
    /// The address of zeros that are writable.
    pub data_address: u64,
    file: Arc<File>,
}

/// Whether a module's code, with its constants, and its data are small enough for a chunk.
pub fn is_small(parts: [Extent; 2]) -> bool {
    parts.iter().all(|part| part.size <= LARGEST_PART && part.alignment <= page_size().min(LARGEST_PART))
}

impl Room {
    /// Takes room for parts that are [small](is_small).
    pub fn reserve(parts: [Extent; 2]) -> io::Result<Self> {
        let (mut open, process) = (OPEN_CHUNK.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
        let chunk = match &mut *open {
            Some(chunk) if chunk.process == process && chunk.has_room(parts) => chunk,
            stale => stale.insert(OpenChunk::new(process)?),
        };
        let [code_address, data_address] = [0, 1].map(|half| {
            chunk.pages.address()
                + half as u64 * HALF_SIZE
                + chunk.used[half].append(parts[half].size, parts[half].alignment)
        });
        Ok(Self { pages: chunk.pages.clone(), code_address, data_address, file: chunk.file.clone() })
    }

    /// Makes these the bytes at [`Self::code_address`].
    pub fn write_code(&self, code: &[u8]) -> io::Result<()> {
        self.file.write_all_at(code, self.code_address - self.pages.address())
    }
}
