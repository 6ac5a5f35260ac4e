//! NVIDIA's assembler accepts the PTX of every operation. `PTXAS` names it, or it is on the `PATH`.

mod support;

use std::process::Command;

use libtest_mimic::{Arguments, Failed, Trial};
use rdna::ir::Type::{B32, B64, Bool, Unit};
use rdna::ir::*;
use support::{Builder, access};

/// Writes a kernel with every operation of one kind.
type Family = fn(&mut Builder);

fn ptxas() -> Command {
    Command::new(std::env::var_os("PTXAS").unwrap_or("ptxas".into()))
}

fn main() {
    let missing = !ptxas().arg("--version").output().is_ok_and(|output| output.status.success());
    let families: [(&str, Family); 8] = [
        ("integers", integers),
        ("floats", floats),
        ("inputs_and_exchanges", inputs_and_exchanges),
        ("loads_and_stores", loads_and_stores),
        ("images", images),
        ("atomics", atomics),
        ("products_on_tensor_cores", products),
        ("products_without_tensor_cores", |b| {
            b.generation = 7;
            products(b);
        }),
    ];
    let trials = families.map(|(name, family)| {
        Trial::test(format!("ptxas_accepts_{name}"), move || assemble(name, family))
            .with_ignored_flag(missing)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.into()).exit();
}

fn assemble(name: &str, family: Family) -> Result<(), Failed> {
    for (block, pointer) in [([1024, 1, 1], 0), ([3, 5, 7], 1)] {
        let mut builder = Builder { detours: pointer == 1, ..Builder::new() };
        family(&mut builder);
        let path = format!("{}/{name}.ptx", env!("CARGO_TARGET_TMPDIR"));
        std::fs::write(&path, builder.print(block, pointer))?;
        let output = ptxas().args(["-arch=sm_90", "-Werror", "-o", "/dev/null", &path]).output()?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
    }
    Ok(())
}

/// Applies `op` to values of these types, and stores the result.
fn apply(b: &mut Builder, op: Op, ty: Type, types: &[Type]) {
    let operand = |&ty| match ty {
        Bool => b.mask(),
        B64 => b.pointer(),
        _ => b.word(Input::Kernarg(0)),
    };
    let args: Vec<_> = types.iter().map(operand).collect();
    let result = b.node(op, ty, &args);
    let word = match ty {
        Unit => return,
        Bool => b.node(Op::Ballot, B32, &[result]),
        B64 => b.node(Op::Unary(Unary::High), B32, &[result]),
        B32 => result,
        Type::Words(_) => b.node(Op::Part(0), B32, &[result]),
    };
    let all = b.constant(Bool, 1);
    b.store(all, word);
}

fn integers(b: &mut Builder) {
    use Binary::*;
    use Unary::*;
    for ty in [Bool, B32, B64] {
        apply(b, Op::Unary(Not), ty, &[ty]);
        [And, Or, Xor].into_iter().for_each(|op| apply(b, Op::Binary(op), ty, &[ty, ty]));
    }
    for ty in [B32, B64] {
        [Add, Sub, Mul].into_iter().for_each(|op| apply(b, Op::Binary(op), ty, &[ty, ty]));
        [Shl, ShrU, ShrS].into_iter().for_each(|op| apply(b, Op::Binary(op), ty, &[ty, B32]));
        apply(b, Op::Select, ty, &[Bool, ty, ty]);
    }
    for op in [MulHighU, MulHighS, MinU, MinS, MaxU, MaxS] {
        apply(b, Op::Binary(op), B32, &[B32, B32]);
    }
    for op in [CountOnes, LeadingZeros, ReverseBits] {
        apply(b, Op::Unary(op), B32, &[B32]);
    }
    apply(b, Op::Unary(Low), B32, &[B64]);
    [ZeroExtend, SignExtend].into_iter().for_each(|op| apply(b, Op::Unary(op), B64, &[B32]));
    for (number, ty) in
        [(Number::I32, B32), (Number::U32, B32), (Number::I64, B64), (Number::U64, B64)]
    {
        apply(b, Op::Compare(Relation::Equal, number), Bool, &[ty, ty]);
        apply(b, Op::Compare(Relation::Less, number), Bool, &[ty, ty]);
    }
}

fn floats(b: &mut Builder) {
    use Float::*;
    use Number::*;
    use Relation::*;
    for (number, ty) in [(F32, B32), (F64, B64)] {
        for op in [Neg, Abs, Floor, Ceil, Trunc, Round, Sqrt, Reciprocal, ReciprocalSqrt] {
            apply(b, Op::Float(op), ty, &[ty]);
        }
        [Add, Sub, Mul, Div, Min, Max]
            .into_iter()
            .for_each(|op| apply(b, Op::Float(op), ty, &[ty; 2]));
        apply(b, Op::Float(Fma), ty, &[ty; 3]);
        apply(b, Op::Float(FmaUp), ty, &[ty; 3]);
        for relation in [Equal, Less, LessOrEqual, Unordered] {
            apply(b, Op::Compare(relation, number), Bool, &[ty, ty]);
        }
    }
    [ExactSqrt, Exp2, Log2, SinTurns, CosTurns]
        .into_iter()
        .for_each(|op| apply(b, Op::Float(op), B32, &[B32]));
    apply(b, Op::FmaF16, B32, &[B32; 3]);
    let ty = |number| if number == F64 { B64 } else { B32 };
    for (x, y) in [(F32, F16), (F32, F64), (F32, I32), (F32, U32), (F64, I32), (F64, U32)] {
        apply(b, Op::Convert { from: x, to: y }, ty(y), &[ty(x)]);
        apply(b, Op::Convert { from: y, to: x }, ty(x), &[ty(y)]);
    }
}

fn inputs_and_exchanges(b: &mut Builder) {
    use Input::*;
    for input in (0..3).flat_map(|axis| [LocalId(axis), GroupId(axis), Packet(4), LaneId]) {
        apply(b, Op::Input(input), B32, &[]);
    }
    for input in [KernargAddress, PacketAddress, QueueAddress, DispatchId, ImageBase] {
        apply(b, Op::Input(input), B64, &[]);
    }
    apply(b, Op::Input(Live), Bool, &[]);
    apply(b, Op::Input(Kernarg(8000)), B32, &[]);
    apply(b, Op::Load(access(Space::Global, Width::Words(2))), Type::Words(2), &[Bool, B64]);
    apply(b, Op::Any, Bool, &[Bool]);
    apply(b, Op::LaneBit, Bool, &[B32]);
    apply(b, Op::Shuffle, B32, &[B32, B32]);
    apply(b, Op::ReadFirst, B32, &[Bool, B32]);
    [Clock::Cycles, Clock::Realtime].into_iter().for_each(|it| apply(b, Op::Clock(it), B64, &[]));
    for op in
        [Op::Fence(Fence::AcquireWorkgroup), Op::Sleep, Op::Fence(Fence::Release), Op::Barrier]
    {
        apply(b, op, Unit, &[]);
    }
    let key = b.word(GroupId(0));
    b.end(Terminator::Switch { key, cases: vec![(7, BlockId(2))], default: BlockId(1) });
    b.end(Terminator::Trap { cause: Trap::WildJump, origin: 0 });
}

fn loads_and_stores(b: &mut Builder) {
    let widths = [Width::U8, Width::I8, Width::U16, Width::I16].into_iter();
    for width in widths.chain((1..=4).map(Width::Words)) {
        for (space, address) in [(Space::Global, B64), (Space::Lds, B32), (Space::Scratch, B32)] {
            for (offset, coherent) in [(0, false), (-4, true)] {
                let (access, words) = (Access { space, width, offset, coherent }, width.words());
                apply(b, Op::Load(access), Type::Words(words), &[Bool, address]);
                let types = [Bool, address, B32, B32, B32, B32];
                apply(b, Op::Store(access), Unit, &types[..2 + usize::from(words)]);
            }
        }
    }
}

fn images(b: &mut Builder) {
    use image::Action::*;
    use image::Dimension::*;
    use image::Level::*;
    let levels = [First, Given, Gradients].into_iter();
    let actions = levels.flat_map(|level| [Sample(level), Load(level), Store(level)]);
    for action in actions.chain((0..4).map(Gather)) {
        for dimension in [Buffer, D1, D2, D3, Cube, D1Layered, D2Layered] {
            let unnormalized = action == Sample(Gradients);
            let image = image::Image { action, dimension, unnormalized };
            if image.is_valid() {
                let types = [vec![Bool], vec![B32; image.words()]].concat();
                apply(b, Op::Image(image), image.ty(), &types);
            }
        }
    }
}

fn products(b: &mut Builder) {
    for factors in matrix::Factors::ALL {
        apply(b, Op::Matrix(factors), matrix::Factors::RESULT, &vec![B32; factors.arguments()]);
    }
}

fn atomics(b: &mut Builder) {
    use Atomic::*;
    let exact = [Swap, CompareSwap, Add, And, Or, Xor, MinU, MinS, MaxU, MaxS];
    let rare = [Increment, Decrement, SaturatingSub, ReverseSub, MaskOr, Wrap];
    for op in exact.into_iter().chain(rare).chain([FloatAdd, FloatMin, FloatMax, FloatCompareSwap])
    {
        for (space, address) in [(Space::Global, B64), (Space::Lds, B32)] {
            for (ty, words) in [(B32, 1), (B64, 2)] {
                let atomic = Op::Atomic(op, access(space, Width::Words(words)));
                apply(b, atomic, ty, &[Bool, address, ty, ty]);
                // Once more, with a result that nothing reads.
                let mut nodes = b.function.nodes.iter();
                let args = nodes.rfind(|node| node.op == atomic).unwrap().args.clone();
                b.node(atomic, ty, &args);
            }
        }
    }
}
