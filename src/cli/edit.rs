//! `synchold edit`

use super::args::{Committing, Health, One, Write};
use super::confirm;
use crate::base::Result;
use crate::ops::Session;
use crate::ops::plan::edit;
use crate::ops::state::editor;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    one: One,
    /// The resource, as `Kind/name` or a part of that
    resource: Option<String>,
    /// Set a field without an editor, such as limits.memory=512Mi. May be repeated
    #[arg(long, value_name = "FIELD=VALUE")]
    set: Vec<String>,
    /// Open the editor at this field
    #[arg(long, conflicts_with = "set")]
    field: Option<String>,
    /// Edit this file, given from the top of the repository
    #[arg(long)]
    file: Option<String>,
    #[command(flatten)]
    committing: Committing,
    #[command(flatten)]
    health: Health,
    #[command(flatten)]
    write: Write,
}

pub async fn run(session: &Session, args: Args) -> Result<u8> {
    let (place, mut request) =
        (edit::Place { resource: args.resource, field: args.field, file: args.file }, args.committing.request());
    request.allow_unhealthy = args.health.allow_unhealthy;
    let mut edited = None;
    let plan = async |session: &Session| {
        let app = async || args.one.find(session).await;
        if !args.set.is_empty() {
            return edit::plan_settings(session, &app().await?.app, &place, &args.set, &request).await;
        }
        let draft = edit::open(session, &app().await?.app, &place).await?;
        let text = editor::edit(&draft.file, &draft.text, draft.line)?;
        edited = (text != draft.text && !draft.secret).then(|| (draft.file.clone(), text.clone()));
        edit::plan(session, &app().await?.app, &draft, text, &request).await
    };
    let done = confirm::carry_out_commit(session, &args.write, &args.committing, plan).await;
    done.map(|_| 0).map_err(|error| error.details(edited.and_then(|(file, text)| editor::keep(session, &file, &text))))
}
