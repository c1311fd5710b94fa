//! Random programs that are not in SSA form, against a direct model of what they compute.

use crate::{read, result_of};
use fastrand::Rng;
use std::fmt::Write;
use tinsmith_ir::text::print_module;
use tinsmith_ir::verify;

const TEMPORARIES: usize = 7;
const FUEL: u64 = 30;

/// Temporaries with even numbers are words, and the others longs.
fn class(temporary: usize) -> char {
    ['w', 'l'][temporary % 2]
}

struct Block {
    /// A result, and its source for each block that may lead here.
    phis: Vec<(usize, Vec<usize>)>,
    /// A result, the first operand, and what is done to it.
    steps: Vec<(usize, usize, Step)>,
    condition: usize,
    targets: [usize; 2],
}

#[derive(Clone, Copy)]
enum Step {
    Copy,
    Subtract(usize),
    Add(i64),
    Replace(u64),
}

struct Program(Vec<Block>);

impl Program {
    fn random(rng: &mut Rng) -> Self {
        let count = rng.usize(2..7);
        // A long is made only of longs, and a word of anything.
        let source = |rng: &mut Rng, result: usize| rng.usize(..TEMPORARIES - 1) | (result % 2);
        let block = |index| {
            let results: Vec<usize> = (0..TEMPORARIES).filter(|_| index > 0 && rng.usize(..6) == 0).collect();
            let phis = results.iter().map(|&result| (result, (0..count).map(|_| source(rng, result)).collect()));
            let phis = phis.collect();
            let steps = (0..rng.usize(..3)).map(|_| {
                let result = rng.usize(..TEMPORARIES);
                let added = [0, 1, -8, i32::MAX.into(), i64::MIN][rng.usize(..5)];
                let steps =
                    [Step::Copy, Step::Subtract(source(rng, result)), Step::Add(added), Step::Replace(rng.u64(..2))];
                (result, source(rng, result), steps[rng.usize(..steps.len())])
            });
            let steps = steps.collect();
            Block { phis, steps, condition: rng.usize(..TEMPORARIES), targets: [(); 2].map(|()| rng.usize(1..count)) }
        };
        Self((0..count).map(block).collect())
    }

    /// The temporaries that nothing assigns, and the first two, are parameters.
    fn params(&self) -> Vec<usize> {
        let assigns = |block: &Block, temporary| {
            block.phis.iter().any(|phi| phi.0 == temporary) || block.steps.iter().any(|step| step.0 == temporary)
        };
        (0..TEMPORARIES).filter(|&each| each < 2 || !self.0.iter().any(|block| assigns(block, each))).collect()
    }

    fn il(&self) -> String {
        let params: String = self.params().iter().map(|&each| format!("{} %t{each}, ", class(each))).collect();
        let mut il = format!("function l $f({params}w %fuel) {{\n");
        for (index, block) in self.0.iter().enumerate() {
            writeln!(il, "@block{index}").unwrap();
            for (result, sources) in &block.phis {
                let from = (0..self.0.len()).filter(|&from| self.0[from].targets.contains(&index));
                let inputs: Vec<_> = from.map(|from| format!("@leave{from} %t{}", sources[from])).collect();
                writeln!(il, " %t{result} ={} phi {}", class(*result), inputs.join(", ")).unwrap();
            }
            for &(result, left, step) in &block.steps {
                let operation = match step {
                    Step::Copy => format!("copy %t{left}"),
                    Step::Subtract(right) => format!("sub %t{left}, %t{right}"),
                    Step::Add(added) => format!("add %t{left}, {added}"),
                    Step::Replace(bits) => format!("copy {bits}"),
                };
                writeln!(il, " %t{result} ={} {operation}", class(result)).unwrap();
            }
            let (condition, [odd, even]) = (block.condition, block.targets);
            writeln!(il, " %fuel =w sub %fuel, 1\n jnz %fuel, @leave{index}, @end\n@leave{index}").unwrap();
            writeln!(il, " %odd{index} =w and %t{condition}, 1\n jnz %odd{index}, @block{odd}, @block{even}").unwrap();
        }
        il += "@end\n %sum =l copy 0\n";
        for each in 0..TEMPORARIES {
            let widen = if class(each) == 'w' { "extuw" } else { "copy" };
            writeln!(il, " %x =l {widen} %t{each}\n %sum =l mul %sum, 31\n %sum =l add %sum, %x").unwrap();
        }
        il + " ret %sum\n}\n"
    }

