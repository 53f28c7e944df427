//! `synchold find`

use super::args::Output;
use super::{list, output};
use crate::base::Result;
use crate::ops::Session;
use crate::ops::evidence::locate;
use crate::ops::query::find::{self, Hit};

#[derive(clap::Args)]
pub struct Args {
    /// A namespace, KIND/NAME, NAMESPACE/POD, a Pod, an image, a host or an Application's name
    text: String,
    #[command(flatten)]
    output: Output,
}

pub async fn run(session: &Session, args: Args) -> Result<u8> {
    let hits = find::find(session, &args.text).await?;
    let (now, home) = (session.now(), locate::home(session, hits.iter().map(|hit| &hit.row.id)));
    if args.output.json() {
        let one = |Hit { row, what }: &Hit| {
            let mut found = list::as_json(row, &row.id.typed(&home), now);
            found["match"] = what.as_str().into();
            found
        };
        output::json(&hits.iter().map(one).collect::<Vec<_>>());
    } else if !hits.is_empty() {
        let cells = |Hit { row, what }: &Hit| {
            let cluster = row.detail.as_ref().map_or("", |detail| &detail.cluster);
            let all = [
                &row.id.typed(&home),
                row.namespace().unwrap_or_default(),
                cluster,
                &row.label(now),
                row.sync.into(),
                row.health.into(),
                what,
            ];
            all.map(str::to_owned).to_vec()
        };
        let heading = ["APP", "NAMESPACE", "CLUSTER", "CONTROL", "SYNC", "HEALTH", "MATCH"].map(str::to_owned).to_vec();
        output::table(&[heading].into_iter().chain(hits.iter().map(cells)).collect::<Vec<_>>());
    }
    if hits.is_empty() {
        let hint = "try the namespace, or NAMESPACE/POD. `synchold list` shows every Application";
        return Err(refused!("no Application in context {} deploys {}", session.context(), args.text).hint(hint));
    }
    Ok(0)
}
