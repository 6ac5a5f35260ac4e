//! `cargo xtask bench`: the project's performance targets, each measured beside its peer.

mod figures;
mod table;

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::dist::SOFT_ROCR;
use crate::pack::Pack;
use crate::process::{Run, find_program};
use crate::programs::library_path;
use crate::{amd_runtime, workspace};
use figures::{Figures, in_turn, once};
use table::{Target, heading, mean, row};

/// The programs under `tests/programs` that are measured.
pub const PROGRAMS: [&str; 8] =
    ["bench/trivial", WORKLOADS, "graphs", "kernels", "load/scaling", "overheads", RANDOM, "warp"];

const WORKLOADS: &str = "bench/workloads";
/// A pack has it only if rocRAND was unpacked.
const RANDOM: &str = "slow/bench/random";

/// Runs the benchmarks, and prints a table for each part whose name contains one of `filters`.
pub fn run(pack: &Pack, filters: &[String]) -> Result<()> {
    type Part = fn(&Pack) -> Result<()>;
    let parts: [(&str, Part); 4] = [
        ("rocr", against_amd),
        ("soft", software_gpu),
        ("scaling", scaling),
        ("cuda", against_cuda),
    ];
    for (name, part) in parts {
        if filters.is_empty() || filters.iter().any(|filter| name.contains(filter)) {
            part(pack)?;
        }
    }
    Ok(())
}

fn ours(pack: &Pack, backend: &str, program: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(pack.path("programs").join(program));
    command.env("HIP_BACKEND", backend).env("LD_LIBRARY_PATH", library_path(&pack.path("lib")));
    command.args(arguments);
    command
}

fn has(pack: &Pack, program: &str) -> bool {
    pack.path("programs").join(program).exists()
}

/// Prints each line beside the peer's line of that name, and returns the ratios of their times.
fn compare([ours, peer]: &[Figures; 2], target: impl Fn(&str) -> Target) -> Result<Vec<f64>> {
    let line = |line: &figures::Line| {
        let both = [line.numbers[0], peer.get(&line.name, 0)?];
        Ok(row(&line.name, &line.unit, both, target(&line.name)))
    };
    ours.0.iter().map(line).collect()
}

/// Prints each line's first number beside its second, and returns the ratios.
fn columns(figures: &Figures, target: Target) -> Result<Vec<f64>> {
    let line = |line: &figures::Line| {
        Ok(row(&line.name, &line.unit, [line.numbers[0], figures.get(&line.name, 1)?], target))
    };
    figures.0.iter().map(line).collect()
}

fn against_amd(pack: &Pack) -> Result<()> {
    if !amd_runtime::is_unpacked() {
        println!("\nThe ROCr path is not measured: it needs `cargo xtask sdk --with-amd-runtime`.");
        return Ok(());
    }
    let (lib, copy) = (pack.path("lib"), workspace::target("bench-on-amd/overheads"));
    let agent = lib.join(SOFT_ROCR).with_file_name("");
    let mut own = ours(pack, "rocr", "overheads", &[]);
    own.env("LD_LIBRARY_PATH", std::env::join_paths([&lib, &agent])?);
    amd_runtime::adopt(&pack.path("programs/overheads"), &copy)?;
    let mut amd = Command::new("env");
    amd.args(amd_runtime::variables(&agent)).arg(copy);

    heading("The ROCr path, on the software GPU", "This runtime", "AMD's");
    let target = |line: &str| match line {
        "launch_caller_cpu" | "malloc_free_4KiB" => Target::Faster(3.0),
        "first_result" | "malloc_free_16MiB" => Target::Faster(10.0),
        _ => Target::NoSlower,
    };
    compare(&in_turn([own, amd])?, target).map(drop)
}

