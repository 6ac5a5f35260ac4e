//! Stands between a program and whoever started us: signals go in, and its ending comes out.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode};
use std::{io, mem, ptr};

use anyhow::Result;
use libc::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, c_int, sigset_t};
use serde::Serialize;

use crate::program::Unrunnable;

const AWAITED: [c_int; 8] = [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];

/// A running program.
pub(crate) struct Supervised {
    child: Child,
    /// The signals that were blocked before it started.
    mask: sigset_t,
}

impl Supervised {
    /// No other thread may exist yet, or it would take the signals.
    pub(crate) fn start(mut command: Command) -> Result<Self> {
        let mask = change_mask(libc::SIG_BLOCK, &set_of(&AWAITED));
        // SAFETY: `signal` installs no handler, and the closure makes only system calls.
        unsafe {
            // A parent that ignores SIGCHLD would leave us no status to wait for.
            libc::signal(SIGCHLD, libc::SIG_DFL);
            command.pre_exec(move || {
                // SIGKILL cannot be passed on in any other way.
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
                change_mask(libc::SIG_SETMASK, &mask);
                Ok(())
            });
        }
        let child = command.spawn().map_err(|e| Unrunnable::new(command.get_program(), e))?;
        Ok(Self { child, mask })
    }

    pub(crate) fn wait(mut self) -> io::Result<Ending> {
        loop {
            if let Some(status) = self.child.try_wait()? {
                change_mask(libc::SIG_SETMASK, &self.mask);
                return Ok(Ending { exit_code: status.code(), signal: status.signal() });
            }
            // SAFETY: zeros are a valid `siginfo_t`. The child is not reaped, so its id is its own.
            unsafe {
                let mut info = mem::zeroed();
                let signal = libc::sigwaitinfo(&set_of(&AWAITED), &mut info);
                // The terminal sends its keys to the whole group, so the program has those already.
                let is_key = info.si_code == libc::SI_KERNEL && matches!(signal, SIGINT | SIGQUIT);
                if signal > 0 && signal != SIGCHLD && !is_key {
                    libc::kill(self.child.id() as libc::pid_t, signal);
                }
            }
        }
    }
}

/// How a program ended. Exactly one field is set.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Ending {
    exit_code: Option<i32>,
    signal: Option<c_int>,
}

impl Ending {
    pub(crate) fn is_success(self) -> bool {
        self.exit_code == Some(0)
    }

    /// Ends this process by the same signal, with no destructor run, or returns the same code.
    pub(crate) fn imitate(self) -> ExitCode {
        if let Some(signal) = self.signal {
            change_mask(libc::SIG_UNBLOCK, &set_of(&[signal]));
            // SAFETY: these take only numbers, and install no handler.
            unsafe {
                // Our core file would replace the program's.
                libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong);
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
            }
        }
        (self.exit_code.unwrap_or(128 + self.signal.unwrap_or(0)) as u8).into()
    }
}

fn set_of(signals: &[c_int]) -> sigset_t {
    // SAFETY: zeros are a valid set, and each call gets a pointer to it.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        signals.iter().for_each(|&signal| _ = libc::sigaddset(&mut set, signal));
        set
    }
}

/// Returns the mask that this thread had.
fn change_mask(how: c_int, set: &sigset_t) -> sigset_t {
    let mut old = set_of(&[]);
    // SAFETY: both pointers are to valid sets.
    unsafe { libc::pthread_sigmask(how, set, ptr::from_mut(&mut old)) };
    old
}
