//! `hipctl run`.

use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::Result;

use crate::program::{Program, Unrunnable};
use crate::supervise::Supervised;

pub(crate) fn main(program: &Program) -> Result<ExitCode> {
    let (mut command, links) = program.command()?;
    if links.is_none() {
        // With nothing to clean up, become the program: then every signal reaches it.
        let error = command.exec();
        return Err(Unrunnable::new(command.get_program(), error).into());
    }
    let ending = Supervised::start(command)?.wait()?;
    drop(links);
    Ok(ending.imitate())
}
