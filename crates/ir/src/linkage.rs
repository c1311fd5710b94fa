//! Who can see a symbol, and what a front end promises about a function.

/// Who can see a definition, and whether another can take its place.
///
/// On a symbol that the module only declares, `Weak` says that there may be no definition, in which case its address
/// is null.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    /// This module only. It is dropped if nothing uses it.
    #[default]
    Local,
    /// Every module that is linked with this one.
    Export,
    /// The modules of the same executable or shared object.
    Hidden,
    /// As `Export`, but a definition in another module takes its place. Nothing is assumed of its body or contents.
    Weak,
    /// Both `Weak` and `Hidden`.
    WeakHidden,
}

impl Linkage {
    /// The linkage of a symbol that other modules see.
    pub const fn shared(is_weak: bool, is_hidden: bool) -> Self {
        match (is_weak, is_hidden) {
            (false, false) => Self::Export,
            (false, true) => Self::Hidden,
            (true, false) => Self::Weak,
            (true, true) => Self::WeakHidden,
        }
    }

    /// Whether it is `Weak` or `WeakHidden`.
    #[inline]
    pub const fn is_weak(self) -> bool {
        matches!(self, Self::Weak | Self::WeakHidden)
    }

    /// Whether it is `Hidden` or `WeakHidden`.
    #[inline]
    pub const fn is_hidden(self) -> bool {
        matches!(self, Self::Hidden | Self::WeakHidden)
    }
}

/// What a front end promises about every call of a function. Breaking a promise is undefined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Behaviour {
    /// Nothing.
    #[default]
    Any,
    /// It never returns. It may end the program, loop forever, `longjmp` or unwind.
    NoReturn,
    /// It writes no memory that its caller can see.
    ReadOnly,
    /// It returns, has no effect, and its results depend on its arguments alone. Equal calls are merged, and unused
    /// ones dropped.
    Pure,
}

impl Behaviour {
    /// The promises, each with its attribute in the text form.
    pub(crate) const NAMES: [(&str, Self); 3] =
        [("no_return", Self::NoReturn), ("read_only", Self::ReadOnly), ("pure", Self::Pure)];

    pub(crate) fn named(attribute: &str) -> Option<Self> {
        Self::NAMES.into_iter().find(|each| each.0 == attribute).map(|each| each.1)
    }

    pub(crate) fn name(self) -> Option<&'static str> {
        Self::NAMES.into_iter().find(|each| each.1 == self).map(|each| each.0)
    }
}
