//! Advice about managed memory, and its migration.

use std::ffi::{c_int, c_uint, c_void};

use hip::raw::capture::{check_none_strict, check_unsafe_call};
use hip::raw::sys::{
    MemAttachFlags, MemLocationType, MemoryAdvise, hipCpuDeviceId, hipMemLocation,
    hipMemRangeAttribute, hipMemoryAdvise, hipStream_t, hipStreamLegacy,
};
use hip::raw::{self, Code, Location, Result};

use crate::entry::{Streams, invalid, known_flags, null};
use crate::release::since_hip_7;

/// The location that the older calls mean by a device's ordinal.
fn by_ordinal(id: c_int) -> hipMemLocation {
    let type_ = if id == hipCpuDeviceId { MemLocationType::Host } else { MemLocationType::Device };
    hipMemLocation { type_: type_.into(), id }
}

fn advise(
    start: *const c_void,
    size: usize,
    advice: hipMemoryAdvise,
    at: hipMemLocation,
) -> Result<()> {
    since_hip_7(check_unsafe_call)?;
    since_hip_7(check_none_strict)?;
    let advice = advice.try_into()?;
    let anywhere = matches!(advice, MemoryAdvise::SetReadMostly | MemoryAdvise::UnsetReadMostly);
    let location = match Location::for_advice(start, size, at) {
        Err(error) if anywhere && error.code() == Code::InvalidDevice => Location::Host,
        location => location?,
    };
    raw::advise(start, size, advice, location)
}

/// The null stream is that of the device that the memory goes to.
fn prefetch(
    start: *const c_void,
    size: usize,
    to: hipMemLocation,
    stream: hipStream_t,
) -> Result<()> {
    since_hip_7(check_unsafe_call)?;
    match Location::for_prefetch(start, size, to)? {
        to @ Location::Device(device) if stream.is_null() || stream == hipStreamLegacy => {
            device.null_stream()?.prefetch(start, size, to)
        }
        to => Streams::Legacy.get(stream)?.prefetch(start, size, to),
    }
}

/// Stores every attribute that is asked for, or none.
///
/// # Safety
/// Each destination is null or has room for its number of bytes.
unsafe fn query(
    requests: impl IntoIterator<Item = (*mut c_void, usize, hipMemRangeAttribute)>,
    start: *const c_void,
    size: usize,
) -> Result<()> {
    let mut answers = Vec::new();
    for (data, bytes, attribute) in requests {
        if data.is_null() {
            return Err(null("data"));
        }
        answers.push((data, raw::range_attribute(start, size, attribute.try_into()?, bytes)?));
    }
    for (data, words) in answers {
        for (index, word) in words.enumerate() {
            // SAFETY: the words make up the number of bytes that the caller has room for.
            unsafe { data.cast::<i32>().add(index).write_unaligned(word) };
        }
    }
    Ok(())
}

entry! {
    /// Says how a device, or the host, will use a range of managed memory.
    fn hipMemAdvise(start: *const c_void, size: usize, advice: hipMemoryAdvise, device: c_int) {
        advise(start, size, advice, by_ordinal(device))
    }

    /// [`hipMemAdvise`], for a location that may be a NUMA node.
    fn hipMemAdvise_v2(start: *const c_void, size: usize, advice: hipMemoryAdvise, location: hipMemLocation) {
        advise(start, size, advice, location)
    }

    /// Queues the move of a range of managed memory to a device, or to the host.
    fn hipMemPrefetchAsync(start: *const c_void, size: usize, device: c_int, stream: hipStream_t) {
        prefetch(start, size, by_ordinal(device), stream)
    }

    /// [`hipMemPrefetchAsync`], to a location that may be a NUMA node.
    fn hipMemPrefetchAsync_v2(
        start: *const c_void, size: usize, location: hipMemLocation, flags: c_uint, stream: hipStream_t,
    ) {
        known_flags(flags, 0)?;
        prefetch(start, size, location, stream)
    }

    /// Gives an attribute that holds for every page of a range.
    fn hipMemRangeGetAttribute(
        data: *mut c_void, bytes: usize, attribute: hipMemRangeAttribute, start: *const c_void, size: usize,
    ) {
        query([(data, bytes, attribute)], start, size)
    }

    /// [`hipMemRangeGetAttribute`], for several attributes.
    fn hipMemRangeGetAttributes(
        data: *mut *mut c_void, bytes: *mut usize, attributes: *mut hipMemRangeAttribute, count: usize,
        start: *const c_void, size: usize,
    ) {
        if count == 0 || data.is_null() || bytes.is_null() || attributes.is_null() {
            let lists = format!("{attributes:p}, into {data:p} with sizes at {bytes:p}");
            return Err(invalid(format!("cannot read {count} attributes at {lists}")));
        }
        let request = |index| (*data.add(index), *bytes.add(index), *attributes.add(index));
        query((0..count).map(request), start, size)
    }

    /// Declares who will use a managed allocation.
    fn hipStreamAttachMemAsync(stream: hipStream_t, start: *mut c_void, size: usize, flags: c_uint) {
        Streams::Legacy.get(stream)?.attach(start, size, MemAttachFlags::from_bits_retain(flags))
    }
}
