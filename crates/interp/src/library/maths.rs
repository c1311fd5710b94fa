//! `<math.h>`. A name with an `f` after it is the `f32` form.
//!
//! Rust's own `sin` and the like come from the system's maths library, which every start of the compiler would then load.

use super::Routine;
use tinsmith_ir::Type;

pub fn routine(name: &str) -> Option<Routine> {
    let single = || Some(Routine::Maths(function(name.strip_suffix('f')?)?, Type::F32));
    function(name).map(|double| Routine::Maths(double, Type::F64)).or_else(single)
}

fn function(name: &str) -> Option<fn(f64, f64) -> f64> {
    Some(match name {
        "fabs" => |x, _| x.abs(),
        "sqrt" => |x, _| x.sqrt(),
        "cbrt" => |x, _| x.cbrt(),
        "floor" => |x, _| x.floor(),
        "ceil" => |x, _| x.ceil(),
        "trunc" => |x, _| x.trunc(),
        "round" => |x, _| x.round(),
        "rint" | "nearbyint" => |x, _| x.round_ties_even(),
        "sin" => |x, _| libm::sin(x),
        "cos" => |x, _| libm::cos(x),
        "tan" => |x, _| libm::tan(x),
        "asin" => |x, _| libm::asin(x),
        "acos" => |x, _| libm::acos(x),
        "atan" => |x, _| libm::atan(x),
        "sinh" => |x, _| libm::sinh(x),
        "cosh" => |x, _| libm::cosh(x),
        "tanh" => |x, _| libm::tanh(x),
        "exp" => |x, _| libm::exp(x),
        "exp2" => |x, _| libm::exp2(x),
        "log" => |x, _| libm::log(x),
        "log2" => |x, _| libm::log2(x),
        "log10" => |x, _| libm::log10(x),
        "fmod" => |x, y| x % y,
        "pow" => libm::pow,
        "atan2" => libm::atan2,
        "hypot" => libm::hypot,
        "fmin" => f64::min,
        "fmax" => f64::max,
        "copysign" => f64::copysign,
        _ => return None,
    })
}
