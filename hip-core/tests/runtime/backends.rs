//! Which back end a process gets, and what its device reports.

use hip_core::sys::DeviceAttribute;
use hip_core::*;

use crate::support::*;

#[test]
fn auto_says_why_exactly_when_it_falls_back_to_the_software_gpu() {
    let printed = alone(&[("HIP_BACKEND", "auto")], || eprintln!("on {}", device().backend()));
    let Some(printed) = printed else { return };
    let notices: Vec<_> = printed.lines().filter(|line| line.starts_with("hip: ")).collect();
    assert_eq!(notices.len(), usize::from(printed.contains("on soft")), "{printed}");
    assert!(notices.iter().all(|line| line.contains("rocr: ") && line.contains("cuda: ")));
}

#[test]
fn a_named_back_end_without_a_device_is_an_error() {
    alone(&[("HIP_BACKEND", "rocr"), ("ROCR_VISIBLE_DEVICES", "-1")], || {
        assert_fails(Device::count(), Code::NoDevice, "rocr");
    });
}

#[test]
fn the_number_of_software_gpus_can_be_set() {
    alone(&[("HIP_BACKEND", "soft"), ("HIP_SOFT_DEVICES", "3")], || {
        assert_eq!(Device::count(), Ok(3));
        assert_fails(Device::get(3), Code::InvalidDevice, "no device 3");
        assert_fails(Device::get(-1), Code::InvalidDevice, "no device -1");
        Device::get(2).unwrap().make_current();
        let current = || Device::current().unwrap().ordinal();
        assert_eq!((current(), std::thread::spawn(current).join().unwrap()), (2, 0));
    });
}

/// The expected values are those of AMD's runtime for a gfx1100.
#[test]
fn the_software_gpu_has_the_properties_of_a_gfx1100() {
    use DeviceAttribute::*;
    alone(&[("HIP_BACKEND", "soft")], || {
        for (attribute, value) in [
            (ComputeCapabilityMajor, 11),
            (WarpSize, 32),
            (MaxThreadsPerBlock, 1024),
            (MaxThreadsPerMultiProcessor, 2048),
            (MaxBlocksPerMultiProcessor, 64),
            (MaxRegistersPerBlock, 196_608),
            (MaxSharedMemoryPerBlock, 65_536),
            (MaxGridDimY, 65_536),
            (MaxTexture2DHeight, 16_384),
            (MaxTexture3DDepth, 8192),
            (MaxTexture1DLinear, i32::MAX),
            (TextureAlignment, 256),
        ] {
            assert_eq!(device().attribute(attribute.into()), Ok(value), "{attribute:?}");
        }
        assert_fails(device().attribute(Luid.into()), Code::InvalidValue, "Luid");
        assert_eq!(device().properties_r0000().gcnArchName, device().properties().gcnArchName);
    });
}
