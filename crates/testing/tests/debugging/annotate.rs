//! Gives a generated program variables, and finds out what they hold without any debug information of the compiler's.

use fastrand::Rng;
use std::collections::HashMap;
use tinsmith::debug::{
    Body, Call, Encoding, Held, Home, LocalData, SourceFunction, SourceType, SourceVariable, VariableKind,
};
use tinsmith::interpreter::{self, Interpreter};
use tinsmith::{
    Block, Data, DataItem, Editor, Emit, Function, FunctionId, Level, Linkage, Module, Node, Opcode, Options, SlotData,
    Source, SourceLocation, Type, Value,
};

/// The type of each variable of a function. They are called `v0`, `v1` and so on.
const TYPES: [Type; 8] = [Type::I32, Type::I64, Type::I32, Type::I64, Type::I8, Type::I16, Type::F64, Type::I32];
/// Until its variables are zero, a function is on this line.
const SETUP_LINE: u32 = 1;
const FUEL: u64 = 400_000;

/// What is known of the variables on a line.
pub type Values = [Option<u64>; TYPES.len()];

/// The program of a seed, in which each instruction has a line of its own, and many results are assigned to variables.
pub fn program(seed: u64) -> Module {
    let options = Options { level: Level::O0, emit: Emit::Ir, ..Options::default() };
    let text = tinsmith::compile(tinsmith_testing::generate(seed), &options).unwrap().bytes;
    let mut module = tinsmith::read([Source::new("generated.tin", text)]).unwrap();
    let sink = module.declare_symbol("sink", false).unwrap();
    module.define_data(Data::new(sink, vec![DataItem::Zeros(8)]), Linkage::Export).unwrap();
    let at = SourceLocation { file: module.declarations.file("generated.tin"), line: SETUP_LINE, column: 0 };
    let (mut random, mut line) = (Rng::with_seed(seed), SETUP_LINE);
    for id in module.functions.ids() {
        let mut function = std::mem::take(&mut module.functions[id]);
        for inst in function.values() {
            line += 1;
            let location = function.add_location(SourceLocation { line, ..at });
            function.set_location(inst, location);
        }
        let addresses = describe(&mut module, &mut function, at);
        let sink = function.intern(Node::symbol_addr(Type::Ptr, sink, 0));
        let (first, start) = (function.first(Block::ENTRY).unwrap(), function.add_location(at));
        let (rarity, count) = ([1, 2, 4, 16][random.usize(..4)], function.value_count());
        let mut add = |function: &mut Function, next: Value, node: Node| {
            let inst = function.insert_before(next, node);
            line += 1;
            let location = function.add_location(SourceLocation { line, ..at });
            function.set_location(inst, location);
            inst
        };
        let mut setup = Vec::new();
        for (&address, ty) in addresses.iter().zip(TYPES) {
            let zero = function.constant(ty, 0);
            setup.push(add(&mut function, first, Node::store(address, 0, zero)));
            // One whose address escapes stays in memory.
            setup.extend((random.u8(..6) == 0).then(|| add(&mut function, first, Node::store(sink, 0, address))));
        }
        setup.into_iter().for_each(|inst| function.set_location(inst, start));
        for value in function.values().take(count) {
            let Some(block) = function.block_of(value) else { continue };
            let next = match function[value].op {
                Opcode::Param if block == Block::ENTRY => Some(first),
                Opcode::Param => function.first(block),
                _ => function.next(function.later_results(value).last().unwrap_or(value)),
            };
            let (Some(next), position) = (next, random.usize(..TYPES.len())) else { continue };
            let suits = (0..TYPES.len())
                .map(|step| (position + step) % TYPES.len())
                .find(|&it| TYPES[it] == function.ty(value));
            if let Some(position) = suits.filter(|_| random.u32(..rarity) == 0) {
                add(&mut function, next, Node::store(addresses[position], 0, value));
            }
            // A read keeps a variable alive, through joins too.
            if random.u32(..8 * rarity) == 0 {
                let read = add(&mut function, next, Node::load(TYPES[position], addresses[position], 0));
                add(&mut function, next, Node::store(sink, 0, read));
            }
        }
        module.functions[id] = function;
    }
    module
}

/// Gives a function its variables, and returns their addresses.
fn describe(module: &mut Module, function: &mut Function, at: SourceLocation) -> Vec<Value> {
    let name = module.declarations.symbols[function.symbol].name().to_owned();
    let scope = module.describe_function(SourceFunction::new(name, at)).unwrap();
    let (mut body, mut addresses) = (Body::new(scope), Vec::new());
    for (position, size) in TYPES.map(Type::bytes).into_iter().enumerate() {
        let ty = module.describe_type(SourceType::base("bits", Encoding::Unsigned, size.into())).unwrap();
        let (name, slot) = (format!("v{position}"), function.slots.push(SlotData { size, alignment: size }));
        let variable = SourceVariable { name, ty, kind: VariableKind::Local, scope: Some(scope), at: None };
        let variable = module.describe_variable(variable).unwrap();
        body.locals.push(LocalData { variable, call: Call::NONE, home: Home::Slot(slot, 0), is_indirect: false });
        addresses.push(function.intern(Node::slot_addr(Type::Ptr, slot, 0)));
    }
    function.debug = Some(body);
    addresses
}

/// What the variables hold whenever a program comes to a line: by line, and in the order of the run.
pub struct Truth(HashMap<u32, Vec<Values>>, Vec<(u32, Values)>);

