//! What a kernel can be given, and the check against what it takes.

use std::any::type_name;

use bytemuck::{NoUninit, Pod};

use crate::graph::{Keep, Owner};
use crate::memory::{Locate, Users};
use crate::{
    Buffer, Device, Global, Grid, Growable, Imported, Kernel, Managed, Pinned, Pitched, Pooled,
    Result, Stream, Surface, Texture, View, ViewMut, Volume,
};

/// One argument of a kernel.
///
/// | The kernel takes | Pass |
/// | --- | --- |
/// | A number, a `bool` or a struct | A value of the same layout that is [`NoUninit`], as every [`Pod`] is |
/// | A pointer | `&` or `&mut` of a [`Buffer`], [`Growable`], [`Imported`], [`Pooled`], [`Pitched`], [`Volume`], [`Global`], [`Pinned`] or [`Managed`]; a [`View`] or a [`ViewMut`], or a reference to one; or a [`Pointer`] |
/// | A `hipTextureObject_t` | `&`[`Texture`] |
/// | A `hipSurfaceObject_t` | `&`[`Surface`] |
///
/// The host's own memory is out of a kernel's reach:
///
/// ```compile_fail,E0277
/// # fn f(stream: hip::Stream, kernel: hip::Kernel, grid: hip::Grid) -> hip::Result<()> {
/// let mut data = vec![1, 2, 3];
/// unsafe { stream.launch(&kernel, grid, (&mut data,)) }
/// # }
/// ```
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `{Self}`",
    note = "pass a value with no padding, or a reference to device or pinned memory, a texture or a surface"
)]
pub trait Argument: Pass {}

#[diagnostic::do_not_recommend]
impl<A: Pass> Argument for A {}

/// A tuple of up to 24 [`Argument`]s: `()`, `(a,)`, `(a, b)` and so on.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of kernel arguments",
    note = "a single argument is written `(a,)`"
)]
pub trait Arguments: Launch {}

/// A bare device address, as a kernel's pointer argument. `Pointer(0)` is null.
///
/// ```
/// # let stream = hip::Device::open(0)?.stream()?;
/// # let module = stream.device().load(include_bytes!("../../kernels/samples.hipfb"))?;
/// let data = stream.upload(&[1, 2])?;
/// let (reverse, grid) = (module.kernel("reverse")?, hip::Grid::new(1, 2).shared_memory(8));
/// // SAFETY: `data` is alive, and each of the two threads touches one element of it.
/// unsafe { stream.launch(&reverse, grid, (hip::Pointer(data.address()),))? };
/// assert_eq!(stream.download(&data)?, [2, 1]);
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointer(pub u64);

/// The private half of [`Argument`].
pub trait Pass {
    /// What the kernel gets.
    fn pass(&self) -> Passed<'_>;

    /// What a graph must keep for that to stay valid.
    fn keep(&self) -> Option<Owner> {
        None
    }

    /// Whether it is an exclusive borrow.
    fn may_write(&self) -> bool {
        false
    }
}

/// The private half of [`Arguments`].
pub trait Launch {
    /// # Safety
    /// As for [`Stream::launch`].
    unsafe fn launch(&self, stream: &Stream, kernel: &Kernel, grid: Grid) -> Result<()>;

    /// Shows each argument to `visit`.
    fn for_each<'a>(&'a self, visit: &mut dyn FnMut(&'a dyn Pass));
}

/// An argument of any type.
pub struct Passed<'a> {
    pub(crate) type_name: &'static str,
    value: Value<'a>,
    /// The one stream that may use it, if there is only one.
    pub(super) owner: Option<&'a Stream>,
}

enum Value<'a> {
    Bytes(&'a [u8]),
    Address { address: u64, device: Option<Device>, users: Option<&'a Users> },
}

impl<'a> Passed<'a> {
    fn address<A>(address: u64, device: Option<Device>, users: Option<&'a Users>) -> Self {
        Self {
            type_name: type_name::<A>(),
            value: Value::Address { address, device, users },
            owner: None,
        }
    }

    fn memory<T, M: Locate<T>>(memory: &'a M) -> Self {
        let storage = memory.place().storage;
        let start = storage.start().expect("an array is not an argument");
        let passed = Self::address::<M>(start.addr() as u64, storage.device(), storage.users());
        Self { owner: storage.owner(), ..passed }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        match &self.value {
            Value::Bytes(bytes) => bytes,
            Value::Address { address, .. } => bytemuck::bytes_of(address),
        }
    }

    pub(crate) fn users(&self) -> Option<&'a Users> {
        if let Value::Address { users, .. } = self.value { users } else { None }
    }
}

impl<T: NoUninit> Pass for T {
    fn pass(&self) -> Passed<'_> {
        Passed {
            type_name: type_name::<T>(),
            value: Value::Bytes(bytemuck::bytes_of(self)),
            owner: None,
        }
    }
}

