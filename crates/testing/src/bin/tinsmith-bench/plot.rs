//! Draws compile time against the code's run time, as SVG. The colours are mid-tones, which show on white and on black.

use crate::Result;
use crate::table::{Table, geometric_mean};
use std::fmt::Write;

const INK: &str = "#768390";
const OURS: &str = "#d9600f";

/// A column, its label, its colour, and the label's distance below its point.
const SERIES: [(&str, &str, &str, f64); 7] = [
    ("QBE", "QBE", "#2b9a4e", -12.0),
    ("Cranelift", "Cranelift", "#3583e8", -12.0),
    ("LLVM", "LLVM -O2", "#9a66e8", -12.0),
    ("-O0", "Tinsmith -O0", OURS, -12.0),
    ("-O1", "-O1", OURS, -12.0),
    ("-O2", "-O2", OURS, 23.0),
    ("-O3", "-O3", OURS, -12.0),
];

/// A logarithmic axis.
struct Axis {
    logarithms: [f64; 2],
    pixels: [f64; 2],
}

impl Axis {
    /// Holds all the figures, with a margin.
    fn around(figures: impl Iterator<Item = f64>, pixels: [f64; 2]) -> Self {
        let (low, high) = figures.map(f64::ln).fold((0.0, 0.0), |(low, high), it| (it.min(low), it.max(high)));
        let margin = 0.05 + (high - low) * 0.07;
        Self { logarithms: [low - margin, high + margin], pixels }
    }

    fn place(&self, figure: f64) -> f64 {
        let Self { logarithms: [low, high], pixels: [start, end] } = *self;
        (start + (end - start) * (figure.ln() - low) / (high - low)).round()
    }

    fn holds(&self, figure: f64) -> bool {
        (self.logarithms[0]..self.logarithms[1]).contains(&figure.ln())
    }
}

/// Each program is a dot and each geometric mean a disc. Times are relative to the last column of `run`.
pub fn draw(compile: &Table, run: &Table) -> Result<String> {
    let reference = run.columns.last().ok_or("there is nothing to plot")?;
    let relative = |table: &Table, name| Some(table.ratios(table.column(name)?, table.column(reference)?));
    let series: Vec<_> =
        SERIES.iter().filter_map(|it| Some((it, relative(compile, it.0)?, relative(run, it.0)?))).collect();
    let (left, right, top, bottom) = (64.0, 710.0, 10.0, 370.0);
    let across = Axis::around(series.iter().flat_map(|it| &it.1).flatten().copied(), [left, right]);
    let up = Axis::around(series.iter().flat_map(|it| &it.2).flatten().copied(), [bottom, top]);

    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 420" width="720" height="420" font-family="sans-serif" font-size="14" text-anchor="middle" fill="{INK}">
<title>Compile time against the run time of the code</title>
<text x="387" y="413">Compile time, relative to {reference}</text>
<text transform="translate(16 190) rotate(-90)">Run time of the code, relative to {reference}</text>
<text x="700" y="30" text-anchor="end">Dots are programs, and discs are geometric means</text>
"#
    );
    let grid = format!(r#"stroke="{INK}" stroke-opacity="0.3""#);
    for divisor in [1000, 300, 100, 30, 10, 3, 1].map(f64::from).into_iter().filter(|it| across.holds(it.recip())) {
        let (x, label) =
            (across.place(divisor.recip()), if divisor > 1.0 { format!("1/{divisor}") } else { "1".into() });
        writeln!(svg, r#"<path d="M{x} {top}V{bottom}" {grid}/><text x="{x}" y="389">{label}</text>"#)?;
    }
    for figure in [0.5, 0.7, 1.0, 1.5, 2.0, 3.0, 5.0, 10.0, 20.0].into_iter().filter(|&it| up.holds(it)) {
        let y = up.place(figure);
        writeln!(svg, r#"<path d="M{left} {y}H{right}" {grid}/><text x="46" y="{y}" dy="5">{figure}</text>"#)?;
    }
    let place = |cost: Option<f64>, time: Option<f64>| Some((across.place(cost?), up.place(time?)));
    for (&(_, label, colour, offset), costs, times) in series {
        writeln!(svg, r#"<g fill="{colour}">"#)?;
        if let Some((x, y)) = place(geometric_mean(&costs), geometric_mean(&times)) {
            for (dot_x, dot_y) in costs.iter().zip(&times).filter_map(|(&cost, &time)| place(cost, time)) {
                write!(svg, r#"<path d="M{x} {y}L{dot_x} {dot_y}" stroke="{colour}" stroke-opacity="0.25"/>"#)?;
                writeln!(svg, r#"<circle cx="{dot_x}" cy="{dot_y}" r="2.5" fill-opacity="0.85"/>"#)?;
            }
            write!(svg, r#"<circle cx="{x}" cy="{y}" r="7"/>"#)?;
            writeln!(svg, r#"<text x="{x}" y="{y}" dy="{offset}" font-weight="bold">{label}</text>"#)?;
        }
        writeln!(svg, "</g>")?;
    }
    Ok(svg + "</svg>\n")
}

#[test]
fn equal_ratios_are_equally_far_apart() {
    let axis = Axis::around([0.01, 1.0].into_iter(), [0.0, 100.0]);
    assert_eq!([0.01, 0.1, 1.0].map(|figure| axis.place(figure)), [7.0, 50.0, 93.0]);
}
