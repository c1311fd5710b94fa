//! Draws a function's graph in SVG.

use super::Escaped;
use super::layout::{BLOCK_WIDTH, Layout, Point};
use crate::snapshot::EdgeView;
use crate::{Snapshot, put};

/// A larger graph cannot be read in a column, and its waypoints grow with the square of its size.
pub const MOST_EDGES: usize = 400;
const BLOCK_HEIGHT: f32 = 18.0;
const ROW_HEIGHT: f32 = 42.0;
const ARROW: f32 = 5.0;

fn middle(point: &Point) -> f32 {
    (point.row as f32 + 0.5) * ROW_HEIGHT
}

pub fn write(out: &mut String, snapshot: &Snapshot) {
    let edges: Vec<&EdgeView> = snapshot.blocks.iter().flat_map(|block| &block.edges).collect();
    if edges.len() > MOST_EDGES {
        put!(out, "<figure>{} edges are too many to draw. The limit is {MOST_EDGES}.</figure>\n", edges.len());
        return;
    }
    let layout = Layout::new(snapshot);
    let (width, height) = (layout.width, layout.row_count as f32 * ROW_HEIGHT);
    put!(out, "<figure><svg role=img aria-label=\"control-flow graph\" width={width:.0} height={height}>\n");
    for (edge, route) in edges.iter().zip(&layout.routes) {
        write_edge(out, edge, &route.iter().map(|&index| &layout.points[index]).collect::<Vec<_>>());
    }
    for (block, point) in snapshot.blocks.iter().zip(&layout.points) {
        let (name, depth) = (block.name(), block.loop_depth);
        put!(
            out,
            "<g data-name={name} style=\"--depth:{depth}\"{}",
            if block.heads.is_some() { " class=header" } else { "" }
        );
        put!(out, " transform=\"translate({:.0} {})\"><title>{name}", point.x, middle(point));
        block.heads.inspect(|kind| put!(out, ", the header of this {kind}"));
        put!(out, "</title><rect x={} y={}", -BLOCK_WIDTH / 2.0, -BLOCK_HEIGHT / 2.0);
        put!(out, " width={BLOCK_WIDTH} height={BLOCK_HEIGHT} rx=4 />");
        put!(out, "<text>{}</text></g>\n", name.replace("block", "b"));
    }
    put!(out, "</svg></figure>\n");
}

fn write_edge(out: &mut String, edge: &EdgeView, route: &[&Point]) {
    let (top, bottom, half) = (route[0], route[route.len() - 1], BLOCK_HEIGHT / 2.0);
    // An edge meets a block on the side that it comes from, and a back edge keeps to the corner.
    let port = |block: &Point, toward: &Point| {
        let (distance, reach) = (toward.x - block.x, BLOCK_WIDTH / 4.0);
        block.x + if edge.is_back { 1.7 * reach.copysign(distance) } else { (distance / 4.0).clamp(-reach, reach) }
    };
    put!(out, "<g color=\"{}\"><title>{}</title>", edge.colour, Escaped(&edge.label));
    put!(out, "<path class={} d=\"", if edge.is_back { "back" } else { "forward" });
    let (x, y, rise) = if let [_, second, ..] = route {
        let (first_x, last_x) = (port(top, second), port(bottom, route[route.len() - 2]));
        let (mut x, mut y) = (first_x, middle(top) + half);
        put!(out, "M{x:.0} {y}");
        for point in &route[1..] {
            let next_x = if point.row == bottom.row { last_x } else { point.x };
            let (next_y, between) = (middle(point) - half, middle(point) - ROW_HEIGHT / 2.0);
            put!(out, "C{x:.0} {between} {next_x:.0} {between} {next_x:.0} {next_y}v{BLOCK_HEIGHT}");
            (x, y) = (next_x, next_y);
        }
        if edge.is_back { (first_x, middle(top) + half, ARROW) } else { (x, y, -ARROW) }
    } else {
        let (x, y) = (top.x + BLOCK_WIDTH * 0.35, middle(top));
        put!(out, "M{x:.0} {}c0 12 14 12 14 -{half}s-14 -21 -14 -{half}", y + half);
        (x, y - half, -ARROW)
    };
    put!(out, "\"/><path class=arrow d=\"M{x:.0} {y}l-3 {rise}h6z\"/></g>\n");
}