impl Pass for Pointer {
    fn pass(&self) -> Passed<'_> {
        Passed::address::<Self>(self.0, None, None)
    }
}

impl Pass for &Texture {
    fn pass(&self) -> Passed<'_> {
        Passed::address::<Texture>(self.address(), Some(self.device()), None)
    }

    fn keep(&self) -> Option<Owner> {
        Some(Keep::keep(*self))
    }
}

impl Pass for &Surface {
    fn pass(&self) -> Passed<'_> {
        Passed::address::<Surface>(self.address(), Some(self.device()), None)
    }

    fn keep(&self) -> Option<Owner> {
        Some(Keep::keep(*self))
    }
}

macro_rules! pass_memory {
    (@one $argument:ty => $memory:ty, $may_write:literal) => {
        impl<T: Pod> Pass for $argument {
            fn pass(&self) -> Passed<'_> {
                Passed::memory::<T, $memory>(self)
            }

            fn keep(&self) -> Option<Owner> {
                Some(<$memory as Keep>::keep(self))
            }

            fn may_write(&self) -> bool {
                $may_write
            }
        }
    };
    ($($memory:ident),*) => {$(
        pass_memory!(@one &$memory<T> => $memory<T>, false);
        pass_memory!(@one &mut $memory<T> => $memory<T>, true);
    )*};
}

pass_memory!(Buffer, Pitched, Volume, Growable, Imported, Global, Pinned, Managed);

pass_memory!(@one View<'_, T> => View<T>, false);
pass_memory!(@one &View<'_, T> => View<T>, false);
pass_memory!(@one ViewMut<'_, T> => ViewMut<T>, true);
pass_memory!(@one &ViewMut<'_, T> => ViewMut<T>, false);
pass_memory!(@one &mut ViewMut<'_, T> => ViewMut<T>, true);

// A graph need not keep these: every stream but their own refuses them, and so does a capture.
impl<T: Pod> Pass for &Pooled<T> {
    fn pass(&self) -> Passed<'_> {
        Passed::memory(*self)
    }
}

impl<T: Pod> Pass for &mut Pooled<T> {
    fn pass(&self) -> Passed<'_> {
        Passed::memory(&**self)
    }
}

macro_rules! tuples {
    (@one $($value:ident $type:ident)*) => {
        impl<$($type: Argument),*> Arguments for ($($type,)*) {}

        impl<$($type: Argument),*> Launch for ($($type,)*) {
            unsafe fn launch(&self, stream: &Stream, kernel: &Kernel, grid: Grid) -> Result<()> {
                let ($($value,)*) = self;
                // SAFETY: the caller's promise is the same.
                unsafe { stream.launch_passed(kernel, grid, [$($value.pass()),*]) }
            }

            fn for_each<'a>(&'a self, visit: &mut dyn FnMut(&'a dyn Pass)) {
                let ($($value,)*) = self;
                <[&dyn Pass]>::iter(&[$($value),*]).copied().for_each(visit);
            }
        }
    };
    () => { tuples!(@one); };
    ($value:ident $type:ident $($rest:ident)*) => {
        tuples!(@one $value $type $($rest)*);
        tuples!($($rest)*);
    };
}

tuples!(a A b B c C d D e E f F g G h H i I j J k K l L m M n N o O p P q Q r R s S t T u U v V w W x X);

/// Checks `arguments` against what `kernel` takes, and against the device that will run it.
pub(super) fn check(arguments: &[Passed], kernel: &Kernel, on: Device) -> Result<()> {
    let name = kernel.name();
    for (number, argument) in (1..).zip(arguments) {
        if let Value::Address { address, device: Some(owner), .. } = argument.value
            && owner != on
            && !on.0.may_use(address as usize)
        {
            fail!(InvalidValue, "argument {number} of `{name}` is on {owner:?}, not {on:?}");
        }
    }
    let Some(parameters) = kernel.0.parameters() else { return Ok(()) };
    let (wanted, given) = (parameters.len(), arguments.len());
    if wanted != given {
        fail!(InvalidValue, "`{name}` takes {wanted} arguments, but got {given}");
    }
    for (number, (parameter, argument)) in (1..).zip(parameters.iter().zip(arguments)) {
        let (size, got) = (parameter.size, argument.type_name);
        let is_pointer = matches!(argument.value, Value::Address { .. });
        if (parameter.is_pointer, size) != (is_pointer, argument.bytes().len()) {
            let value = format!("a value of {size} bytes");
            let wanted = if parameter.is_pointer { "a pointer" } else { &value };
            fail!(InvalidValue, "argument {number} of `{name}` is {wanted}, but got `{got}`");
        }
    }
    Ok(())
}
