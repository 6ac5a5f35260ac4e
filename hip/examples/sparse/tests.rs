//! The example keeps its promise. It is alone in its process, so all the memory is its own.

use anyhow::{Result, ensure};
use hip::{BackendKind, Device};
use libtest_mimic::{Arguments, Trial};

use crate::run;
use crate::usage::MEGABYTE;

fn one_percent_of_the_tiles_is_sampled_in_under_64_mb(device: Device) -> Result<()> {
    let used = run(device)?;
    // The tiles alone are 10.7 MB.
    let is_plausible = |bytes: usize| (10.7..64.0).contains(&(bytes as f64 / MEGABYTE));
    ensure!(is_plausible(used.device), "{used}");
    // The software GPU's memory is the process's, so Linux can tell whether that figure is honest.
    ensure!(device.backend() != BackendKind::Soft || is_plausible(used.peak), "{used}");
    Ok(())
}

pub(crate) fn main() -> Result<()> {
    let device = Device::open(0)?;
    let test = move || Ok(one_percent_of_the_tiles_is_sampled_in_under_64_mb(device)?);
    let trial = Trial::test("one_percent_of_the_tiles_is_sampled_in_under_64_mb", test);
    let trial = trial.with_ignored_flag(!device.has_sparse_arrays());
    libtest_mimic::run(&Arguments::from_args(), vec![trial]).exit()
}
