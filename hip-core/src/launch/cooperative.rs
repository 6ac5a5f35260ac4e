//! Grids that must be wholly resident, and launches on several devices at once.

use std::ffi::c_void;

use hip_sys::{
    HostMallocFlags, MultiDeviceLaunchFlags, hipFunctionLaunchParams, hipLaunchParams, hipStream_t,
    hipStreamLegacy,
};

use super::{Arguments, LaunchConfig, LaunchMode};
use crate::backend::{Command, Team};
use crate::error::{Code, Result, fail};
use crate::{Device, Function, Memory, Stream, runtime};

impl Device {
    /// Whether its grids can wait for those of other devices. They count in the host's memory.
    pub(crate) fn joins_teams(self) -> bool {
        self.info().cooperative && (self.info().host_atomics || runtime::devices().count() == 1)
    }
}

impl Function {
    /// Checks that the device holds every block of a launch, each of `threads`, at once.
    #[cold]
    pub(super) fn check_residency(&self, config: &LaunchConfig, threads: u32) -> Result<()> {
        if !self.device().info().cooperative {
            fail!(LaunchFailure, "{:?} has no cooperative launches", self.device());
        }
        let (name, shared) = (self.name(), config.shared_memory);
        let most = self.resident_grid(threads, shared)?;
        let blocks = config.grid.into_iter().fold(1, u32::saturating_mul);
        if blocks > most {
            fail!(
                CooperativeLaunchTooLarge,
                "the device holds {most} blocks of `{name}` with {threads} threads and {shared} \
                 bytes of dynamic shared memory, not a grid of {:?}",
                config.grid
            );
        }
        Ok(())
    }
}

/// One device's part of a launch on several.
#[derive(Clone)]
pub struct DeviceLaunch<'a> {
    stream: Stream,
    function: Function,
    config: LaunchConfig,
    arguments: Arguments<'a>,
}

/// The stream of one part, which the program must have made.
fn own_stream(handle: hipStream_t) -> Result<Stream> {
    if handle.is_null() || handle == hipStreamLegacy {
        fail!(InvalidHandle, "a launch on several devices cannot use the null stream");
    }
    Ok(Stream::from_handle_or(handle, Code::InvalidValue)?.into_owned())
}

/// Copies the parts that C lists. More of them than devices are reported as `excess`.
///
/// # Safety
/// `list` is null or has `count` items.
unsafe fn listed<T>(list: *const T, count: usize, excess: Code) -> Result<Vec<T>> {
    if list.is_null() {
        fail!(InvalidValue, "the list of launches is a null pointer");
    }
    let devices = runtime::get()?.devices.len();
    if count > devices {
        let message = format!("{count} launches are more than the {devices} devices");
        return Err(crate::Error::new(excess, message));
    }
    // SAFETY: the caller vouches for the length.
    Ok((0..count).map(|index| unsafe { list.add(index).read_unaligned() }).collect())
}

impl<'a> DeviceLaunch<'a> {
    /// A launch of `function` on `stream`.
    pub fn new(
        stream: Stream,
        function: Function,
        config: LaunchConfig,
        arguments: Arguments<'a>,
    ) -> Self {
        Self { stream, function, config, arguments }
    }

    /// Reads a list of launches that name one kernel by its host stub.
    ///
    /// # Safety
    /// `list` is null or has `count` items.
    pub unsafe fn from_host_list(
        list: *const hipLaunchParams,
        count: usize,
        mode: LaunchMode,
    ) -> Result<Vec<Self>> {
        // SAFETY: the caller's promise is the same.
        let list = unsafe { listed(list, count, Code::InvalidDevice) }?;
        let read = |part: &hipLaunchParams| {
            let stream = own_stream(part.stream)?;
            let function = Function::from_host(stream.device(), part.func)?;
            if part.func != list[0].func {
                fail!(InvalidValue, "`{}` is not the first device's kernel", function.name());
            }
            let [grid, block] = [part.gridDim, part.blockDim].map(|size| [size.x, size.y, size.z]);
            let config = LaunchConfig::new(grid, block, part.sharedMem).with_mode(mode);
            Ok(Self::new(stream, function, config, raw(part.args)))
        };
        list.iter().map(read).collect()
    }

    /// Reads a list of cooperative launches of modules' kernels.
    ///
    /// # Safety
    /// `list` is null or has `count` items.
    pub unsafe fn from_module_list(
        list: *const hipFunctionLaunchParams,
        count: usize,
    ) -> Result<Vec<Self>> {
        let read = |part: hipFunctionLaunchParams| {
            let (stream, function) =
                (own_stream(part.hStream)?, Function::from_handle(part.function)?);
            let grid = [part.gridDimX, part.gridDimY, part.gridDimZ];
            let block = [part.blockDimX, part.blockDimY, part.blockDimZ];
            let config = LaunchConfig::new(grid, block, part.sharedMemBytes as usize);
            let config = config.with_mode(LaunchMode::Cooperative);
            Ok(Self::new(stream, function, config, raw(part.kernelParams)))
        };
        // SAFETY: the caller's promise is the same.
        unsafe { listed(list, count, Code::InvalidValue) }?.into_iter().map(read).collect()
    }

