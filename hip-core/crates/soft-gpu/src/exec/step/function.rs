//! What lanewise operations give in one lane, each as a type that steps are instantiated with.
//!
//! Most are the IR's own definition, which the compiler vectorises.

use std::hint::select_unpredictable;
use std::marker::PhantomData;

use rdna::ir::{Binary, Float, Number, Relation, Unary, eval};

use super::lanewise::Argument;
use super::{Element, math};

/// A function of up to three arguments. Those that it lacks have the type `()`.
pub(in crate::exec) trait Function {
    type A: Argument;
    type B: Argument;
    type C: Argument;
    type Out: Element;

    /// Arguments and result are zero-extended.
    fn lane(a: u64, b: u64, c: u64) -> u64;
}

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident $(<$t:ident>)? ($a:ty, $b:ty, $c:ty) -> $out:ty
        = |$x:pat_param, $y:pat_param, $z:pat_param| $body:expr;)*) => {$(
        $(#[$doc])*
        pub(in crate::exec) struct $name $(<$t>(PhantomData<$t>))?;

        impl $(<$t: Element>)? Function for $name $(<$t>)? {
            type A = $a;
            type B = $b;
            type C = $c;
            type Out = $out;

            #[inline]
            fn lane($x: u64, $y: u64, $z: u64) -> u64 {
                $body
            }
        }
    )*};
}

functions! {
    Identity<T>(T, (), ()) -> T = |a, _, _| a;
    /// The condition is uniform.
    Choose<T>(u32, T, T) -> T = |a, b, c| if a != 0 { b } else { c };
    FmaF16(u32, u32, u32) -> u32 = |a, b, c| eval::fma_f16(a, b, c);
}

/// `Outer(Inner(a, b), c)`, with no trip through memory between the two.
pub(in crate::exec) struct Then<Inner, Outer>(PhantomData<(Inner, Outer)>);

impl<Inner: Function, Outer: Function> Function for Then<Inner, Outer> {
    type A = Inner::A;
    type B = Inner::B;
    type C = Outer::B;
    type Out = Outer::Out;

    #[inline]
    fn lane(a: u64, b: u64, c: u64) -> u64 {
        Outer::lane(Inner::lane(a, b, 0), c, 0)
    }
}

/// Operations on integers and bits.
pub(in crate::exec) mod int {
    use super::*;

    macro_rules! unary {
        ($($op:ident($a:ty) -> $out:ty;)*) => {functions! {$(
            $op($a, (), ()) -> $out = |a, _, _| eval::unary(Unary::$op, <$out>::TYPE, a);
        )*}};
    }

    unary! {
        CountOnes(u32) -> u32;
        LeadingZeros(u32) -> u32;
        ReverseBits(u32) -> u32;
        Low(u64) -> u32;
        High(u64) -> u32;
        ZeroExtend(u32) -> u64;
        SignExtend(u32) -> u64;
    }

    macro_rules! binary {
        ($b:ty: $($op:ident)*) => {functions! {$(
            $op<T>(T, $b, ()) -> T = |a, b, _| eval::binary(Binary::$op, T::TYPE, a, b);
        )*}};
    }

    binary!(T: Add Sub Mul MulHighU MulHighS And Or Xor MinU MinS MaxU MaxS);
    binary!(u32: Shl ShrU ShrS);

    functions! {
        Not<T>(T, (), ()) -> T = |a, _, _| eval::unary(Unary::Not, T::TYPE, a);
        Pair(u32, u32, ()) -> u64 = |a, b, _| eval::binary(Binary::Pair, u64::TYPE, a, b);
    }
}

/// Operations on floats.
pub(in crate::exec) mod float {
    use super::*;

    macro_rules! float {
        ($b:ty, $c:ty: $($op:ident)*) => {functions! {$(
            $op<T>(T, $b, $c) -> T = |a, b, c| eval::float(Float::$op, T::TYPE, a, b, c);
        )*}};
    }

    float!((), (): Neg Abs Floor Ceil Trunc Round Sqrt Reciprocal ReciprocalSqrt);
    float!(T, (): Add Sub Mul Div);
    float!(T, T: Fma FmaUp);

