//! Writes one function's stages as JSON, for `columns.js` and `picture.js`.
//!
//! A pass changes few lines, so each distinct line is written once, and a stage is a list of runs of those. A stage
//! that changes nothing has only its name, and one that leaves the graph alone has no picture.

use super::layout::Layout;
use super::{Content, MOST_EDGES, Stage};
use crate::snapshot::BlockView;
use crate::{put, put_number};
use rustc_hash::FxHashMap;
use std::ops::Range;

pub fn write(out: &mut String, stages: &[Stage]) {
    let (mut lines, mut content, mut graph) = (Lines::default(), None, None);
    *out += "{\"stages\":";
    write_list(out, stages, |out, stage| {
        *out += "{\"name\":";
        write_string(out, &stage.name);
        if content.replace(&stage.content) != Some(&stage.content) {
            let (language, text) = match &stage.content {
                Content::Ir(snapshot) => ("ir", &snapshot.text),
                Content::Text { language, text } => (*language, text),
            };
            *out += ",\"language\":";
            write_string(out, language);
            *out += ",\"runs\":";
            let runs = lines.runs_of(text);
            write_list(out, runs.iter().flat_map(|run| [run.start, run.len()]), put_number);
            if let Content::Ir(snapshot) = &stage.content
                && graph.replace(&snapshot.blocks) != Some(&snapshot.blocks)
            {
                *out += ",\"picture\":";
                write_picture(out, &snapshot.blocks);
            }
        }
        *out += "}";
    });
    *out += ",\"lines\":";
    write_list(out, lines.distinct, write_string);
    *out += "}";
}

/// The lines of all stages so far.
#[derive(Default)]
struct Lines<'a> {
    distinct: Vec<&'a str>,
    positions: FxHashMap<&'a str, usize>,
}

impl<'a> Lines<'a> {
    /// The lines of a text, as ranges of the distinct ones.
    fn runs_of(&mut self, text: &'a str) -> Vec<Range<usize>> {
        let mut runs: Vec<Range<usize>> = Vec::new();
        if self.distinct.is_empty() {
            // Later stages add about as many lines again.
            self.positions.reserve(2 * memchr::memchr_iter(b'\n', text.as_bytes()).count());
        }
        for line in crate::lines(text) {
            match runs.last_mut() {
                Some(run) if self.distinct.get(run.end) == Some(&line) => run.end += 1,
                last => match (self.position(line), last) {
                    (position, Some(run)) if run.end == position => run.end += 1,
                    (position, _) => runs.push(position..position + 1),
                },
            }
        }
        runs
    }

    fn position(&mut self, line: &'a str) -> usize {
        *self.positions.entry(line).or_insert_with(|| {
            self.distinct.push(line);
            self.distinct.len() - 1
        })
    }
}

/// A block is its number, row, centre, loop depth and kind of header. An edge is its colour, its label, whether it
/// leads back, the row at its top, and its centre in each row from there down.
fn write_picture(out: &mut String, blocks: &[BlockView]) {
    let edges = || blocks.iter().flat_map(|block| &block.edges);
    if edges().count() > MOST_EDGES {
        put!(out, "\"{} edges are too many to draw. The limit is {MOST_EDGES}.\"", edges().count());
        return;
    }
    let layout = Layout::new(blocks);
    let centre = |index: usize| (layout.points[index].x + 0.5) as usize;
    put!(out, "{{\"width\":{},\"rows\":{},\"blocks\":", layout.width.ceil() as usize, layout.row_count);
    write_list(out, blocks.iter().enumerate(), |out, (index, block)| {
        *out += "[";
        for number in [block.id.0 as usize, layout.points[index].row, centre(index), block.loop_depth] {
            put_number(out, number);
            *out += ",";
        }
        out.extend(["\"", block.heads.unwrap_or_default(), "\"]"]);
    });
    *out += ",\"edges\":";
    write_list(out, edges().zip(&layout.routes), |out, (edge, route)| {
        out.extend(["[\"", edge.colour, "\",\"", &edge.label, if edge.is_back { "\",1," } else { "\",0," }]);
        put_number(out, layout.points[route[0]].row);
        for &index in route {
            *out += ",";
            put_number(out, centre(index));
        }
        *out += "]";
    });
    *out += "}";
}

fn write_list<T>(out: &mut String, items: impl IntoIterator<Item = T>, mut write: impl FnMut(&mut String, T)) {
    out.push('[');
    for (position, item) in items.into_iter().enumerate() {
        if position > 0 {
            out.push(',');
        }
        write(out, item);
    }
    out.push(']');
}

/// With `<` escaped, no string can end the element that holds it.
fn write_string(out: &mut String, text: &str) {
    let is_special = |byte: u8| (byte < b' ') | (byte == b'"') | (byte == b'\\') | (byte == b'<');
    let mut rest = text;
    out.push('"');
    // Few lines have any, and a test that never stops early is done in vectors.
    let has_special = text.bytes().fold(false, |found, byte| found | is_special(byte));
    while has_special && let Some(position) = rest.bytes().position(is_special) {
        *out += &rest[..position];
        match rest.as_bytes()[position] {
            b'\t' => *out += "\\t",
            byte => put!(out, "\\u{byte:04x}"),
        }
        rest = &rest[position + 1..];
    }
    *out += rest;
    out.push('"');
}
