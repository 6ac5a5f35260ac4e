//! Arrays, with one level or with many.

use std::marker::PhantomData;

use super::{Geometry, Texel};
use crate::graph::{Keep, Owner};
use crate::memory::{Locate, Place, Shape, Storage, height};
use crate::raw::sys::ArrayFlags;
use crate::trace::traced;
use crate::{Device, Result, Stream, raw};

/// Texels in a layout of the device's choosing. Kernels reach them through a
/// [`Texture`](crate::Texture) or a [`Surface`](crate::Surface).
///
/// Copies and fills see it as a box of [`Geometry::extent`]:
///
/// ```
/// use hip::{Array, Geometry};
/// # let stream = hip::Device::open(0)?.stream()?;
///
/// let mut lines = Array::zeros(&stream, Geometry::Layered1d { width: 2, layers: 3 })?;
/// stream.copy_box(&mut lines, [0, 0, 1], &[7u8, 8], [0; 3], [2, 1, 1])?;
/// assert_eq!(stream.download(&lines)?, [0, 0, 7, 8, 0, 0]);
/// # Ok::<(), hip::Error>(())
/// ```
///
/// It has no address to give to a kernel:
///
/// ```compile_fail,E0277
/// # fn f(stream: hip::Stream, kernel: hip::Kernel, grid: hip::Grid) -> hip::Result<()> {
/// let array = hip::Array::<f32>::zeros(&stream, [4, 4])?;
/// unsafe { stream.launch(&kernel, grid, (&array,)) }
/// # }
/// ```
#[derive(Debug)]
pub struct Array<T: Texel> {
    pub(super) raw: raw::Array,
    texel: PhantomData<fn() -> T>,
}

impl<T: Texel> Array<T> {
    /// Allocates an array, which `stream`'s later work sees as zeros.
    pub fn zeros(stream: &Stream, geometry: impl Into<Geometry>) -> Result<Self> {
        let mut array = Self::allocate(stream.device(), geometry.into())?;
        stream.fill(&mut array, T::zeroed())?;
        Ok(array)
    }

    /// Allocates an array, which `stream`'s later work sees as a copy of `texels`: row after row,
    /// and then slice after slice, layer after layer, or face after face.
    pub fn from_texels(
        stream: &Stream,
        texels: &[T],
        geometry: impl Into<Geometry>,
    ) -> Result<Self> {
        let mut array = Self::allocate(stream.device(), geometry.into())?;
        stream.copy(&mut array, texels)?;
        Ok(array)
    }

    /// [`Array::from_texels`] in two dimensions, with as many rows of `width` as there are.
    pub fn from_rows(stream: &Stream, texels: &[T], width: usize) -> Result<Self> {
        Self::from_texels(stream, texels, [width, height(texels.len(), width)?])
    }

    fn allocate(device: Device, geometry: Geometry) -> Result<Self> {
        traced("Array::allocate", &[("device", &device), ("geometry", &geometry)], || {
            raw::Array::new(device.0, writable::<T>(geometry)?).map(Self::from_raw)
        })
    }

    /// Copies trust that `raw` holds texels of `T`.
    pub(super) fn from_raw(raw: raw::Array) -> Self {
        Self { raw, texel: PhantomData }
    }

    /// The device that it is on.
    pub fn device(&self) -> Device {
        Device(self.raw.device())
    }

    /// Its shape.
    pub fn geometry(&self) -> Geometry {
        Geometry::of(self.raw.desc())
    }
}

/// Describes an array over which [`Array::surface`] works.
fn writable<T: Texel>(geometry: Geometry) -> Result<raw::ArrayDesc> {
    geometry.desc::<T>().map(|desc| desc.flags(desc.flags | ArrayFlags::SURFACE_LOAD_STORE))
}

impl<T: Texel> Keep for Array<T> {
    fn keep(&self) -> Owner {
        Box::new(self.raw.clone())
    }
}

