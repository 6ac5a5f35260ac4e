//! Page-locked host memory.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;

use bytemuck::Pod;

use super::{Locate, Place, Shape, Storage, Users, bytes};
use crate::graph::{Keep, Owner};
use crate::raw::sys::HostMallocFlags;
use crate::trace::traced;
use crate::{Device, Result, raw};

/// Host memory that devices reach directly. Copies to and from it run at full speed while the host
/// goes on, and a kernel can take it as a pointer.
///
/// The host reaches it through [`read`](Self::read) and [`write`](Self::write), which first wait
/// for the work that uses it.
///
/// ```
/// let device = hip::Device::open(0)?;
/// let stream = device.stream()?;
/// let (mut pinned, mut buffer) = (device.pinned::<u32>(3)?, stream.zeros(3)?);
///
/// pinned.write()?.copy_from_slice(&[1, 2, 3]);
/// stream.copy(&mut buffer, &pinned)?; // returns at once
/// pinned.write()?.fill(0); // waits for that copy
/// stream.copy(&mut pinned, &buffer)?;
/// assert_eq!(pinned.read()?, [1, 2, 3]);
/// # Ok::<(), hip::Error>(())
/// ```
///
/// The borrow is the guard, so there is none to forget. While the host reads, no work may write:
///
/// ```compile_fail,E0502
/// # let stream = hip::Device::open(0)?.stream()?;
/// # let (mut pinned, buffer) = (stream.device().pinned::<u32>(3)?, stream.zeros(3)?);
/// let values = pinned.read()?;
/// stream.copy(&mut pinned, &buffer)?;
/// println!("{}", values[0]);
/// # Ok::<(), hip::Error>(())
/// ```
///
/// While the host writes, no work may read:
///
/// ```compile_fail,E0502
/// # let stream = hip::Device::open(0)?.stream()?;
/// # let (mut pinned, mut buffer) = (stream.device().pinned::<u32>(3)?, stream.zeros(3)?);
/// let values = pinned.write()?;
/// stream.copy(&mut buffer, &pinned)?;
/// values[0] = 1;
/// # Ok::<(), hip::Error>(())
/// ```
///
/// And a slice cannot outlive the memory:
///
/// ```compile_fail,E0505
/// # let pinned = hip::Device::open(0)?.pinned::<u32>(3)?;
/// let values = pinned.read()?;
/// drop(pinned);
/// println!("{}", values[0]);
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Debug)]
pub struct Pinned<T: Pod> {
    /// Shared with the graphs that captured it.
    memory: Arc<raw::Memory>,
    mapped: usize,
    len: usize,
    users: Users,
    element: PhantomData<T>,
}

impl Device {
    /// Allocates `len` zeros in pinned host memory, which every device can use.
    pub fn pinned<T: Pod>(self, len: usize) -> Result<Pinned<T>> {
        traced("Device::pinned", &[("device", &self.0), ("len", &len)], || {
            let memory = raw::Memory::pinned(self.0, bytes::<T>(len)?, HostMallocFlags::empty())?;
            // SAFETY: the memory is new, is the host's to use, and holds `len` elements.
            unsafe { Pinned::zeroed(memory, len) }
        })
    }

    /// Takes a vector's elements and pins them where they lie, with no copy. After an error the
    /// vector has them still.
    ///
    /// ```
    /// let mut samples = vec![1u32, 2, 3];
    /// let pinned = hip::Device::open(0)?.pin(&mut samples)?;
    /// assert!(samples.is_empty() && pinned.read()? == [1, 2, 3]);
    /// # Ok::<(), hip::Error>(())
    /// ```
    pub fn pin<T: Pod + Send + Sync>(self, elements: &mut Vec<T>) -> Result<Pinned<T>> {
        traced("Device::pin", &[("device", &self.0), ("len", &elements.len())], || {
            let len = elements.len();
            bytes::<T>(len)?;
            let memory = raw::Memory::adopt(self.0, elements)?;
            // SAFETY: the memory is the vector's `len` elements, and the runtime now owns it.
            unsafe { Pinned::over(memory, len) }
        })
    }
}

impl<T: Pod> Pinned<T> {
    /// # Safety
    /// The host can use `memory`, which holds `len` elements, and no work is using it.
    unsafe fn over(memory: raw::Memory, len: usize) -> Result<Self> {
        let mapped = if len == 0 { 0 } else { raw::device_pointer(memory.as_ptr())?.addr() };
        Ok(Self {
            memory: Arc::new(memory),
            mapped,
            len,
            users: Users::default(),
            element: PhantomData,
        })
    }

    /// # Safety
    /// As for [`Pinned::over`], but the elements need not be initialised.
    pub(super) unsafe fn zeroed(memory: raw::Memory, len: usize) -> Result<Self> {
        // SAFETY: the caller vouches for the memory, which is aligned as `elements` says.
        unsafe {
            let pinned = Self::over(memory, len)?;
            pinned.elements().cast::<T>().write_bytes(0, len);
            Ok(pinned)
        }
    }

    /// Where devices reach it.
    pub(super) fn mapped(&self) -> *const c_void {
        std::ptr::with_exposed_provenance(self.mapped)
    }

    /// Waits for the work that uses it, then lends its elements.
    pub fn read(&self) -> Result<&[T]> {
        self.users.wait()?;
        // SAFETY: no work is writing, and new work that writes needs `&mut self`.
        Ok(unsafe { self.elements().as_ref() })
    }

    /// Waits for the work that uses it, then lends its elements to be changed.
    pub fn write(&mut self) -> Result<&mut [T]> {
        self.users.wait()?;
        // SAFETY: no work is using it, and new work needs a borrow of `self`.
        Ok(unsafe { self.elements().as_mut() })
    }

    /// How many elements it holds.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Aligned: a vector is, allocations are to 256 bytes, and `bytes` refuses a `T` that needs more.
    fn elements(&self) -> NonNull<[T]> {
        let first = NonNull::new(self.memory.as_ptr().cast()).unwrap_or(NonNull::dangling());
        NonNull::slice_from_raw_parts(first, self.len)
    }
}

impl<T: Pod> Keep for Pinned<T> {
    fn keep(&self) -> Owner {
        Box::new(self.memory.clone())
    }
}

impl<T: Pod> Locate<T> for Pinned<T> {
    fn place(&self) -> Place<'_> {
        let storage = Storage::Pinned(self.mapped(), &self.users);
        Place { storage, shape: Shape::Linear(self.len) }
    }
}
