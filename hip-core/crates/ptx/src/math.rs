//! Expands `Exp2` and `Log2`, and refines `ReciprocalSqrt`, to the 1 ulp that the IR promises.
//!
//! AMD's library builds on that accuracy. NVIDIA's instructions are off by 2 ulp, and its logarithm
//! near 1 by far more. The polynomials are minimax fits of the relative error.

use rdna::ir::{Binary, Float, Function, Node, Number, Op, Relation, Type, Value};

use crate::build::Builder;

/// `(2^r - 1) / r` for `|r| <= 1/2`, from the constant term up.
const EXP2: [f32; 6] =
    [std::f32::consts::LN_2, 0.24022648, 0.055503596, 0.009618499, 0.001339097, 0.0001532931];

/// `(log2(1 + f) - f log2(e)) / f^2` for `1 + f` within a factor of `sqrt(2)` of 1.
const LOG2: [f32; 9] = [
    -0.72134733,
    0.4808982,
    -0.36069864,
    0.2885714,
    -0.23956844,
    0.20448811,
    -0.19138132,
    0.18707235,
    -0.11026165,
];

/// What `log2(e)` has beyond the nearest `f32`.
const LOG2_E_TAIL: f32 = 1.925963e-8;

/// Returns whether anything changed.
pub(crate) fn expand(function: &mut Function) -> bool {
    let before = function.nodes.len();
    for id in function.block_ids() {
        let mut builder = Builder { function, body: Vec::new() };
        for value in std::mem::take(&mut builder.function[id].body) {
            let Node { op, ty, args, .. } = builder.function[value].clone();
            let choice = match (op, ty) {
                (Op::Float(Float::Exp2), _) => Some(builder.exp2(args[0])),
                (Op::Float(Float::Log2), _) => Some(builder.log2(args[0])),
                (Op::Float(Float::ReciprocalSqrt), Type::B32) => Some(builder.rsqrt(args[0])),
                _ => None,
            };
            if let Some(choice) = choice {
                let node = &mut builder.function[value];
                (node.op, node.args) = (Op::Select, choice[..].into());
            }
            builder.body.push(value);
        }
        function[id].body = builder.body;
    }
    function.nodes.len() > before
}

/// Each expansion ends in the arguments of a select: whether the input is an ordinary one, the
/// result if so, and else the hardware's own answer.
impl Builder<'_> {
    fn number(&mut self, number: f32) -> Value {
        self.node(Op::Const(number.to_bits().into()), &[])
    }

    fn polynomial(&mut self, x: Value, coefficients: &[f32]) -> Value {
        let constant = self.number(coefficients[0]);
        if coefficients.len() == 1 {
            return constant;
        }
        let rest = self.polynomial(x, &coefficients[1..]);
        self.float(Float::Fma, &[rest, x, constant])
    }

    /// Whether `x` is positive, finite and not denormal.
    fn is_positive_normal(&mut self, x: Value) -> Value {
        let least = f32::MIN_POSITIVE.to_bits();
        let above = self.with(Op::Binary(Binary::Sub), x, least);
        self.with(Op::Compare(Relation::Less, Number::U32), above, f32::INFINITY.to_bits() - least)
    }

    fn exp2(&mut self, x: Value) -> [Value; 3] {
        // Adding this rounds to an integer, which is left in the sum's low bits.
        let shifter = 12_582_912f32.to_bits();
        let shifted = self.with(Op::Float(Float::Add), x, shifter);
        let whole = self.with(Op::Float(Float::Sub), shifted, shifter);
        let rest = self.float(Float::Sub, &[x, whole]);
        let slope = self.polynomial(rest, &EXP2);
        let one = self.number(1.0);
        let power = self.float(Float::Fma, &[slope, rest, one]);
        let exponent = self.with(Op::Binary(Binary::Shl), shifted, 23);
        let scaled = self.node(Op::Binary(Binary::Add), &[power, exponent]);
        let middle = self.with(Op::Float(Float::Sub), x, 1f32.to_bits());
        let distance = self.float(Float::Abs, &[middle]);
        let ordinary =
            self.with(Op::Compare(Relation::Less, Number::F32), distance, 127f32.to_bits());
        [ordinary, scaled, self.float(Float::Exp2, &[x])]
    }

    fn log2(&mut self, x: Value) -> [Value; 3] {
        let above =
            self.with(Op::Binary(Binary::Sub), x, std::f32::consts::FRAC_1_SQRT_2.to_bits());
        let exponent = self.with(Op::Binary(Binary::ShrS), above, 23);
        let scale = self.with(Op::Binary(Binary::And), above, !0 << 23);
        let mantissa = self.node(Op::Binary(Binary::Sub), &[x, scale]);
        let f = self.with(Op::Float(Float::Sub), mantissa, 1f32.to_bits());
        let curve = self.polynomial(f, &LOG2);
        let tail = self.number(LOG2_E_TAIL);
        let slope = self.float(Float::Fma, &[curve, f, tail]);
        let small = self.float(Float::Mul, &[slope, f]);
        let head = self.number(std::f32::consts::LOG2_E);
        let fraction = self.float(Float::Fma, &[f, head, small]);
        let whole = self.node(Op::Convert { from: Number::I32, to: Number::F32 }, &[exponent]);
        let sum = self.float(Float::Add, &[whole, fraction]);
        [self.is_positive_normal(x), sum, self.float(Float::Log2, &[x])]
    }

    /// One step of Newton's method.
    fn rsqrt(&mut self, x: Value) -> [Value; 3] {
        let guess = self.float(Float::ReciprocalSqrt, &[x]);
        let root = self.float(Float::Mul, &[x, guess]);
        let half = self.with(Op::Float(Float::Mul), guess, (-0.5f32).to_bits());
        let minus_one = self.number(-1.0);
        let error = self.float(Float::Fma, &[root, guess, minus_one]);
        let better = self.float(Float::Fma, &[error, half, guess]);
        [self.is_positive_normal(x), better, guess]
    }
}

