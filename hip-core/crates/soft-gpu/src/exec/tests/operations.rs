//! Each lanewise operation against its definition, with its arguments in every class.

use rdna::ir::{Float, LANES, eval};

use super::*;

/// An operation, the type of its result, and those of its arguments.
pub(super) type Signature = (Op, Type, Vec<Type>);

pub(super) fn signatures() -> Vec<Signature> {
    use Type::{B32, B64, Bool};
    let mut all: Vec<Signature> = vec![(Op::FmaF16, B32, vec![B32; 3])];
    let mut add =
        |ops: &[Op], ty, args: &[Type]| all.extend(ops.iter().map(|&op| (op, ty, args.to_vec())));
    {
        use {Binary::*, Unary::*};
        add(&[CountOnes, LeadingZeros, ReverseBits].map(Op::Unary), B32, &[B32]);
        add(&[Low, High].map(Op::Unary), B32, &[B64]);
        add(&[ZeroExtend, SignExtend].map(Op::Unary), B64, &[B32]);
        add(&[MulHighU, MulHighS, MinU, MinS, MaxU, MaxS].map(Op::Binary), B32, &[B32; 2]);
        add(&[Op::Binary(Pair)], B64, &[B32; 2]);
        for ty in [Bool, B32, B64] {
            add(&[Op::Unary(Not)], ty, &[ty]);
            add(&[And, Or, Xor].map(Op::Binary), ty, &[ty; 2]);
        }
        for ty in [B32, B64] {
            add(&[Add, Sub, Mul].map(Op::Binary), ty, &[ty; 2]);
            add(&[Shl, ShrU, ShrS].map(Op::Binary), ty, &[ty, B32]);
            add(&[Op::Select], ty, &[Bool, ty, ty]);
        }
    }
    use {Float::*, Number::*, Relation::*};
    add(&[Exp2, Log2, SinTurns, CosTurns].map(Op::Float), B32, &[B32]);
    for (ty, float, integers) in [(B32, F32, [I32, U32]), (B64, F64, [I64, U64])] {
        add(
            &[Neg, Abs, Floor, Ceil, Trunc, Round, Sqrt, ExactSqrt, Reciprocal, ReciprocalSqrt]
                .map(Op::Float),
            ty,
            &[ty],
        );
        add(&[Add, Sub, Mul, Div, Min, Max].map(Op::Float), ty, &[ty; 2]);
        add(&[Fma, FmaUp].map(Op::Float), ty, &[ty; 3]);
        add(
            &[Equal, Less, LessOrEqual, Unordered].map(|it| Op::Compare(it, float)),
            Bool,
            &[ty; 2],
        );
        for number in integers {
            add(&[Equal, Less].map(|it| Op::Compare(it, number)), Bool, &[ty; 2]);
        }
    }
    for (a, b) in [(F32, F16), (F32, F64), (F32, I32), (F32, U32), (F64, I32), (F64, U32)] {
        let ty = |number| if number == F64 { B64 } else { B32 };
        add(&[Op::Convert { from: a, to: b }], ty(b), &[ty(a)]);
        add(&[Op::Convert { from: b, to: a }], ty(a), &[ty(b)]);
    }
    all
}

/// Bits that are often at an edge, as integers or as floats.
fn interesting(random: &mut Random, ty: Type) -> u64 {
    let float = |value: f64| {
        if ty == Type::B64 { value.to_bits() } else { (value as f32).to_bits().into() }
    };
    let edges = [
        0.0,
        0.25,
        0.5,
        1.0,
        1.5,
        2.5,
        127.5,
        150.0,
        2f64.powi(31),
        2f64.powi(32),
        f64::INFINITY,
        f64::NAN,
    ];
    let sign = random.pick(&[1.0, -1.0]);
    ty.ones()
        & match random.below(6) {
            0 => random.bits(),
            1 => random.below(130).wrapping_sub(65),
            2 => (1u64 << random.below(ty.bits().into())).wrapping_sub(random.below(2)),
            3 => float(sign * random.pick(&edges)).wrapping_add(random.pick(&[0, 0, 1, u64::MAX])),
            _ => float(
                sign * random.below(1 << 30) as f64 / (1u64 << (20 + random.below(12))) as f64,
            ),
        }
}

/// The bytes of each argument's 32 lanes, and of the results, in the device's memory.
const COLUMN: usize = 8 * LANES;

/// Loads argument number `column` as uniform (class 0), affine (1) or varying (2).
fn argument(builder: &mut Builder, column: usize, ty: Type, class: usize) -> Value {
    let (all, lane) = (builder.all(), builder.input(Input::LaneId));
    let index = if class == 2 { builder.by(Binary::Shl, lane, 1) } else { builder.word(0) };
    let address = builder.element(index);
    let words = builder.load(
        access(Space::Global, Width::Words(2), (column * COLUMN) as i32),
        all,
        address,
    );
    let low = if class == 1 { builder.binary(Binary::Add, words[0], lane) } else { words[0] };
    match ty {
        Type::Bool => {
            let bit = builder.by(Binary::And, low, 1);
            builder.compare(Relation::Equal, bit, 1)
        }
        Type::B64 => builder.op(Op::Binary(Binary::Pair), ty, &[low, words[1]]),
        _ => low,
    }
}

