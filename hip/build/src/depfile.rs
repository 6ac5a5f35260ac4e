//! Reads the rule for `make` in which clang lists the files that it has read.

use std::path::PathBuf;

/// The files after the colon.
pub(crate) fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let list = rule.split_once(": ").map_or("", |(_, list)| list);
    // No path holds a NUL, so that can stand for a path's own spaces.
    let list =
        list.replace("\\\n", " ").replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$");
    list.split_ascii_whitespace().map(|path| path.replace('\0', " ").into()).collect()
}

#[test]
fn escapes_and_continued_lines_are_undone() {
    let files = prerequisites("bundle: a.hip my\\ kernels/b.h \\\n  /c\\#$$.h\n");
    assert_eq!(files, ["a.hip", "my kernels/b.h", "/c#$.h"].map(PathBuf::from));
}