fn software_gpu(pack: &Pack) -> Result<()> {
    let run = |program, arguments: &[&str]| {
        in_turn([ours(pack, "soft", program, arguments)]).map(|[figures]| figures)
    };
    let cores = std::thread::available_parallelism()?;
    heading(&format!("Kernels on the software GPU, with {cores} cores"), "Kernel", "Host loop");
    mean(&columns(&run("kernels", &["medium"])?, Target::AtMost(3.0))?, 1.0);
    for program in [WORKLOADS, RANDOM].into_iter().filter(|program| has(pack, program)) {
        columns(&run(program, &["medium"])?, Target::None)?;
    }

    heading("Starting the software GPU", "Measured", "Limit");
    let within = Target::AtMost(1.0);
    row(
        "first_result",
        "ms",
        [run("overheads", &["200", "1"])?.get("first_result", 0)?, 20.0],
        within,
    );
    row("peak_memory", "MB", [run("bench/trivial", &[])?.get("peak_memory", 0)?, 20.0], within);

    heading("Graphs on the software GPU", "Measured", "Against");
    graphs_alone(&run("graphs", &[])?)
}

fn graphs_alone(graphs: &Figures) -> Result<()> {
    for (line, other, target) in [
        ("replay_host", "launches_host", Target::Faster(3.0)),
        ("build_100000", "build_10000", Target::None),
    ] {
        let both = [graphs.get(line, 0)?, graphs.get(other, 0)?];
        row(&format!("{line}` against `{other}"), &graphs.line(line)?.unit, both, target);
    }
    Ok(())
}

fn scaling(pack: &Pack) -> Result<()> {
    let [mut figures] = in_turn([ours(pack, "soft", "load/scaling", &["1000"])])?;
    figures.0.iter_mut().for_each(|line| line.numbers.reverse());
    heading("Scaling, on the software GPU", "Ten times as many", "Few");
    columns(&figures, Target::None).map(drop)
}

fn against_cuda(pack: &Pack) -> Result<()> {
    let (Some(gpu), Some(nvcc)) = (nvidia_gpu(), find_program(&["nvcc"])) else {
        println!("\nThe CUDA back end is not measured: it needs an NVIDIA GPU and nvcc.");
        return Ok(());
    };
    let both = |program: &str, arguments: &[&str]| {
        let binary = pack.path("cuda").join(program.trim_start_matches("slow/"));
        compile_cuda(&nvcc, &binary)?;
        let mut cuda = Command::new(binary);
        cuda.args(arguments);
        anyhow::Ok([ours(pack, "cuda", program, arguments), cuda])
    };

    heading(&format!("Overheads on the {gpu}"), "This runtime", "CUDA's");
    compare(&in_turn(both("overheads", &[])?)?, |line| match line {
        "first_result" => Target::AtMost(1.1),
        "malloc_free_16MiB" => Target::Faster(15.0),
        "pageable_to_device" => Target::Faster(3.0),
        "device_to_pageable" => Target::Faster(2.0),
        "launch_caller_cpu" | "launch_and_event" | "malloc_free_4KiB" => Target::None,
        "pointer_attributes" => Target::None,
        _ => Target::NoSlower,
    })?;

    heading(&format!("Kernels on the {gpu}"), "Translated", "nvcc's");
    mean(&compare(&once(both("kernels", &["large"])?)?, |_| Target::AtMost(1.5))?, 1.1);
    compare(&once(both("warp", &["4096"])?)?, |_| Target::AtMost(1.3))?;
    for program in [WORKLOADS, RANDOM].into_iter().filter(|program| has(pack, program)) {
        compare(&once(both(program, &["large"])?)?, |_| Target::None)?;
    }

    heading(&format!("Graphs on the {gpu}"), "This runtime", "CUDA's");
    let graphs = once(both("graphs", &[])?)?;
    let is_replay = |line: &str| line.starts_with("replay_");
    compare(&graphs, |line| if is_replay(line) { Target::AtMost(1.1) } else { Target::None })?;
    graphs_alone(&graphs[0])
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
    let source = binary.with_extension("cu");
    let library = fs::read_to_string(&source)?.contains("<curand.h>").then_some("-lcurand");
    Command::new(nvcc).args(flags).arg(binary).arg(source).args(library).read().map(drop)
}
