//! Prints debug information: the module's items, a function's lines, and the attributes of an instruction.

use super::writer::Writer;
use crate::debug::{
    Body, Bound, Call, Context, Encoding, Held, Home, Info, Language, Local, Member, Scope, SourceType, TypeId, Unit,
    VariableKind,
};
use crate::{Declarations, Function, Node, Opcode, SourceLocation, Value};

impl Writer {
    fn id(&mut self, id: impl std::fmt::Display) -> &mut Self {
        self.text(&id.to_string())
    }

    fn optional_type(&mut self, mark: &str, ty: Option<TypeId>) -> &mut Self {
        ty.into_iter().fold(self, |out, ty| out.text(mark).id(ty))
    }

    fn source_location(&mut self, at: SourceLocation) -> &mut Self {
        self.attribute("at(file").number(at.file.0).text(", ").number(at.line).text(", ").number(at.column).text(")")
    }

    /// Ends an item with its place.
    fn place(&mut self, at: Option<SourceLocation>, scope: Option<Scope>, unit: Unit) {
        at.into_iter().for_each(|at| _ = self.source_location(at));
        match scope {
            Some(scope) => self.attribute("in(").id(scope),
            None => self.attribute("unit(").id(unit),
        };
        self.text(")").end_attributes().text("\n");
    }

    fn bound(&mut self, bound: Bound) -> &mut Self {
        match bound {
            Bound::Fixed(number) => self.number(number),
            Bound::Variable(variable) => self.id(variable),
            Bound::Unknown => self.text("?"),
        }
    }

    fn members(&mut self, keyword: &str, name: &str, size: u64, members: &[Member]) -> &mut Self {
        self.text(keyword).name(name).text(" ").number(size).text(" {");
        self.list(members, |out, it| _ = out.name(&it.name).text(": ").id(it.ty).text(" at ").number(it.offset));
        self.text("}")
    }

    fn source_type(&mut self, ty: &SourceType) -> &mut Self {
        match *ty {
            SourceType::Base { ref name, encoding, size } => {
                let keyword = Encoding::NAMED.iter().find(|named| named.1 == encoding).map_or("?", |named| named.0);
                self.text(keyword).text(" ").name(name).text(" ").number(size)
            }
            SourceType::Pointer(target) => self.text("pointer").optional_type(" to ", target),
            SourceType::Record { ref name, size, ref members } => self.members("record ", name, size, members),
            SourceType::Union { ref name, size, ref members } => self.members("union ", name, size, members),
            SourceType::Array { element, index, low, high } => self
                .text("array ")
                .bound(low)
                .text(" .. ")
                .bound(high)
                .optional_type(": ", index)
                .text(" of ")
                .id(element),
            SourceType::Set { element, size } => self.text("set ").number(size).text(" of ").id(element),
            SourceType::Enumeration { ref name, size, ref enumerators } => {
                self.text("enum ").name(name).text(" ").number(size).text(" {");
                self.list(enumerators, |out, it| _ = out.name(&it.name).text(" = ").number(it.value)).text("}")
            }
            SourceType::Subrange { base, low, high } => {
                self.text("subrange ").number(low).text(" .. ").number(high).text(" of ").id(base)
            }
            SourceType::Typedef { ref name, ty } => self.text("typedef ").name(name).text(" of ").id(ty),
            SourceType::Function { ref params, result, is_variadic } => {
                let params = params.iter().map(ToString::to_string).chain(is_variadic.then(|| "...".into()));
                self.text("function (")
                    .list(params, |out, it| _ = out.text(&it))
                    .text(")")
                    .optional_type(" -> ", result)
            }
            SourceType::Opaque { ref name } => self.text("opaque ").name(name),
        }
    }
}

pub fn print_items(out: &mut Writer, declarations: &Declarations) {
    let info: &Info = &declarations.debug;
    for (id, unit) in info.units().entries() {
        out.text("debug unit ").id(id).text(" = ");
        match Language::NAMED.iter().find(|named| named.1 == unit.language) {
            Some((name, _)) => out.text(name),
            None => out.text(&format!("{:#x}", unit.language.0)),
        };
        out.text(", ").id(unit.file).text(", ").string(unit.producer.as_bytes()).text("\n");
    }
    for (id, ty) in info.types().entries() {
        out.text("debug type ").id(id).text(" = ").source_type(ty).text("\n");
    }
    for (id, scope) in info.scopes().entries() {
        match &scope.function {
            Some(it) => out.text("debug function ").id(id).text(" = ").name(&it.name).optional_type(" -> ", it.result),
            None => out.text("debug scope ").id(id),
        };
        out.place(scope.function.as_ref().map(|function| function.at), scope.parent, scope.unit);
    }
    for (id, variable, unit) in info.variables() {
        out.text(match variable.kind {
            VariableKind::Parameter => "debug parameter ",
            VariableKind::Local => "debug local ",
            VariableKind::StaticLink => "debug link ",
            VariableKind::Global(_) => "debug global ",
        });
        out.id(id);
        if variable.kind != VariableKind::StaticLink {
            out.text(" = ").name(&variable.name).text(": ").id(variable.ty);
        }
        if let VariableKind::Global(symbol) = variable.kind {
            out.text(" @").symbol_name(declarations, symbol);
        }
        out.place(variable.at, variable.scope, unit);
    }
}

