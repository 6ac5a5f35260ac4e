//! `cargo xtask bench`: the project's performance targets, each measured in one run.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result, ensure};

use crate::pack::Pack;
use crate::process::{Run, find_program};
use crate::programs::library_path;

/// The programs under `tests/programs` that are measured.
pub const PROGRAMS: [&str; 5] = ["graphs", "kernels", "load/scaling", "overheads", "warp"];

/// The size of each of the four large buffers of `overheads`.
const BUFFER_MIB: u32 = 64;

/// What a program printed, and the most memory that it held.
struct Measurement {
    /// The numbers on each line, by the line's first word.
    lines: BTreeMap<String, Vec<f64>>,
    peak_bytes: f64,
}

impl Measurement {
    fn get(&self, line: &str, column: usize) -> Result<f64> {
        let value = self.lines.get(line).and_then(|numbers| numbers.get(column));
        value.copied().with_context(|| format!("the program printed no figure for {line}"))
    }

    /// One line's figure over another's.
    fn ratio(&self, line: &str, other: &str) -> Result<f64> {
        Ok(self.get(line, 0)? / self.get(other, 0)?)
    }

    /// For `graphs`: the host's cost of a replay over that of single launches, and the time to build
    /// the large graph over the small one's.
    fn graph_ratios(&self) -> Result<[String; 2]> {
        let replay = self.ratio("replay_host", "launches_host")?;
        Ok([format!("{replay:.4}x"), format!("{:.1}x", self.ratio("build_100000", "build_10000")?)])
    }

    /// For `load/scaling`: the line of `group` whose second column is highest against its first.
    fn steepest(&self, group: &str) -> Result<String> {
        let lines = self.lines.keys().filter_map(|line| Some((line, line.strip_prefix(group)?)));
        let ratios = lines.map(|(line, name)| Ok((self.get(line, 1)? / self.get(line, 0)?, name)));
        let ratios = ratios.collect::<Result<Vec<_>>>()?;
        let steepest = ratios.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
        let (ratio, name) = steepest.with_context(|| format!("no line starts with {group}"))?;
        Ok(format!("at most {ratio:.2}x (`{name}`)"))
    }

    /// The geometric mean, over its lines, of its first column over `baseline`'s `column`.
    fn mean_ratio(&self, baseline: &Self, column: usize) -> Result<f64> {
        ensure!(!self.lines.is_empty(), "the program printed no figures");
        let ratios =
            self.lines.keys().map(|line| Ok(self.get(line, 0)? / baseline.get(line, column)?));
        let logarithms = ratios.map(|ratio: Result<f64>| ratio.map(f64::ln));
        Ok((logarithms.sum::<Result<f64>>()? / self.lines.len() as f64).exp())
    }
}

