//! What a program does with the files and folders that it has open.

use super::Wasi;
use super::errno::{Errno, Outcome};
use super::guest::{Guest, words_to_bytes};
use super::process::{nanoseconds, timespec};
use cap_std::fs::{Dir, Metadata, MetadataExt};
use rustix::fs::{self, FallocateFlags, FileType, OFlags, SeekFrom, Timespec, Timestamps};
use std::fs::File;
use std::io::{IoSlice, IsTerminal};

/// The rights that say how a file is opened, and those whose lack tells `isatty` of a terminal.
pub const RIGHT_TO_READ: u64 = 1 << 1;
pub const RIGHT_TO_WRITE: u64 = 1 << 6;
const RIGHTS_TO_SEEK: u64 = 1 << 2 | 1 << 5;
const ALL_RIGHTS: u64 = (1 << 30) - 1;

/// The flags of a descriptor, from the lowest bit up.
const DESCRIPTOR_FLAGS: [OFlags; 5] = [OFlags::APPEND, OFlags::DSYNC, OFlags::NONBLOCK, OFlags::RSYNC, OFlags::SYNC];
/// The most buffers in one write on Linux.
const MOST_BUFFERS: usize = 1024;

pub struct Descriptor {
    file: File,
    /// Whether paths may start here. A standard stream that happens to be a folder gives no such right.
    is_within_grant: bool,
    /// The program's name for a folder of the command line.
    granted_name: Option<String>,
    /// A folder's entries as `fd_readdir` gives them, read when it starts from the first.
    listing: Vec<Vec<u8>>,
}

impl Descriptor {
    pub fn new(file: File) -> Self {
        Self { file, is_within_grant: false, granted_name: None, listing: Vec::new() }
    }

    pub fn opened(file: File) -> Self {
        Self { is_within_grant: true, ..Self::new(file) }
    }

    pub fn granted(folder: Dir, name: &str) -> Self {
        Self { granted_name: Some(name.into()), ..Self::opened(folder.into_std_file()) }
    }
}

impl Wasi {
    fn descriptor(&self, fd: u32) -> Outcome<&Descriptor> {
        self.descriptors.get(fd as usize).and_then(Option::as_ref).ok_or(Errno::BADF)
    }

    fn descriptor_mut(&mut self, fd: u32) -> Outcome<&mut Descriptor> {
        self.descriptors.get_mut(fd as usize).and_then(Option::as_mut).ok_or(Errno::BADF)
    }

    fn take(&mut self, fd: u32) -> Outcome<Descriptor> {
        self.descriptors.get_mut(fd as usize).and_then(Option::take).ok_or(Errno::BADF)
    }

    pub(super) fn file(&self, fd: u32) -> Outcome<&File> {
        Ok(&self.descriptor(fd)?.file)
    }

    /// A handle through which no path leads out of the folder.
    pub(super) fn folder(&self, fd: u32) -> Outcome<Dir> {
        let descriptor = Some(self.descriptor(fd)?).filter(|each| each.is_within_grant).ok_or(Errno::NOTDIR)?;
        Ok(Dir::from_std_file(descriptor.file.try_clone()?))
    }

    /// Gives a descriptor the lowest free number.
    pub(super) fn add(&mut self, descriptor: Descriptor) -> usize {
        let fd = self.descriptors.iter().position(Option::is_none).unwrap_or(self.descriptors.len());
        self.descriptors.resize_with(self.descriptors.len().max(fd + 1), || None);
        self.descriptors[fd] = Some(descriptor);
        fd
    }

    pub(super) fn fd_close(&mut self, _: &mut Guest, fd: u32) -> Outcome {
        self.take(fd).map(drop)
    }

    pub(super) fn fd_renumber(&mut self, _: &mut Guest, from: u32, to: u32) -> Outcome {
        self.descriptor(to)?;
        self.descriptors[to as usize] = Some(self.take(from)?);
        Ok(())
    }

    pub(super) fn fd_read(&self, guest: &mut Guest, fd: u32, buffers: u32, count: u32, result: u32) -> Outcome {
        let read = rustix::io::read(self.file(fd)?, first_buffer(guest, buffers, count)?)?;
        guest.write_size(result, read)
    }

    pub(super) fn fd_pread(&self, guest: &mut Guest, fd: u32, buffers: u32, count: u32, at: u64, out: u32) -> Outcome {
        let read = rustix::io::pread(self.file(fd)?, first_buffer(guest, buffers, count)?, at)?;
        guest.write_size(out, read)
    }

    pub(super) fn fd_write(&self, guest: &mut Guest, fd: u32, buffers: u32, count: u32, result: u32) -> Outcome {
        let written = rustix::io::writev(self.file(fd)?, &slices(guest, buffers, count)?)?;
        guest.write_size(result, written)
    }

