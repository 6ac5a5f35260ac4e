//! Steps that apply a [`Function`] to every lane, or once to scalars.

use std::marker::PhantomData;

use super::function::{Function, float};
use super::isa::{CHUNKS, Isa, WIDTH, Words};
use super::operand::{Element, List, Operand, Scalar, ScalarOut, Vector};
use super::{Context, Flow, Step};

/// Has a value in each lane.
pub(in crate::exec) trait Source: Copy {
    /// Lane `i` of a chunk.
    fn bits(self, chunk: usize, i: usize) -> u64;
}

impl Source for () {
    #[inline(always)]
    fn bits(self, _: usize, _: usize) -> u64 {
        0
    }
}

impl<T: Element> Source for Scalar<T> {
    #[inline(always)]
    fn bits(self, _: usize, _: usize) -> u64 {
        self.0.into()
    }
}

impl<T: Element> Source for Vector<T> {
    #[inline(always)]
    fn bits(self, chunk: usize, i: usize) -> u64 {
        self.in_chunk(chunk, i).into()
    }
}

/// The same in every chunk.
impl Source for Words {
    #[inline(always)]
    fn bits(self, _: usize, i: usize) -> u64 {
        self[i].into()
    }
}

impl<A: Source, B: Source> Source for (A, B) {
    /// The sum of two words.
    #[inline(always)]
    fn bits(self, chunk: usize, i: usize) -> u64 {
        (self.0.bits(chunk, i) as u32).wrapping_add(self.1.bits(chunk, i) as u32).into()
    }
}

/// The type of a function's argument, and the operands that can hold one.
pub(in crate::exec) trait Argument {
    type Scalar: Source + Operand;
    type Vector: Source + Operand;
}

impl Argument for () {
    type Scalar = ();
    type Vector = ();
}

impl<T: Element> Argument for T {
    type Scalar = Scalar<T>;
    type Vector = Vector<T>;
}

/// How an instruction holds an argument.
pub(in crate::exec) trait Form {
    type Of<T: Argument>: Source + Operand;
}

/// As a scalar.
pub(in crate::exec) struct S;
/// As a vector.
pub(in crate::exec) struct V;

impl Form for S {
    type Of<T: Argument> = T::Scalar;
}

impl Form for V {
    type Of<T: Argument> = T::Vector;
}

/// `F` in each lane of one chunk.
#[inline(always)]
pub(super) fn apply<F: Function>(
    chunk: usize,
    (a, b, c): (impl Source, impl Source, impl Source),
) -> [F::Out; WIDTH] {
    let mut results = [F::Out::default(); WIDTH];
    let mut i = 0;
    // Hundreds of steps inline this loop, and an iterator would double their build time.
    while i < WIDTH {
        results[i] = F::Out::wrap(F::lane(a.bits(chunk, i), b.bits(chunk, i), c.bits(chunk, i)));
        i += 1;
    }
    results
}

/// The arguments of `F` in these forms.
pub(super) type Arguments<F, X, Y, Z> = (
    <X as Form>::Of<<F as Function>::A>,
    <Y as Form>::Of<<F as Function>::B>,
    <Z as Form>::Of<<F as Function>::C>,
);

/// `F` in every lane, with its arguments in the forms `X`, `Y` and `Z`.
pub(in crate::exec) struct Map<F, X = V, Y = V, Z = V>(PhantomData<(F, X, Y, Z)>);

impl<F: Function, X: Form, Y: Form, Z: Form> Step for Map<F, X, Y, Z> {
    type Operands = (Arguments<F, X, Y, Z>, Vector<F::Out>);

    #[inline(always)]
    fn run(isa: impl Isa, (arguments, out): Self::Operands, _: &mut Context) -> Flow {
        for chunk in 0..isa.chunks() {
            out.set_chunk(chunk, apply::<F>(chunk, arguments));
        }
        Flow::Next
    }
}

/// `F` of scalars.
pub(in crate::exec) struct Single<F>(PhantomData<F>);

impl<F: Function> Step for Single<F> {
    type Operands = (Arguments<F, S, S, S>, ScalarOut);

    #[inline(always)]
    fn run(_: impl Isa, ((a, b, c), out): Self::Operands, _: &mut Context) -> Flow {
        out.set(F::lane(a.bits(0, 0), b.bits(0, 0), c.bits(0, 0)));
        Flow::Next
    }
}

