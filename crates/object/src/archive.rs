//! Writes static libraries: GNU archives of objects, with an index of their symbols.
//!
//! Dates and owners are zero, so the same objects give the same bytes.

use crate::ObjectError;
use crate::targets::conventions;
use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream};
use object::read::archive::ArchiveFile;
use object::read::elf::{ElfFile64, FileHeader};
use object::{LittleEndian, Object, ObjectKind, ObjectSymbol};
use std::io::Cursor;
use tinsmith_machine::output::Architecture;

/// The bytes of a static library. Each file has a name, and is an object or an archive whose members are taken over.
pub fn write_archive(architecture: Architecture, files: &[(String, Vec<u8>)]) -> Result<Vec<u8>, ObjectError> {
    let mut members = Vec::new();
    for (path, bytes) in files {
        let refuse = |cause: String| ObjectError::NotForArchive { file: path.clone(), cause };
        for (name, object) in objects_in(path, bytes).map_err(refuse)? {
            check_object(architecture, object).map_err(refuse)?;
            // A slash or a line break ends a name in the archive's table.
            let name = name.rsplit('/').next().unwrap_or_default().replace('\n', "_");
            members.push(NewArchiveMember::new(object, &DEFAULT_OBJECT_READER, name));
        }
    }
    let mut archive = Cursor::new(Vec::new());
    write_archive_to_stream(&mut archive, &members, ArchiveKind::Gnu, false, None)
        .map_err(|error| ObjectError::Archive(error.to_string()))?;
    Ok(archive.into_inner())
}

fn objects_in<'a>(path: &str, bytes: &'a [u8]) -> Result<Vec<(String, &'a [u8])>, String> {
    let Ok(archive) = ArchiveFile::parse(bytes) else { return Ok(vec![(path.into(), bytes)]) };
    if archive.is_thin() {
        return Err("it is a thin archive".into());
    }
    let members = archive.members().map(|member| {
        let member = member?;
        Ok((String::from_utf8_lossy(member.name()).into_owned(), member.data(bytes)?))
    });
    members.collect::<object::Result<_>>().map_err(|error| format!("it is damaged ({error})"))
}

fn check_object(architecture: Architecture, bytes: &[u8]) -> Result<(), String> {
    let file = ElfFile64::<LittleEndian>::parse(bytes).ok().filter(|file| file.kind() == ObjectKind::Relocatable);
    match file {
        None => Err("it is not a 64-bit ELF object".into()),
        Some(file) if file.elf_header().e_machine(LittleEndian) != conventions(architecture).machine => {
            Err("it is for another target".into())
        }
        Some(file) if file.symbols().any(|symbol| symbol.name_bytes().is_err()) => {
            Err("its symbols are damaged".into())
        }
        Some(_) => Ok(()),
    }
}