/// Whether `got` is as near to `want` as the IR promises.
fn agrees(op: Op, ty: Type, args: [u64; 3], got: u64, want: u64) -> bool {
    let single = |bits| f32::from_bits(bits as u32);
    let is_nan = |bits| match op {
        Op::FmaF16 | Op::Convert { to: Number::F16, .. } => {
            half::f16::from_bits(bits as u16).is_nan()
        }
        Op::Float(_) | Op::Convert { to: Number::F32 | Number::F64, .. } if ty == Type::B64 => {
            f64::from_bits(bits).is_nan()
        }
        Op::Float(_) | Op::Convert { to: Number::F32, .. } => single(bits).is_nan(),
        _ => false,
    };
    got == want
        || is_nan(got) && is_nan(want)
        || match op {
            Op::Float(Float::Log2) if single(args[0]).is_subnormal() => {
                single(got) == f32::NEG_INFINITY
            }
            Op::Float(Float::Exp2 | Float::Log2) => got.abs_diff(want) == 1,
            Op::Float(Float::SinTurns | Float::CosTurns) => {
                (single(got) - single(want)).abs() < 2f32.powi(-23)
            }
            _ => false,
        }
}

#[test]
fn every_operation_gives_what_the_ir_defines_in_every_class() {
    let mut random = Random(1);
    for (op, ty, types) in signatures() {
        for classes in 0..3usize.pow(types.len() as u32) {
            let mut builder = Builder::new();
            let class = |at: usize| classes / 3usize.pow(at as u32) % 3;
            let args: Vec<_> = (types.iter().enumerate())
                .map(|(at, &ty)| argument(&mut builder, at, ty, class(at)))
                .collect();
            let result = builder.op(op, ty, &args);
            builder.output(3 * COLUMN, result);
            args.iter().enumerate().for_each(|(at, &arg)| builder.output(at * COLUMN, arg));
            for host in hosts() {
                let mut workgroup = builder.bind(host, &one_group(32));
                for _ in 0..200 / types.len().pow(3) {
                    let bits = (0..4 * LANES)
                        .map(|at| interesting(&mut random, *types.get(at / LANES).unwrap_or(&ty)));
                    let device = Device::new(
                        bits.flat_map(|bits| [bits as u32, (bits >> 32) as u32]).collect(),
                    );
                    workgroup.start([0; 3]);
                    device.finish(&mut workgroup).unwrap();
                    let pairs = device.words.as_chunks().0;
                    for lane in 0..LANES {
                        let [a, b, c, got] = [0, 1, 2, 3].map(|column| {
                            let [low, high] = pairs[column * LANES + lane];
                            u64::from(low) | u64::from(high) << 32
                        });
                        let want = eval::lane(op, ty, [a, b, c]).unwrap();
                        assert!(
                            agrees(op, ty, [a, b, c], got, want),
                            "{op} {ty:?} of {a:#x} {b:#x} {c:#x} in classes {classes} on {host:?}: \
                             {got:#x}, not {want:#x}"
                        );
                    }
                }
            }
        }
    }
}

#[test]
fn a_bounds_check_is_exact_at_both_ends_of_a_wave_and_where_it_wraps() {
    use {Number::*, Relation::*};
    for (relation, number) in [(Less, U32), (Less, I32), (Equal, U32)] {
        let mut builder = Builder::new();
        let [lane, first, bound] =
            [Input::LaneId, Input::Kernarg(0), Input::Kernarg(4)].map(|it| builder.input(it));
        let ramp = builder.by(Binary::Mul, lane, 3);
        let index = builder.binary(Binary::Add, ramp, first);
        for (column, args) in [(1, [index, bound]), (2, [bound, index])] {
            let holds = builder.op(Op::Compare(relation, number), Type::Bool, &args);
            builder.output(column * COLUMN, holds);
        }
        let around = |edge: u32| [-94, -93, -92, -1, 0, 1].map(|by| edge.wrapping_add_signed(by));
        let edges = [0, 1000, 1 << 31].map(around);
        for &first in edges.as_flattened() {
            for &bound in edges.as_flattened() {
                let mut words = vec![0; 3 * COLUMN / 4];
                (words[0], words[1]) = (first, bound);
                let want = model::run(&builder.function, &one_group(32), &words);
                let device = Device::new(words);
                device.run(&builder, Host::best(), &one_group(32)).unwrap();
                assert_eq!(device.words, want, "{relation:?} {number:?} from {first} to {bound}");
            }
        }
    }
}
