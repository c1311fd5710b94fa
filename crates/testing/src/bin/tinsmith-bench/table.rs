//! Figures by row and column, as Markdown.

use std::fmt::{self, Display, Formatter};

pub struct Table {
    /// What the figures are in.
    unit: String,
    pub columns: Vec<String>,
    pub rows: Vec<(String, Vec<Option<f64>>)>,
    /// The pairs of columns whose ratios follow the figures.
    pairs: Vec<(usize, usize)>,
}

impl Table {
    pub fn new(unit: &str, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        let columns = columns.into_iter().map(Into::into).collect();
        Self { unit: unit.into(), columns, rows: Vec::new(), pairs: Vec::new() }
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column == name)
    }

    /// Adds the ratio of each pair whose columns are both there.
    pub fn comparing(mut self, pairs: &[(&str, &str)]) -> Self {
        for (ours, peer) in pairs {
            self.pairs.extend(self.column(ours).zip(self.column(peer)));
        }
        self
    }

    /// One column over another, for each row.
    pub fn ratios(&self, over: usize, under: usize) -> Vec<Option<f64>> {
        self.rows.iter().map(|(_, cells)| Some(cells[over]? / cells[under]?)).collect()
    }

    /// The page with this table between the markers of `name`, if it has them.
    pub fn placed_in(&self, page: &str, name: &str) -> Option<String> {
        let (opening, closing) = (format!("<!-- {name} -->"), format!("<!-- /{name} -->"));
        let (before, rest) = page.split_once(&opening)?;
        Some(format!("{before}{opening}\n\n{self}\n{closing}{}", rest.split_once(&closing)?.1))
    }
}

pub fn geometric_mean(figures: &[Option<f64>]) -> Option<f64> {
    let logarithms: Vec<f64> = figures.iter().flatten().map(|figure| figure.ln()).collect();
    (!logarithms.is_empty()).then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
}

/// Three digits or more, or a dash.
fn show(figure: Option<f64>) -> String {
    let decimals = |figure| [1.0, 10.0, 100.0].iter().filter(|&&limit| figure < limit).count();
    figure.map_or("–".into(), |figure| format!("{figure:.*}", decimals(figure)))
}

fn write_heading(out: &mut Formatter<'_>, corner: &str, columns: &[String]) -> fmt::Result {
    writeln!(out, "| {corner} | {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len()))
}

fn write_row(out: &mut Formatter<'_>, name: &str, cells: &[Option<f64>]) -> fmt::Result {
    writeln!(out, "| {name} | {} |", cells.iter().map(|&cell| show(cell)).collect::<Vec<_>>().join(" | "))
}

impl Display for Table {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write_heading(out, &self.unit, &self.columns)?;
        self.rows.iter().try_for_each(|(name, cells)| write_row(out, name, cells))?;
        if self.pairs.is_empty() {
            return Ok(());
        }
        writeln!(out)?;
        let has_mean = self.rows.len() > 1;
        let names = self.rows.iter().map(|row| row.0.clone()).chain(has_mean.then(|| "geometric mean".into()));
        write_heading(out, "Ratio", &names.collect::<Vec<_>>())?;
        for &(ours, peer) in &self.pairs {
            let mut ratios = self.ratios(ours, peer);
            ratios.extend(has_mean.then(|| geometric_mean(&ratios)));
            write_row(out, &format!("{} / {}", self.columns[ours], self.columns[peer]), &ratios)?;
        }
        Ok(())
    }
}

#[test]
fn a_table_replaces_only_what_is_between_its_markers() {
    let mut table = Table::new("ms", ["ours", "peer"]).comparing(&[("ours", "peer"), ("ours", "absent")]);
    let rows = [("a", 1.0, Some(2.0)), ("b", 800.0, Some(100.0)), ("c", 12.34, None)];
    table.rows.extend(rows.map(|(name, ours, peer)| (name.into(), vec![Some(ours), peer])));
    let page = table.placed_in("before\n<!-- run -->\nstale\n<!-- /run -->\nafter\n", "run").unwrap();
    assert!(page.starts_with("before\n<!-- run -->\n\n| ms | ours | peer |\n") && !page.contains("stale"), "{page}");
    assert!(page.contains("| c | 12.3 | – |\n"), "{page}");
    assert!(page.ends_with("| ours / peer | 0.500 | 8.00 | – | 2.00 |\n\n<!-- /run -->\nafter\n"), "{page}");
    assert_eq!(table.placed_in(&page, "run").as_ref(), Some(&page));
    assert_eq!(table.placed_in(&page, "size"), None);
}
