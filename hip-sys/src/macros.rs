//! The shapes that C declarations take in Rust.

/// Pins a struct's or a union's layout at compile time, and makes its `Default` all zeroes.
macro_rules! layout {
    (union $name:ident: $($layout:tt)*) => {
        layout!(struct $name: $($layout)*);

        impl core::fmt::Debug for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
    (struct $name:ident: size $size:expr, align $align:expr; $($field:ident @ $offset:expr,)*) => {
        static_assertions::const_assert_eq!(size_of::<$name>(), $size);
        static_assertions::const_assert_eq!(align_of::<$name>(), $align);
        $(static_assertions::const_assert_eq!(core::mem::offset_of!($name, $field), $offset);)*

        impl Default for $name {
            fn default() -> Self {
                // SAFETY: C records hold only numbers, raw pointers and optional functions.
                unsafe { core::mem::zeroed() }
            }
        }
    };
}

/// A struct that C declares and never defines, so only pointers to it exist.
macro_rules! opaque {
    ($(#[$meta:meta])* $name:ident) => {
        $(#[$meta])*
        #[repr(C)]
        #[derive(Debug)]
        pub struct $name {
            _data: [u8; 0],
            _marker: core::marker::PhantomData<(*mut u8, core::marker::PhantomPinned)>,
        }
    };
}

/// A set of flags with the layout of C's `unsigned int`.
macro_rules! flags {
    ($($(#[$meta:meta])* $name:ident { $($flag:ident = $value:expr,)* })*) => {
        bitflags::bitflags! {$(
            $(#[$meta])*
            #[repr(transparent)]
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct $name: u32 {$(
                #[doc = concat!("`", stringify!($value), "`")]
                const $flag = $value;
            )*}
        )*}
    };
}

/// A C enum: a newtype that holds any integer, and a Rust type that holds only the known values.
///
/// `also` lists second names for values, and those that only count or bound the others.
macro_rules! c_enum {
    (
        $(#[$meta:meta])*
        $name:ident => $shape:ident $rust:ident { $($variant:ident: $constant:ident = $value:literal,)* }
        $(also { $($other:ident = $other_value:literal,)* })?
    ) => {
        $(#[$meta])*
        ///
        #[doc = concat!("C may pass any integer; [`", stringify!($rust), "`] is the checked form.")]
        #[repr(transparent)]
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub u32);

        impl $name {
            $(pub const $constant: Self = Self($value);)*
            $($(pub const $other: Self = Self($other_value);)*)?

            /// The value's name in C, if it has one.
            pub const fn name(self) -> Option<&'static core::ffi::CStr> {
                match self.0 {
                    $($value => Some(c_name!($constant)),)*
                    _ => None,
                }
            }
        }

        impl core::fmt::Debug for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                match self.name() {
                    Some(name) => f.write_str(&name.to_string_lossy()),
                    None => f.debug_tuple(stringify!($name)).field(&self.0).finish(),
                }
            }
        }

        checked_form!($(#[$meta])* $shape $rust: $name { $($variant: $constant = $value,)* });
    };
}

macro_rules! checked_form {
    ($(#[$meta:meta])* enum $rust:ident: $name:ident { $($variant:ident: $constant:ident = $value:literal,)* }) => {
        $(#[$meta])*
        #[repr(u32)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, num_enum::TryFromPrimitive)]
        #[non_exhaustive]
        pub enum $rust {$(
            #[doc = concat!("`", stringify!($constant), "`")]
            $variant = $value,
        )*}

        impl $rust {
            /// The value's name in C.
            pub const fn name(self) -> &'static core::ffi::CStr {
                $name(self as u32).name().expect("every variant has a constant")
            }
        }

        conversions!($rust: $name, |raw| Self::try_from(raw).ok(), |known| known as u32);
    };
    ($(#[$meta:meta])* flags $rust:ident: $name:ident { $($flag:ident: $constant:ident = $value:literal,)* }) => {
        flags!($(#[$meta])* $rust { $($flag = $value,)* });
        conversions!($rust: $name, |raw| Self::from_bits(raw), |known| known.bits());
    };
}

macro_rules! conversions {
    ($rust:ident: $name:ident, |$raw:ident| $check:expr, |$known:ident| $number:expr) => {
        impl TryFrom<$name> for $rust {
            type Error = $crate::UnknownValue;

            fn try_from($name($raw): $name) -> Result<Self, $crate::UnknownValue> {
                $check.ok_or($crate::UnknownValue { type_name: stringify!($name), value: $raw })
            }
        }

        impl From<$rust> for $name {
            fn from($known: $rust) -> Self {
                Self($number)
            }
        }
    };
}

macro_rules! c_name {
    ($name:ident) => {
        const { $crate::macros::c_string(concat!(stringify!($name), "\0")) }
    };
}

pub(crate) const fn c_string(text: &str) -> &core::ffi::CStr {
    match core::ffi::CStr::from_bytes_with_nul(text.as_bytes()) {
        Ok(text) => text,
        Err(_) => panic!("a C string ends at its only NUL"),
    }
}
