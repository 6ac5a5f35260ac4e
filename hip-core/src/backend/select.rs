//! Chooses the back end.

use std::fmt;

use super::{Device, rocr};
use crate::config::{Choice, notify};
use crate::error::{Code, Error, Result, fail};

/// What runs the kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BackendKind {
    /// An AMD GPU, through the system's ROCr.
    Rocr,
    /// An NVIDIA GPU, through the CUDA driver.
    Cuda,
    /// The embedded software GPU.
    Soft,
}

impl BackendKind {
    /// In the order that `auto` tries them.
    pub(crate) const ALL: [Self; 3] = [Self::Rocr, Self::Cuda, Self::Soft];

    /// Its value in `HIP_BACKEND`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Rocr => "rocr",
            Self::Cuda => "cuda",
            Self::Soft => "soft",
        }
    }

    /// An error means that the back end is absent. An empty list means that its GPUs are hidden.
    fn open(self) -> Result<Devices> {
        match self {
            Self::Rocr => rocr::open_system(),
            #[cfg(feature = "cuda")]
            Self::Cuda => super::cuda::open(),
            #[cfg(feature = "soft")]
            Self::Soft => {
                let config = &crate::config::CONFIG;
                let (count, memory_mib) = (config.soft_devices, config.soft_memory_mib);
                rocr::open(soft_gpu::api(soft_gpu::Devices { count, memory_mib }))
            }
            #[allow(unreachable_patterns, reason = "it depends on the features")]
            _ => fail!(NoDevice, "this build lacks the `{self}` feature"),
        }
    }
}

impl fmt::Display for BackendKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

type Devices = Vec<Box<dyn Device>>;

/// Opens the back end that `choice` asks for. The list is never empty.
pub(crate) fn open(choice: &Choice) -> Result<(BackendKind, Devices)> {
    choose(choice, BackendKind::open, notify)
}

fn choose<T>(
    choice: &Choice,
    open: impl Fn(BackendKind) -> Result<Vec<T>>,
    mut notify: impl FnMut(&str),
) -> Result<(BackendKind, Vec<T>)> {
    let candidates = match choice {
        Choice::Auto => &BackendKind::ALL[..],
        Choice::Only(kind) => std::slice::from_ref(kind),
        Choice::Unknown(name) => {
            fail!(NoDevice, "HIP_BACKEND is {name:?}, which is not auto, rocr, cuda or soft")
        }
    };
    let mut tried = Vec::new();
    for &kind in candidates {
        match open(kind) {
            Ok(devices) if devices.is_empty() => {
                fail!(NoDevice, "the environment hides every device of the {kind} back end")
            }
            Ok(devices) => {
                if kind == BackendKind::Soft && !tried.is_empty() {
                    notify(&format!("no GPU found, using the software GPU ({})", tried.join("; ")));
                }
                return Ok((kind, devices));
            }
            Err(error) => tried.push(format!("{kind}: {}", error.message())),
        }
    }
    let scope = if *choice == Choice::Auto { "" } else { " for the back end in HIP_BACKEND" };
    Err(Error::new(Code::NoDevice, format!("no device{scope} ({})", tried.join("; "))))
}

#[cfg(test)]
mod tests {
    use BackendKind::{Cuda, Rocr, Soft};

    use super::*;

    /// Chooses on a machine that has these back ends, with this many visible devices each.
    fn on(machine: &[(BackendKind, usize)], choice: Choice) -> (Result<BackendKind>, Vec<String>) {
        let open = |kind| match machine.iter().find(|(present, _)| *present == kind) {
            Some(&(_, devices)) => Ok(vec![(); devices]),
            None => fail!(NoDevice, "absent"),
        };
        let mut lines = Vec::new();
        let chosen = choose(&choice, open, |line| lines.push(line.to_owned()));
        (chosen.map(|(kind, _)| kind), lines)
    }

    #[test]
    fn auto_prefers_rocr_then_cuda_and_says_nothing() {
        assert_eq!(on(&[(Soft, 1), (Cuda, 1), (Rocr, 1)], Choice::Auto), (Ok(Rocr), vec![]));
        assert_eq!(on(&[(Soft, 1), (Cuda, 1)], Choice::Auto), (Ok(Cuda), vec![]));
    }

    #[test]
    fn only_falling_back_to_the_software_gpu_prints_a_line() {
        let line = "no GPU found, using the software GPU (rocr: absent; cuda: absent)";
        assert_eq!(on(&[(Soft, 1)], Choice::Auto), (Ok(Soft), vec![line.into()]));
        assert_eq!(on(&[(Soft, 1)], Choice::Only(Soft)), (Ok(Soft), vec![]));
    }

    #[test]
    fn a_named_back_end_never_falls_back() {
        let error = on(&[(Soft, 1)], Choice::Only(Cuda)).0.unwrap_err();
        assert_eq!(error.code(), Code::NoDevice);
        assert!(error.message().contains("cuda: absent"), "{error}");
        assert!(on(&[(Soft, 1)], Choice::Unknown("rocm".into())).0.is_err());
    }

    #[test]
    fn hiding_devices_causes_no_fallback() {
        assert_eq!(on(&[(Rocr, 0), (Soft, 1)], Choice::Auto).0.unwrap_err().code(), Code::NoDevice);
    }
}
