//! Does an operation on vectors in parts: in two halves, or lane by lane.
//!
//! ```text
//! c:i32x8 = iadd a, b    →    c0:i32x4 = iadd a0, b0;  c1:i32x4 = iadd a1, b1
//! ```

use smallvec::{SmallVec, smallvec};
use tinsmith_ir::{Block, Editor, Function, Graph, IdVec, Node, Opcode, Type, Value, VectorSupport};

/// The parts of a vector, lowest first. A scalar is its own one part.
type Parts = SmallVec<[Value; 4]>;

/// A way to cut vectors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cut {
    Halves,
    Lanes,
}

/// Replaces every vector of `bytes` by its parts. In `order`, each block follows its dominators.
pub fn split_all(function: &mut Function, order: &[Block], bytes: u32, cut: Cut) {
    let mut parts: IdVec<Value, Parts> = IdVec::filled(function.value_count(), Parts::new());
    for value in function.values() {
        let node = function[value];
        if node.op == Opcode::Vconst && node.ty.bytes() == bytes {
            parts[value] = smallvec![function.constant(cut.part(node.ty), node.bits()); cut.count(node.ty)];
        }
    }
    for &block in order {
        let params = Parts::from_slice(function.params(block));
        for &param in &params {
            let ty = function.ty(param);
            if ty.bytes() == bytes {
                parts[param] = (0..cut.count(ty)).map(|_| function.add_param(block, cut.part(ty))).collect();
            }
        }
        function.retain_params(block, |position| params.get(position).is_none_or(|&param| parts[param].is_empty()));
        let mut cursor = function.first(block);
        while let Some(inst) = cursor {
            cursor = function.next(inst);
            let node = function[inst];
            let Some(ty) = VectorSupport::type_of(function, &node).filter(|ty| ty.bytes() == bytes) else { continue };
            let parts_of =
                |&value: &Value| if parts[value].is_empty() { smallvec![value] } else { parts[value].clone() };
            let operands: SmallVec<[Parts; 3]> = node.operands().iter().map(parts_of).collect();
            let result = cut.apply(&mut Editor::before(function, inst), node, ty, &operands);
            match result[..] {
                [scalar] => function.replace(inst, scalar),
                _ => {
                    function.remove(inst);
                    parts[inst] = result;
                }
            }
        }
        for edge in function.edges(block) {
            let args = Parts::from_slice(function.args(edge));
            args.iter().flat_map(|&arg| &parts[arg]).for_each(|&part| function.push_arg(edge, part));
            function.retain_args(edge, |position| args.get(position).is_none_or(|&arg| parts[arg].is_empty()));
        }
    }
    function.resolve_all();
}

/// Takes the operands of one operation apart, does it on each lane, and puts the result together.
pub fn lane_by_lane(editor: &mut Editor<'_>, node: Node, ty: Type) -> Value {
    let lanes_of = |&value: &Value| -> Parts {
        let vector = editor.function[value];
        let lane = |lane| match vector.op {
            _ if !vector.ty.is_vector() => value,
            Opcode::Vconst => editor.function.constant(vector.ty.lane(), vector.bits()),
            _ => editor.insert(Node::extract_lane(vector.ty, value, lane)),
        };
        (0..vector.ty.lanes() as u8).map(lane).collect()
    };
    let operands: SmallVec<[Parts; 3]> = node.operands().iter().map(lanes_of).collect();
    let lanes = Cut::Lanes.apply(editor, node, ty, &operands);
    let first = if node.ty.is_vector() { editor.unary(Opcode::Splat, node.ty, lanes[0]) } else { lanes[0] };
    (1..)
        .zip(&lanes[1..])
        .fold(first, |vector, (at, &lane)| editor.insert(Node::insert_lane(node.ty, vector, at, lane)))
}

/// An operation whose result's lanes each depend on that lane of the operands alone, on vectors or on scalars.
pub fn lanewise(editor: &mut Editor<'_>, node: Node) -> Value {
    let (first, second) = (node.first(), node.second());
    match (node.op, node.op.chooses_by()) {
        _ if node.ty.is_vector() => editor.insert(node),
        (_, Some(condition)) => {
            let is_first = editor.insert(Node::icmp(condition, first, second));
            editor.select(is_first, first, second)
        }
        (Opcode::IcmpMask | Opcode::FcmpMask, _) => {
            let holds = editor.insert(match node.op {
                Opcode::IcmpMask => Node::icmp(node.int_condition(), first, second),
                _ => Node::fcmp(node.float_condition(), first, second),
            });
            let holds = editor.convert(holds, node.ty, Opcode::Zext);
            editor.unary(Opcode::Ineg, node.ty, holds)
        }
        (Opcode::Bitselect, _) => {
            let [ones, zeros] = [second, node.third()].map(|each| editor.convert(each, node.ty.as_int(), Opcode::Zext));
            let differences = editor.binary(Opcode::Xor, ones, zeros);
            let chosen = editor.binary(Opcode::And, differences, first);
            let result = editor.binary(Opcode::Xor, zeros, chosen);
            editor.convert(result, node.ty, Opcode::Zext)
        }
        _ => editor.insert(node),
    }
}