    /// With no branch: `tie` if the two are equal, `a` if `first < second` or `b` is NaN, else `b`.
    #[inline(always)]
    fn extreme<T: Element>([a, b]: [u64; 2], [first, second]: [u64; 2], tie: u64) -> u64 {
        let number = if T::TYPE == u64::TYPE { Number::F64 } else { Number::F32 };
        let holds = |relation, x, y| eval::compare(relation, number, x, y);
        let takes_a = holds(Relation::Less, first, second) | holds(Relation::Unordered, b, b);
        let [a, b, tie] = [T::wrap(a), T::wrap(b), T::wrap(tie)];
        let unequal = select_unpredictable(takes_a, a, b);
        select_unpredictable(holds(Relation::Equal, first, second), tie, unequal).into()
    }

    #[inline(always)]
    fn on_f32(function: impl Fn(f32) -> f32, bits: u64) -> u64 {
        function(f32::from_bits(bits as u32)).to_bits().into()
    }

    functions! {
        Min<T>(T, T, ()) -> T = |a, b, _| extreme::<T>([a, b], [a, b], a | b);
        Max<T>(T, T, ()) -> T = |a, b, _| extreme::<T>([a, b], [b, a], a & b);
        /// `-a * b + c`
        NegatedFma<T>(T, T, T) -> T = |a, b, c| Fma::<T>::lane(Neg::<T>::lane(a, 0, 0), b, c);
        Exp2(u32, (), ()) -> u32 = |a, _, _| on_f32(math::exp2, a);
        Log2(u32, (), ()) -> u32 = |a, _, _| on_f32(math::log2, a);
        SinTurns(u32, (), ()) -> u32 = |a, _, _| on_f32(math::sin_turns, a);
        CosTurns(u32, (), ()) -> u32 = |a, _, _| on_f32(math::cos_turns, a);
    }
}

/// Conversions between kinds of numbers.
pub(in crate::exec) mod convert {
    use super::*;

    macro_rules! convert {
        ($($name:ident: $from:ident($a:ty) -> $to:ident($out:ty);)*) => {functions! {$(
            $name($a, (), ()) -> $out = |a, _, _| eval::convert(Number::$from, Number::$to, a);
        )*}};
    }

    convert! {
        F16ToF32: F16(u32) -> F32(u32);
        F32ToF16: F32(u32) -> F16(u32);
        F32ToF64: F32(u32) -> F64(u64);
        F64ToF32: F64(u64) -> F32(u32);
        I32ToF32: I32(u32) -> F32(u32);
        U32ToF32: U32(u32) -> F32(u32);
        I32ToF64: I32(u32) -> F64(u64);
        U32ToF64: U32(u32) -> F64(u64);
        F64ToI32: F64(u64) -> I32(u32);
        F64ToU32: F64(u64) -> U32(u32);
    }

    functions! {
        F32ToI32(u32, (), ()) -> u32 = |a, _, _| {
            math::to_i32(f32::from_bits(a as u32)).cast_unsigned().into()
        };
        F32ToU32(u32, (), ()) -> u32 = |a, _, _| math::to_u32(f32::from_bits(a as u32)).into();
    }
}

/// Comparisons, which give all ones where they hold.
pub(in crate::exec) mod compare {
    use super::*;

    macro_rules! compare {
        ($($name:ident: $relation:ident, $number:ident($a:ty);)*) => {functions! {$(
            $name($a, $a, ()) -> u32 = |a, b, _| {
                let holds = eval::compare(Relation::$relation, Number::$number, a, b);
                u32::from(holds).wrapping_neg().into()
            };
        )*}};
    }

    compare! {
        EqualU32: Equal, U32(u32);
        LessU32: Less, U32(u32);
        LessI32: Less, I32(u32);
        EqualU64: Equal, U64(u64);
        LessU64: Less, U64(u64);
        LessI64: Less, I64(u64);
        EqualF32: Equal, F32(u32);
        LessF32: Less, F32(u32);
        LessOrEqualF32: LessOrEqual, F32(u32);
        UnorderedF32: Unordered, F32(u32);
        EqualF64: Equal, F64(u64);
        LessF64: Less, F64(u64);
        LessOrEqualF64: LessOrEqual, F64(u64);
        UnorderedF64: Unordered, F64(u64);
    }
}
