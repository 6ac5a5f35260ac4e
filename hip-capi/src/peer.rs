//! One device's access to another's memory.

use std::ffi::{c_int, c_uint};

use hip::raw::sys::{hipCtx_t, hipDeviceP2PAttr};
use hip::raw::{Code, Device, Result};

use crate::entry::{invalid, known_flags};

/// AMD's context calls never fail, so a program may pass them anything, and in any order.
fn with_context(peer: hipCtx_t, change: fn(Device, Device) -> Result<()>) -> Result<()> {
    let device = Device::current()?;
    let Ok(peer) = Device::from_context(peer) else { return Ok(()) };
    change(device, peer).or_else(|error| match error.code() {
        Code::InvalidDevice | Code::PeerAccessAlreadyEnabled | Code::PeerAccessNotEnabled => Ok(()),
        _ => Err(error),
    })
}

entry! {
    /// Tells whether `device` can be given access to `peer`'s memory.
    fn hipDeviceCanAccessPeer(can: *mut c_int, device: c_int, peer: c_int) {
        out!(can).set((device != peer && Device::get(device)?.can_access(Device::get(peer)?)?).into())
    }

    /// Lets the current device's kernels use `peer`'s allocations, present and future.
    fn hipDeviceEnablePeerAccess(peer: c_int, flags: c_uint) {
        known_flags(flags, 0)?;
        Device::current()?.enable_peer_access(Device::get(peer)?)
    }

    /// Ends the current device's access to `peer`'s allocations.
    fn hipDeviceDisablePeerAccess(peer: c_int) {
        Device::current()?.disable_peer_access(Device::get(peer)?)
    }

    /// [`hipDeviceEnablePeerAccess`], if there is anything to enable.
    fn hipCtxEnablePeerAccess(peer: hipCtx_t, _flags: c_uint) {
        with_context(peer, Device::enable_peer_access)
    }

    /// [`hipDeviceDisablePeerAccess`], if there is anything to disable.
    fn hipCtxDisablePeerAccess(peer: hipCtx_t) {
        with_context(peer, Device::disable_peer_access)
    }

    /// Gives one attribute of the link between two devices.
    fn hipDeviceGetP2PAttribute(value: *mut c_int, attribute: hipDeviceP2PAttr, from: c_int, to: c_int) {
        out!(value).set(Device::get(from)?.peer_attribute(Device::get(to)?, attribute)?)
    }

    /// Gives the kind of link between two devices, and how many hops it has.
    fn hipExtGetLinkTypeAndHopCount(from: c_int, to: c_int, kind: *mut u32, hops: *mut u32) {
        let (kind, hops) = (out!(kind), out!(hops));
        if from == to || from < 0 || to < 0 {
            return Err(invalid(format!("{from} and {to} are not two devices")));
        }
        let link = Device::get(from)?.link_type_and_hops(Device::get(to)?)?;
        kind.set(link.0)?;
        hops.set(link.1)
    }
}
