//! Steps that make a lane mask, and may branch on it at once. A uniform `Bool` is all or no lanes.

use std::marker::PhantomData;

use rdna::ir::LANES;

use super::function::Function;
use super::isa::{Isa, WIDTH};
use super::lanewise::{Arguments, Form, S, Source, apply};
use super::operand::{Operand, Scalar, ScalarOut, Target, Vector};
use super::{Context, Flow, Handler, Step, portable};

/// A way to compute a mask.
pub(in crate::exec) trait Test {
    type Operands: Operand;

    fn mask(isa: impl Isa, operands: Self::Operands) -> u32;
}

/// Stores the mask.
pub(in crate::exec) struct Keep<T>(PhantomData<T>);

impl<T: Test> Step for Keep<T> {
    type Operands = (T::Operands, ScalarOut);

    #[inline(always)]
    fn run(isa: impl Isa, (test, out): Self::Operands, _: &mut Context) -> Flow {
        out.set(T::mask(isa, test));
        Flow::Next
    }
}

/// Stores the mask. Then it jumps if the mask is empty, or if it is not, as the immediate is 0 or
/// 1.
pub(in crate::exec) struct Branch<T>(PhantomData<T>);

impl<T: Test> Step for Branch<T> {
    type Operands = (T::Operands, ScalarOut, u32, Target);

    #[inline(always)]
    fn run(isa: impl Isa, (test, out, if_any, target): Self::Operands, _: &mut Context) -> Flow {
        let mask = T::mask(isa, test);
        out.set(mask);
        if u32::from(mask != 0) == if_any { Flow::Jump(target) } else { Flow::Next }
    }
}

/// What follows a comparison's arguments: bits to flip in its result, and then the lanes to keep.
type Filter = (u32, Scalar<u32>);

/// Compares in every lane.
pub(in crate::exec) struct Compare<F, X, Y>(PhantomData<(F, X, Y)>);

impl<F: Function<Out = u32>, X: Form, Y: Form> Test for Compare<F, X, Y> {
    type Operands = (Arguments<F, X, Y, S>, Filter);

    #[inline(always)]
    fn mask(isa: impl Isa, (arguments, (flip, Scalar(keep))): Self::Operands) -> u32 {
        (compare::<F>(isa, arguments) ^ flip) & keep
    }
}

#[inline(always)]
fn compare<F: Function<Out = u32>>(
    isa: impl Isa,
    arguments: (impl Source, impl Source, impl Source),
) -> u32 {
    let mut mask = 0;
    for chunk in 0..isa.chunks() {
        mask |= isa.signs(apply::<F>(chunk, arguments)) << (chunk * WIDTH);
    }
    mask
}

/// Compares an affine integer, on the left or on the right, with a uniform one, as a bounds check
/// does. The first is its lane 0 and what each lane adds to that, which rises and stays under 2^31.
pub(in crate::exec) struct CompareAffine<F, const ON_LEFT: bool>(PhantomData<F>);

impl<F: Function<Out = u32>, const ON_LEFT: bool> Test for CompareAffine<F, ON_LEFT> {
    type Operands = ((Scalar<u32>, Vector<u32>), Scalar<u32>, Filter);

    #[inline(always)]
    fn mask(isa: impl Isa, (affine, bound, (flip, Scalar(keep))): Self::Operands) -> u32 {
        let (first, reach) = (affine.0.0, affine.1.lane(LANES - 1));
        let wraps = (first ^ first.wrapping_add(reach)) >> 31 != 0;
        let mask = if bound.0.wrapping_sub(first) > reach && !wraps {
            // All lanes are on one side of the bound.
            let (a, b) = if ON_LEFT { (first, bound.0) } else { (bound.0, first) };
            F::lane(a.into(), b.into(), 0) as u32
        } else if ON_LEFT {
            compare::<F>(isa, (affine, bound, ()))
        } else {
            compare::<F>(isa, (bound, affine, ()))
        };
        (mask ^ flip) & keep
    }
}

/// Compares two scalars.
pub(in crate::exec) struct CompareSingle<F>(PhantomData<F>);

impl<F: Function<Out = u32>> Test for CompareSingle<F> {
    type Operands = (Arguments<F, S, S, S>, Filter);

    #[inline(always)]
    fn mask(_: impl Isa, ((a, b, _), (flip, Scalar(keep))): Self::Operands) -> u32 {
        (F::lane(a.bits(0, 0), b.bits(0, 0), 0) as u32 ^ flip) & keep
    }
}

/// All lanes, if a mask has any.
pub(in crate::exec) struct Any;

impl Test for Any {
    type Operands = Scalar<u32>;

    #[inline(always)]
    fn mask(_: impl Isa, Scalar(mask): Self::Operands) -> u32 {
        u32::from(mask != 0).wrapping_neg()
    }
}

/// A bitwise function of three words: bit `a + 2b + 4c` of `table` is its result.
#[inline(always)]
pub(in crate::exec) fn look_up(table: u8, [a, b, c]: [u32; 3]) -> u32 {
    let bit = |n: u8| u32::from(table >> n & 1).wrapping_neg();
    let choose = |by: u32, unset: u32, set: u32| unset ^ (unset ^ set) & by;
    let by_a = |n: u8| choose(a, bit(n), bit(n + 1));
    choose(c, choose(b, by_a(0), by_a(2)), choose(b, by_a(4), by_a(6)))
}

/// [`look_up`] in the table with these two hexadecimal digits.
struct Logic<const HIGH: u8, const LOW: u8>;

impl<const HIGH: u8, const LOW: u8> Test for Logic<HIGH, LOW> {
    type Operands = (Scalar<u32>, Scalar<u32>, Scalar<u32>);

    #[inline(always)]
    fn mask(_: impl Isa, (a, b, c): Self::Operands) -> u32 {
        look_up(HIGH << 4 | LOW, [a.0, b.0, c.0])
    }
}

/// The handlers that [`Keep`] and [`Branch`] on the function of three scalars with this table.
pub(in crate::exec) fn logic(table: u8) -> [Handler; 2] {
    macro_rules! by_digit {
        ($digit:expr, $name:ident => $result:expr) => {
            by_digit!($digit, $name => $result; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
        };
        ($digit:expr, $name:ident => $result:expr; $($n:literal)*) => {
            [$({ const $name: u8 = $n; $result }),*][usize::from($digit)]
        };
    }
    const fn pair<T: Test>() -> [Handler; 2] {
        [portable::<Keep<T>>, portable::<Branch<T>>]
    }
    fn row<const HIGH: u8>(low: u8) -> [Handler; 2] {
        by_digit!(low, LOW => pair::<Logic<HIGH, LOW>>())
    }
    by_digit!(table >> 4, HIGH => row::<HIGH> as fn(u8) -> _)(table & 15)
}