impl Truth {
    /// Runs a program from [`program`], unless it takes too long. What depends on addresses or NaNs is left unknown.
    pub fn of(module: &Module) -> Option<Self> {
        let mut stops = trace(module, 0)?;
        for noise in [0x9e37_79b9_7f4a_7c15, 0x243f_6a88_85a3_08d3] {
            for (ours, theirs) in stops.iter_mut().zip(trace(module, noise)?) {
                ours.1.iter_mut().zip(theirs.1).filter(|(ours, theirs)| **ours != *theirs).for_each(|it| *it.0 = None);
            }
        }
        let mut lines: HashMap<u32, Vec<Values>> = HashMap::new();
        stops.iter().for_each(|&(line, values)| lines.entry(line).or_default().push(values));
        Some(Self(lines, stops))
    }

    /// Also accepts on each line what holds at its end. Machine code may go on within a line after its store.
    pub fn with_line_ends(mut self) -> Self {
        self.1.windows(2).for_each(|pair| self.0.entry(pair[0].0).or_default().push(pair[1].1));
        self
    }

    /// Checks that these values were all held together on a line, and tells how many there are.
    pub fn confirm(&self, line: u32, shown: &Values) -> Result<usize, String> {
        let (visits, count) = (self.0.get(&line).map_or(&[][..], Vec::as_slice), shown.iter().flatten().count());
        let is_nan = |position: usize, bits: u64| TYPES[position] == Type::F64 && f64::from_bits(bits).is_nan();
        let agrees = |visit: &Values| {
            (0..TYPES.len())
                .all(|it| shown[it].zip(visit[it]).is_none_or(|(a, b)| a == b || is_nan(it, a) && is_nan(it, b)))
        };
        match () {
            () if line == SETUP_LINE => Ok(0),
            () if count == 0 || visits.iter().any(agrees) => Ok(count),
            () => Err(format!("line {line} shows {shown:?}, but has only {:?}", &visits[..visits.len().min(6)])),
        }
    }
}

/// Interprets a module, and gives what its debug information says before each instruction, for each inlined frame.
pub fn trace(module: &Module, noise: u64) -> Option<Vec<(u32, Values)>> {
    let mut module = module.clone();
    let format = module.declare_symbol("trace.format", false).unwrap();
    let text = format!("\n@ %ld %ld{}\n\0", " %lu".repeat(TYPES.len()));
    module.define_data(Data::new(format, vec![DataItem::Bytes(text.into())]), Linkage::Local).unwrap();
    module.functions.ids().for_each(|id| add_tracing(&mut module, id));
    let options = interpreter::Options { fuel: Some(FUEL), noise, tolerates_wrapping: true };
    let mut output = Vec::new();
    Interpreter::new(&module, options, &mut output).unwrap().run_main(&["program"]).ok()?;
    let stop = |line: &str| {
        let numbers: Vec<u64> = line.strip_prefix("@ ")?.split(' ').map(|word| word.parse().unwrap()).collect();
        Some((numbers[0] as u32, std::array::from_fn(|it| (numbers[1] >> it & 1 == 1).then_some(numbers[2 + it]))))
    };
    Some(String::from_utf8_lossy(&output).lines().filter_map(stop).collect())
}

fn add_tracing(module: &mut Module, id: FunctionId) {
    let (declarations, function) = (&mut module.declarations, &mut module.functions[id]);
    let Some(body) = function.debug.take() else { return };
    let [printf, format] = ["printf", "trace.format"].map(|name| declarations.symbol(name));
    let declared = &declarations.signatures[declarations.symbols[printf].signature.unwrap()];
    let signature = declarations.signature(&declared.for_call([Type::I64; 3 + TYPES.len()]));
    let position = |local: &LocalData| declarations.debug.variable(local.variable).name[1..].parse::<usize>().unwrap();
    for block in function.blocks() {
        let insts: Vec<Value> = function.insts(block).filter(|&inst| function[inst].op != Opcode::Result).collect();
        for (index, &inst) in insts.iter().enumerate() {
            let Some(at) = function.locations.get(function.location(inst)).copied() else { continue };
            let context = body.context(function.location(inst));
            let outer = |&(_, call): &(u32, Call)| body.calls.get(call).map(|call| (call.at.line, call.parent));
            for (line, call) in std::iter::successors(Some((at.line, context.call)), outer) {
                let mut values = [None; TYPES.len()];
                let editor = &mut Editor::before(function, inst);
                for local in body.locals.iter().filter(|local| local.call == call && !context.is_stale) {
                    if let Home::Slot(slot, 0) = local.home {
                        let address = editor.function.intern(Node::slot_addr(Type::I64, slot, 0));
                        values[position(local)] = Some(editor.load(TYPES[position(local)], address, 0));
                    }
                }
                for binding in body.bindings(context.bindings).iter().filter(|it| body.locals[it.local].call == call) {
                    let value = match binding.held {
                        Held::Nothing => continue,
                        Held::Constant(constant) => editor.function.intern(body.constants[constant]),
                        Held::Value(value) => value,
                    };
                    let definition = editor.function.as_op(value, Opcode::Result).map_or(value, |node| node.first());
                    values[position(&body.locals[binding.local])] =
                        Some(value).filter(|_| !insts[index..].contains(&definition));
                }
                let known = values.iter().rev().fold(0, |mask, value| mask << 1 | u64::from(value.is_some()));
                let mut operands =
                    [printf, format].map(|it| editor.function.intern(Node::symbol_addr(Type::I64, it, 0))).to_vec();
                operands.extend([line.into(), known].map(|number| editor.function.constant(Type::I64, number)));
                for (value, ty) in values.into_iter().zip(TYPES) {
                    let value = value.unwrap_or_else(|| editor.function.constant(ty, 0));
                    let bits = editor.convert(value, ty.as_int(), Opcode::Zext);
                    operands.push(editor.convert(bits, Type::I64, Opcode::Zext));
                }
                let call = editor.function.call_node(Opcode::Call, Type::I32, signature, &operands);
                editor.insert(call);
            }
        }
    }
}
