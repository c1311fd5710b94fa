//! Finds the local data that is only ever loaded from, and reads constants out of read-only data.

use crate::alias::{self, Object};
use tinsmith_graph::BitSet;
use tinsmith_ir::{Data, DataItem, Definition, Flags, Linkage, Module, Node, Opcode, Type};

/// A load looks through at most this many items for its bytes.
const MOST_ITEMS: usize = 256;

/// Marks local data as read-only if its address goes nowhere but into loads. Tells whether there was any.
pub fn mark_unwritten_data(module: &mut Module) -> bool {
    let symbols = &module.declarations.symbols;
    let is_candidate = |data: &Data| {
        let symbol = &symbols[data.symbol];
        !data.read_only
            && symbol.linkage == Linkage::Local
            && !symbol.thread_local
            && data.section.is_none()
            && !data.is_zeros()
    };
    let mut exposed = BitSet::new(symbols.len());
    module.data.iter().flat_map(Data::referenced_symbols).for_each(|symbol| _ = exposed.insert(symbol));
    for function in module.functions.iter() {
        let is_open = |symbol| {
            !exposed.contains(symbol)
                && matches!(symbols[symbol].definition, Definition::Data(id) if is_candidate(&module.data[id]))
        };
        if !crate::references::symbols_of(function).any(is_open) {
            continue;
        }
        for inst in function.blocks().flat_map(|block| function.insts(block)) {
            let node = &function[inst];
            let mut expose = |value| {
                if let Object::Symbol(symbol) = alias::object(function, value) {
                    exposed.insert(symbol);
                }
            };
            match node.op {
                Opcode::Load if !node.flags.has(Flags::VOLATILE) => {}
                Opcode::Copy => expose(node.first()),
                Opcode::Iadd if matches!(alias::object(function, inst), Object::Symbol(_)) => {}
                _ => function.for_each_use(inst, expose),
            }
        }
    }
    let unwritten: Vec<_> = module
        .data
        .entries()
        .filter(|(_, data)| is_candidate(data) && !exposed.contains(data.symbol))
        .map(|each| each.0)
        .collect();
    unwritten.iter().for_each(|&id| module.data[id].read_only = true);
    !unwritten.is_empty()
}

/// The constant that a load finds at an offset into read-only data.
pub fn read(data: &Data, offset: i64, ty: Type) -> Option<Node> {
    let mut offset = u64::try_from(offset).ok()?;
    for item in data.items.iter().take(MOST_ITEMS) {
        if offset >= item.size() {
            offset -= item.size();
            continue;
        }
        return match *item {
            _ if offset + u64::from(ty.bytes()) > item.size() || ty.bytes() > 8 => None,
            DataItem::Zeros(_) => Some(Node::constant(ty, 0)),
            DataItem::Bytes(ref bytes) => {
                let bytes = &bytes[offset as usize..][..ty.bytes() as usize];
                Some(Node::constant(ty, bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))))
            }
            DataItem::Address { symbol, offset, .. } if ty == Type::I64 => {
                crate::slots::offset_address(Node::symbol_addr(ty, symbol, 0), offset)
            }
            DataItem::Address { .. } => None,
        };
    }
    None
}
