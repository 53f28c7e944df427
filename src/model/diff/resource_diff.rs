//! The changes of one resource that is both declared and live: found in the text, attributed, and put to the API server.

use serde_json::Value;

use super::answers::{Answers, Question};
use super::attribution::{self, Evidence};
use super::change::{Change, Class};
use super::compare::{self, Difference};
use super::rehearsal::{self, Probe, Stage};
use super::{made, normalize, sync_effect};
use crate::base::Path;
use crate::model::argo::App;
use crate::model::hold::Hold;
use crate::model::k8s::{Actor, Key, Objects, Schema, managed_fields, object};

pub struct Sides<'a> {
    pub key: &'a Key,
    pub base: Option<&'a Value>,
    pub git: &'a Value,
    pub live: &'a Value,
    /// Argo CD has compared the same revision, and found no difference.
    pub synced: bool,
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub app: &'a App,
    pub hold: Option<&'a Hold>,
    pub target: &'a Objects,
}

type Found<'a> = (Difference<'a>, Change);

pub fn changes(sides: &Sides, context: &Context, answers: &mut Answers) -> Vec<Change> {
    let Sides { key, live, .. } = *sides;
    // Most resources end here, with nothing asked.
    if attributed(sides, context, None, answers).is_empty() {
        return Vec::new();
    }
    let schema = answers.schema(key, live);
    let mut found = attributed(sides, context, schema.as_deref(), answers);
    let mut stage = Stage { key, live, answers };
    keep_real(&mut found, &mut stage, sides, context);
    write_as_a_person_would(&mut found, &mut stage);
    if !key.is_secret() && found.iter().any(|(_, change)| change.class != Class::GitAhead && change.live.is_some()) {
        for name in [live, sides.git].into_iter().flat_map(|object| made::references(object, "Secret")) {
            answers.ask(Question::Secret(Key::new("", "Secret", &key.namespace, name)));
        }
    }
    found.into_iter().map(|(_, change)| change.without_secrets()).collect()
}

fn attributed<'a>(
    sides: &Sides<'a>,
    context: &Context,
    schema: Option<&'a Schema>,
    answers: &mut Answers,
) -> Vec<Found<'a>> {
    let Sides { key, live, synced, .. } = *sides;
    let applied_by_hand = if is_applied_by_hand(live) { object::last_applied(live) } else { None };
    let one = |found: Difference<'a>| {
        let author = managed_fields::author(&found.writers);
        let by_hand = author.is_some_and(|author| author.actor == Actor::Person);
        // The next sync takes away what is in last-applied and not in Git.
        let is_taken_away =
            found.patched_whole || applied_by_hand.as_ref().is_some_and(|applied| found.path.get(applied).is_some());
        let mut change = Change {
            path: found.path.clone(),
            git: found.git.clone(),
            live: found.live.clone(),
            manager: author.map(|writer| writer.name.to_owned()),
            at: author.and_then(|writer| writer.at),
            hidden: found.is_undeclared() && !is_taken_away && !found.stranded,
            position: found.position,
            stranded: found.stranded,
            resource: key.clone(),
            ..Change::default()
        };
        if synced && !by_hand && rehearsal::looks_the_same(&found, false) {
            return None;
        }
        // Argo CD has rules of its own, which show only in its verdict.
        let is_overlooked =
            synced && !change.hidden && change.at.is_some() && change.at < context.app.status.reconciled_at;
        let ignored = is_overlooked || sync_effect::ignored(context.app, context.target, &change) == Some(true);
        let is_scaled = found.path.is_replicas() && author.is_none_or(|author| author.actor == Actor::Other);
        let autoscaled = if is_scaled { answers.is_autoscaled(key, live) } else { None };
        change.class = attribution::class(&found, &Evidence { key, live, hold: context.hold, ignored, autoscaled });
        match change.class {
            // Argo CD knows its own normalisers, and its own rendering.
            Class::GitAhead if synced || found.stranded => return None,
            Class::GitAhead => (change.manager, change.at) = (None, None),
            Class::Controller if change.hidden || found.stranded => return None,
            _ => {}
        }
        Some((found, change))
    };
    compare::resource(sides.base, sides.git, live, schema).into_iter().filter_map(one).collect()
}

pub fn is_applied_by_hand(live: &Value) -> bool {
    let writers = managed_fields::at(live, &["metadata", "annotations", object::LAST_APPLIED]);
    managed_fields::author(&writers).is_none_or(|writer| writer.actor != Actor::Argo)
}

