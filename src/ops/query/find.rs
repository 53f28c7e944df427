//! From what a page names to the Applications that deploy it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use crate::base::{Result, each, unique};
use crate::model::{App, Clue, Row};
use crate::ops::Session;
use crate::ops::apps::Scope;
use crate::ops::evidence::{Selection, locate, resources};

/// How long a resource outside its Application's destination namespace may go unnoticed.
const INDEX_KEPT_FOR: Duration = Duration::from_secs(3600);
/// Past this many, one list is quicker than a request for each.
const MOST_READ: usize = 150;
const MOST_TREES: usize = 30;

pub struct Hit {
    pub row: Row,
    /// What of it the text names.
    pub what: String,
}

/// For each Application, its row's `destined` and the namespaces that it then had.
type Index = BTreeMap<String, (String, Vec<String>)>;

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

fn index_file(session: &Session) -> PathBuf {
    let scope = format!("{} {:?}", session.cluster.server, session.options.namespace);
    session.folders.cache.join("namespaces").join(crate::git::digest(&scope))
}

fn index(session: &Session) -> Option<Index> {
    let file = index_file(session);
    (file.metadata().ok()?.modified().ok()?.elapsed().ok()? < INDEX_KEPT_FOR).then_some(())?;
    serde_json::from_slice(&std::fs::read(file).ok()?).ok()
}

/// For a name or a namespace. The index only says which Applications to read, with all that may have moved since.
async fn by_outline(session: &Session, clue: &Clue) -> Result<Vec<Hit>> {
    let text = clue.text().to_owned();
    if text.contains(['/', ':', '.']) {
        return Ok(Vec::new());
    }
    let (rows, index) = (locate::rows(session, &Selection::default()).await?.0, index(session));
    let may_be_it = |row: &&Row| {
        let is_elsewhere = |(destined, namespaces): &(String, Vec<String>)| {
            !destined.is_empty() && *destined == row.destined && !namespaces.contains(&text)
        };
        row.id.name == text
            || index.as_ref().is_none_or(|index| !index.get(&row.id.to_string()).is_some_and(is_elsewhere))
    };
    let likely: Vec<&Row> = rows.iter().filter(may_be_it).collect();
    if likely.len() > MOST_READ || likely.len() == rows.len() {
        return Ok(Vec::new());
    }
    let read = each(likely.iter().map(|row| session.apps.glance(&row.id)).collect()).await;
    let Ok(apps) = read.into_iter().collect::<Result<Vec<_>>>() else { return Ok(Vec::new()) };
    let is_name_or_namespace = |app: &&App| {
        app.metadata.name == text
            || app.spec.destination.namespace == text
            || app.status.resources.iter().any(|one| one.namespace == text)
    };
    Ok(apps.iter().filter(is_name_or_namespace).filter_map(|app| hit(clue, app)).collect())
}

async fn by_everything(session: &Session, clue: &Clue) -> Result<Vec<Hit>> {
    let read = async |namespace: String| {
        let (mut hits, mut index, mut neighbours) = (Vec::new(), Index::new(), Vec::new());
        let take = |app: App| {
            let footprint = crate::model::Footprint::of(&app);
            let namespaces = unique(footprint.namespaces().map(str::to_owned));
            hits.extend(hit(clue, &app));
            let entry = (session.apps.destined(&app), namespaces);
            let is_there = clue.pod().is_some_and(|(place, _)| entry.1.iter().any(|own| own == place));
            index.insert(app.id().to_string(), entry);
            neighbours.extend((is_there && neighbours.len() <= MOST_TREES).then_some(app));
        };
        session.apps.each(&Scope::of(&namespace), take).await.map(|_| (hits, index, neighbours))
    };
    let ((mut hits, index, neighbours), _) = locate::across(session, read).await?;
    // One that cannot be written only costs the next search its speed.
    let file = index_file(session);
    file.parent().map(std::fs::create_dir_all);
    std::fs::write(file, serde_json::json!(index).to_string()).ok();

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