/// Runs the benchmarks and prints the table. The NVIDIA rows need its GPU and `nvcc`.
pub fn run(pack: &Pack) -> Result<()> {
    let hip = |backend, program, arguments: &[&str]| {
        let mut command = Command::new(pack.path("programs").join(program));
        command.env("HIP_BACKEND", backend).env("LD_LIBRARY_PATH", library_path(&pack.path("lib")));
        measure(&format!("{program}, HIP_BACKEND={backend}"), command.args(arguments))
    };
    let sizes = ["2000", &BUFFER_MIB.to_string()];

    let kernels = hip("soft", "kernels", &["medium"])?;
    let soft_kernels = format!("{:.2}x", kernels.mean_ratio(&kernels, 1)?);
    let buffers = f64::from(4 * (BUFFER_MIB << 20));
    let memory =
        format!("{:.1} MB more", (hip("soft", "overheads", &sizes)?.peak_bytes - buffers) / 1e6);

    let [soft_replay, soft_build] = hip("soft", "graphs", &[])?.graph_ratios()?;

    let scaling = hip("soft", "load/scaling", &["1000"])?;
    let (allocations, streams) = (scaling.steepest("allocations/")?, scaling.steepest("streams/")?);

    let missing = || "not measured: needs an NVIDIA GPU and nvcc".to_owned();
    let mut gpu = "NVIDIA GPU".to_owned();
    let (mut gpu_kernels, mut warp, mut launch) = (missing(), missing(), missing());
    let (mut replay, mut build, mut cuda_replay) = (missing(), missing(), missing());
    if let (Some(name), Some(nvcc)) = (nvidia_gpu(), find_program(&["nvcc"])) {
        let cuda = |program, arguments: &[&str]| {
            let binary = pack.path("cuda").join(program);
            compile_cuda(&nvcc, &binary)?;
            measure(&format!("{program}, built by nvcc"), Command::new(binary).args(arguments))
        };
        gpu = name;
        let compare = |program, size| -> Result<String> {
            let ratio = hip("cuda", program, &[size])?.mean_ratio(&cuda(program, &[size])?, 0)?;
            Ok(format!("{ratio:.2}x"))
        };
        gpu_kernels = compare("kernels", "large")?;
        warp = compare("warp", "4096")?;
        let ours = hip("cuda", "overheads", &sizes)?.get("launch", 0)?;
        launch = format!("{:.2}x", ours / cuda("overheads", &sizes)?.get("launch", 0)?);
        let (ours, theirs) = (hip("cuda", "graphs", &[])?, cuda("graphs", &[])?);
        [replay, build] = ours.graph_ratios()?;
        let against = |line| anyhow::Ok(ours.get(line, 0)? / theirs.get(line, 0)?);
        let (host, total) = (against("replay_host")?, against("replay_total")?);
        cuda_replay = format!("{host:.2}x on the host, {total:.2}x in all");
    }

    println!(
        "\n| Work | Against | Target | Measured |\n\
         | --- | --- | --- | --- |\n\
         | `kernels medium`, software GPU | its own host loops | geometric mean at most 5x | {soft_kernels} |\n\
         | `kernels large`, {gpu} | nvcc's build | geometric mean at most 2x | {gpu_kernels} |\n\
         | `warp 4096`, {gpu} | nvcc's build | at most 1.3x | {warp} |\n\
         | `overheads`, `launch`, {gpu} | the CUDA runtime | at most 1.15x | {launch} |\n\
         | `graphs`, `replay_host`, software GPU | `launches_host` | at most a third | {soft_replay} |\n\
         | `graphs`, `replay_host`, {gpu} | `launches_host` | at most a third | {replay} |\n\
         | `graphs`, replay, {gpu} | the CUDA runtime | at most 1.1x | {cuda_replay} |\n\
         | `graphs`, `build_100000`, software GPU | `build_10000` | about 10x | {soft_build} |\n\
         | `graphs`, `build_100000`, {gpu} | `build_10000` | about 10x | {build} |\n\
         | `load/scaling`, 100,000 allocations, software GPU | 10,000 | flat | {allocations} |\n\
         | `load/scaling`, 10,000 streams, software GPU | 1,000 | flat | {streams} |\n\
         | `overheads`, software GPU | its own buffers | peak memory at most 50 MB more | {memory} |\n\n\
         The software GPU had {} cores; the host loops use one.",
        std::thread::available_parallelism()?
    );
    Ok(())
}

/// The name of the first NVIDIA GPU, if there is one.
pub fn nvidia_gpu() -> Option<String> {
    let names =
        Command::new("nvidia-smi").args(["--query-gpu=name", "--format=csv,noheader"]).read();
    Some(names.ok()?.lines().next()?.to_owned())
}

/// Builds `binary` from the `.cu` file beside it, for this machine's GPU.
pub fn compile_cuda(nvcc: &Path, binary: &Path) -> Result<()> {
    let flags = ["-O3", "-std=c++17", "-arch=native", "-o"];
    Command::new(nvcc).args(flags).arg(binary).arg(binary.with_extension("cu")).read().map(drop)
}

fn measure(title: &str, command: &mut Command) -> Result<Measurement> {
    println!("\n{title}");

    let mut child = command.stdout(Stdio::piped()).spawn().with_context(|| title.to_owned())?;
    let mut output = String::new();
    child.stdout.take().context("its output is piped")?.read_to_string(&mut output)?;
    print!("{output}");

    let mut status = 0;
    // SAFETY: `rusage` is plain integers, and `wait4` writes only to the two locals.
    let (reaped, usage) = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        (libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage), usage)
    };
    ensure!(reaped >= 0, io::Error::last_os_error());
    ensure!(status == 0, "{title} failed ({})", ExitStatus::from_raw(status));
    Ok(Measurement { lines: figures(&output), peak_bytes: usage.ru_maxrss as f64 * 1024.0 })
}

fn figures(output: &str) -> BTreeMap<String, Vec<f64>> {
    let line = |line: &str| {
        let mut words = line.split_whitespace();
        Some((words.next()?.to_owned(), words.map_while(|word| word.parse().ok()).collect()))
    };
    output.lines().filter_map(line).collect()
}

#[test]
fn ratios_are_averaged_geometrically() {
    let kernels = Measurement { lines: figures("a 2.0 1.0 ok\nb 16.0 2.0 ok\n"), peak_bytes: 0.0 };
    assert!((kernels.mean_ratio(&kernels, 1).unwrap() - 4.0).abs() < 1e-12);
}
