//! Writes control-flow graphs in Graphviz's language.

use crate::{Snapshot, put, put_number};
use tinsmith_ir::text::Numbering;
use tinsmith_ir::{Declarations, Function, Module};

/// Deeper loops get no box of their own, because Graphviz's parser has a small stack.
const DEEPEST_BOX: usize = 32;
/// Longer lines are wrapped, because Graphviz limits both the length of a string and the width of a node.
const LONGEST_LINE: usize = 100;

/// One graph with a box for each function, in which blocks have the text and the names that `print_module` gives them.
pub fn dot(module: &Module) -> String {
    dot_of(&module.declarations, module.functions.iter())
}

/// As [`dot`], for some of a module's functions.
pub fn dot_of<'a>(declarations: &Declarations, functions: impl IntoIterator<Item = &'a Function>) -> String {
    let mut out = String::from("digraph {\n");
    out += "graph [fontname=monospace, fontsize=11, labeljust=l]\n";
    out += "node [fontname=monospace, fontsize=10, shape=box, style=filled, fillcolor=white]\n";
    out += "edge [fontname=monospace, fontsize=9]\n";
    for (number, function) in functions.into_iter().enumerate() {
        write_function(&mut out, number, &Snapshot::numbered(declarations, function, Numbering::PrintOrder));
    }
    out + "}\n"
}

fn write_function(out: &mut String, number: usize, snapshot: &Snapshot) {
    let ((header, texts), prefix) = (snapshot.paragraphs(), format!("f{number}_"));
    let write_node = |out: &mut String, position| {
        *out += &prefix;
        put_number(out, position);
    };
    put!(out, "subgraph cluster_f{number} {{\n");
    write_label(out, &header.replacen(" {\n", "\n", 1));
    *out += "\n";
    let mut open_loops = 0;
    for &position in &snapshot.loop_order {
        let block = &snapshot.blocks[position];
        let kept = open_loops.min(block.loop_depth - usize::from(block.heads.is_some()));
        (kept..open_loops).for_each(|_| *out += "}\n");
        open_loops = kept;
        if let Some(kind) = block.heads.filter(|_| open_loops < DEEPEST_BOX) {
            put!(out, "subgraph cluster_f{number}_{position} {{\n");
            put!(
                out,
                "graph [label=\"{kind}\", style=\"filled,rounded\", color=\"#bf8700\", fillcolor=\"#d4a72c22\"]\n"
            );
            open_loops += 1;
        }
        write_node(out, position);
        *out += " [";
        write_label(out, texts[position]);
        *out += "]\n";
    }
    *out += &"}\n".repeat(open_loops);
    for (position, block) in snapshot.blocks.iter().enumerate() {
        for edge in &block.edges {
            let (target, colour) = (edge.target, edge.colour);
            // Written backwards, a back edge keeps its loop's header on top.
            let (from, to, style) =
                if edge.is_back { (target, position, ", dir=back, style=dashed") } else { (position, target, "") };
            write_node(out, from);
            *out += " -> ";
            write_node(out, to);
            *out += " [";
            write_label(out, &edge.label);
            out.extend([", color=\"", colour, "\", fontcolor=\"", colour, "\"", style, "]\n"]);
        }
    }
    *out += "}\n";
}

/// A label that shows exactly this text, flush left.
fn write_label(out: &mut String, text: &str) {
    let has_escapes = memchr::memchr3(b'"', b'\\', b'&', text.as_bytes()).is_some();
    *out += "label=\"";
    for (number, line) in crate::lines(text).enumerate() {
        *out += if number == 0 { "" } else { "\"\n  + \"" };
        if has_escapes || line.len() > LONGEST_LINE {
            write_escaped(out, line);
        } else {
            *out += line;
        }
        *out += "\\l";
    }
    *out += "\"";
}

fn write_escaped(out: &mut String, line: &str) {
    for (column, character) in line.chars().enumerate() {
        if column > 0 && column % LONGEST_LINE == 0 {
            *out += "\\l\"\n  + \"        ";
        }
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '&' => *out += "&amp;",
            _ => out.push(character),
        }
    }
}
