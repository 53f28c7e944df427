//! The spec, labels and annotations of Applications and their owners, to compare with later.

use serde_json::{Value, json};
use similar::TextDiff;

use super::wait::poll;
use super::{App, Object};

pub struct Snapshot {
    objects: Vec<Object>,
    before: String,
}

impl Snapshot {
    pub fn of(apps: &[&App]) -> Self {
        let mut objects = Vec::new();
        for object in apps.iter().flat_map(|app| app.owners.iter().chain([&app.object])) {
            if !objects.contains(object) {
                objects.push(object.clone());
            }
        }
        Self { before: read(&objects), objects }
    }

    /// A unified diff from then to now, as the error.
    pub fn compare(&self) -> Result<(), String> {
        let now = read(&self.objects);
        if now == self.before {
            return Ok(());
        }
        Err(TextDiff::from_lines(&self.before, &now).unified_diff().context_radius(8).to_string())
    }

    #[track_caller]
    pub fn assert_unchanged(&self) {
        if let Err(diff) = self.compare() {
            panic!("objects have changed:\n{diff}");
        }
    }

    /// Allows for Argo CD still working through a refresh that was asked of it.
    #[track_caller]
    pub fn assert_restored(&self) {
        poll("every spec, label and annotation is as before", || self.compare());
    }
}

fn read(objects: &[Object]) -> String {
    objects.iter().map(|object| format!("{} {} {:#}\n", object.kind, object.name, settings(object.get()))).collect()
}

fn settings(object: Value) -> Value {
    let metadata = &object["metadata"];
    json!({"annotations": metadata["annotations"], "labels": metadata["labels"], "spec": object["spec"]})
}
