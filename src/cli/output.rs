//! Everything that the commands print passes here: results to stdout, the rest to stderr.

use std::io::Write;

use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::base::{Error, Progress, text};
use crate::model::{Check, passed};

/// A reader that has gone, such as `head`, is no error.
pub fn lines(lines: impl IntoIterator<Item = impl AsRef<str>>) {
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    lines.into_iter().try_for_each(|line| writeln!(out, "{}", text::clean(line.as_ref()).trim_end())).ok();
}

pub fn tell(line: impl AsRef<str>) {
    writeln!(std::io::stderr(), "{}", text::clean(line.as_ref())).ok();
}

pub fn progress(progress: Progress) {
    match progress {
        Progress::Step(step) => tell(format!("> {step}")),
        Progress::Waiting(what) => tell(format!("    {what}")),
        Progress::Warning(warning) => tell(format!("warning: {warning}")),
    }
}

pub fn json(value: &impl Serialize) {
    let mut value = serde_json::json!(value);
    text::clean_json(&mut value);
    writeln!(std::io::BufWriter::new(std::io::stdout().lock()), "{value:#}").ok();
}

pub fn table(rows: &[Vec<String>]) {
    let columns = rows.first().map_or(0, Vec::len);
    let widths: Vec<usize> = (0..columns).map(|n| rows.iter().map(|row| row[n].width()).max().unwrap_or(0)).collect();
    let pad = |(cell, width): (&String, &usize)| cell.clone() + &" ".repeat(width - cell.width() + 2);
    lines(rows.iter().map(|row| row.iter().zip(&widths).map(pad).collect::<String>()));
}

/// Gives the exit code.
pub fn checks(checks: &[Check], as_json: bool) -> u8 {
    if as_json {
        json(&serde_json::json!({"ok": passed(checks), "checks": checks}))
    } else {
        lines(checks.iter().flat_map(Check::lines))
    }
    u8::from(!passed(checks))
}

/// Gives the exit code.
pub fn failure(error: &Error) -> u8 {
    error.lines().iter().for_each(tell);
    error.exit_code()
}
