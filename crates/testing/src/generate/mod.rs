//! Generates valid programs that end, do nothing undefined, and print a checksum of what they compute.
//!
//! - They end because every loop counts, recursion has a depth, and a function calls only earlier ones.
//! - Divisions, conversions and `no_wrap` operations get operands that are forced into range.
//! - All memory is filled before it is read. No address, padding or computed NaN's bits reach the checksum.

mod arrays;
mod atomics;
mod body;
mod calls;
mod constants;
mod control;
mod dialect;
mod expressions;
mod jumps;
mod loops;
mod memory;
mod traps;
mod vectors;
mod wide;

use body::Body;
use fastrand::Rng;
use memory::{Area, Base};
use tinsmith::{
    AbiType, AggregateId, AggregateShape, Data, DataItem, Field, FieldType, Linkage, Module, Passing, Signature,
    Symbol, Type,
};

const INTEGERS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
const NUMBERS: [Type; 6] = [Type::I8, Type::I16, Type::I32, Type::I64, Type::F32, Type::F64];
/// Every `ptr` that is passed around has this many writable bytes after it.
const POINTER_SPAN: u32 = 32;
/// No aggregate is larger, and the first global is at least this large.
const LARGEST_AGGREGATE: u32 = 64;
const VALID: &str = "the generator builds valid IR";

/// The program for a seed. Its `main` takes nothing and returns 0.
pub fn generate(seed: u64) -> Module {
    let (mut random, mut module) = (Rng::with_seed(seed), Module::new());
    let mut program = Program::new(&mut random, &mut module);
    for number in 0..random.usize(0..7) {
        let mut callee = match program.callees.last() {
            // Functions that are called alike can stand in for each other in an indirect call.
            Some(last) if random.one_in(4) => last.clone(),
            _ => program.interface(&mut random),
        };
        Body::new(&mut module, &format!("function{number}"), &program, &mut random).build_callee(&mut callee);
        let items = vec![DataItem::Address { symbol: callee.symbol, offset: 0, size: 8 }];
        callee.cell =
            define(&mut module, &format!("address{number}"), false, items, |data| data.read_only = random.bool());
        program.callees.push(callee);
    }
    Body::new(&mut module, "main", &program, &mut random).build_main();
    crate::dialect::add_to(&mut module).expect(VALID);
    module
}

/// Ways to choose.
trait Choose {
    fn one_in(&mut self, count: u32) -> bool;
    fn pick<T: Clone>(&mut self, items: &[T]) -> T;
}

impl Choose for Rng {
    fn one_in(&mut self, count: u32) -> bool {
        self.u32(..count) == 0
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.u32(..items.len() as u32) as usize].clone()
    }
}

/// A function, as its callers need to know it.
#[derive(Clone, Default)]
struct Callee {
    symbol: Symbol,
    /// Data that holds its address.
    cell: Symbol,
    signature: Signature,
    /// The variable arguments that it reads.
    variable_args: Vec<Type>,
    /// The most statements that one call runs.
    cost: u64,
}

/// What the functions of a program share.
struct Program {
    /// The numeric types, each as often as this program likes it.
    types: Vec<Type>,
    /// Whether its signatures have `i128` too.
    has_i128: bool,
    /// Whether they have vectors.
    has_vectors: bool,
    /// Positions in the table of statements, likewise.
    statements: Vec<usize>,
    uses_dialect: bool,
    globals: Vec<Area>,
    aggregates: Vec<AggregateId>,
    callees: Vec<Callee>,
    checksum: Symbol,
    /// Holds a pointer. A caller may point it at its own frame for the length of a call.
    shared_pointer: Symbol,
    /// Holds zero, which the compiler cannot know.
    zero: Symbol,
    format: Symbol,
    printf: Symbol,
    memcpy: Symbol,
    memmove: Symbol,
    memset: Symbol,
}

fn define(
    module: &mut Module,
    name: &str,
    thread_local: bool,
    items: Vec<DataItem>,
    adjust: impl FnOnce(&mut Data),
) -> Symbol {
    let mut data = Data::new(module.declare_symbol(name, thread_local).expect(VALID), items);
    adjust(&mut data);
    let id = module.define_data(data, Linkage::Local).expect(VALID);
    module.data[id].symbol
}

impl Program {
    fn new(random: &mut Rng, module: &mut Module) -> Self {
        // Programs that lean on a few features find more than programs that mix all of them evenly.
        let mut types = vec![Type::I32, Type::I64];
        types.extend(NUMBERS.iter().flat_map(|&ty| std::iter::repeat_n(ty, random.pick(&[0, 1, 1, 2, 6]))));
        let mut statements = vec![0];
        for (position, &(weight, _)) in body::STATEMENTS.iter().enumerate() {
            statements.extend(std::iter::repeat_n(position, weight * random.pick(&[0, 1, 1, 1, 4])));
        }
        // The command cannot compile a program that needs the dialect `test`, so most do without.
        let uses_dialect = random.one_in(4);
        let globals: Vec<Area> = (0..random.u32(1..5)).map(|number| global(random, module, number)).collect();
        let mut aggregates = Vec::new();
        for _ in 0..random.u32(0..5) {
            let (shape, alignment) = (aggregate_shape(random, &aggregates), random.pick(&[1, 1, 1, 1, 1, 8, 16, 32]));
            let id = module.declare_aggregate(shape, alignment).expect(VALID);
            aggregates.extend((module.declarations.aggregates[id].size <= LARGEST_AGGREGATE).then_some(id));
        }
        let mut library = |name, params: &[Type], result, fixed_params| {
            module
                .declare_function(name, &Signature { fixed_params, ..Signature::new(params, &[result]) })
                .expect(VALID)
        };
        let printf = library("printf", &[Type::Ptr], Type::I32, Some(1));
        let [memcpy, memmove] =
            ["memcpy", "memmove"].map(|name| library(name, &[Type::Ptr, Type::Ptr, Type::I64], Type::Ptr, None));
        let memset = library("memset", &[Type::Ptr, Type::I32, Type::I64], Type::Ptr, None);
        let first_global = DataItem::Address { symbol: module.declarations.symbol("global0"), offset: 8, size: 8 };
        let mut data = |name, item| define(module, name, false, vec![item], |_| {});
        Self {
            checksum: data("checksum", DataItem::Zeros(8)),
            shared_pointer: data("shared_pointer", first_global),
            zero: data("zero", DataItem::Zeros(4)),
            format: data("format", DataItem::Bytes(b"%016lx\n\0".into())),
            callees: Vec::new(),
            has_i128: random.one_in(5),
            has_vectors: random.one_in(5),
            types,
            statements,
            uses_dialect,
            globals,
            aggregates,
            printf,
            memcpy,
            memmove,
            memset,
        }
    }

