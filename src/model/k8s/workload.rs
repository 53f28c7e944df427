//! The settings that an incident most often changes: images, replicas and resources.

use serde_json::Value;

use super::object::Key;
use super::quantity::quantity;
use crate::base::{Result, json};

/// Where a Pod's spec is: in a workload, a CronJob, or a Pod itself.
const POD_SPECS: [&str; 3] = ["/spec/template/spec", "/spec/jobTemplate/spec/template/spec", "/spec"];
/// The quantities of a container that a form offers.
pub const QUANTITIES: [&str; 4] = ["requests.cpu", "requests.memory", "limits.cpu", "limits.memory"];

#[derive(Clone, Debug, PartialEq)]
pub struct Workload {
    pub key: Key,
    /// `None` for a kind that has none.
    pub replicas: Option<u64>,
    /// For a CronJob.
    pub suspended: Option<bool>,
    pub containers: Vec<Container>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Container {
    pub name: String,
    pub init: bool,
    pub image: String,
    /// In the order of [`QUANTITIES`]. Empty where it is not set.
    pub quantities: [String; 4],
    pointer: String,
}

/// Values are as the user typed them.
#[derive(Clone, Debug, PartialEq)]
pub enum Setting {
    Replicas(String),
    Image {
        container: String,
        image: String,
    },
    /// `NAME=VALUE`, or `NAME-` to remove it.
    Env {
        container: String,
        assignment: String,
    },
    /// Of a CronJob.
    Suspend(bool),
    Restart,
    /// Back to the Pod template from before the last rollout.
    Undo,
    /// `name` is such as `limits.memory`. An empty value removes it.
    Quantity {
        container: String,
        name: String,
        value: String,
    },
}

fn containers(object: &Value) -> Vec<Container> {
    let lists = POD_SPECS
        .iter()
        .flat_map(|spec| [(format!("{spec}/containers"), false), (format!("{spec}/initContainers"), true)]);
    let mut containers = Vec::new();
    for (list, init) in lists {
        containers.extend(json::items(object, &list).iter().enumerate().map(|(n, container)| Container {
            name: json::text(container, "/name").into(),
            init,
            image: json::text(container, "/image").into(),
            quantities: QUANTITIES.map(|name| {
                match container["resources"].pointer(&format!("/{}", name.replace('.', "/"))) {
                    Some(Value::String(text)) => text.clone(),
                    other => other.map(Value::to_string).unwrap_or_default(),
                }
            }),
            pointer: format!("{list}/{n}"),
        }));
    }
    containers
}

impl Workload {
    /// `None` if it has neither containers nor replicas.
    pub fn of(key: &Key, object: &Value) -> Option<Self> {
        let (replicas, containers) = (object["spec"]["replicas"].as_u64(), containers(object));
        let suspended = (key.kind == "CronJob").then(|| object["spec"]["suspend"] == true);
        (replicas.is_some() || !containers.is_empty()).then(|| Self {
            key: key.clone(),
            replicas,
            suspended,
            containers,
        })
    }
}

impl Setting {
    pub fn apply_to(&self, object: &mut Value) -> Result<()> {
        let (key, all) = (Key::of(object), containers(object));
        let place = |name: &str| {
            let found = all.iter().find(|container| container.name == name).map(|container| &container.pointer);
            let names = all.iter().map(|container| &container.name);
            found.ok_or_else(|| failed!("{key} has no container {name}").details(names).hint("name one of those"))
        };
        let bad = |typed: &str, what: &str, like: &str| {
            failed!("`{typed}` is not {what}").hint(format!("write it like {like}"))
        };
        match self {
            Self::Replicas(_) if object["spec"]["replicas"].is_null() => {
                return Err(failed!("{key} has no replicas").hint("edit its YAML instead"));
            }
            Self::Replicas(typed) => object["spec"]["replicas"] = replicas(typed)?.into(),
            Self::Suspend(suspend) => object["spec"]["suspend"] = (*suspend).into(),
            Self::Restart | Self::Undo => return Err(failed!("that is more than a field of {key}")),
            Self::Env { container, assignment } => {
                let list = format!("{}/env", place(container)?);
                let (name, value) = match (assignment.trim_start().split_once('='), assignment.trim().strip_suffix('-'))
                {
                    (Some((name, value)), _) if name.split_whitespace().count() == 1 => (name.trim(), Some(value)),
                    (None, Some(name)) => (name, None),
                    _ => return Err(bad(assignment, "NAME=VALUE", "LOG_LEVEL=debug, or LOG_LEVEL- to remove it")),
                };
                let mut all = json::items(object, &list).to_vec();
                let new = value.map(|value| serde_json::json!({"name": name, "value": value}));
                let at = all.iter().position(|variable| variable["name"] == name);
                all.splice(at.map_or(all.len()..all.len(), |at| at..at + 1), new);
                *json::slot(object, &list) = all.into();
                json::remove_if_empty(object, &list);
            }
            // The API server takes these in a template, and then every Pod fails.
            Self::Image { image, .. } if image.split_whitespace().count() != 1 => {
                return Err(bad(image, "an image", "registry.example/web:1.4.0"));
            }
            Self::Image { container, image } => {
                *json::slot(object, &format!("{}/image", place(container)?)) = image.trim().into();
            }
            Self::Quantity { container, name, value } => {
                let (bag, resource) = name.split_once('.').ok_or_else(|| bad(name, "a resource", "limits.memory"))?;
                let pointer = format!("{}/resources/{bag}/{}", place(container)?, json::escape(resource));
                match (value.trim(), quantity(&value.trim().into())) {
                    ("", _) => drop(json::remove(object, &pointer)),
                    // To Kubernetes, 512m of memory is half a byte.
                    (value, Some(_)) if resource == "memory" && value.ends_with('m') => {
                        return Err(bad(value, "an amount of memory", "512Mi"));
                    }
                    (value, Some(_)) => *json::slot(object, &pointer) = value.into(),
                    (value, None) => return Err(bad(value, "a quantity", "512Mi or 250m")),
                }
            }
        }
        Ok(())
    }
}

pub fn replicas(typed: &str) -> Result<u32> {
    typed.trim().parse().map_err(|_| failed!("`{typed}` is not a number of replicas").hint("write it like 3"))
}
