//! Writes one self-contained page, with a row of columns for each function and a column for each stage.

mod changes;
pub(crate) mod layout;
pub(crate) mod picture;

use crate::{Snapshot, put};
use changes::{Line, Presence};
use std::fmt::{self, Write};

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
    /// Any other form. Words such as `v7` and `block2` in it, and the labels of assembly, light up with the IR.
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
    put!(out, "<style>\n{}</style>\n<header>\n<h1>{title}</h1>\n", include_str!("page.css"));
    put!(out, "<select aria-label=Function>\n");
    functions.iter().for_each(|function| put!(out, "<option>{}</option>\n", Escaped(&function.name)));
    put!(out, "</select>\n<label><input type=checkbox checked> graphs</label>\n");
    put!(out, "<span class=new>new or changed</span> <span class=moved>moved</span>\n");
    put!(out, "<span class=gone>gone in the next stage</span>\n");
    put!(out, "<span>Click a value or a block to light it. Escape clears.</span>\n</header>\n");
    for (number, function) in functions.iter().enumerate() {
        put!(out, "<main{}>\n", if number == 0 { "" } else { " hidden" });
        write_stages(out, &function.stages);
        put!(out, "</main>\n");
    }
    if functions.is_empty() {
        put!(out, "<p>There are no functions to show.</p>\n");
    }
    put!(out, "<script>\n{}</script>\n</html>\n", include_str!("page.js"));
    page
}

/// A stage that changes nothing is only a narrow strip with its name.
fn write_stages(out: &mut String, stages: &[Stage]) {
    let runs: Vec<&[Stage]> = stages.chunk_by(|earlier, later| earlier.content == later.content).collect();
    for (position, run) in runs.iter().enumerate() {
        let Stage { name, content } = &run[0];
        let neighbour = |at: usize| runs.get(at).map(|run| &run[0].content);
        let (before, after) = (position.checked_sub(1).and_then(neighbour), neighbour(position + 1));
        let lines = changes::lines(content);
        put!(out, "<section>\n<h2><button aria-expanded=true>{}</button>", Escaped(name));
        put!(out, " <small>{} lines</small></h2>\n<div class=stage>\n", lines.len());
        if let Content::Ir(snapshot) = content {
            picture::write(out, snapshot);
        }
        put!(out, "<pre>");
        let (were, will_be) = (changes::find_in(before, content, &lines), changes::find_in(after, content, &lines));
        for ((line, was), will_be) in lines.iter().zip(were).zip(will_be) {
            write_line(out, line, was, will_be);
        }
        put!(out, "</pre>\n</div>\n</section>\n");
        for stage in &run[1..] {
            put!(
                out,
                "<section class=unchanged><h2>{} <small>no change</small></h2></section>\n",
                Escaped(&stage.name)
            );
        }
    }
}

fn write_line(out: &mut String, line: &Line, was: Presence, will_be: Presence) {
    let past = match was {
        Presence::Absent => Some("new"),
        Presence::InAnotherBlock => Some("moved"),
        Presence::Same => None,
    };
    let classes: Vec<&str> = past.into_iter().chain((will_be == Presence::Absent).then_some("gone")).collect();
    if classes.is_empty() {
        put!(out, "<span>");
    } else {
        put!(out, "<span class=\"{}\">", classes.join(" "));
    }
    let mut rest = line.text;
    while let Some(token) = next_token(rest) {
        let before = &line.text[..line.text.len() - rest.len()];
        if is_value_or_block(token) && !before.ends_with('@') && !before.ends_with("function ") {
            put!(out, "<b>{token}</b>");
        } else if let Some(number) = labelled_block(token) {
            put!(out, "<b data-name=block{number}>{token}</b>");
        } else if token.contains(['&', '<', '>', '"']) {
            put!(out, "{}", Escaped(token));
        } else {
            out.push_str(token);
        }
        rest = &rest[token.len()..];
    }
    put!(out, "\n</span>");
}

/// A whole string, a whole word or one other character, so that no part of a user's name is taken for a value.
fn next_token(text: &str) -> Option<&str> {
    let is_in_word = |character: char| character.is_alphanumeric() || matches!(character, '_' | '.' | '$');
    let mut is_escaped = true;
    let closes_string = |character| {
        let was_escaped = is_escaped;
        is_escaped = !was_escaped && character == '\\';
        !was_escaped && character == '"'
    };
    let length = match text.chars().next()? {
        '"' => text.find(closes_string).map(|quote| quote + 1),
        first if is_in_word(first) => text.find(|character| !is_in_word(character)),
        first => Some(first.len_utf8()),
    };
    Some(&text[..length.unwrap_or(text.len())])
}

fn is_value_or_block(word: &str) -> bool {
    word.strip_prefix('v').or_else(|| word.strip_prefix("block")).is_some_and(|number| number.parse::<u32>().is_ok())
}

/// The block of a label in assembly, such as `.L_6_2`, whose first number is the function's.
fn labelled_block(word: &str) -> Option<u32> {
    let (function, block) = word.strip_prefix(".L_")?.trim_start_matches('_').split_once('_')?;
    function.parse::<u32>().and(block.parse()).ok()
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
