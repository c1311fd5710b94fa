//! What a program does by a path. `cap_std` keeps each path within its folder, through `..` and links too.

#![allow(clippy::too_many_arguments, reason = "WASI's signatures")]

use super::Wasi;
use super::errno::{Errno, Outcome};
use super::files::{Descriptor, RIGHT_TO_READ, RIGHT_TO_WRITE, descriptor_flags, host_flags, set_times, write_status};
use super::guest::Guest;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;

const FOLLOW_LINK: u32 = 1;

/// The flags of `path_open`, from the lowest bit up.
const OPEN_FLAGS: [OFlags; 4] = [OFlags::CREATE, OFlags::DIRECTORY, OFlags::EXCL, OFlags::TRUNC];

impl Wasi {
    pub(super) fn path_open(
        &mut self,
        guest: &mut Guest,
        fd: u32,
        lookup: u32,
        path: u32,
        length: u32,
        how: u32,
        rights: u64,
        _inherited_rights: u64,
        flags: u32,
        result: u32,
    ) -> Outcome {
        // `OpenOptions::create` would refuse a file that is only to be read.
        let flags = host_flags(how, &OPEN_FLAGS) | descriptor_flags(flags);
        let writes = rights & RIGHT_TO_WRITE != 0 && !flags.contains(OFlags::DIRECTORY);
        let mut options = OpenOptions::new();
        options.read(rights & RIGHT_TO_READ != 0 || !writes).write(writes).custom_flags(flags.bits() as i32);
        let file = open(&self.folder(fd)?, guest.text(path, length)?, lookup, &options)?;
        // A descriptor that the program never learns of would stay open.
        guest.write_size(result, 0)?;
        guest.write_size(result, self.add(Descriptor::opened(file)))
    }

    pub(super) fn path_filestat_get(
        &self,
        guest: &mut Guest,
        fd: u32,
        lookup: u32,
        path: u32,
        length: u32,
        result: u32,
    ) -> Outcome {
        let (folder, path) = (self.folder(fd)?, guest.text(path, length)?);
        let status = if lookup & FOLLOW_LINK == 0 { folder.symlink_metadata(path) } else { folder.metadata(path) };
        write_status(guest, result, &status?)
    }

    pub(super) fn path_filestat_set_times(
        &self,
        guest: &mut Guest,
        fd: u32,
        lookup: u32,
        path: u32,
        length: u32,
        read: u64,
        written: u64,
        flags: u32,
    ) -> Outcome {
        let file = open(&self.folder(fd)?, guest.text(path, length)?, lookup, OpenOptions::new().read(true))?;
        set_times(&file, read, written, flags)
    }

    pub(super) fn path_create_directory(&self, guest: &mut Guest, fd: u32, path: u32, length: u32) -> Outcome {
        Ok(self.folder(fd)?.create_dir(guest.text(path, length)?)?)
    }

    pub(super) fn path_remove_directory(&self, guest: &mut Guest, fd: u32, path: u32, length: u32) -> Outcome {
        Ok(self.folder(fd)?.remove_dir(guest.text(path, length)?)?)
    }

    pub(super) fn path_unlink_file(&self, guest: &mut Guest, fd: u32, path: u32, length: u32) -> Outcome {
        Ok(self.folder(fd)?.remove_file(guest.text(path, length)?)?)
    }

    pub(super) fn path_rename(
        &self,
        guest: &mut Guest,
        old_fd: u32,
        old: u32,
        old_length: u32,
        new_fd: u32,
        new: u32,
        new_length: u32,
    ) -> Outcome {
        let (old, new) = (guest.text(old, old_length)?, guest.text(new, new_length)?);
        Ok(self.folder(old_fd)?.rename(old, &self.folder(new_fd)?, new)?)
    }

    pub(super) fn path_link(
        &self,
        guest: &mut Guest,
        old_fd: u32,
        lookup: u32,
        old: u32,
        old_length: u32,
        new_fd: u32,
        new: u32,
        new_length: u32,
    ) -> Outcome {
        let (folder, old) = (self.folder(old_fd)?, guest.text(old, old_length)?);
        let old = if lookup & FOLLOW_LINK == 0 { old.into() } else { folder.canonicalize(old)? };
        Ok(folder.hard_link(old, &self.folder(new_fd)?, guest.text(new, new_length)?)?)
    }

    pub(super) fn path_symlink(
        &self,
        guest: &mut Guest,
        target: u32,
        target_length: u32,
        fd: u32,
        path: u32,
        length: u32,
    ) -> Outcome {
        Ok(self.folder(fd)?.symlink(guest.text(target, target_length)?, guest.text(path, length)?)?)
    }

    pub(super) fn path_readlink(
        &self,
        guest: &mut Guest,
        fd: u32,
        path: u32,
        length: u32,
        buffer: u32,
        room: u32,
        result: u32,
    ) -> Outcome {
        let target = self.folder(fd)?.read_link(guest.text(path, length)?)?;
        guest.write_cut(buffer, room, target.as_os_str().as_bytes(), result)
    }
}

fn open(folder: &Dir, path: &str, lookup: u32, options: &OpenOptions) -> Outcome<File> {
    if lookup & FOLLOW_LINK == 0 && folder.symlink_metadata(path).is_ok_and(|status| status.is_symlink()) {
        return Err(Errno::LOOP);
    }
    Ok(folder.open_with(path, options)?.into_std())
}
