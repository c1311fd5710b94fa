//! Draws a function as a picture of its own, with each block's instructions in its box.

use crate::html::layout::{BLOCK_WIDTH, Layout, Point};
use crate::html::{Escaped, MOST_EDGES};
use crate::snapshot::{BlockView, EdgeView};
use crate::{Snapshot, put};
use tinsmith_ir::{Block, Declarations, Function};

const CHARACTER_WIDTH: f32 = 7.3;
const LINE_HEIGHT: f32 = 15.0;
const PADDING: f32 = 6.0;
const ROW_GAP: f32 = 36.0;
/// A longer line is cut, since every box is as wide as the widest.
const LONGEST_LINE: usize = 72;

/// A function's control-flow graph as an SVG document.
pub fn svg(declarations: &Declarations, function: &Function) -> String {
    let snapshot = Snapshot::new(declarations, function);
    let (header, mut texts) = snapshot.paragraphs();
    let notice = format!("The graph is too large to draw. The limit is {MOST_EDGES} edges.");
    let only_block = [BlockView { id: Block::ENTRY, edges: Default::default(), loop_depth: 0, heads: None }];
    let mut blocks = &snapshot.blocks[..];
    if blocks.iter().map(|block| block.edges.len()).sum::<usize>() > MOST_EDGES {
        (blocks, texts) = (&only_block, vec![notice.as_str()]);
    }
    let first = [header, texts[0]].concat();
    texts[0] = &first;
    let layout = Layout::new(blocks);
    let longest = texts.iter().copied().flat_map(lines).map(|line| line.chars().count()).max().unwrap_or(0);
    let box_width = longest as f32 * CHARACTER_WIDTH + 2.0 * PADDING;
    let mut tops = vec![0f32; layout.row_count + 1];
    for (text, point) in texts.iter().zip(&layout.points) {
        tops[point.row + 1] = tops[point.row + 1].max(height(text));
    }
    (0..tops.len()).for_each(|row| tops[row] += ROW_GAP + if row == 0 { 0.0 } else { tops[row - 1] });
    let mut picture = Picture { out: String::new(), blocks, texts: &texts, layout: &layout, box_width, tops };
    picture.write();
    picture.out
}

/// A block's lines, without their places in the source.
fn lines(text: &str) -> impl Iterator<Item = String> {
    text.lines().map(|line| line.split_once(" [at(").map_or(line, |(before, _)| before)).map(|line| {
        let shown = line.chars().map(|character| if character.is_control() { ' ' } else { character });
        shown.take(LONGEST_LINE).chain((line.chars().count() > LONGEST_LINE).then_some('…')).collect()
    })
}

fn height(text: &str) -> f32 {
    text.lines().count() as f32 * LINE_HEIGHT + 2.0 * PADDING
}

struct Picture<'a> {
    out: String,
    blocks: &'a [BlockView],
    /// Each block's lines. The function's header is with the first.
    texts: &'a [&'a str],
    layout: &'a Layout,
    box_width: f32,
    /// Where each row starts, and then where the picture ends.
    tops: Vec<f32>,
}

impl Picture<'_> {
    fn centre(&self, point: &Point) -> f32 {
        point.x * self.box_width / BLOCK_WIDTH
    }

    fn write(&mut self) {
        let Self { blocks, texts, layout, box_width, .. } = *self;
        let left =
            layout.points.iter().map(|point| self.centre(point)).fold(f32::MAX, f32::min) - box_width / 2.0 - ROW_GAP;
        let right =
            layout.points.iter().map(|point| self.centre(point)).fold(0.0, f32::max) + box_width / 2.0 + ROW_GAP;
        let (width, bottom) = (right - left, self.tops[layout.row_count]);
        put!(
            &mut self.out,
            r#"<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width:.0}" height="{bottom}" "#
        );
        put!(&mut self.out, r#"viewBox="{left:.0} 0 {width:.0} {bottom}" font-family="monospace" font-size="12">"#);
        put!(
            &mut self.out,
            "\n<title>{}</title>\n",
            Escaped(texts[0].lines().next().unwrap_or_default().trim_end_matches(" {"))
        );
        for (edge, route) in blocks.iter().flat_map(|block| &block.edges).zip(&layout.routes) {
            self.write_edge(edge, route);
        }
        for ((block, text), point) in blocks.iter().zip(texts).zip(&layout.points) {
            let (x, y) = (self.centre(point) - box_width / 2.0, self.tops[point.row]);
            let fill = if block.loop_depth > 0 { "#fff8e5" } else { "#f6f8fa" };
            put!(&mut self.out, r#"<g transform="translate({x:.0} {y})"><rect width="{box_width:.0}" "#);
            put!(&mut self.out, "height=\"{}\" rx=\"4\" fill=\"{fill}\" stroke=\"#6e7781\"/>\n", height(text));
            for (line, number) in lines(text).zip(1u32..) {
                let indent = PADDING + (line.len() - line.trim_start().len()) as f32 * CHARACTER_WIDTH;
                let baseline = PADDING + (number as f32 - 0.25) * LINE_HEIGHT;
                put!(&mut self.out, "<text x=\"{indent:.0}\" y=\"{baseline}\">{}</text>\n", Escaped(line.trim_start()));
            }
            self.out.push_str("</g>\n");
        }
        self.out.push_str("</svg>\n");
    }

    /// A route goes from top to bottom, so the arrow of a back edge is at its start.
    fn write_edge(&mut self, edge: &EdgeView, route: &[usize]) {
        let (first, last) = (route[0], route[route.len() - 1]);
        let aside = if edge.is_back { self.box_width * 0.4 } else { 0.0 };
        let x_of = |index: usize| {
            self.centre(&self.layout.points[index]) + if index == first || index == last { aside } else { 0.0 }
        };
        let top_of = |index: usize| self.tops[self.layout.points[index].row];
        let (start_x, start_y) = (x_of(first), top_of(first) + height(self.texts[first]));
        let (mut path, mut x) = (format!("M{start_x:.0} {start_y}"), start_x);
        for &index in &route[1..] {
            let (next_x, y) = (x_of(index), top_of(index));
            let middle = y - ROW_GAP / 2.0;
            put!(&mut path, "V{}C{x:.0} {middle} {next_x:.0} {middle} {next_x:.0} {y}", y - ROW_GAP);
            x = next_x;
        }
        if first == last {
            path.push_str("c0 24 -24 24 -24 0");
        }
        let (tip_x, tip_y, rise) = if edge.is_back { (start_x, start_y, 8) } else { (x, top_of(last), -8) };
        let (colour, dashes) = (edge.colour, if edge.is_back { "6 3" } else { "none" });
        put!(&mut self.out, r#"<g stroke="{colour}"><title>{}</title>"#, Escaped(&edge.label));
        put!(&mut self.out, r#"<path d="{path}" fill="none" stroke-dasharray="{dashes}"/>"#);
        put!(&mut self.out, "<path d=\"M{tip_x:.0} {tip_y}l-4 {rise}h8z\" fill=\"{colour}\"/></g>\n");
    }
}
