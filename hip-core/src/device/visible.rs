//! `HIP_VISIBLE_DEVICES`: which devices show, and in which order.

use crate::config::{CONFIG, notify};
use crate::error::{Result, fail};
use crate::{BackendKind, backend};

type Devices = Vec<Box<dyn backend::Device>>;

/// The devices that the environment shows. The list is never empty.
pub(crate) fn select(backend: BackendKind, devices: Devices) -> Result<Devices> {
    let (name, list) = match (&CONFIG.visible_devices, &CONFIG.cuda_visible_devices) {
        (Some(list), _) => ("HIP_VISIBLE_DEVICES", list),
        // The CUDA driver has applied its own variable already.
        (None, Some(list)) if backend != BackendKind::Cuda => ("CUDA_VISIBLE_DEVICES", list),
        _ => return Ok(devices),
    };
    let uuids: Vec<_> = devices.iter().map(|device| device.info().uuid).collect();
    let (shown, complaint) = parse(list, &uuids);
    if let Some(complaint) = complaint {
        notify(&format!("{name}={list:?} ends early: {complaint}"));
    }
    if shown.is_empty() {
        let count = devices.len();
        fail!(NoDevice, "{name}={list:?} names none of the {backend} back end's {count} devices");
    }
    let mut devices: Vec<_> = devices.into_iter().map(Some).collect();
    Ok(shown.into_iter().filter_map(|index| devices[index].take()).collect())
}

/// The indices that `list` names, and what is wrong with the entry that ended it, if anything.
fn parse(list: &str, uuids: &[[u8; 16]]) -> (Vec<usize>, Option<String>) {
    let is_padding = |c: char| c.is_whitespace() || c == '"' || c == '\'';
    let list = list.trim_end_matches(|c| c == ',' || is_padding(c));
    let mut shown = Vec::new();
    for entry in list.split_terminator(',') {
        match find(entry.trim_matches(is_padding), uuids) {
            Ok(Some(index)) if shown.contains(&index) => {}
            Ok(Some(index)) => shown.push(index),
            Ok(None) => break,
            Err(complaint) => return (shown, Some(complaint)),
        }
    }
    (shown, None)
}

/// The device that an entry names, if there is one.
fn find(entry: &str, uuids: &[[u8; 16]]) -> Result<Option<usize>, String> {
    if let Ok(ordinal) = entry.parse::<isize>() {
        return Ok(usize::try_from(ordinal).ok().filter(|&index| index < uuids.len()));
    }
    let digits = entry.to_ascii_lowercase().strip_prefix("gpu-").map(|rest| rest.replace('-', ""));
    let Some(digits) = digits.filter(|it| u128::from_str_radix(it, 16).is_ok()) else {
        return Err(format!("{entry:?} is neither an ordinal nor a UUID"));
    };
    let mut matches = (0..uuids.len()).filter(|&index| spelt(uuids[index]).starts_with(&digits));
    match (matches.next(), matches.next()) {
        (first, None) => Ok(first),
        _ => Err(format!("more than one device's UUID starts with {entry:?}")),
    }
}

/// A UUID's digits as tools print them. ROCr's is those digits already.
fn spelt(uuid: [u8; 16]) -> String {
    if uuid.iter().all(u8::is_ascii_hexdigit) {
        String::from_utf8_lossy(&uuid).to_ascii_lowercase()
    } else {
        format!("{:032x}", u128::from_be_bytes(uuid))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NVIDIA: [u8; 16] = 0x0932f937_d72c_4106_c12f_20bd9faed9f6_u128.to_be_bytes();
    const UUIDS: [[u8; 16]; 3] = [*b"634d90e7fa97fed0", *b"63aa000000000001", NVIDIA];

    #[test]
    fn a_list_is_read_as_people_type_it() {
        for (list, shown) in [
            ("1,0", &[1, 0][..]),
            (" 0, 1", &[0, 1]),
            ("2,", &[2]),
            ("'0',\"2\" ,", &[0, 2]),
            ("1,1,0", &[1, 0]),
            ("GPU-634d90e7fa97fed0", &[0]),
            ("gpu-63AA,0", &[1, 0]),
            ("GPU-0932f937-d72c-4106-c12f-20bd9faed9f6", &[2]),
            ("0,3,1", &[0]),
            ("1,-1,0", &[1]),
            ("0,GPU-ffff,1", &[0]),
            ("-1", &[]),
            ("", &[]),
        ] {
            assert_eq!(parse(list, &UUIDS), (shown.to_vec(), None), "{list:?}");
        }
    }

    #[test]
    fn an_unreadable_entry_ends_the_list_and_is_named() {
        for entry in ["all", "0 1", "0;1", "", "GPU-", "GPU-63"] {
            let (shown, complaint) = parse(&format!("2,{entry},0"), &UUIDS);
            assert_eq!(shown, [2]);
            assert!(complaint.unwrap().contains(&format!("{entry:?}")));
        }
    }
}
