//! Seeded signatures, and the aggregates in them.

use fastrand::Rng;

/// No aggregate is larger, and each argument has this much room.
pub const SLOT_SIZE: usize = 256;
pub const MOST_PARAMS: usize = 24;
const AGGREGATE_COUNT: usize = 60;

/// A scalar type, with its names.
#[derive(Clone, Copy, PartialEq)]
pub struct Scalar {
    pub c: &'static str,
    /// As a parameter in QBE IL.
    pub passed: &'static str,
    /// As a field in QBE IL.
    pub field: &'static str,
    pub size: usize,
}

const fn scalar(c: &'static str, passed: &'static str, field: &'static str, size: usize) -> Scalar {
    Scalar { c, passed, field, size }
}

const FLOATS: [Scalar; 2] = [scalar("float", "s", "s", 4), scalar("double", "d", "d", 8)];
const INTS: [Scalar; 6] = [
    scalar("int", "w", "w", 4),
    scalar("long", "l", "l", 8),
    scalar("signed char", "sb", "b", 1),
    scalar("unsigned char", "ub", "b", 1),
    scalar("short", "sh", "h", 2),
    scalar("unsigned short", "uh", "h", 2),
];
/// QBE IL has no such type, so its names there serve only to report a fault.
const INT128: Scalar = scalar("__int128", "i128", "i128", 16);
/// What C's default promotions leave.
const PROMOTED: [Scalar; 3] = [INTS[0], INTS[1], FLOATS[1]];

impl Scalar {
    pub fn is_float(self) -> bool {
        FLOATS.contains(&self)
    }
}

#[derive(Clone, Copy)]
pub enum Type {
    Scalar(Scalar),
    /// By its position in [`Suite::aggregates`].
    Aggregate(usize),
}

pub struct Aggregate {
    pub is_union: bool,
    /// Each with its number of elements.
    pub fields: Vec<(Type, usize)>,
    /// The alignment that the type asks for, if it does.
    pub raised_alignment: Option<usize>,
    pub size: usize,
    pub alignment: usize,
}

pub struct Signature {
    pub params: Vec<Type>,
    /// How many parameters come before the `...`, if there is one.
    pub fixed_params: Option<usize>,
    pub result: Option<Type>,
}

impl Signature {
    pub fn fixed(&self) -> &[Type] {
        &self.params[..self.fixed_params.unwrap_or(self.params.len())]
    }

    /// `vaarg` reads only scalars.
    pub fn has_callee_in_il(&self) -> bool {
        self.params[self.fixed().len()..].iter().all(|param| matches!(param, Type::Scalar(_)))
    }
}

#[derive(Default)]
pub struct Suite {
    /// Whether it has `__int128`.
    pub is_wide: bool,
    pub aggregates: Vec<Aggregate>,
    pub signatures: Vec<Signature>,
}

impl Suite {
    pub fn generate(seed: u64, signature_count: usize, is_wide: bool) -> Self {
        let (mut suite, mut random) = (Self { is_wide, ..Self::default() }, Rng::with_seed(seed));
        while suite.aggregates.len() < AGGREGATE_COUNT {
            let aggregate = suite.aggregate(&mut random);
            suite.aggregates.extend((aggregate.size <= SLOT_SIZE).then_some(aggregate));
        }
        suite.signatures = (0..signature_count).map(|_| suite.signature(&mut random)).collect();
        suite
    }

    pub fn size_and_alignment(&self, ty: Type) -> (usize, usize) {
        match ty {
            Type::Scalar(scalar) => (scalar.size, scalar.size),
            Type::Aggregate(index) => (self.aggregates[index].size, self.aggregates[index].alignment),
        }
    }

    /// The shares are in tenths. They vary, so that each kind of register runs out in some signatures.
    fn any_type(&self, random: &mut Rng, aggregate_share: u8, float_share: u8) -> Type {
        if random.u8(..10) < aggregate_share && !self.aggregates.is_empty() {
            return Type::Aggregate(random.usize(..self.aggregates.len()));
        }
        if self.is_wide && random.u8(..4) == 0 {
            return Type::Scalar(INT128);
        }
        let scalars = if random.u8(..10) < float_share { &FLOATS[..] } else { &INTS[..] };
        Type::Scalar(scalars[random.usize(..scalars.len())])
    }

    fn aggregate(&self, random: &mut Rng) -> Aggregate {
        let float_share = [2, 6, 10][random.usize(..3)];
        let field = |random: &mut Rng| {
            let ty = self.any_type(random, 2, float_share);
            // C compilers disagree on arrays of nothing.
            let is_array = random.u8(..5) == 0 && self.size_and_alignment(ty).0 > 0;
            (ty, if is_array { random.usize(2..8) } else { 1 })
        };
        let field_count = [0, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 4, 5][random.usize(..13)];
        let fields: Vec<(Type, usize)> = (0..field_count).map(|_| field(random)).collect();
        let raised_alignment = (random.u8(..6) == 0).then(|| [8, 16, 16, 16, 32, 64][random.usize(..6)]);
        let is_union = random.u8(..6) == 0 && fields.iter().any(|&(ty, _)| self.size_and_alignment(ty).0 > 0);
        let (mut size, mut alignment) = (0usize, raised_alignment.unwrap_or(1));
        for &(ty, count) in &fields {
            let (field_size, field_alignment) = self.size_and_alignment(ty);
            let start = if is_union { 0 } else { size.next_multiple_of(field_alignment) };
            (size, alignment) = (size.max(start + count * field_size), alignment.max(field_alignment));
        }
        Aggregate { is_union, fields, raised_alignment, size: size.next_multiple_of(alignment), alignment }
    }

    fn signature(&self, random: &mut Rng) -> Signature {
        let (aggregate_share, float_share) = (random.u8(..9), random.u8(..=10));
        let count = random.usize(..=MOST_PARAMS);
        let fixed_params = (count > 0 && random.u8(..4) == 0).then(|| random.usize(1..=count));
        let passes_variable_aggregates = random.bool();
        let param = |index: usize| match self.any_type(random, aggregate_share, float_share) {
            // `va_start` names the last fixed parameter, which has to be promoted too.
            ty if fixed_params.is_none_or(|fixed| index + 1 < fixed) => ty,
            ty @ Type::Scalar(INT128) => ty,
            ty @ Type::Aggregate(_) if passes_variable_aggregates => ty,
            _ => Type::Scalar(PROMOTED[if random.u8(..10) < float_share { 2 } else { random.usize(..2) }]),
        };
        let params = (0..count).map(param).collect();
        Signature { params, fixed_params, result: (random.u8(..10) > 0).then(|| self.any_type(random, 7, 4)) }
    }
}
