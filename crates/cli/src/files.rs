//! Reads the inputs, and writes the output whole or not at all.

use crate::failure::Failure;
use crate::system;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use tinsmith::Source;

/// Reads each file. None, or `-`, is standard input.
pub fn read_sources(paths: &[PathBuf]) -> Result<Vec<Source>, Failure> {
    if paths.is_empty() {
        return Ok(vec![read_source(Path::new("-"))?]);
    }
    paths.iter().map(|path| read_source(path)).collect()
}

fn read_source(path: &Path) -> Result<Source, Failure> {
    let (name, text) = if path == "-" {
        let mut text = Vec::new();
        ("<stdin>".into(), io::stdin().read_to_end(&mut text).map(|_| text))
    } else {
        (path.display().to_string(), fs::read(path))
    };
    match text {
        Ok(text) => Ok(Source::new(name, text)),
        Err(cause) => Err(Failure::Read { name, cause }),
    }
}

/// Whether writing to `output` would destroy one of the inputs.
pub fn is_an_input(output: &Path, inputs: &[PathBuf]) -> bool {
    let identity = |path: &Path| fs::metadata(path).ok().filter(|it| it.is_file()).map(|it| (it.dev(), it.ino()));
    identity(output).is_some_and(|output| inputs.iter().any(|input| identity(input) == Some(output)))
}

/// Writes to a file, or to standard output.
pub fn write_output(path: Option<&Path>, bytes: &[u8]) -> Result<(), Failure> {
    system::fail_writes_without_signals();
    let result = match path {
        Some(path) => write_file(path, bytes),
        None => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
    };
    let name = || path.map_or("<stdout>".into(), |path| path.display().to_string());
    result.map_err(|cause| Failure::Write { name: name(), cause })
}

fn write_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Opening shows that the file may be written, and changes nothing.
    let earlier = match File::options().write(true).open(path) {
        Ok(mut file) => match file.metadata()? {
            metadata if metadata.is_file() => Some(metadata.permissions()),
            _ => return file.write_all(bytes),
        },
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    match follow_links(path)? {
        Some(path) => system::uninterrupted(|| replace(&path, bytes, earlier)),
        None => fs::write(path, bytes),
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

/// Writes a new file beside `path`, and renames it. It keeps the permissions of the file that it replaces.
fn replace(path: &Path, bytes: &[u8], earlier: Option<Permissions>) -> io::Result<()> {
    let create = |path: &Path| File::create_new(path);
    let temporary = tempfile::Builder::new().prefix(".tinsmith").make_in(folder_of(path), create)?;
    temporary.as_file().write_all(bytes)?;
    if let Some(permissions) = earlier {
        temporary.as_file().set_permissions(permissions)?;
    }
    temporary.persist(path)?;
    Ok(())
}