#[cfg(test)]
mod tests {
    use crate::graph;
    use rdna::ir::{Block, Terminator, eval};

    use super::*;

    /// The worst error of `op`'s expansion in ulps, if the hardware's own answer is `off` by some.
    fn worst_error(op: Float, off: i32, exact: fn(f64) -> f64) -> f64 {
        let mut function = Function::default();
        let x = graph::append(&mut function, Op::Const(0), &[], Type::B32);
        let result = graph::append(&mut function, Op::Float(op), &[x], Type::B32);
        function.blocks.push(Block { body: vec![result], ..Block::new(Terminator::Return) });
        assert!(expand(&mut function));

        let near_one = (0x3f30_0000..0x3fb8_0000).step_by(499);
        let edges = [0.0, -0.0, -126.0, 127.99999, 128.0, f32::INFINITY].map(f32::to_bits);
        let mut values = vec![0; function.nodes.len()];
        let errors = (0..=u32::MAX).step_by(99_991).chain(near_one).chain(edges).map(|bits| {
            let expected = exact(f32::from_bits(bits).into());
            let rounded = expected as f32;
            let ordinary = rounded.is_normal() && f32::from_bits(bits).is_normal();
            values[x.index()] = bits.into();
            for &value in &function.blocks[0].body {
                let node = &function[value];
                let args = [0, 1, 2].map(|i| node.args.get(i).map_or(0, |arg| values[arg.index()]));
                let skew = if node.op == Op::Float(op) && ordinary { off.into() } else { 0 };
                values[value.index()] =
                    eval::lane(node.op, node.ty, args).unwrap().wrapping_add_signed(skew);
            }
            let got = f32::from_bits(values[result.index()] as u32);
            if !rounded.is_normal() {
                assert!(got == rounded || got.is_nan() && rounded.is_nan(), "{op:?} of {bits:#x}");
                return 0.0;
            }
            let ulp = f32::from_bits(rounded.to_bits() & 0x7f80_0000) * f32::EPSILON;
            (f64::from(got) - expected).abs() / f64::from(ulp)
        });
        errors.max_by(f64::total_cmp).unwrap()
    }

    #[test]
    fn expansions_are_within_one_ulp_where_the_hardware_is_not() {
        let errors = [
            worst_error(Float::Exp2, 0, f64::exp2),
            worst_error(Float::Log2, 1000, f64::log2),
            worst_error(Float::ReciprocalSqrt, 2, |x| 1.0 / x.sqrt()),
            worst_error(Float::ReciprocalSqrt, -2, |x| 1.0 / x.sqrt()),
        ];
        assert!(errors.iter().all(|&error| error <= 1.0), "{errors:?}");
    }
}
