//! Declares an enum whose variants have names in the text form.

macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($(#[$row_doc:meta])* $row:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $($(#[$row_doc])* $row,)*
        }

        impl $name {
            /// Every one, in the order of declaration.
            pub const ALL: &[Self] = &[$(Self::$row,)*];

            /// The name in the text form.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$row => $text,)* }
            }
        }
    };
}

pub(crate) use named;