    fn model(&self, arguments: &[u64]) -> u64 {
        let fit = |result, bits: u64| if class(result) == 'w' { bits & 0xffff_ffff } else { bits };
        let mut values = [0; TEMPORARIES];
        self.params().iter().zip(arguments).for_each(|(&param, &bits)| values[param] = fit(param, bits));
        let (mut from, mut current) = (0, 0);
        for _ in 0..FUEL {
            let (block, before) = (&self.0[current], values);
            block.phis.iter().for_each(|(result, sources)| values[*result] = fit(*result, before[sources[from]]));
            for &(result, left, step) in &block.steps {
                let bits = match step {
                    Step::Copy => values[left],
                    Step::Subtract(right) => values[left].wrapping_sub(values[right]),
                    Step::Add(added) => values[left].wrapping_add_signed(added),
                    Step::Replace(bits) => bits,
                };
                values[result] = fit(result, bits);
            }
            (from, current) = (current, block.targets[usize::from(values[block.condition] & 1 == 0)]);
        }
        values.iter().fold(0, |sum, &value| sum.wrapping_mul(31).wrapping_add(value))
    }
}

#[test]
fn temporaries_and_phis_keep_their_meaning() {
    for seed in 0..2000 {
        let mut rng = Rng::with_seed(seed);
        let program = Program::random(&mut rng);
        let arguments: Vec<u64> = program.params().iter().map(|_| rng.u64(..)).chain([FUEL]).collect();
        assert_eq!(result_of(&program.il(), &arguments), program.model(&arguments), "{}", program.il());
    }
}

const DEFINITIONS: &str = "type :t = align 8 { { w 2, b } { d } }\ndbgfile \"a\"
export section \".s\" \"aw\" data $d = align 4 { b \"x\\n\" 1, z 40, l $d + 1, s s_1.5 }
function :t $g(env %e, sb %a, :t %p, ...) {\n@s\n dbgloc 1, 2\n %m =l alloc8 32\n vastart %m\n blit %p, %m, 8
 %r =uh call $h(env %e, w thread $x, ..., d d_0x1p3)\n storeh %r, %m\n ret\n}\n";

#[test]
fn layout_changes_nothing() {
    let il = DEFINITIONS.to_owned() + &Program::random(&mut Rng::with_seed(1)).il();
    let expected = print_module(&read(&il));
    for variant in [
        il.replace('\n', "\r\n"),
        il.replace('\n', " # a \"comment\r\n\n\t\n"),
        il.replace(' ', "\t \t"),
        il.replace(", ", ",").replace(" =", "="),
        il.replace('=', "= "),
        format!("\u{feff}{}", il.trim_end()),
        il.clone() + "# no newline",
    ] {
        assert_eq!(print_module(&read(variant)), expected);
    }
}

#[test]
fn damaged_text_is_refused_or_valid() {
    for seed in 0..5000 {
        let mut rng = Rng::with_seed(seed);
        let mut il = (DEFINITIONS.to_owned() + &Program::random(&mut rng).il()).into_bytes();
        let (at, other) = (rng.usize(..il.len()), rng.usize(..il.len()));
        match seed % 4 {
            0 => il.truncate(at),
            1 => il[at] = rng.u8(..),
            2 => il[at] = il[other],
            _ => _ = il.remove(at),
        }
        match tinsmith_qbe::read(&il) {
            Ok(module) => verify::module(&module).unwrap(),
            Err(error) => assert!(il.get(error.span).is_some()),
        }
    }
}
