//! Why a module cannot be written.

/// Something in a module that the output format cannot express.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ObjectError {
    /// A section that takes no room in the file is given contents.
    #[error("`{symbol}` is not all zeros, so it cannot be in the section `{section}`")]
    ContentsInZeroSection {
        /// The definition.
        symbol: String,
        /// Its section.
        section: String,
    },
    /// A section has a flag letter that means nothing.
    #[error("the section `{section}` has the unknown flag `{}`", letter.escape_debug())]
    UnknownSectionFlag {
        /// The section.
        section: String,
        /// The letter.
        letter: char,
    },
    /// A section holds both thread-local and other definitions.
    #[error("`{symbol}` is not thread-local, but its section `{section}` is")]
    NotThreadLocal {
        /// The definition.
        symbol: String,
        /// Its section.
        section: String,
    },
    /// A name cannot be in a string table.
    #[error("the name {0:?} is empty or holds a zero byte, which an object file does not allow")]
    BadName(String),
    /// GNU as would take a name for something else.
    #[error("assembly text cannot name the symbol {0:?}; rename it, or write an object file")]
    NotInAssembly(String),
    /// Data holds an address in one byte, and the target has no relocation for that.
    #[error("`{0}` holds an address in a single byte, which this target's linker cannot fill in")]
    AddressInByte(String),
    /// The code and the initialized data are more than a 32-bit displacement reaches.
    #[error("the module's code and initialized data take {0} bytes, and the limit is 2 GiB")]
    TooLarge(u64),
    /// A file that is given for a static library is no object for its target.
    #[error("`{file}` cannot go into a static library: {cause}")]
    NotForArchive {
        /// Its path.
        file: String,
        /// What it is.
        cause: String,
    },
    /// A static library cannot be encoded.
    #[error("cannot write the archive: {0}")]
    Archive(String),
    /// An unwind or line table cannot be encoded.
    #[error("cannot write the DWARF tables: {0}")]
    Dwarf(#[from] gimli::write::Error),
}