/// A source of words that fill a chunk in one instruction.
pub(in crate::exec) trait Chunks: Operand {
    fn words(self, isa: impl Isa, chunk: usize) -> Words;
}

impl Chunks for Scalar<u32> {
    #[inline(always)]
    fn words(self, isa: impl Isa, _: usize) -> Words {
        isa.splat(self.0)
    }
}

impl Chunks for Vector<u32> {
    #[inline(always)]
    fn words(self, _: impl Isa, chunk: usize) -> Words {
        self.chunk(chunk)
    }
}

/// The first word in the lanes of a mask, and the second in the others.
pub(in crate::exec) struct Select<X, Y>(PhantomData<(X, Y)>);

impl<X: Form<Of<u32>: Chunks>, Y: Form<Of<u32>: Chunks>> Step for Select<X, Y> {
    type Operands = (Scalar<u32>, X::Of<u32>, Y::Of<u32>, Vector<u32>);

    #[inline(always)]
    fn run(isa: impl Isa, (Scalar(mask), a, b, out): Self::Operands, _: &mut Context) -> Flow {
        // Most masks are full, and once that is predicted the result need not wait for the mask.
        if mask == u32::MAX {
            (0..CHUNKS).for_each(|chunk| out.set_chunk(chunk, a.words(isa, chunk)));
            return Flow::Next;
        }
        for chunk in 0..CHUNKS {
            out.set_chunk(chunk, isa.select(mask, chunk, a.words(isa, chunk), b.words(isa, chunk)));
        }
        Flow::Next
    }
}

/// `F` of vectors in the lanes of a mask, and another vector in the rest: how a divergent loop
/// accumulates.
pub(in crate::exec) struct Guarded<F>(PhantomData<F>);

impl<F: Function<Out = u32>> Step for Guarded<F> {
    type Operands = (Scalar<u32>, Arguments<F, V, V, V>, Vector<u32>, Vector<u32>);

    #[inline(always)]
    fn run(
        isa: impl Isa,
        (Scalar(mask), arguments, rest, out): Self::Operands,
        context: &mut Context,
    ) -> Flow {
        if mask == u32::MAX {
            return Map::<F>::run(isa, (arguments, out), context);
        }
        for chunk in 0..isa.chunks() {
            out.set_chunk(
                chunk,
                isa.select(mask, chunk, apply::<F>(chunk, arguments), rest.chunk(chunk)),
            );
        }
        Flow::Next
    }
}

/// Adds `N` products of `f32`s to a sum in turn, each with one rounding.
pub(in crate::exec) struct Dot<Y, const N: usize>(PhantomData<Y>);

impl<Y: Form, const N: usize> Step for Dot<Y, N> {
    type Operands = (Vector<u32>, [(Vector<u32>, Y::Of<u32>); N], Vector<u32>);

    #[inline(always)]
    fn run(isa: impl Isa, (sum, products, out): Self::Operands, _: &mut Context) -> Flow {
        for chunk in 0..isa.chunks() {
            let mut sum = sum.chunk(chunk);
            for (a, b) in products {
                sum = apply::<float::Fma<u32>>(chunk, (a, b, sum));
            }
            out.set_chunk(chunk, sum);
        }
        Flow::Next
    }
}

/// [`Select`] for vectors of `B64`.
pub(in crate::exec) struct SelectWide;

impl Step for SelectWide {
    type Operands = (Scalar<u32>, Vector<u64>, Vector<u64>, Vector<u64>);

    #[inline(always)]
    fn run(isa: impl Isa, (Scalar(mask), a, b, out): Self::Operands, _: &mut Context) -> Flow {
        for chunk in 0..CHUNKS {
            let ones = isa.select(mask, chunk, isa.splat(u32::MAX), isa.splat(0));
            let (a, mut lanes) = (a.chunk(chunk), b.chunk(chunk));
            for i in 0..WIDTH {
                lanes[i] ^= (lanes[i] ^ a[i]) & ones[i] as i32 as u64;
            }
            out.set_chunk(chunk, lanes);
        }
        Flow::Next
    }
}

/// Copies scalars, one after the other.
pub(in crate::exec) struct Copies;

impl Step for Copies {
    type Operands = List<(Scalar<u64>, ScalarOut)>;

    #[inline(always)]
    fn run(_: impl Isa, copies: Self::Operands, _: &mut Context) -> Flow {
        copies.for_each(|(Scalar(bits), out)| out.set(bits));
        Flow::Next
    }
}
