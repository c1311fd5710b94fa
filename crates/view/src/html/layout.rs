//! Places the blocks of a graph in rows, after Sugiyama.
//!
//! Each block goes below all that lead to it, back edges aside. An edge gets a waypoint in each row that it crosses.
//! Then sweeps down and up move everything toward its neighbours, which removes most crossings.

use crate::snapshot::BlockView;
use smallvec::{SmallVec, smallvec};

pub const BLOCK_WIDTH: f32 = 40.0;
const WAYPOINT_WIDTH: f32 = 0.0;
const GAP: f32 = 12.0;
const SWEEPS: usize = 9;

/// Positions in [`Layout::points`]. Most lists have one or two.
type Points = SmallVec<[usize; 2]>;

/// A block, or a waypoint of an edge.
#[derive(Default)]
pub struct Point {
    pub row: usize,
    /// The centre.
    pub x: f32,
    width: f32,
    above: Points,
    below: Points,
}

pub struct Layout {
    /// The blocks, in their order, and then the waypoints.
    pub points: Vec<Point>,
    /// For each edge of each block, its points from top to bottom. An edge to its own block has one.
    pub routes: Vec<Points>,
    pub width: f32,
    pub row_count: usize,
}

impl Layout {
    /// Needs the blocks in reverse postorder.
    pub fn new(blocks: &[BlockView]) -> Self {
        let mut points: Vec<_> = blocks.iter().map(|_| Point { width: BLOCK_WIDTH, ..Point::default() }).collect();
        let edges =
            || blocks.iter().enumerate().flat_map(|(from, block)| block.edges.iter().map(move |edge| (from, edge)));
        for (from, edge) in edges().filter(|(_, edge)| !edge.is_back) {
            points[edge.target].row = points[edge.target].row.max(points[from].row + 1);
        }
        let ends = edges().map(|(from, edge)| if edge.is_back { (edge.target, from) } else { (from, edge.target) });
        let routes = ends.map(|(top, bottom)| route(&mut points, top, bottom)).collect();

        let mut rows = vec![Points::new(); points.iter().map(|point| point.row + 1).max().unwrap_or(0)];
        points.iter().enumerate().for_each(|(index, point)| rows[point.row].push(index));
        let mut pushed_right = Vec::new();
        for sweep in 0..SWEEPS {
            for row in &mut rows {
                arrange(&mut points, row, sweep % 2 == 0, &mut pushed_right);
            }
            rows.reverse();
        }
        let left = points.iter().map(|point| point.x - point.width / 2.0).fold(f32::MAX, f32::min);
        points.iter_mut().for_each(|point| point.x += 2.0 * GAP - left);
        let width = points.iter().map(|point| point.x + point.width / 2.0).fold(0.0, f32::max) + 2.0 * GAP;
        Self { points, routes, width, row_count: rows.len() }
    }
}

fn route(points: &mut Vec<Point>, top: usize, bottom: usize) -> Points {
    let mut route: Points = smallvec![top];
    for row in points[top].row + 1..points[bottom].row {
        route.push(points.len());
        points.push(Point { row, width: WAYPOINT_WIDTH, ..Point::default() });
    }
    route.extend((bottom != top).then_some(bottom));
    for &[upper, lower] in route.array_windows() {
        points[upper].below.push(lower);
        points[lower].above.push(upper);
    }
    route
}

/// Puts the points of a row as near to their neighbours in the row above or below as they can be without overlapping.
fn arrange(points: &mut [Point], row: &mut [usize], follows_above: bool, pushed_right: &mut Vec<f32>) {
    for &index in &*row {
        let neighbours = if follows_above { &points[index].above } else { &points[index].below };
        if !neighbours.is_empty() {
            points[index].x = neighbours.iter().map(|&other| points[other].x).sum::<f32>() / neighbours.len() as f32;
        }
    }
    if row.len() == 1 {
        return;
    }
    row.sort_by(|&left, &right| points[left].x.total_cmp(&points[right].x));
    // Pushing overlaps to the right and pushing them to the left both keep the gaps, and so does their mean.
    pushed_right.clear();
    let mut edge = f32::MIN;
    for point in row.iter().map(|&index| &points[index]) {
        let x = point.x.max(edge + point.width / 2.0);
        pushed_right.push(x);
        edge = x + point.width / 2.0 + GAP;
    }
    edge = f32::MAX;
    for (&index, &right) in row.iter().zip(&*pushed_right).rev() {
        let point = &mut points[index];
        let left = point.x.min(edge - point.width / 2.0);
        edge = left - point.width / 2.0 - GAP;
        point.x = left.midpoint(right);
    }
}
