//! Runs benchmark programs, and reads the figures that they print.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::process::Run;

/// A line that a program printed: a name, numbers, and perhaps their unit.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Line {
    pub(super) name: String,
    pub(super) numbers: Vec<f64>,
    pub(super) unit: String,
}

/// All that a program printed, in order.
#[derive(Clone, Debug)]
pub(super) struct Figures(pub(super) Vec<Line>);

impl Figures {
    fn parse(output: &str) -> Self {
        let line = |line: &str| {
            let words = Vec::from_iter(line.split_whitespace());
            let (name, rest) = words.split_first()?;
            let numbers = Vec::from_iter(rest.iter().map_while(|word| word.parse().ok()));
            // A kernel's line ends with its verdict.
            let unit =
                rest.get(numbers.len()).map_or("us", |&it| if it == "ok" { "ms" } else { it });
            let (name, unit) = (name.to_string(), unit.replace("us", "µs"));
            (!numbers.is_empty()).then_some(Line { name, numbers, unit })
        };
        Self(output.lines().filter_map(line).collect())
    }

    /// Each number's median over runs of one program.
    fn median(runs: &[Self]) -> Result<Self> {
        let mut median =
            runs.first().filter(|run| !run.0.is_empty()).context("no figures")?.clone();
        for line in &mut median.0 {
            for (column, number) in line.numbers.iter_mut().enumerate() {
                let all = runs.iter().map(|run| run.get(&line.name, column));
                let mut all = all.collect::<Result<Vec<_>>>()?;
                all.sort_by(f64::total_cmp);
                *number = all[all.len() / 2];
            }
        }
        Ok(median)
    }

    pub(super) fn line(&self, name: &str) -> Result<&Line> {
        let line = self.0.iter().find(|line| line.name == name);
        line.with_context(|| format!("the program printed no figure for {name}"))
    }

    pub(super) fn get(&self, name: &str, column: usize) -> Result<f64> {
        let numbers = &self.line(name)?.numbers;
        ensure!(column < numbers.len(), "the program printed too few figures for {name}");
        Ok(numbers[column])
    }
}

/// Runs each command once. That suits kernels that a GPU times itself.
pub(super) fn once<const N: usize>(commands: [Command; N]) -> Result<[Figures; N]> {
    measure(commands, 0, 1)
}

/// Gives the medians of rivals that take turns, since a shared host varies from moment to moment.
pub(super) fn in_turn<const N: usize>(commands: [Command; N]) -> Result<[Figures; N]> {
    measure(commands, 1, 7)
}

fn measure<const N: usize>(
    mut commands: [Command; N],
    to_warm: usize,
    rounds: usize,
) -> Result<[Figures; N]> {
    let mut runs = [const { Vec::new() }; N];
    for _ in 0..to_warm + rounds {
        for (command, runs) in commands.iter_mut().zip(&mut runs) {
            runs.push(Figures::parse(&command.read()?));
        }
    }
    let medians = runs.iter().map(|runs| Figures::median(&runs[to_warm..]));
    Ok(medians.collect::<Result<Vec<_>>>()?.try_into().expect("there is one for each command"))
}

#[test]
fn each_figure_is_the_median_of_its_own_runs() {
    let runs = ["a 1 30 ok\nb 5 us\n", "a 3 10 ok\nb 4 us\n", "a 2 11 ok\nnoise\nb 9 us\n"];
    let median = Figures::median(&runs.map(Figures::parse)).unwrap();
    assert_eq!(median.0, Figures::parse("a 2 11 ms\nb 5 µs\n").0);
}