/// Takes out the defaults, and what is only spelt otherwise.
fn keep_real(found: &mut Vec<Found>, stage: &mut Stage, sides: &Sides, context: &Context) {
    let last_sync = context.app.status.history.last().and_then(|last| last.deploy_started_at.or(last.deployed_at));
    let is_plain = |(one, change): &Found| {
        let is_text = matches!(one.path.keys().next(), Some("data" | "binaryData"));
        let is_scalar =
            |value: &Option<Value>| value.as_ref().is_some_and(|value| !value.is_object() && !value.is_array());
        // A write takes a field over only by changing it.
        let is_fresh =
            change.at.is_some() && change.at >= last_sync || change.class == Class::GitAhead && one.base != one.git;
        is_text || is_fresh && is_scalar(&one.git) && is_scalar(&one.live) && !rehearsal::looks_the_same(one, false)
    };
    let asked: Vec<usize> = (0..found.len()).filter(|&n| !is_plain(&found[n])).collect();
    let (added, declared): (Vec<usize>, Vec<usize>) = asked.into_iter().partition(|&n| found[n].0.git.is_none());
    let defaults = stage.defaults(&added.iter().map(|&n| &found[n].0.path).collect::<Vec<_>>());
    // An item that changed its key is one removal and one addition, and only both together are valid.
    let undone = |n: &usize| (&found[*n].0.path, found[*n].0.git.as_ref());
    let real = added.iter().zip(&defaults).filter(|(_, is_default)| **is_default == Some(false)).map(|(n, _)| n);
    let probes: Vec<Probe> =
        if declared.is_empty() { Vec::new() } else { declared.iter().chain(real).map(undone).collect() };
    let same = stage.changes_nothing(&probes);
    let mut answers: Vec<Option<bool>> = vec![Some(false); found.len()];
    added.iter().zip(defaults).chain(declared.iter().zip(same)).for_each(|(&n, answer)| answers[n] = answer);
    let mut answers = answers.into_iter();
    found.retain_mut(|(one, change)| {
        let by_hand = change.class.is_hand_edit() && change.manager.is_some();
        match answers.next().flatten() {
            Some(true) => return false,
            None if rehearsal::looks_the_same(one, by_hand) => return false,
            // Whoever made the object is credited with all its defaults.
            None if one.is_undeclared() && change.hidden && is_untouched_since_made(sides.live, change) => {
                change.class = Class::Unsure
            }
            _ => {}
        }
        if change.class == Class::Conflict
            && !one.stranded
            && one.base != one.live
            && one.live.is_some()
            && !sides.key.is_secret()
        {
            let as_synced = stage.changes_nothing(&[(&one.path, one.base.as_ref())]);
            change.class = if as_synced == [Some(true)] { Class::GitAhead } else { change.class };
        }
        true
    });
}

fn is_untouched_since_made(live: &Value, change: &Change) -> bool {
    let made = crate::base::json::text(live, "/metadata/creationTimestamp").parse::<jiff::Timestamp>().ok();
    let is_old = made.zip(change.at).is_some_and(|(made, at)| at.duration_since(made).as_secs() <= 1);
    is_old && matches!(change.manager.as_deref(), Some("kubectl-create" | "kubectl-client-side-apply"))
}

/// Without the API server's defaults, and with Git's own text for the items of a list that nobody touched.
fn write_as_a_person_would(found: &mut [Found], stage: &mut Stage) {
    let has_maps = |value: &Value| value.is_object() || value[0].is_object();
    let mut wanted: Vec<&mut Change> = found.iter_mut().map(|(_, change)| change).collect();
    wanted.retain(|change| change.live.as_ref().is_some_and(has_maps) && !stage.key.is_secret());
    let paths: Vec<&Path> =
        wanted.iter().filter(|change| change.class != Class::GitAhead).map(|change| &change.path).collect();
    let trimmed = stage.trimmed(&paths);
    for change in wanted {
        let (Some(whole), Some(mut value)) = (change.live.take(), change.path.get(&trimmed).cloned()) else { continue };
        normalize::name_first(&mut value);
        if let (Value::Array(items), Value::Array(whole), Some(Value::Array(declared))) =
            (&mut value, &whole, &change.git)
        {
            for (item, whole) in items.iter_mut().zip(whole) {
                let is_it = |declared: &&Value| {
                    compare::matches(Some(declared), Some(whole), false)
                        && compare::matches(Some(item), Some(declared), false)
                };
                *item = declared.iter().find(is_it).unwrap_or(item).clone();
            }
        }
        change.live = Some(value);
    }
}
