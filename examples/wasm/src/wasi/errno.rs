//! WASI's error numbers.

use std::io;

#[derive(Clone, Copy)]
pub struct Errno(pub u16);

pub type Outcome<T = ()> = Result<T, Errno>;

macro_rules! numbers {
    ($($name:ident = $number:literal),*) => {
        impl Errno {
            $(pub const $name: Self = Self($number);)*
        }

        impl From<rustix::io::Errno> for Errno {
            fn from(error: rustix::io::Errno) -> Self {
                match error {
                    $(rustix::io::Errno::$name => Self::$name,)*
                    _ => Self::IO,
                }
            }
        }
    };
}

numbers! {
    ACCESS = 2, AGAIN = 6, BADF = 8, BUSY = 10, DQUOT = 19, EXIST = 20, FAULT = 21, FBIG = 22, ILSEQ = 25, INTR = 27,
    INVAL = 28, IO = 29, ISDIR = 31, LOOP = 32, MFILE = 33, MLINK = 34, NAMETOOLONG = 37, NFILE = 41, NOENT = 44,
    NOMEM = 48, NOSPC = 51, NOTDIR = 54, NOTEMPTY = 55, NOTSOCK = 57, NOTSUP = 58, OVERFLOW = 61, PERM = 63, PIPE = 64,
    ROFS = 69, SPIPE = 70, XDEV = 75
}

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Self {
        match (rustix::io::Errno::from_io_error(&error), error.kind()) {
            (Some(number), _) => number.into(),
            // The path leads out of its folder.
            (None, io::ErrorKind::PermissionDenied) => Self::PERM,
            (None, _) => Self::INVAL,
        }
    }
}