    pub(super) fn fd_pwrite(&self, guest: &mut Guest, fd: u32, buffers: u32, count: u32, at: u64, out: u32) -> Outcome {
        let written = rustix::io::pwritev(self.file(fd)?, &slices(guest, buffers, count)?, at)?;
        guest.write_size(out, written)
    }

    pub(super) fn fd_seek(&self, guest: &mut Guest, fd: u32, offset: u64, whence: u32, result: u32) -> Outcome {
        let choices = [SeekFrom::Start(offset), SeekFrom::Current(offset as i64), SeekFrom::End(offset as i64)];
        let position = fs::seek(self.file(fd)?, *choices.get(whence as usize).ok_or(Errno::INVAL)?)?;
        guest.write_words(result, &[position])
    }

    pub(super) fn fd_tell(&self, guest: &mut Guest, fd: u32, result: u32) -> Outcome {
        guest.write_words(result, &[fs::tell(self.file(fd)?)?])
    }

    pub(super) fn fd_sync(&self, _: &mut Guest, fd: u32) -> Outcome {
        Ok(self.file(fd)?.sync_all()?)
    }

    pub(super) fn fd_datasync(&self, _: &mut Guest, fd: u32) -> Outcome {
        Ok(self.file(fd)?.sync_data()?)
    }

    /// Advice may be ignored.
    pub(super) fn fd_advise(&self, _: &mut Guest, fd: u32, _offset: u64, _length: u64, _advice: u32) -> Outcome {
        self.file(fd).map(drop)
    }

    pub(super) fn fd_allocate(&self, _: &mut Guest, fd: u32, offset: u64, length: u64) -> Outcome {
        Ok(fs::fallocate(self.file(fd)?, FallocateFlags::empty(), offset, length)?)
    }

    pub(super) fn fd_fdstat_get(&self, guest: &mut Guest, fd: u32, result: u32) -> Outcome {
        let file = self.file(fd)?;
        let (kind, mode) = (file_kind(Metadata::from_file(file)?.mode()), fs::fcntl_getfl(file)?);
        let flags: u64 = (0..).zip(DESCRIPTOR_FLAGS).map(|(bit, flag)| u64::from(mode.contains(flag)) << bit).sum();
        let mut rights = match mode & OFlags::RWMODE {
            OFlags::RDONLY => ALL_RIGHTS & !RIGHT_TO_WRITE,
            OFlags::WRONLY => ALL_RIGHTS & !RIGHT_TO_READ,
            _ => ALL_RIGHTS,
        };
        if file.is_terminal() {
            rights &= !RIGHTS_TO_SEEK;
        }
        guest.write_words(result, &[kind | flags << 16, rights, ALL_RIGHTS])
    }

    pub(super) fn fd_fdstat_set_flags(&self, _: &mut Guest, fd: u32, flags: u32) -> Outcome {
        Ok(fs::fcntl_setfl(self.file(fd)?, host_flags(flags, &DESCRIPTOR_FLAGS))?)
    }

    /// Rights follow from how a file was opened.
    pub(super) fn fd_fdstat_set_rights(&self, _: &mut Guest, fd: u32, _own: u64, _inherited: u64) -> Outcome {
        self.file(fd).and(Err(Errno::NOTSUP))
    }

    pub(super) fn fd_filestat_get(&self, guest: &mut Guest, fd: u32, result: u32) -> Outcome {
        write_status(guest, result, &Metadata::from_file(self.file(fd)?)?)
    }

    pub(super) fn fd_filestat_set_size(&self, _: &mut Guest, fd: u32, size: u64) -> Outcome {
        Ok(self.file(fd)?.set_len(size)?)
    }

    pub(super) fn fd_filestat_set_times(&self, _: &mut Guest, fd: u32, read: u64, written: u64, flags: u32) -> Outcome {
        set_times(self.file(fd)?, read, written, flags)
    }

    fn granted_name(&self, fd: u32) -> Outcome<&str> {
        self.descriptor(fd)?.granted_name.as_deref().ok_or(Errno::BADF)
    }

    pub(super) fn fd_prestat_get(&self, guest: &mut Guest, fd: u32, result: u32) -> Outcome {
        guest.write_words(result, &[(self.granted_name(fd)?.len() as u64) << 32])
    }

    pub(super) fn fd_prestat_dir_name(&self, guest: &mut Guest, fd: u32, buffer: u32, room: u32) -> Outcome {
        let name = Some(self.granted_name(fd)?).filter(|name| name.len() <= room as usize);
        guest.write(buffer, name.ok_or(Errno::NAMETOOLONG)?.as_bytes())
    }

