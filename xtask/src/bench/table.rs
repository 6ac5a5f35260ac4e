//! Prints figures beside their peers' and their targets, as Markdown.

/// What a row aims for.
#[derive(Clone, Copy)]
pub(super) enum Target {
    /// The row is for information.
    None,
    /// It takes at most this many times as long as its peer.
    AtMost(f64),
    /// It is at least this many times as fast.
    Faster(f64),
    /// As fast, within 5%.
    NoSlower,
}

/// Starts a table.
pub(super) fn heading(title: &str, ours: &str, peer: &str) {
    println!("\n### {title}\n\n| Work | Unit | {ours} | {peer} | Ratio | Target |");
    println!("| --- | --- | --- | --- | --- | --- |");
}

/// Prints a row, and returns how many times as long as its peer ours takes.
pub(super) fn row(work: &str, unit: &str, [ours, peer]: [f64; 2], target: Target) -> f64 {
    let time = if unit.ends_with("/s") { peer / ours } else { ours / peer };
    println!(
        "| `{work}` | {unit} | {} | {} | {} |",
        figure(ours),
        figure(peer),
        judge(time, target)
    );
    time
}

/// Ends a table of kernels with the geometric mean of their ratios.
pub(super) fn mean(times: &[f64], most: f64) {
    let mean = (times.iter().map(|time| time.ln()).sum::<f64>() / times.len() as f64).exp();
    println!("| Geometric mean | | | | {} |", judge(mean, Target::AtMost(most)));
}

/// The last two cells of a row.
fn judge(time: f64, target: Target) -> String {
    let (wanted, holds) = match target {
        Target::None => (String::new(), true),
        Target::AtMost(most) => (format!("at most {most}x"), time <= most),
        Target::Faster(least) => (format!("{least}x faster"), time * least <= 1.0),
        Target::NoSlower => ("no slower".into(), time <= 1.05),
    };
    let ratio = match target {
        Target::Faster(_) => format!("{}x faster", figure(1.0 / time)),
        _ if time < 0.1 => format!("{time:.4}x"),
        _ => format!("{time:.2}x"),
    };
    format!("{ratio} | {wanted}{}", if holds { "" } else { ", **missed**" })
}

/// A number with three significant digits, or all of its whole part.
fn figure(number: f64) -> String {
    let decimals = (2.0 - number.log10().floor()).clamp(0.0, 4.0) as usize;
    format!("{number:.decimals$}")
}

#[test]
fn a_rate_is_judged_the_other_way_round_from_a_time() {
    assert_eq!(row("copy", "GB/s", [30.0, 12.0], Target::None), 0.4);
    assert_eq!(row("launch", "µs", [30.0, 12.0], Target::None), 2.5);
    assert_eq!(judge(0.4, Target::Faster(3.0)), "2.50x faster | 3x faster, **missed**");
    assert_eq!(judge(1.04, Target::NoSlower), "1.04x | no slower");
}
