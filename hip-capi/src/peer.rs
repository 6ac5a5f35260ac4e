//! One device's access to another's memory.

use std::ffi::c_int;

use hip::raw::Device;
use hip::raw::sys::hipDeviceP2PAttr;

use crate::entry::invalid;

entry! {
    /// Tells whether `device` can be given access to `peer`'s memory.
    fn hipDeviceCanAccessPeer(can: *mut c_int, device: c_int, peer: c_int) {
        out!(can).set((device != peer && Device::get(device)?.can_access(Device::get(peer)?)?).into())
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
