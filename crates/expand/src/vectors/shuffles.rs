//! Finds the pattern of a `shuffle` with constant indices, and expands the others.

use super::cast;
use super::parts::{Parts, regroup};
use tinsmith_ir::eval::Lanes;
use tinsmith_ir::{Editor, Function, Node, Opcode, SlotData, Type, Value};

/// For each byte of a `shuffle`, the vector that it comes from and its position there. [`Value::NONE`] stands for zeros.
#[derive(Clone, Copy)]
pub struct Picks(pub [(Value, u8); 16]);

impl Picks {
    /// The picks of a `shuffle` whose indices are constant.
    pub fn of(function: &Function, shuffle: Node) -> Option<Self> {
        let indices = function.as_lanes(shuffle.third())?;
        let sources = [shuffle.first(), shuffle.second()].map(|each| (!function.is_repeated(each, 0)).then_some(each));
        Some(Self(std::array::from_fn(|position| {
            let index = indices.0[position];
            (sources.get(usize::from(index / 16)).copied().flatten().unwrap_or(Value::NONE), index % 16)
        })))
    }

    /// Which lane of its source a lane starts in, where lanes have `width` bytes.
    pub fn lane(&self, width: usize, position: usize) -> usize {
        usize::from(self.0[position * width].1) / width
    }

    /// The two inputs for which an instruction gives these bytes, if there are any. For each lane of `width` bytes,
    /// `takes` says from which lane of the two inputs together the instruction fills it.
    pub fn inputs_for(&self, width: usize, takes: impl Fn(usize) -> usize) -> Option<[Value; 2]> {
        let mut inputs = [None; 2];
        for (position, &(source, byte)) in self.0.iter().enumerate() {
            let taken = takes(position / width) * width + position % width;
            let is_placed = source == Value::NONE || usize::from(byte) == taken % 16;
            (is_placed && *inputs[taken / 16].get_or_insert(source) == source).then_some(())?;
        }
        Some([inputs[0].or(inputs[1])?, inputs[1].or(inputs[0])?])
    }

    /// The inputs whose low or high halves give these bytes, when their lanes take turns.
    pub fn interleaved(&self, width: usize, is_high: bool) -> Option<[Value; 2]> {
        let count = 16 / width;
        self.inputs_for(width, |lane| lane / 2 + lane % 2 * count + usize::from(is_high) * count / 2)
    }

    /// Two inputs, and the start of the 16 adjacent bytes of both that these are.
    pub fn window(&self) -> Option<([Value; 2], u8)> {
        (0..16).find_map(|start| Some((self.inputs_for(1, |byte| start + byte)?, start as u8)))
    }

    /// The indices that look up in one source the bytes that come from there, and are 255 for the others.
    pub fn indices_into(&self, source: Value) -> Lanes {
        Lanes::from_fn(Type::I8x16, |byte| if self.0[byte].0 == source { self.0[byte].1.into() } else { u64::MAX })
    }

    /// The vectors that bytes come from, each once.
    pub fn sources(self) -> impl Iterator<Item = Value> {
        let is_new = move |&byte: &usize| self.0[..byte].iter().all(|earlier| earlier.0 != self.0[byte].0);
        (0..16).filter(is_new).filter_map(move |byte| self.0[byte].0.some())
    }
}

/// `shuffle a, b, i` → `(shuffle a, 0, i) | (shuffle b, 0, i - 16)`, unless the indices are constant or `b` is zero.
pub fn look_up_in_each(editor: &mut Editor<'_>, node: Node) -> Option<Value> {
    (editor.function.as_lanes(node.third()).is_none() && !editor.function.is_repeated(node.second(), 0))
        .then_some(())?;
    let zeros = editor.function.constant(Type::I8x16, 0);
    let [low, high] = [(node.first(), 0), (node.second(), 16)].map(|(table, start)| {
        let (table, indices) =
            (cast(editor, table, Type::I8), editor.binary_constant(Opcode::Isub, node.third(), start));
        editor.insert(Node::new(Opcode::Shuffle, Type::I8x16, &[table, zeros, indices]))
    });
    let both = editor.binary(Opcode::Or, low, high);
    Some(cast(editor, both, node.ty.lane()))
}

/// The lanes of a `shuffle`, from the lanes of its operands.
pub(super) fn on_lanes(editor: &mut Editor<'_>, node: Node, operands: &[Parts]) -> Parts {
    let (lane, table) = (node.ty.lane(), [&operands[0][..], &operands[1][..]].concat());
    let Some(indices) = editor.function.as_lanes(node.third()) else {
        let bytes = look_up_in_memory(editor, &table, &operands[2]);
        return regroup(editor, &bytes, Type::I8, lane);
    };
    let indices = &indices.0[..16];
    let is_whole = |bytes: &[u8]| {
        let start = usize::from(bytes[0]) / bytes.len() * bytes.len();
        bytes.iter().zip(start..).all(|(&index, expected)| usize::from(index) == expected)
    };
    let unit = if indices.chunks(lane.bytes() as usize).all(is_whole) { lane } else { Type::I8 };
    let (table, zero) = (regroup(editor, &table, lane, unit), editor.function.constant(unit, 0));
    let width = unit.bytes() as usize;
    let picked: Parts =
        indices.iter().step_by(width).map(|&index| *table.get(usize::from(index) / width).unwrap_or(&zero)).collect();
    regroup(editor, &picked, unit, lane)
}

/// Stores the 32 bytes of a table with a zero after them, and loads the byte at each index.
fn look_up_in_memory(editor: &mut Editor<'_>, table: &[Value], indices: &[Value]) -> Parts {
    let start = editor.new_slot(SlotData { size: 33, alignment: 8 });
    let zero = editor.function.constant(Type::I8, 0);
    for (&lane, offset) in table.iter().chain([&zero]).zip((0..).step_by(32 / table.len())) {
        editor.store(start, offset, lane);
    }
    let look_up = |&index: &Value| {
        let index = editor.unary(Opcode::Zext, Type::I64, index);
        let offset = editor.binary_constant(Opcode::Umin, index, 32);
        let address = editor.binary(Opcode::Iadd, start, offset);
        editor.load(Type::I8, address, 0)
    };
    indices.iter().map(look_up).collect()
}