    /// Launches grids of one shape, each on a device of its own. Cooperative ones can wait for each
    /// other, and rank in this order. If one is refused, none runs.
    ///
    /// The host waits for all the streams before and afterwards, unless `flags` say otherwise.
    ///
    /// # Safety
    /// As for [`Stream::launch`], of each.
    pub unsafe fn launch_all(parts: &[Self], flags: MultiDeviceLaunchFlags) -> Result<()> {
        check_parts(parts, flags)?;
        // SAFETY: the caller's promise is the same.
        let check = |part| unsafe { Self::dispatch(part) };
        let mut dispatches = parts.iter().map(check).collect::<Result<Vec<_>>>()?;
        // It is released once the work that is pending at its drop has retired.
        let mut _counter = None;
        if parts[0].config.mode == LaunchMode::Cooperative {
            let counter = _counter.insert(team_counter(parts)?).as_ptr().addr() as u64;
            let bit = |part: &Self| 1u64.unbounded_shl(part.stream.device().ordinal() as u32);
            let (grids, all) = (parts.len() as u32, parts.iter().map(bit).sum::<u64>());
            for (rank, (part, dispatch)) in (0..).zip(parts.iter().zip(&mut dispatches)) {
                let others = all - bit(part);
                dispatch.manner.team = Some(Team { counter, rank, grids, others });
            }
        }
        let wait_unless = |flag| match flags.contains(flag) {
            true => Ok(()),
            false => parts.iter().try_for_each(|part| part.stream.finish()),
        };
        wait_unless(MultiDeviceLaunchFlags::NO_PRE_SYNC)?;
        for (index, (part, dispatch)) in parts.iter().zip(dispatches).enumerate() {
            // SAFETY: each was checked for its stream.
            unsafe { part.stream.enqueue(&Command::Launch(dispatch)) }
                .inspect_err(|refusal| strand(&parts[..index], refusal))?;
        }
        parts.iter().try_for_each(|part| part.stream.finish_if_blocking())?;
        wait_unless(MultiDeviceLaunchFlags::NO_POST_SYNC)
    }

    /// # Safety
    /// As for [`Stream::launch`].
    unsafe fn dispatch(&self) -> Result<crate::backend::Dispatch<'_>> {
        self.stream.device().check()?;
        self.stream.refuse_in_capture("a launch on several devices")?;
        // SAFETY: the caller's promise is the same.
        unsafe { self.stream.dispatch(&self.function, &self.config, self.arguments) }
    }
}

/// Stops the devices whose cooperative grids have started, and would wait for ever for another.
fn strand(started: &[DeviceLaunch], refusal: &crate::Error) {
    for part in started.iter().filter(|part| part.config.mode == LaunchMode::Cooperative) {
        let message = format!("a grid was waiting for one that was refused: {}", refusal.message());
        part.stream.device().0.driver.stop(crate::Error::new(Code::LaunchFailure, message));
    }
}

fn raw(pointers: *mut *mut c_void) -> Arguments<'static> {
    Arguments::Raw(pointers.cast_const().cast())
}

fn check_parts(parts: &[DeviceLaunch], flags: MultiDeviceLaunchFlags) -> Result<()> {
    let Some(first) = parts.first() else { fail!(InvalidValue, "the list of launches is empty") };
    if !MultiDeviceLaunchFlags::all().contains(flags) {
        fail!(InvalidValue, "{:#x} is not the flags of a launch on several devices", flags.bits());
    }
    for (index, DeviceLaunch { stream, config, .. }) in parts.iter().enumerate() {
        if config.block.contains(&0) {
            fail!(InvalidConfiguration, "launch {index} has empty blocks of {:?}", config.block);
        }
        if parts[..index].iter().any(|other| other.stream.device() == stream.device()) {
            fail!(InvalidDevice, "launch {index} is the second on {:?}", stream.device());
        }
    }
    match parts.iter().find(|part| part.config != first.config) {
        Some(part) => fail!(InvalidValue, "{:?} differs from {:?}", part.config, first.config),
        None => Ok(()),
    }
}

/// A zeroed word that every part's device can count in.
fn team_counter(parts: &[DeviceLaunch]) -> Result<Memory> {
    let mut devices = parts.iter().map(|part| part.stream.device());
    if let Some(device) = devices.find(|device| !device.joins_teams()) {
        fail!(LaunchFailure, "the grids of {device:?} cannot wait for another device's");
    }
    let (device, flags) = (parts[0].stream.device(), HostMallocFlags::UNCACHED);
    let counter = Memory::pinned(device, size_of::<u64>(), flags)?;
    // SAFETY: the memory is new, pinned and aligned.
    unsafe { counter.as_ptr().cast::<u64>().write(0) };
    Ok(counter)
}
