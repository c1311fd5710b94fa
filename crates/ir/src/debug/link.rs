//! Moves one module's debug information behind another's.

use super::{Body, Bound, Info, SourceType, VariableKind};
use crate::{FileId, IdVec, Node, Opcode, Symbol};

/// How far the ids of a module that is being added have moved.
#[derive(Clone, Copy, Default)]
pub struct Shift {
    scopes: u32,
    variables: u32,
}

impl Info {
    pub(crate) fn append(
        &mut self,
        other: Self,
        files: &IdVec<FileId, FileId>,
        symbols: &IdVec<Symbol, Symbol>,
    ) -> Shift {
        let shift = Shift { scopes: self.scopes.len() as u32, variables: self.variables.len() as u32 };
        let (units, types) = (self.units.len() as u32, self.types.len() as u32);
        for mut unit in other.units {
            unit.file = files[unit.file];
            self.units.push(unit);
        }
        for mut ty in other.types {
            ty.parts_mut().into_iter().for_each(|part| part.0 += types);
            if let SourceType::Array { low, high, .. } = &mut ty {
                for bound in [low, high] {
                    if let Bound::Variable(variable) = bound {
                        variable.0 += shift.variables;
                    }
                }
            }
            self.types.push(ty);
        }
        for mut scope in other.scopes {
            scope.parent.iter_mut().chain([&mut scope.owner]).for_each(|scope| scope.0 += shift.scopes);
            scope.unit.0 += units;
            if let Some(function) = &mut scope.function {
                (function.at.file, function.parent) = (files[function.at.file], scope.parent);
                function.result.iter_mut().for_each(|result| result.0 += types);
            }
            self.scopes.push(scope);
        }
        for (mut variable, mut unit) in other.variables {
            match &mut variable.kind {
                VariableKind::StaticLink => {}
                VariableKind::Global(symbol) => (*symbol, variable.ty.0) = (symbols[*symbol], variable.ty.0 + types),
                VariableKind::Parameter | VariableKind::Local => variable.ty.0 += types,
            }
            variable.scope.iter_mut().for_each(|scope| scope.0 += shift.scopes);
            variable.at.iter_mut().for_each(|at| at.file = files[at.file]);
            unit.0 += units;
            self.variables.push((variable, unit));
        }
        if !other.record_places.is_empty() {
            self.record_places.grow(shift.variables as usize, None);
            other.record_places.into_iter().for_each(|place| _ = self.record_places.push(place));
        }
        shift
    }
}

impl Body {
    pub(crate) fn shift(&mut self, shift: Shift, files: &IdVec<FileId, FileId>, symbols: &IdVec<Symbol, Symbol>) {
        self.scope.0 += shift.scopes;
        for context in self.contexts.iter_mut().filter(|context| context.scope.some().is_some()) {
            context.scope.0 += shift.scopes;
        }
        for call in self.calls.iter_mut() {
            call.at.file = files[call.at.file];
            [&mut call.callee, &mut call.scope].into_iter().for_each(|scope| scope.0 += shift.scopes);
        }
        self.locals.iter_mut().for_each(|local| local.variable.0 += shift.variables);
        for node in self.constants.iter_mut().filter(|node| node.op == Opcode::SymbolAddr) {
            *node = Node::symbol_addr(node.ty, symbols[node.symbol()], node.offset());
        }
    }
}
