//! Writes an output to its file, whole or not at all.

use crate::Output;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

const EXECUTABLE_BY_ALL: u32 = 0o111;

impl Output {
    /// Writes [`Self::bytes`] to a file, which can be run if they are an executable or a shared library.
    ///
    /// A regular file is written beside its final name and then renamed, so an error leaves no part of one, and a
    /// program that runs from it is not disturbed. Symbolic links are followed, and pipes and devices written directly.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let path = path.as_ref();
        // Opening shows that the file may be written, and changes nothing.
        let earlier = match File::options().write(true).open(path) {
            Ok(mut file) => match file.metadata()? {
                metadata if metadata.is_file() => Some(metadata.permissions()),
                _ => return file.write_all(&self.bytes),
            },
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) if error.kind() == ErrorKind::ExecutableFileBusy => Some(fs::metadata(path)?.permissions()),
            Err(error) => return Err(error),
        };
        let kept = earlier.filter(|earlier| !self.is_executable || earlier.mode() & EXECUTABLE_BY_ALL != 0);
        match follow_links(path)? {
            Some(path) => self.replace(&path, kept),
            None => fs::write(path, &self.bytes),
        }
    }

    /// Writes a new file beside `path`, and renames it. Without `permissions`, it follows the umask.
    fn replace(&self, path: &Path, permissions: Option<Permissions>) -> io::Result<()> {
        let mode = if self.is_executable { 0o666 | EXECUTABLE_BY_ALL } else { 0o666 };
        let create = |path: &Path| File::options().write(true).create_new(true).mode(mode).open(path);
        let temporary = tempfile::Builder::new().prefix(".tinsmith").make_in(folder_of(path), create)?;
        temporary.as_file().write_all(&self.bytes)?;
        if let Some(permissions) = permissions {
            temporary.as_file().set_permissions(permissions)?;
        }
        temporary.persist(path)?;
        Ok(())
    }
}

/// The path that a chain of symbolic links ends in, whether a file is there or not. There is none for a link such as
/// `/dev/stdout`, which stands for a file that is open and not for a name.
fn follow_links(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = path.to_path_buf();
    while let Ok(target) = fs::read_link(&path) {
        let folder = folder_of(&path).canonicalize()?;
        if folder.starts_with("/proc") {
            return Ok(None);
        }
        path = folder.join(target);
    }
    Ok(Some(path))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|&folder| folder != "").unwrap_or(Path::new("."))
}
