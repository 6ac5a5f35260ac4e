//! What a report says about the machine. None of it may identify the machine or its user.

use std::{env, fmt, fs, thread};

use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Machine {
    system: Option<String>,
    linux: Option<String>,
    cpu: Option<String>,
    cpu_threads: usize,
}

impl Machine {
    pub(super) fn this() -> Self {
        // Whoever builds a kernel may put any name after its number.
        let number = |release: String| {
            release.chars().take_while(|&letter| letter.is_ascii_digit() || letter == '.').collect()
        };
        Self {
            system: field("/etc/os-release", "PRETTY_NAME"),
            linux: fs::read_to_string("/proc/sys/kernel/osrelease").ok().map(number),
            cpu: field("/proc/cpuinfo", "model name"),
            cpu_threads: thread::available_parallelism().map_or(1, usize::from),
        }
    }
}

fn field(file: &str, key: &str) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    let value = text.lines().find_map(|line| line.strip_prefix(key))?;
    Some(value.trim_matches(['\t', ' ', ':', '=', '"']).into())
}

/// `message` without the folders of its paths, which may hold a user's name.
pub(super) fn anonymous(message: &str) -> String {
    // These come first because they may have spaces, at which the rest is split.
    let search = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let folders = env::split_paths(&search).chain(env::home_dir());
    let folders = folders.map(|folder| folder.display().to_string()).filter(|f| f.contains(' '));
    let message = folders.fold(message.to_owned(), |text, folder| text.replace(&folder, ""));
    let words = message.split(' ').map(|word| match word.rsplit_once('/') {
        Some((folder, name)) if !folder.starts_with("/dev") => name,
        _ => word,
    });
    words.collect::<Vec<_>>().join(" ")
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [system, linux, cpu] =
            [&self.system, &self.linux, &self.cpu].map(|text| text.as_deref().unwrap_or("unknown"));
        write!(f, "{system}, Linux {linux}, {} x {cpu}", self.cpu_threads)
    }
}
