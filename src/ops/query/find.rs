//! From what a page names to the Applications that deploy it.

use jiff::SignedDuration;

use crate::base::{Result, each};
use crate::model::{App, Clue, Footprint, Row};
use crate::ops::Session;
use crate::ops::apps::Scope;
use crate::ops::evidence::fleet_index::{self, Entry, Index, MOST_READ};
use crate::ops::evidence::{Selection, locate, resources};

/// How long a resource outside its Application's destination namespace may go unnoticed.
const INDEX_KEPT_FOR: SignedDuration = SignedDuration::from_hours(1);
const MOST_TREES: usize = 30;

pub struct Hit {
    pub row: Row,
    /// What of it the text names.
    pub what: String,
}

pub async fn find(session: &Session, text: &str) -> Result<Vec<Hit>> {
    let clue = Clue::new(text);
    if clue.text().is_empty() || text.chars().count() > 1000 {
        return Err(failed!("the text to find must have 1 to 1,000 characters")
            .hint("give a namespace, a Pod, an image or a host"));
    }
    let mut hits = match by_outline(session, &clue).await? {
        hits if hits.is_empty() => by_everything(session, &clue).await?,
        hits => hits,
    };
    hits.sort_by_cached_key(|hit| (hit.row.rank(session.now()), hit.row.id.clone()));
    Ok(hits)
}

fn hit(clue: &Clue, app: &App) -> Option<Hit> {
    let row = Row::of(app);
    let is_named = [app.metadata.name.clone(), app.id().to_string()].contains(&clue.text().into());
    let what = if is_named { "its name".into() } else { clue.names(&row.detail.as_ref()?.footprint)? };
    Some(Hit { row, what })
}

/// For a name or a namespace. The index only says which Applications to read, with all that may have moved since.
async fn by_outline(session: &Session, clue: &Clue) -> Result<Vec<Hit>> {
    let text = clue.text().to_owned();
    if text.contains(['/', ':', '.']) {
        return Ok(Vec::new());
    }
    let (rows, index, now) =
        (locate::rows(session, &Selection::default()).await?.0, Index::load(session), session.now());
    let is_elsewhere =
        |entry: &Entry| now.duration_since(entry.read_at) < INDEX_KEPT_FOR && !entry.namespaces.contains(&text);
    let may_be_it = |row: &&Row| row.id.name == text || !index.get(&row.id, &row.spec_stamp).is_some_and(is_elsewhere);
    let likely: Vec<&Row> = rows.iter().filter(may_be_it).collect();
    if likely.len() > MOST_READ || likely.len() == rows.len() {
        return Ok(Vec::new());
    }
    let Ok(apps) = fleet_index::read(session, likely.iter().map(|row| row.id.clone()).collect()).await else {
        return Ok(Vec::new());
    };
    let is_name_or_namespace = |app: &&App| {
        app.metadata.name == text
            || app.spec.destination.namespace == text
            || app.status.resources.iter().any(|one| one.namespace == text)
    };
    Ok(apps.iter().filter(is_name_or_namespace).filter_map(|app| hit(clue, app)).collect())
}

async fn by_everything(session: &Session, clue: &Clue) -> Result<Vec<Hit>> {
    let read = async |namespace: String| {
        let (mut hits, mut index, mut neighbours) = (Vec::new(), Index::default(), Vec::new());
        let take = |app: App| {
            hits.extend(hit(clue, &app));
            let is_there =
                clue.pod().is_some_and(|(place, _)| Footprint::of(&app).namespaces().any(|own| own == place));
            neighbours.extend((is_there && neighbours.len() <= MOST_TREES).then(|| app.clone()));
            index.note(session, app);
        };
        session.apps.each(&Scope::of(&namespace), take).await.map(|_| (hits, index, neighbours))
    };
    let ((mut hits, index, neighbours), _) = locate::across(session, read).await?;
    index.save(session);

    if let (Some((namespace, pod)), true) = (clue.pod(), hits.len() != 1 && neighbours.len() <= MOST_TREES) {
        // An operator names Pods as it likes, and two clusters may have the same workload. The living Pod decides.
        let has_it = async |app: &App| {
            let all = resources::read(session, app).await.resources;
            all.iter()
                .any(|one| one.is_pod() && (&*one.key.namespace, &*one.key.name) == (namespace, pod))
                .then(|| Hit { row: Row::of(app), what: format!("pod/{pod}") })
        };
        let sure: Vec<Hit> = each(neighbours.iter().map(has_it).collect()).await.into_iter().flatten().collect();
        hits = if sure.is_empty() { hits } else { sure };
    }
    let is_exact = |hit: &Hit| {
        hit.row.id.name == clue.text()
            || hit.row.detail.iter().any(|it| it.footprint.namespaces().any(|own| own == clue.text()))
    };
    if hits.iter().any(is_exact) {
        hits.retain(is_exact);
    }
    Ok(hits)
}