impl<T: Texel> Locate<T> for Array<T> {
    fn place(&self) -> Place<'_> {
        let shape = match self.raw.desc().size() {
            [width, height, 1] => Shape::Rows([width, height]),
            extent => Shape::Slices(extent),
        };
        Place { storage: Storage::Array(&self.raw), shape }
    }
}

/// An array at several levels of detail. Each level is half the size of the one before, rounded
/// down to no less than 1, and has the same layers and faces.
///
/// ```
/// # let stream = hip::Device::open(0)?.stream()?;
/// let mipmaps = hip::MipmappedArray::<f32>::zeros(&stream, [5, 2], 3)?;
/// let mut middle = mipmaps.level(1)?;
/// assert_eq!(middle.geometry(), [2, 1].into());
/// stream.copy(&mut middle, &[0.25, 0.75])?;
/// assert_eq!(stream.download(&mipmaps.level(1)?)?, [0.25, 0.75]);
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Debug)]
pub struct MipmappedArray<T: Texel> {
    pub(super) raw: raw::MipmappedArray,
    texel: PhantomData<fn() -> T>,
}

impl<T: Texel> MipmappedArray<T> {
    /// Allocates from 1 to [`Geometry::most_levels`] levels, of which the first has `geometry`.
    /// `stream`'s later work sees them as zeros.
    pub fn zeros(stream: &Stream, geometry: impl Into<Geometry>, levels: usize) -> Result<Self> {
        let mipmaps = Self::allocate(stream.device(), geometry.into(), levels, writable::<T>)?;
        (0..levels).try_for_each(|n| stream.fill(&mut mipmaps.level(n)?, T::zeroed()))?;
        Ok(mipmaps)
    }

    /// Allocates a level for each of `levels`, which are ordered as in [`Array::from_texels`].
    /// The first has `geometry`, and `stream`'s later work sees them all.
    pub fn from_levels(
        stream: &Stream,
        levels: &[impl AsRef<[T]>],
        geometry: impl Into<Geometry>,
    ) -> Result<Self> {
        let mipmaps =
            Self::allocate(stream.device(), geometry.into(), levels.len(), writable::<T>)?;
        for (n, texels) in levels.iter().map(AsRef::as_ref).enumerate() {
            let mut level = mipmaps.level(n)?;
            let (geometry, given) = (level.geometry(), texels.len());
            if given != geometry.extent().iter().product() {
                fail!(InvalidValue, "level {n} has {geometry}, but {given} were given");
            }
            stream.copy(&mut level, texels)?;
        }
        Ok(mipmaps)
    }

    /// `describe` gives the first level.
    pub(super) fn allocate(
        device: Device,
        geometry: Geometry,
        levels: usize,
        describe: fn(Geometry) -> Result<raw::ArrayDesc>,
    ) -> Result<Self> {
        traced(
            "MipmappedArray::allocate",
            &[("device", &device), ("geometry", &geometry), ("levels", &levels)],
            || {
                let (desc, most) = (describe(geometry)?, geometry.most_levels());
                if !(1..=most).contains(&levels) {
                    fail!(InvalidValue, "{geometry} have from 1 to {most} levels, not {levels}");
                }
                raw::MipmappedArray::new(device.0, desc.levels(levels as u32)).map(Self::from_raw)
            },
        )
    }

    /// Copies trust that `raw` holds texels of `T`.
    pub(super) fn from_raw(raw: raw::MipmappedArray) -> Self {
        Self { raw, texel: PhantomData }
    }

    /// The device that it is on.
    pub fn device(&self) -> Device {
        Device(self.raw.device())
    }

    /// The shape of level 0.
    pub fn geometry(&self) -> Geometry {
        Geometry::of(self.raw.desc())
    }

    /// How many levels it has.
    pub fn levels(&self) -> usize {
        self.raw.desc().levels as usize
    }

    /// One level, as an array that shares its texels and keeps them alive.
    pub fn level(&self, level: usize) -> Result<Array<T>> {
        if level >= self.levels() {
            fail!(InvalidValue, "there is no level {level} among {}", self.levels());
        }
        self.raw.level(level as u32).map(Array::from_raw)
    }
}
