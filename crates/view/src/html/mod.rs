//! Writes one self-contained page, with a row of columns for each function and a column for each stage.
//!
//! The page holds each function as data, and its script makes the columns of the one that is chosen.

mod history;
pub(crate) mod layout;

use crate::{Snapshot, put};
use std::fmt::{self, Write};

/// A larger graph cannot be read in a column, and its waypoints grow with the square of its size.
pub(crate) const MOST_EDGES: usize = 400;

/// What became of one function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FunctionHistory {
    /// The function's name.
    pub name: String,
    /// Its forms, from input to output.
    pub stages: Vec<Stage>,
}

/// A function after one step of the compiler.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stage {
    /// The name of the step.
    pub name: String,
    /// The function.
    pub content: Content,
}

/// A form of a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    /// IR, which is shown with a picture of its graph.
    Ir(Snapshot),
    /// Any other form. In lines that start with `#`, words such as `v7` and `block2` light up with the IR.
    Text {
        /// Such as "assembly". Changes are marked only between stages of one language.
        language: &'static str,
        /// The lines.
        text: String,
    },
}

/// The page for these functions. It loads nothing from elsewhere.
pub fn html(title: &str, functions: &[FunctionHistory]) -> String {
    let mut page = String::new();
    let (out, title) = (&mut page, Escaped(title));
    put!(out, "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n");
    put!(out, "<meta name=viewport content=\"width=device-width\">\n<title>{title}</title>\n");
    put!(out, "<style>\n{}</style>\n<style id=lights></style>\n", include_str!("page.css"));
    put!(out, "<header>\n<h1>{title}</h1>\n<select aria-label=Function>\n");
    functions.iter().for_each(|function| put!(out, "<option>{}</option>\n", Escaped(&function.name)));
    put!(out, "</select>\n<label><input type=checkbox checked> graphs</label>\n");
    put!(out, "<span class=new>new or changed</span> <span class=moved>moved</span>\n");
    put!(out, "<span class=gone>gone in the next stage</span>\n");
    put!(out, "<span>Click a value or a block to light it. Escape clears.</span>\n</header>\n");
    let notice = match functions {
        [] => "<p>There are no functions to show.</p>",
        _ => "<noscript>This page needs JavaScript.</noscript>",
    };
    put!(out, "<main>{notice}</main>\n");
    for function in functions {
        *out += "<script type=application/json>";
        history::write(out, &function.stages);
        *out += "</script>\n";
    }
    let scripts = [include_str!("columns.js"), include_str!("picture.js"), include_str!("page.js")];
    put!(out, "<script type=module>\n{}</script>\n</html>\n", scripts.join("\n"));
    page
}

/// Text that a browser shows as it is.
pub(crate) struct Escaped<'a>(pub &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            _ => f.write_char(character),
        })
    }
}
