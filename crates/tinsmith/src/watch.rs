//! Watches the passes: times them, verifies and dumps their results, and names the one that fails.

use crate::text::{self, Numbering};
use crate::views::{self, Stage};
use crate::{Declarations, Emit, Error, Function, LastRewrite, Observer, Options, Statistics, Symbol, verify};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};
use tinsmith_opt::Optimizer;

/// The stage whose result each of QBE's `-d` letters prints.
const DUMP_LETTERS: [(&str, &str); 7] = [
    ("P", "input"),
    ("A", "lower-abi"),
    ("MN", "promote-slots"),
    ("CFG", "simplify"),
    ("K", "inline"),
    ("I", "legalize"),
    ("LSR", "assembly"),
];

/// What has been seen of a compile.
#[derive(Default)]
pub(crate) struct Report {
    pub times: Vec<(&'static str, Duration)>,
    /// Each dump with its function. One function's are in the order of the passes.
    pub dumps: Vec<(Symbol, String)>,
    /// Likewise, the columns of the page that [`Emit::Html`] asks for.
    pub stages: Vec<(Symbol, Stage)>,
    pub statistics: Option<Statistics>,
    pub last_rewrite: Option<LastRewrite>,
}

impl Report {
    fn add_time(&mut self, pass: &'static str, time: Duration) {
        match self.times.iter_mut().find(|known| known.0 == pass) {
            Some(known) => known.1 += time,
            None => self.times.push((pass, time)),
        }
    }

    pub fn merge(&mut self, other: Self) {
        other.times.into_iter().for_each(|(pass, time)| self.add_time(pass, time));
        other.statistics.inspect(|more| self.statistics.get_or_insert_default().add(more));
        self.dumps.extend(other.dumps);
        self.stages.extend(other.stages);
        self.last_rewrite = other.last_rewrite.or(self.last_rewrite.take());
    }

    /// Times a step that concerns the whole module.
    pub fn time<T>(&mut self, options: &Options, step: &'static str, run: impl FnOnce() -> T) -> T {
        let start = options.time_passes.then(Instant::now);
        let result = run();
        start.inspect(|start| self.add_time(step, start.elapsed()));
        result
    }
}

/// The observer of one thread.
pub(crate) struct Watcher<'a> {
    options: &'a Options,
    pub declarations: &'a Declarations,
    pub report: Report,
    function: Symbol,
    pass: &'static str,
    started: Option<Instant>,
    /// The first pass that left the function invalid.
    failure: Option<Error>,
}

impl<'a> Watcher<'a> {
    pub fn new(options: &'a Options, declarations: &'a Declarations) -> Self {
        let (report, function, started, failure) = Default::default();
        Self { options, declarations, report, function, pass: "", started, failure }
    }

    /// Watches passes over one function, and turns a panic into an error.
    pub fn guard<T>(&mut self, function: Symbol, run: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        self.function = function;
        let result = catch_unwind(AssertUnwindSafe(|| run(self)));
        self.stop_clock();
        let result = result.unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(self.internal_error(message.unwrap_or("a panic")))
        });
        self.failure.take().map_or(result, Err)
    }

    /// Runs passes, and notes the last of their rewrites if those are limited.
    pub fn note_rewrites<T>(
        &mut self,
        optimizer: &mut Optimizer,
        run: impl FnOnce(&mut Optimizer, &mut Self) -> T,
    ) -> T {
        let (earlier, _) = optimizer.rewrites();
        let result = run(optimizer, self);
        let (number, name) = optimizer.rewrites();
        if self.options.rewrite_limit.is_some() && number > earlier {
            self.report.last_rewrite = Some(LastRewrite { number, name, function: self.function_name().into() });
        }
        result
    }

    /// Gives the dumps, columns and statistics of some work with its result, so that they can be dropped together.
    pub fn set_aside<T>(&mut self, run: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<(T, Report), Error> {
        let (dump_count, stage_count) = (self.report.dumps.len(), self.report.stages.len());
        let result = run(self)?;
        let (dumps, stages) = (self.report.dumps.split_off(dump_count), self.report.stages.split_off(stage_count));
        Ok((result, Report { dumps, stages, statistics: self.report.statistics.take(), ..Report::default() }))
    }

    pub fn internal_error(&self, message: impl ToString) -> Error {
        Error::Internal { pass: self.pass, function: self.function_name().into(), message: message.to_string() }
    }

    pub fn function_name(&self) -> &str {
        self.declarations.symbols[self.function].name()
    }

    /// Keeps the text of a stage, if it was asked for.
    pub fn show(&mut self, stage: &'static str, text: impl Fn() -> String) {
        self.dump(stage, &text);
        self.add_column(|| views::text_stage(stage, text()));
    }

    /// Keeps a function's assembly, if it was asked for. On the page it has the IR as comments.
    pub fn show_assembly(&mut self, function: &Function, text: impl Fn() -> String) {
        let (declarations, is_on_page) = (self.declarations, self.is_on_page());
        self.show("assembly", || {
            if is_on_page { views::explain_assembly(declarations, function, &text()) } else { text() }
        });
    }

    /// Keeps a function as it is at a stage, if that was asked for.
    pub fn show_function(&mut self, stage: &'static str, function: &Function) {
        let declarations = self.declarations;
        self.dump(stage, || text::print_function(declarations, function, Numbering::Internal));
        self.add_column(|| views::function_stage(stage, declarations, function));
    }

    fn dump(&mut self, stage: &'static str, text: impl FnOnce() -> String) {
        let is_asked_for = |letters: &str| self.options.dump.chars().any(|letter| letters.contains(letter));
        if !self.options.dump.is_empty()
            && DUMP_LETTERS.iter().any(|&(letters, name)| name == stage && is_asked_for(letters))
            && self.options.shows(self.function_name())
        {
            self.report.dumps.push((self.function, format!("> {} after {stage}:\n{}\n", self.function_name(), text())));
        }
    }

    fn is_on_page(&self) -> bool {
        self.options.emit == Emit::Html && self.options.shows(self.function_name())
    }

    fn add_column(&mut self, stage: impl FnOnce() -> Stage) {
        if self.is_on_page() {
            self.report.stages.push((self.function, stage()));
        }
    }

    fn stop_clock(&mut self) {
        if let Some(started) = self.started.take() {
            self.report.add_time(self.pass, started.elapsed());
        }
    }
}

impl Observer for Watcher<'_> {
    fn begin(&mut self, pass: &'static str) {
        self.stop_clock();
        (self.pass, self.started) = (pass, self.options.time_passes.then(Instant::now));
    }

    fn changed(&mut self, function: &Function) {
        self.stop_clock();
        self.show_function(self.pass, function);
        if self.options.verify && self.failure.is_none() {
            self.failure = verify::function(self.declarations, function).err().map(|error| self.internal_error(error));
        }
    }

    fn finished(&mut self, function: &mut Function) {
        if self.is_on_page() {
            views::locate_by_value(function);
        }
    }
}
