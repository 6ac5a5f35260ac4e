//! What `hip_ext_rust.h` adds for sparse arrays.

/// Our extension: one mip tail holds every layer of the array.
pub const hipExtArraySparsePropertiesSingleMipTail: u32 = 0x1;

/// A part of [`hipExtArraySparseProperties`]: the shape of a tile.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct hipExtArraySparseProperties_tileExtent {
    /// Texels in a row.
    pub width: u32,
    /// Rows.
    pub height: u32,
    /// Slices.
    pub depth: u32,
}
layout! {
    struct hipExtArraySparseProperties_tileExtent: size 12, align 4;
    width @ 0, height @ 4, depth @ 8,
}

/// Our extension: how a sparse array is cut into tiles.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct hipExtArraySparseProperties {
    /// The shape of a tile.
    pub tileExtent: hipExtArraySparseProperties_tileExtent,
    /// The first level of the mip tail, if there is one.
    pub miptailFirstLevel: u32,
    /// Bytes in a mip tail, or 0 if there is none.
    pub miptailSize: u64,
    /// Zero or [`hipExtArraySparsePropertiesSingleMipTail`].
    pub flags: u32,
    /// Zero.
    pub reserved: [u32; 4],
}
layout! {
    struct hipExtArraySparseProperties: size 48, align 8;
    tileExtent @ 0, miptailFirstLevel @ 12, miptailSize @ 16, flags @ 24, reserved @ 28,
}