impl Cut {
    fn part(self, ty: Type) -> Type {
        ty.vector_of(ty.bytes() / 2).filter(|_| self == Self::Halves).unwrap_or(ty.lane())
    }

    fn count(self, ty: Type) -> usize {
        (ty.bytes() / self.part(ty).bytes()) as usize
    }

    /// The parts of a node's result. `from` is the type of its first vector.
    fn apply(self, editor: &mut Editor<'_>, node: Node, from: Type, operands: &[Parts]) -> Parts {
        use Opcode::*;
        let (ty, is_lanes) = (self.part(node.ty), self == Self::Lanes);
        let (count, lanes_in_part) = (self.count(from), self.part(from).lanes() as u8);
        match node.op {
            Load | Store => self.access(editor, node, from, operands),
            Splat if is_lanes => smallvec![operands[0][0]; count],
            Splat => smallvec![editor.insert(node.with_type(ty)); count],
            LaneIndices if is_lanes => (0..count as u64).map(|index| editor.function.constant(ty, index)).collect(),
            LaneIndices => {
                let low = editor.insert(node.with_type(ty));
                smallvec![low, editor.binary_constant(Iadd, low, lanes_in_part.into())]
            }
            ExtractLane => {
                let (part, lane) = (operands[0][usize::from(node.lane() / lanes_in_part)], node.lane() % lanes_in_part);
                smallvec![if is_lanes { part } else { editor.insert(Node::extract_lane(from, part, lane)) }]
            }
            InsertLane => {
                let (mut parts, lane, value) = (operands[0].clone(), node.lane() % lanes_in_part, operands[1][0]);
                let part = &mut parts[usize::from(node.lane() / lanes_in_part)];
                *part = if is_lanes { value } else { editor.insert(Node::insert_lane(ty, *part, lane, value)) };
                parts
            }
            SextLow | SextHigh | ZextLow | ZextHigh => {
                let start = if matches!(node.op, SextLow | ZextLow) { 0 } else { count / 2 };
                let ops: &[Opcode] = match (matches!(node.op, SextLow | SextHigh), is_lanes) {
                    (true, true) => &[Sext],
                    (false, true) => &[Zext],
                    (true, false) => &[SextLow, SextHigh],
                    (false, false) => &[ZextLow, ZextHigh],
                };
                let steps =
                    operands[0][start..][..count / 2].iter().flat_map(|&part| ops.iter().map(move |&op| (op, part)));
                steps.map(|(op, part)| editor.unary(op, ty, part)).collect()
            }
            Narrow if is_lanes => operands.iter().flatten().map(|&lane| editor.unary(Trunc, ty, lane)).collect(),
            Narrow => operands.iter().map(|halves| editor.insert(Node::new(Narrow, ty, halves))).collect(),
            Bitcast if is_lanes => regroup(editor, &operands[0], from.lane(), ty),
            op if let Some(step) = op.reduced_by() => {
                let join = |so_far, &part| lanewise(editor, Node::binary(step, self.part(from), so_far, part));
                let joined = operands[0][1..].iter().fold(operands[0][0], join);
                smallvec![if is_lanes { joined } else { editor.unary(op, ty, joined) }]
            }
            _ => (0..count)
                .map(|index| {
                    let mut part = node.with_type(ty);
                    part.operands_mut().iter_mut().zip(operands).for_each(|(each, all)| *each = all[index % all.len()]);
                    lanewise(editor, part)
                })
                .collect(),
        }
    }

    fn access(self, editor: &mut Editor<'_>, mut node: Node, ty: Type, operands: &[Parts]) -> Parts {
        if node.offset().checked_add(ty.bytes() as i32).is_none() {
            let address = editor.binary_constant(Opcode::Iadd, node.first(), node.offset() as u64);
            node = node.with_operand(0, address).with_offset(0);
        }
        let part = self.part(ty);
        let at = |index: usize| node.with_offset(node.offset() + index as i32 * part.bytes() as i32);
        if node.op == Opcode::Load {
            return (0..self.count(ty)).map(|index| editor.insert(at(index).with_type(part))).collect();
        }
        editor.probe_store(node, ty.bytes());
        for (index, &value) in operands[1].iter().enumerate() {
            editor.insert(at(index).with_operand(1, value));
        }
        Parts::new()
    }
}

/// The same bits in lanes of another type.
fn regroup(editor: &mut Editor<'_>, lanes: &[Value], from: Type, to: Type) -> Parts {
    let mut result = Parts::new();
    for group in lanes.chunks((to.bytes() / from.bytes()).max(1) as usize) {
        let wider = if to.bytes() > from.bytes() { to } else { from }.as_int();
        let mut bits = editor.convert(group[0], wider, Opcode::Zext);
        for (index, &lane) in (1..).zip(&group[1..]) {
            let lane = editor.convert(lane, wider, Opcode::Zext);
            let placed = editor.binary_constant(Opcode::Shl, lane, index * u64::from(from.bits()));
            bits = editor.binary(Opcode::Or, bits, placed);
        }
        for shift in (0..wider.bits()).step_by(to.bits() as usize) {
            let lowered = editor.binary_constant(Opcode::Ushr, bits, shift.into());
            result.push(editor.convert(lowered, to, Opcode::Zext));
        }
    }
    result
}
