//! Debian's prebuilt llama.cpp, with its HIP back end and rocBLAS, on the software GPU.

use std::collections::{BTreeMap, BTreeSet};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use hip_tests::{release_package, slow_test};
use xtask::clients;
use xtask::process::Run;

/// How many cases of each operation are run. `docs/clients.md` says how to run them all.
const SAMPLE: usize = 16;
const SEED: u64 = 1;

const PROMPT: &str = "The capital of France is Paris. The history of the city";

fn main() -> ExitCode {
    let needs = (!clients::model().exists()).then_some("`cargo xtask sdk --with-llama`");
    hip_tests::run(vec![
        slow_test("a_sample_of_each_operation_agrees_with_the_cpu", needs, operations_agree),
        slow_test("a_model_says_what_it_says_on_the_cpu", needs, generation_agrees),
    ])
}

fn llama(program: &str) -> Result<Command> {
    let lib = release_package()?.join("lib");
    let mut command = clients::on_sid(&clients::llama_prefix().join(program), &lib);
    command.env("HIP_BACKEND", "soft");
    Ok(command)
}

/// One line of `test-backend-ops`'s table.
struct Row {
    operation: String,
    parameters: String,
    is_supported: bool,
    error: String,
}

fn backend_ops(arguments: &[&str]) -> Result<Vec<Row>> {
    let mut command = llama("libexec/x86_64-linux-gnu/ggml/test-backend-ops")?;
    // Its largest case takes 12.5 GiB.
    command.env("HIP_SOFT_MEMORY", "13312");
    let output = command.args(arguments).args(["-b", "ROCm0", "--output", "csv"]).output()?;
    // It exits with 1 if any case fails.
    ensure!(matches!(output.status.code(), Some(0 | 1)), "{command:?} gave {output:?}");
    let row = |line: &str| {
        // What is wrong with a case comes before its row.
        let fields = Vec::from_iter(line.split_once("\"ROCm0\",\"")?.1.split("\",\""));
        let &[operation, parameters, _, supported, error, ..] = &fields[..] else { return None };
        Some(Row {
            operation: operation.into(),
            parameters: parameters.into(),
            is_supported: supported == "1",
            error: error.into(),
        })
    };
    let rows = String::from_utf8_lossy(&output.stdout);
    Ok(rows.lines().filter_map(row).filter(|row| row.is_supported).collect())
}

/// A case's place in a shuffled order, which does not depend on what other cases there are.
fn rank(case: &str) -> u64 {
    let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    case.bytes().fold(SEED, |hash, byte| mix(hash, byte).rotate_left(29))
}

fn operations_agree() -> Result<()> {
    let mut operations = BTreeMap::<_, BTreeSet<_>>::new();
    for Row { operation, parameters, .. } in backend_ops(&["support"])? {
        let case = format!("{operation}({parameters})");
        operations.entry(operation).or_default().insert((rank(&case), case));
    }
    ensure!(operations.len() > 100, "only {} operations are supported", operations.len());

    let (mut count, mut failures) = (0, Vec::new());
    for (operation, cases) in &operations {
        let sample = Vec::from_iter(cases.iter().take(SAMPLE).map(|(_, case)| case.as_str()));
        let rows = backend_ops(&["test", "-o", &sample.join(",")])?;
        ensure!(rows.iter().any(|row| row.error.is_empty()), "no case of {operation} passes");
        count += rows.len();
        let failed = rows.iter().filter(|row| !row.error.is_empty());
        failures.extend(failed.map(|row| format!("{operation}({})", row.parameters)));
    }
    println!("{count} cases of {} operations; these fail: {failures:#?}", operations.len());
    // Its operands are random and unseeded, so now and then a case misses its tolerance by chance.
    ensure!(failures.len() * 100 <= count, "over 1% of the cases fail");
    Ok(())
}

/// The model's 32 greedy tokens, and its log.
fn generate(placement: &[&str]) -> Result<[String; 2]> {
    let mut command = llama("bin/llama-completion")?;
    command.arg("--model").arg(clients::model()).args(placement).args(["--prompt", PROMPT]);
    command.args("-n 32 --temp 0 --ctx-size 512 -no-cnv --no-warmup --verbose".split(' '));
    let output = command.stdin(Stdio::null()).output()?;
    ensure!(output.status.success(), "{command:?} gave {output:?}");
    let [text, log] =
        [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
    let rate = log.lines().find(|line| line.contains(" 31 runs ")).context("it stopped early")?;
    println!("{placement:?}: {rate}");
    Ok([text, log])
}

fn generation_agrees() -> Result<()> {
    let devices = llama("bin/llama-completion")?.arg("--list-devices").read()?;
    assert!(devices.contains("ROCm0: Software GPU"), "{devices}");
    let [expected, _] = generate(&["--device", "none"])?;
    let [text, log] = generate(&["--gpu-layers", "99"])?;
    assert!(log.contains("offloaded 31/31 layers to GPU"), "{log}");
    assert!(text.len() > PROMPT.len() + 32, "{text}");
    assert_eq!(text, expected);
    Ok(())
}