    /// A signature, for a function that has no body yet.
    fn interface(&self, random: &mut Rng) -> Callee {
        let mut signature = Signature::default();
        if random.one_in(8) {
            signature.params.push(AbiType { ty: Type::I64, passing: Passing::Env });
        }
        let count = if random.one_in(4) { random.u32(6..22) } else { random.u32(0..5) };
        signature.params.extend((0..count).map(|_| self.abi_type(random, true)));
        let count = random.pick(&[0, 1, 1, 1, 1, 1, 2, 2, 3, 7]);
        signature.results.extend((0..count).map(|_| self.abi_type(random, count == 1)));
        let mut variable_args = Vec::new();
        if random.one_in(6) {
            signature.fixed_params = Some(signature.params.len() as u32);
            let types =
                [Type::I32, Type::I32, Type::I64, Type::I64, Type::F64, Type::F64, Type::F64, Type::Ptr, Type::I128];
            variable_args.extend((0..random.u32(0..16)).map(|_| random.pick(&types)));
        }
        Callee { signature, variable_args, ..Callee::default() }
    }

    fn abi_type(&self, random: &mut Rng, allows_aggregate: bool) -> AbiType {
        if allows_aggregate && !self.aggregates.is_empty() && random.one_in(4) {
            return AbiType { ty: Type::Ptr, passing: Passing::Aggregate(random.pick(&self.aggregates)) };
        }
        if self.has_vectors && random.bool() {
            return random.pick(&Type::VECTORS[..6]).into();
        }
        if self.has_i128 && random.one_in(3) {
            return Type::I128.into();
        }
        match if random.one_in(6) { Type::Ptr } else { random.pick(&self.types) } {
            ty @ (Type::I8 | Type::I16) => {
                AbiType { ty, passing: random.pick(&[Passing::Plain, Passing::Signed, Passing::Unsigned]) }
            }
            ty => ty.into(),
        }
    }
}

/// The first global is plain and large, so that there is always memory for any purpose.
fn global(random: &mut Rng, module: &mut Module, number: u32) -> Area {
    let size = if number == 0 { random.pick(&[LARGEST_AGGREGATE, 128, 320]) } else { 8 * random.u32(1..12) };
    let (thread_local, read_only) = (number > 0 && random.one_in(3), number > 0 && random.one_in(4));
    let mut bytes = Vec::new();
    while bytes.len() < size as usize {
        let ty = random.pick(&NUMBERS);
        bytes.extend(constants::bits(random, ty).to_le_bytes().into_iter().take(ty.bytes() as usize).cycle().take(8));
    }
    let item = if random.one_in(6) { DataItem::Zeros(size.into()) } else { DataItem::Bytes(bytes) };
    let symbol = define(module, &format!("global{number}"), thread_local, vec![item], |data| {
        (data.read_only, data.alignment) = (read_only, random.pick(&[1, 8, 8, 16, 64]));
    });
    let base = if thread_local { Base::Thread(symbol) } else { Base::Symbol(symbol) };
    Area { is_writable: !read_only, region: random.u8(0..4), outlives_frame: true, ..Area::new(base, size) }
}

fn aggregate_shape(random: &mut Rng, earlier: &[AggregateId]) -> AggregateShape {
    let scalars = random.pick(&[
        &NUMBERS[..],
        &NUMBERS,
        &[Type::F32],
        &[Type::F64],
        &[Type::F32, Type::I32],
        &[Type::I8],
        &[Type::I128, Type::F64],
    ]);
    let field = |random: &mut Rng| {
        let is_nested = !earlier.is_empty() && random.one_in(5);
        let ty = if is_nested {
            FieldType::Aggregate(random.pick(earlier))
        } else {
            FieldType::Scalar(random.pick(scalars))
        };
        Field { ty, count: random.pick(&[1, 1, 1, 1, 1, 1, 1, 0, 2, 3]) }
    };
    let fields = |random: &mut Rng| (0..random.pick(&[0, 1, 1, 2, 2, 2, 3, 3, 4, 5])).map(|_| field(random)).collect();
    match random.u32(..8) {
        0 => AggregateShape::Opaque(random.u64(1..40)),
        1 => AggregateShape::Union(vec![fields(random), fields(random)]),
        _ => AggregateShape::Struct(fields(random)),
    }
}