    pub(super) fn fd_readdir(&mut self, guest: &mut Guest, fd: u32, to: u32, room: u32, at: u64, out: u32) -> Outcome {
        if at == 0 || self.descriptor(fd)?.listing.is_empty() {
            self.descriptor_mut(fd)?.listing = list(&self.folder(fd)?)?;
        }
        let rest = self.descriptor(fd)?.listing.iter().skip(at as usize);
        let bytes: Vec<u8> = rest.flatten().copied().take(room as usize).collect();
        guest.write_cut(to, room, &bytes, out)
    }

    fn no_socket(&self, fd: u32) -> Outcome {
        self.file(fd).and(Err(Errno::NOTSOCK))
    }

    pub(super) fn sock_accept(&self, _: &mut Guest, fd: u32, _: u32, _: u32) -> Outcome {
        self.no_socket(fd)
    }

    #[allow(clippy::too_many_arguments, reason = "WASI's signature")]
    pub(super) fn sock_recv(&self, _: &mut Guest, fd: u32, _: u32, _: u32, _: u32, _: u32, _: u32) -> Outcome {
        self.no_socket(fd)
    }

    pub(super) fn sock_send(&self, _: &mut Guest, fd: u32, _: u32, _: u32, _: u32, _: u32) -> Outcome {
        self.no_socket(fd)
    }

    pub(super) fn sock_shutdown(&self, _: &mut Guest, fd: u32, _: u32) -> Outcome {
        self.no_socket(fd)
    }
}

/// The first buffer with room. A read may be short, and the others could overlap it.
fn first_buffer<'a>(guest: &'a mut Guest, buffers: u32, count: u32) -> Outcome<&'a mut [u8]> {
    let (address, length) = guest.buffers(buffers, count)?.find(|&(_, length)| length > 0).unwrap_or_default();
    guest.bytes_mut(address, length)
}

fn slices<'a>(guest: &'a Guest, buffers: u32, count: u32) -> Outcome<Vec<IoSlice<'a>>> {
    let buffers = guest.buffers(buffers, count)?.filter(|&(_, length)| length > 0).take(MOST_BUFFERS);
    buffers.map(|(address, length)| guest.bytes(address, length).map(IoSlice::new)).collect()
}

/// `flags` has the host's flag for each bit, from the lowest up.
pub fn host_flags(bits: u32, flags: &[OFlags]) -> OFlags {
    (0..).zip(flags).filter(|(bit, _)| bits >> bit & 1 == 1).map(|(_, &flag)| flag).collect()
}

pub fn descriptor_flags(bits: u32) -> OFlags {
    host_flags(bits, &DESCRIPTOR_FLAGS)
}

fn file_kind(mode: u32) -> u64 {
    match FileType::from_raw_mode(mode) {
        FileType::BlockDevice => 1,
        FileType::CharacterDevice => 2,
        FileType::Directory => 3,
        FileType::RegularFile => 4,
        FileType::Symlink => 7,
        _ => 0,
    }
}

pub fn write_status(guest: &mut Guest, address: u32, file: &Metadata) -> Outcome {
    let times =
        [(file.atime(), file.atime_nsec()), (file.mtime(), file.mtime_nsec()), (file.ctime(), file.ctime_nsec())];
    let [read, written, changed] = times.map(|(tv_sec, tv_nsec)| nanoseconds(Timespec { tv_sec, tv_nsec }));
    let words = [file.dev(), file.ino(), file_kind(file.mode()), file.nlink(), file.size(), read, written, changed];
    guest.write_words(address, &words)
}

/// Each time has two flags: one to set it as given, and one to set it to now.
pub fn set_times(file: &File, read: u64, written: u64, flags: u32) -> Outcome {
    let time = |given: u64, flags: u32| match flags & 3 {
        0 => Ok(Timespec { tv_sec: 0, tv_nsec: fs::UTIME_OMIT }),
        1 => Ok(timespec(given)),
        2 => Ok(Timespec { tv_sec: 0, tv_nsec: fs::UTIME_NOW }),
        _ => Err(Errno::INVAL),
    };
    let times = Timestamps { last_access: time(read, flags)?, last_modification: time(written, flags >> 2)? };
    Ok(fs::futimens(file, &times)?)
}

/// Each entry starts with the position of the next.
fn list(folder: &Dir) -> Outcome<Vec<Vec<u8>>> {
    let entries = fs::Dir::new(folder.open(".")?)?;
    let record = |(next, entry): (u64, rustix::io::Result<fs::DirEntry>)| {
        let entry = entry?;
        let (name, kind) = (entry.file_name().to_bytes(), file_kind(entry.file_type().as_raw_mode()));
        Ok([&words_to_bytes(&[next, entry.ino(), name.len() as u64 | kind << 32]), name].concat())
    };
    (1..).zip(entries).map(record).collect()
}
