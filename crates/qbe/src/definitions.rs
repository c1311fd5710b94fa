//! The top level of a file: its definitions, their linkage, and the symbols that they name.

use crate::keywords::{self, DEFINITION_STARTS};
use crate::{Reader, Result, fail};
use tinsmith_ir::{Definition, Id, Linkage, Module, OmittedEnv, Section, SourceError, Symbol};

/// The flags in front of `function` or `data`.
#[derive(Default, PartialEq)]
pub struct LinkageFlags {
    pub export: bool,
    pub thread: bool,
    pub common: bool,
    pub section: Option<Section>,
}

impl Reader<'_> {
    /// The definitions that start before `limit`. Gives the position after the last.
    pub(crate) fn definitions(&mut self, limit: usize) -> Result<usize> {
        loop {
            let end = self.scanner.position();
            self.scanner.skip_lines();
            if self.scanner.position() >= limit {
                return Ok(end);
            }
            self.definition()?;
        }
    }

    /// One definition, with its linkage.
    pub(crate) fn definition(&mut self) -> Result<()> {
        let mut flags = LinkageFlags::default();
        loop {
            self.scanner.skip_lines();
            let start = self.scanner.position();
            match self.scanner.word() {
                keywords::EXPORT => flags.export = true,
                keywords::THREAD => flags.thread = true,
                keywords::COMMON => flags.common = true,
                keywords::SECTION => flags.section = Some(self.section()?),
                keywords::FUNCTION => return self.function(flags),
                keywords::DATA => return self.data(flags),
                keywords::TYPE | keywords::DBGFILE if flags != LinkageFlags::default() => {
                    return fail(self.scanner.span(), "only functions and data have linkage");
                }
                keywords::TYPE => {
                    self.context.push(start);
                    return self.type_definition();
                }
                keywords::DBGFILE => {
                    self.context.push(start);
                    let path = self.scanner.line_of_text("a file's name")?;
                    self.source_file = (!path.is_empty()).then(|| self.module.declarations.file(&path));
                    return Ok(());
                }
                _ => {
                    let error = self.scanner.expected_instead("`function`, `data` or `type`");
                    return Err(error.suggesting(&self.scanner.show(&self.scanner.span()), DEFINITION_STARTS).into());
                }
            }
        }
    }

    /// Binds the calls, now that every function is known.
    pub(crate) fn finish(mut self) -> Result<Module> {
        let calls = self.call_sites.iter().map(|&(caller, call, _)| (caller, call));
        self.module.bind_calls(calls).map_err(|omitted| self.omitted_env(&omitted))?;
        Ok(self.module)
    }

    /// `"name" ["flags"]`
    fn section(&mut self) -> Result<Section> {
        let name = self.scanner.quoted_name("a section's name")?;
        let has_flags = self.scanner.peek() == b'"';
        let flags = has_flags.then(|| self.scanner.line_of_text("a section's flags")).transpose()?;
        Ok(Section { name, flags })
    }

    /// A global name. Its first mention decides whether it is thread-local, and all others must agree.
    pub(crate) fn symbol(&mut self, thread_local: bool) -> Result<Symbol> {
        let name = self.scanner.global_name()?;
        let declarations = &mut self.module.declarations;
        let known_count = declarations.symbols.len();
        let symbol = declarations.symbol(&name);
        let data = &mut declarations.symbols[symbol];
        if symbol.index() == known_count {
            data.thread_local = thread_local;
        } else if data.thread_local != thread_local {
            let (with, without) = if thread_local { ("here", "earlier") } else { ("earlier", "here") };
            let name = self.scanner.show(&self.scanner.span());
            return fail(self.scanner.span(), format!("`{name}` is marked `thread` {with}, but not {without}"));
        }
        Ok(symbol)
    }

    /// The name of a function or of data that is being defined.
    pub(crate) fn defined_symbol(&mut self, flags: &LinkageFlags) -> Result<Symbol> {
        let symbol = self.symbol(flags.thread)?;
        let data = &mut self.module.declarations.symbols[symbol];
        data.linkage = if flags.export || flags.common { Linkage::Export } else { Linkage::Local };
        let earlier = match data.definition {
            Definition::Undefined => return Ok(symbol),
            Definition::Data(id) if flags.common && self.module.data[id].common => return Ok(symbol),
            Definition::Data(_) => "data",
            Definition::Function(_) => "a function",
        };
        let span = self.scanner.span();
        let message = format!("`{}` is defined twice", self.scanner.show(&span));
        Err(SourceError::new(span, message).with_hint(format!("it is already {earlier}")).into())
    }

    fn omitted_env(&self, omitted: &OmittedEnv) -> Box<SourceError> {
        let mut sites = self.call_sites.iter();
        let (.., span) = sites.find(|site| (site.0, site.1) == (omitted.caller, omitted.call)).expect("a noted call");
        let callee = self.module.declarations.symbols[omitted.callee].name();
        let error =
            SourceError::new(span.clone(), format!("this call omits the `env` argument that `${callee}` reads"));
        error.with_hint("pass `env` and a value as the first argument").into()
    }
}
