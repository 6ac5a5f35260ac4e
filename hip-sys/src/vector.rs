//! HIP's short vectors, such as `float4`.
//!
//! They have the alignment that C++ and kernels give them, which is more than plain C does: their
//! whole size, but for vectors of three.

macro_rules! vector {
    ($name:ident: [$element:ty; $length:literal], align $align:literal, $($field:ident)*) => {
        #[doc = concat!("A vector of ", $length, " `", stringify!($element), "`.")]
        #[repr(C, align($align))]
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct $name {$(
            #[doc = concat!("The component `", stringify!($field), "`.")]
            pub $field: $element,
        )*}

        static_assertions::assert_eq_size!($name, [$element; $length]);

        // SAFETY: zero is a value of every field.
        unsafe impl bytemuck::Zeroable for $name {}
        // SAFETY: the fields are plain numbers, and the assertion above leaves no room for padding.
        unsafe impl bytemuck::Pod for $name {}

        impl From<[$element; $length]> for $name {
            fn from([$($field),*]: [$element; $length]) -> Self {
                Self { $($field),* }
            }
        }

        impl From<$name> for [$element; $length] {
            fn from(vector: $name) -> Self {
                [$(vector.$field),*]
            }
        }
    };
}

macro_rules! vectors {
    ($($element:ty: $v1:ident $v2:ident $v3:ident $v4:ident, align $a1:tt $a2:tt $a4:tt;)*) => {$(
        vector!($v1: [$element; 1], align $a1, x);
        vector!($v2: [$element; 2], align $a2, x y);
        vector!($v3: [$element; 3], align $a1, x y z);
        vector!($v4: [$element; 4], align $a4, x y z w);
    )*};
}

vectors! {
    i8: char1 char2 char3 char4, align 1 2 4;
    u8: uchar1 uchar2 uchar3 uchar4, align 1 2 4;
    i16: short1 short2 short3 short4, align 2 4 8;
    u16: ushort1 ushort2 ushort3 ushort4, align 2 4 8;
    i32: int1 int2 int3 int4, align 4 8 16;
    u32: uint1 uint2 uint3 uint4, align 4 8 16;
    i64: long1 long2 long3 long4, align 8 16 32;
    u64: ulong1 ulong2 ulong3 ulong4, align 8 16 32;
    i64: longlong1 longlong2 longlong3 longlong4, align 8 16 32;
    u64: ulonglong1 ulonglong2 ulonglong3 ulonglong4, align 8 16 32;
    f32: float1 float2 float3 float4, align 4 8 16;
    f64: double1 double2 double3 double4, align 8 16 32;
}
