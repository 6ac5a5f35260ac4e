//! Commands that outlive the call that made them.

use std::sync::Arc;

use super::Prepared;
use crate::backend::{Command, Dispatch, Fill, Manner, Place, Prefetch, Rows, Transfer};
use crate::error::{Result, fail};
use crate::{Arguments, Array, Function, Parameter, TileMapping};

/// A [`Command`] that owns its kernel, its arguments and its arrays.
///
/// Memory is named by address alone, as a kernel's arguments name it. Its release waits for every
/// command that a stream has been given, parked ones included.
#[derive(Clone)]
pub(crate) enum OwnedCommand {
    Launch(OwnedLaunch),
    Copy { to: OwnedPlace, from: OwnedPlace, extent: [usize; 3], on_engine: bool, from_peer: bool },
    Fill(Fill),
    Prefetch(Prefetch),
    MapTiles(Vec<TileMapping>),
    Replay(Arc<Prepared>),
    Upload(Arc<Prepared>),
}

#[derive(Clone)]
pub(crate) struct OwnedLaunch {
    function: Function,
    blocks: [u32; 3],
    block: [u32; 3],
    dynamic_shared: u32,
    stack: u32,
    manner: Manner,
    /// As for [`Arguments::Packed`].
    arguments: Vec<u8>,
}

#[derive(Clone)]
pub(crate) enum OwnedPlace {
    Memory(Rows),
    Array(Array, [usize; 3]),
}

impl OwnedCommand {
    /// # Safety
    /// The command obeys the back ends' contract.
    pub(crate) unsafe fn new(command: &Command) -> Result<Self> {
        Ok(match *command {
            Command::Launch(ref dispatch) => Self::Launch(OwnedLaunch {
                function: dispatch.function.expect("the core launches only functions").clone(),
                blocks: dispatch.blocks,
                block: dispatch.block,
                dynamic_shared: dispatch.dynamic_shared,
                stack: dispatch.stack,
                manner: dispatch.manner,
                // SAFETY: the caller vouches for the arguments.
                arguments: unsafe { pack(dispatch) }?,
            }),
            Command::Copy(Transfer { to, from, extent, on_engine, from_peer }) => {
                Self::Copy { to: to.into(), from: from.into(), extent, on_engine, from_peer }
            }
            Command::Fill(fill) => Self::Fill(fill),
            Command::Prefetch(prefetch) => Self::Prefetch(prefetch),
            Command::MapTiles(list) => Self::MapTiles(list.to_vec()),
            Command::Replay(prepared) => Self::Replay(prepared.clone()),
            Command::Upload(prepared) => Self::Upload(prepared.clone()),
            Command::Record(_) | Command::Wait(_) => unreachable!("markers are parked as marks"),
        })
    }

    /// Lends it to `submit` as the command that it was made from.
    pub(crate) fn lend(&self, submit: impl FnOnce(&Command) -> Result<()>) -> Result<()> {
        submit(&match *self {
            Self::Launch(ref launch) => Command::Launch(Dispatch {
                // SAFETY: the launch has made the kernel ready, so no constructor runs.
                kernel: unsafe { launch.function.kernel() }?,
                function: Some(&launch.function),
                name: launch.function.name(),
                signature: launch.function.signature(),
                blocks: launch.blocks,
                block: launch.block,
                dynamic_shared: launch.dynamic_shared,
                stack: launch.stack,
                services: Default::default(),
                manner: launch.manner,
                arguments: Arguments::Packed(&launch.arguments),
            }),
            Self::Copy { ref to, ref from, extent, on_engine, from_peer } => {
                let (to, from) = (to.lend(), from.lend());
                Command::Copy(Transfer { to, from, extent, on_engine, from_peer })
            }
            Self::Fill(fill) => Command::Fill(fill),
            Self::Prefetch(prefetch) => Command::Prefetch(prefetch),
            Self::MapTiles(ref list) => Command::MapTiles(list),
            Self::Replay(ref prepared) => Command::Replay(prepared),
            Self::Upload(ref prepared) => Command::Upload(prepared),
        })
    }
}

/// The values of a launch's arguments, each at its offset.
///
/// # Safety
/// Each argument pointer is valid for its parameter.
pub(crate) unsafe fn pack(dispatch: &Dispatch) -> Result<Vec<u8>> {
    let pointers = match dispatch.arguments {
        Arguments::Packed(bytes) => return Ok(bytes.to_vec()),
        Arguments::Pointers([]) => return Ok(Vec::new()),
        Arguments::Raw(pointers) if pointers.is_null() => return Ok(Vec::new()),
        Arguments::Pointers(pointers) => pointers.as_ptr(),
        Arguments::Raw(pointers) => pointers,
    };
    let described = dispatch.signature.map(|signature| signature.parameters().to_vec());
    let Some(parameters) = described.or_else(|| dispatch.kernel.parameters()) else {
        let name = dispatch.name;
        fail!(NotSupported, "keeping the arguments of `{name}` for later needs CUDA 12.4");
    };
    if let Arguments::Pointers(given) = dispatch.arguments
        && given.len() != parameters.len()
    {
        let (name, wanted) = (dispatch.name, parameters.len());
        fail!(InvalidValue, "`{name}` takes {wanted} arguments, but got {}", given.len());
    }
    let end = parameters.iter().map(|parameter| parameter.offset + parameter.size).max();
    let mut bytes = vec![0; end.unwrap_or(0)];
    for (index, Parameter { offset, size, .. }) in parameters.into_iter().enumerate() {
        // SAFETY: there is a pointer for each parameter, to a value of its size.
        unsafe { bytes[offset..].as_mut_ptr().copy_from((*pointers.add(index)).cast(), size) };
    }
    Ok(bytes)
}

impl From<Place<'_>> for OwnedPlace {
    fn from(place: Place) -> Self {
        match place {
            Place::Memory(rows) => Self::Memory(rows),
            Place::Array(array, origin) => Self::Array(array.clone(), origin),
        }
    }
}

impl OwnedPlace {
    fn lend(&self) -> Place<'_> {
        match *self {
            Self::Memory(rows) => Place::Memory(rows),
            Self::Array(ref array, origin) => Place::Array(array, origin),
        }
    }
}
