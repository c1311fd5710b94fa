//! `<math.h>`. A name with an `f` after it is the `f32` form.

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
        "sin" => |x, _| x.sin(),
        "cos" => |x, _| x.cos(),
        "tan" => |x, _| x.tan(),
        "asin" => |x, _| x.asin(),
        "acos" => |x, _| x.acos(),
        "atan" => |x, _| x.atan(),
        "sinh" => |x, _| x.sinh(),
        "cosh" => |x, _| x.cosh(),
        "tanh" => |x, _| x.tanh(),
        "exp" => |x, _| x.exp(),
        "exp2" => |x, _| x.exp2(),
        "log" => |x, _| x.ln(),
        "log2" => |x, _| x.log2(),
        "log10" => |x, _| x.log10(),
        "fmod" => |x, y| x % y,
        "pow" => f64::powf,
        "atan2" => f64::atan2,
        "hypot" => f64::hypot,
        "fmin" => f64::min,
        "fmax" => f64::max,
        "copysign" => f64::copysign,
        _ => return None,
    })
}
