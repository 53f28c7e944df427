//! `synchold diff`

use jiff::Timestamp;
use serde_json::{Value, json};

use super::args::Read;
use super::output;
use crate::base::{Result, joined};
use crate::model::{App, Diff, Verdict};
use crate::ops::evidence::{inspect, made_scan, witness};
use crate::ops::{At, Audience, Session};

pub async fn run(session: &Session, args: Read) -> Result<u8> {
    args.each(session, async |app, all| one(session, app, args.output.json().then_some(all)).await).await
}

async fn one(session: &Session, app: &App, as_json: Option<&mut Value>) -> Result<u8> {
    let seen = made_scan::with(session, app, inspect::inspect(session, app, At::for_reading(session, app))).await;
    let (diff, name) = (&seen.diff, seen.app.name());
    if let Some(all) = as_json {
        *all = json!(diff);
        (all["app"], all["verdict"]) = (json!(name), json!(diff.verdict()));
    } else {
        output::lines(lines(diff, session.now()));
        diff.notes.iter().for_each(|note| output::tell(format!("note: {note}")));
    }
    if seen.app.metadata.held().is_some() {
        for edit in witness::vanished(session, &seen, Audience::ThisMachine).await {
            let gone = edit.change().summary();
            output::tell(format!("warning: this hand edit is GONE; see `synchold status {name}`: {gone}"));
        }
    }
    if !diff.doubts.is_empty() {
        return Err(failed!("the diff of {name} is not fully known")
            .details(diff.doubts.iter().map(|doubt| &doubt.why))
            .hint(format!("put that right, then run `synchold diff {name}` again")));
    }
    Ok(u8::from(diff.verdict() != Verdict::Clean))
}

fn lines(diff: &Diff, now: Timestamp) -> Vec<String> {
    let mut lines = Vec::new();
    for changes in diff.changes.chunk_by(|a, b| a.resource == b.resource) {
        lines.push(changes[0].resource.to_string());
        for change in changes {
            let by = change.attribution(now).map(|by| format!("({by})"));
            let hidden = change.hidden.then(|| "Argo CD does not show this".to_owned());
            let parts = [Some(change.path.short()).filter(|path| !path.is_empty()), Some(change.values()), by, hidden];
            let said = joined(parts.into_iter().flatten().chain(change.remarks()), "  ");
            lines.push(format!("  {:<12}  {said}", change.class.label()));
        }
    }
    match (lines.is_empty(), diff.verdict()) {
        (true, Verdict::Clean) => vec![format!("No differences between {} and the cluster.", diff.basis())],
        (true, _) => lines,
        (false, _) => [format!("{} against the cluster", diff.basis())].into_iter().chain(lines).collect(),
    }
}
