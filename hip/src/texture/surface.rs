//! Surfaces.

use std::fmt;
use std::sync::Arc;

use super::{Array, Texel};
use crate::graph::{Keep, Owner};
use crate::trace::traced;
use crate::{Device, Result, raw};

/// What a kernel reads and writes an [`Array`] through, with `surf2Dwrite` and its kin. It keeps
/// the array alive. As in C++, a kernel gives x in bytes.
///
/// ```
/// use hip::{Array, Grid};
/// # let stream = hip::Device::open(0)?.stream()?;
/// # let module = stream.device().load(include_bytes!("../../kernels/textures.hipfb"))?;
///
/// let heights = Array::from_rows(&stream, &[1.0f32, 2.0, 3.0, 4.0], 2)?;
/// let surface = heights.surface()?;
/// let add = module.kernel("add_to_surface")?;
/// // SAFETY: each thread reads and writes one texel of a two-dimensional array of floats.
/// unsafe { stream.launch(&add, Grid::new([1, 1], [2, 2]), (&surface, 0.5f32))? };
/// assert_eq!(stream.download(&heights)?, [1.5, 2.5, 3.5, 4.5]);
/// # Ok::<(), hip::Error>(())
/// ```
pub struct Surface(Arc<raw::Surface>);

impl<T: Texel> Array<T> {
    /// Makes a surface over it.
    pub fn surface(&self) -> Result<Surface> {
        traced("Array::surface", &[("array", &self.raw)], || {
            raw::Surface::new(&self.raw).map(Arc::new).map(Surface)
        })
    }
}

impl Surface {
    /// The device that it is on.
    pub fn device(&self) -> Device {
        Device(self.0.device())
    }

    /// Its `hipSurfaceObject_t`, for a field of a kernel's argument.
    pub fn address(&self) -> u64 {
        self.0.as_ptr().addr() as u64
    }
}

impl Keep for Surface {
    fn keep(&self) -> Owner {
        Box::new(self.0.clone())
    }
}

impl fmt::Debug for Surface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Surface at {:#x} on {:?}", self.address(), self.device())
    }
}