/// Prints what one function says of the source program.
pub struct DebugPrinter<'a> {
    pub out: &'a mut Writer,
    pub declarations: &'a Declarations,
    pub function: &'a Function,
    /// The printed number of a value, if it has a line.
    pub number_of: &'a dyn Fn(Value) -> Option<Value>,
}

impl DebugPrinter<'_> {
    pub fn lines(&mut self) {
        let Some(body) = &self.function.debug else { return };
        self.out.text("    debug function ").id(body.scope).text("\n");
        if let Some(record) = body.record.some() {
            self.out.text("    debug record &").id(record).text("\n");
        }
        for (id, call) in body.calls.entries() {
            self.out.text("    debug call ").id(id).text(" = ").id(call.callee).source_location(call.at);
            self.scope(Context { scope: call.scope, call: call.parent, ..Context::default() });
            self.out.end_attributes().text("\n");
        }
        for (id, local) in body.locals.entries() {
            self.out.text("    debug variable ");
            self.local(body, id).text(if local.is_indirect { " = *" } else { " = " });
            let home = match local.home {
                Home::Slot(slot, offset) => Some(format!("&{slot}+{offset}")),
                Home::Value(value) => self.held(body, Held::Value(value)),
                Home::None => None,
            };
            self.out.text(home.as_deref().unwrap_or("?")).text("\n");
        }
    }

    pub fn location(&mut self, inst: Value) {
        let Some(&at) = self.function.locations.get(self.function.location(inst)) else { return };
        self.out.source_location(at);
        let Some(body) = &self.function.debug else { return };
        let context = self.function.context(inst);
        self.scope(context);
        self.out.flag("prologue", context.is_prologue).flag("stale", context.is_stale);
        let mut is_first = true;
        for binding in body.bindings(context.bindings) {
            let Some(held) = self.held(body, binding.held) else { continue };
            if std::mem::take(&mut is_first) {
                self.out.attribute("holds(")
            } else {
                self.out.text(", ")
            };
            self.local(body, binding.local).offset(binding.offset.into());
            self.out.text(":").number(binding.size).text(" = ").text(&held);
        }
        self.out.text(if is_first { "" } else { ")" });
    }

    fn scope(&mut self, context: Context) {
        if let Some(scope) = context.scope.some() {
            self.out.attribute("in(").id(scope).text(")");
        }
        if let Some(call) = context.call.some() {
            self.out.attribute("inlined(").id(call).text(")");
        }
    }

    fn local(&mut self, body: &Body, local: Local) -> &mut Writer {
        match body.locals.get(local) {
            Some(local) if local.call == Call::NONE => self.out.id(local.variable),
            Some(local) => self.out.id(local.variable).text("/").id(local.call),
            None => self.out.text("?"),
        }
    }

    /// A value's name or a constant, unless the value is gone.
    fn held(&self, body: &Body, held: Held) -> Option<String> {
        let node: Node = match held {
            Held::Nothing => return None,
            Held::Constant(constant) => *body.constants.get(constant)?,
            Held::Value(value) => {
                let value = self.function.resolve(Some(value).filter(|&value| self.function.has_value(value))?);
                if !self.function[value].op.is_constant() {
                    return self.function.block_of(value).and((self.number_of)(value)).map(|name| name.to_string());
                }
                self.function[value]
            }
        };
        let mut out = Writer::default();
        match node.op {
            Opcode::SymbolAddr => {
                out.text("@").symbol_name(self.declarations, node.symbol()).offset(node.offset().into())
            }
            Opcode::SlotAddr => out.text("&").id(node.slot()).offset(node.offset().into()),
            // `inf` and `nan` would be names here.
            Opcode::Fconst if !crate::eval::float_value(node.ty, node.bits()).is_finite() => return None,
            Opcode::Iconst | Opcode::Fconst => out.constant(node.ty, node.bits()),
            _ => return None,
        };
        out.text(":").text(node.ty.name());
        Some(out.finish())
    }
}
