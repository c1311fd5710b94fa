//! Does an operation on vectors in parts: in two halves, or lane by lane.
//!
//! ```text
//! c:i32x8 = iadd a, b    →    c0:i32x4 = iadd a0, b0;  c1:i32x4 = iadd a1, b1
//! ```

use super::{integers, shuffles};
use smallvec::{SmallVec, smallvec};
use tinsmith_ir::eval::Lanes;
use tinsmith_ir::{Block, Editor, Function, Graph, IdVec, IntCondition, Node, Opcode, Type, Value, VectorSupport};

/// The parts of a vector, lowest first. A scalar is its own one part.
pub type Parts = SmallVec<[Value; 4]>;

/// A way to cut vectors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cut {
    Halves,
    Lanes,
}

/// Replaces every vector that `cut` applies to by its parts. In `order`, each block follows its dominators.
pub fn split_all(function: &mut Function, order: &[Block], cut: Cut) {
    let mut parts: IdVec<Value, Parts> = IdVec::filled(function.value_count(), Parts::new());
    for value in function.values() {
        let node = function[value];
        if node.op == Opcode::Vconst && cut.applies_to(node.ty) {
            parts[value] = smallvec![function.constant(cut.part(node.ty), node.bits()); cut.count(node.ty)];
        }
    }
    for &block in order {
        let params = Parts::from_slice(function.params(block));
        for &param in &params {
            let ty = function.ty(param);
            if cut.applies_to(ty) {
                parts[param] = (0..cut.count(ty)).map(|_| function.add_param(block, cut.part(ty))).collect();
            }
        }
        function.retain_params(block, |position| params.get(position).is_none_or(|&param| parts[param].is_empty()));
        let mut cursor = function.first(block);
        while let Some(inst) = cursor {
            cursor = function.next(inst);
            let node = function[inst];
            let Some(ty) = VectorSupport::type_of(function, &node).filter(|&ty| cut.applies_to(ty)) else { continue };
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
        let (ty, known) = (editor.function.ty(value), editor.function.as_lanes(value));
        let lane = |lane: u8| match known {
            _ if !ty.is_vector() => value,
            Some(known) => editor.function.constant(ty.lane(), known.get(ty, lane.into())),
            None => editor.insert(Node::extract_lane(ty, value, lane)),
        };
        (0..ty.lanes() as u8).map(lane).collect()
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
    match node.op {
        _ if node.ty.is_vector() => editor.insert(node),
        Opcode::IcmpMask | Opcode::FcmpMask => {
            let holds = editor.insert(match node.op {
                Opcode::IcmpMask => Node::icmp(node.int_condition(), first, second),
                _ => Node::fcmp(node.float_condition(), first, second),
            });
            let holds = editor.convert(holds, node.ty, Opcode::Zext);
            editor.unary(Opcode::Ineg, node.ty, holds)
        }
        Opcode::Bitselect => {
            let [ones, zeros] = [second, node.third()].map(|each| editor.convert(each, node.ty.as_int(), Opcode::Zext));
            let differences = editor.binary(Opcode::Xor, ones, zeros);
            let chosen = editor.binary(Opcode::And, differences, first);
            let result = editor.binary(Opcode::Xor, zeros, chosen);
            editor.convert(result, node.ty, Opcode::Zext)
        }
        Opcode::SaddSat | Opcode::SsubSat | Opcode::UaddSat | Opcode::UsubSat | Opcode::Uavg | Opcode::SmulFixed => {
            integers::without_overflow(editor, node)
        }
        _ => editor.insert(node),
    }
}

impl Cut {
    pub fn applies_to(self, ty: Type) -> bool {
        ty.is_vector() && ty.bytes() == if self == Self::Halves { 32 } else { 16 }
    }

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
            FromWords
                if let Some(known) =
                    editor.function.as_int(node.first()).zip(editor.function.as_int(node.second())) =>
            {
                let lanes = Lanes::from_fn(Type::I64x2, |position| [known.0, known.1][position]);
                (0..count).map(|position| editor.function.constant(ty, lanes.get(ty, position))).collect()
            }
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
            SextLow | SextHigh | ZextLow | ZextHigh | FpromoteLow | FpromoteHigh => {
                let start = if matches!(node.op, SextLow | ZextLow | FpromoteLow) { 0 } else { count / 2 };
                let ops: &[Opcode] = match (node.op, is_lanes) {
                    (SextLow | SextHigh, true) => &[Sext],
                    (SextLow | SextHigh, false) => &[SextLow, SextHigh],
                    (ZextLow | ZextHigh, true) => &[Zext],
                    (ZextLow | ZextHigh, false) => &[ZextLow, ZextHigh],
                    (_, true) => &[Fpromote],
                    (_, false) => &[FpromoteLow, FpromoteHigh],
                };
                let steps =
                    operands[0][start..][..count / 2].iter().flat_map(|&part| ops.iter().map(move |&op| (op, part)));
                steps.map(|(op, part)| editor.unary(op, ty, part)).collect()
            }
            Narrow | NarrowSat | NarrowUsat | Fnarrow if is_lanes => {
                operands.iter().flatten().map(|&lane| narrow_lane(editor, node, lane)).collect()
            }
            Narrow | NarrowSat | NarrowUsat | Fnarrow => {
                operands.iter().map(|halves| editor.insert(Node::new(node.op, ty, halves))).collect()
            }
            SdotPairs | UdotPairs if is_lanes => {
                let pairs = operands[0].chunks(2).zip(operands[1].chunks(2));
                pairs.map(|(left, right)| dot_pair(editor, node, left, right)).collect()
            }
            FromWords => regroup(editor, &[node.first(), node.second()], Type::I64, ty),
            Shuffle => shuffles::on_lanes(editor, node, operands),
            AnyTrue => {
                let joined =
                    operands[0][1..].iter().fold(operands[0][0], |so_far, &part| editor.binary(Or, so_far, part));
                smallvec![match is_lanes {
                    true => editor.compare_constant(IntCondition::Ne, joined, 0),
                    false => editor.unary(AnyTrue, ty, joined),
                }]
            }
            SignBits => smallvec![self.sign_bits(editor, &operands[0], lanes_in_part.into())],
            Bitcast if is_lanes => regroup(editor, &operands[0], from.lane(), ty),
            op if let Some(step) = op.reduced_by() => {
                let join = |so_far, &part| editor.binary(step, so_far, part);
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

    fn sign_bits(self, editor: &mut Editor<'_>, parts: &[Value], lanes_in_part: u64) -> Value {
        let signs = parts.iter().rev().fold(None, |higher, &part| {
            let own = match self {
                Self::Halves => editor.unary(Opcode::SignBits, Type::I32, part),
                Self::Lanes => editor.compare_constant(IntCondition::Slt, part, 0),
            };
            let higher = higher.map(|higher| editor.binary_constant(Opcode::Shl, higher, lanes_in_part));
            Some(higher.map_or(own, |higher| editor.binary(Opcode::Or, higher, own)))
        });
        signs.expect("a vector has parts")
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

fn narrow_lane(editor: &mut Editor<'_>, node: Node, lane: Value) -> Value {
    let (op, lane) = match node.op {
        Opcode::Fnarrow => (Opcode::Fdemote, lane),
        Opcode::Narrow => (Opcode::Trunc, lane),
        _ => (Opcode::Trunc, integers::clamp(editor, node, lane)),
    };
    editor.unary(op, node.ty.lane(), lane)
}

fn dot_pair(editor: &mut Editor<'_>, node: Node, left: &[Value], right: &[Value]) -> Value {
    let extension = if node.op == Opcode::SdotPairs { Opcode::Sext } else { Opcode::Zext };
    let [first, second] = [0, 1].map(|member| {
        let is_one = editor.function.as_int(right[member]) == Some(1);
        let [left, right] = [left[member], right[member]].map(|lane| editor.unary(extension, node.ty.lane(), lane));
        if is_one { left } else { editor.binary(Opcode::Imul, left, right) }
    });
    editor.binary(Opcode::Iadd, first, second)
}

/// The same bits in lanes of another type.
pub fn regroup(editor: &mut Editor<'_>, lanes: &[Value], from: Type, to: Type) -> Parts {
    if from == to {
        return lanes.into();
    }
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
