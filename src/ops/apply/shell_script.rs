//! Writing kubectl and git commands that can be pasted into a POSIX shell.

use std::collections::BTreeMap;

use crate::base::{Context, Result, each, json, text};
use crate::model::{AppId, Hold, Key, Moved, Node, NodeKind, REFRESH, SET_REFRESH, not_held, object};
use crate::ops::session::Session;
use serde_json::Value;

/// Around the name of a shell variable in a patch.
pub const VARIABLE: &str = "SYNCHOLD_VARIABLE";
/// In seconds. Past it, the commands stop.
pub const PATIENCE: u32 = 120;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Commands {
    pub lines: Vec<String>,
    /// Why they end before the Plan does.
    pub stop: Option<String>,
}

impl Commands {
    /// For the clipboard. It stops at the first command that fails.
    pub fn script(&self) -> String {
        self.lines.join(" &&\n")
    }

    pub fn caveats(&self) -> impl Iterator<Item = &str> {
        let soon = "Run these soon: they are worked out from the objects as they are now. They skip synchold's checks for \
                    new hand edits, its journal and its local warden.";
        [soon].into_iter().chain(self.stop.as_deref())
    }
}

pub struct Script<'a> {
    pub session: &'a Session,
    /// As the commands so far leave them.
    pub objects: BTreeMap<Node, Value>,
    pub moved: Moved,
    pub lines: Vec<String>,
}

pub fn words<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<String> {
    let line = shlex::try_join(words).context("it cannot be quoted")?;
    if text::has_password(&line) || line.chars().any(|c| text::printable(c) != c && !matches!(c, '\n' | '\t')) {
        return Err(failed!("it would show a password or a control character"));
    }
    Ok(line)
}

impl<'a> Script<'a> {
    pub async fn new(session: &'a Session, nodes: Vec<Node>) -> Result<Self> {
        let mut script = Self { session, objects: BTreeMap::new(), moved: Moved::default(), lines: Vec::new() };
        script.read(&nodes).await.map(|()| script)
    }

    pub async fn read(&mut self, nodes: &[Node]) -> Result<()> {
        let unread = nodes.iter().filter(|node| !self.objects.contains_key(node));
        for found in each(unread.map(|node| self.session.apps.find_object(node.clone())).collect()).await {
            self.objects.extend(found?.map(|object| (Node::of(&object), object)));
        }
        Ok(())
    }

    pub fn object(&self, node: &Node) -> Result<Value> {
        self.objects.get(node).cloned().ok_or_else(|| failed!("{} cannot be read", node.key()))
    }

    pub fn kubectl_in(&self, context: &str, verb: &str, key: &Key, rest: &[&str]) -> Result<String> {
        let kind = [key.kind.to_lowercase(), key.group.clone()].join(".");
        let name = format!("{}/{}", kind.trim_end_matches('.'), key.name);
        let file = self.session.options.kubeconfig.as_ref().and_then(|path| std::path::absolute(path).ok());
        let file = file.map(|path| path.display().to_string()).unwrap_or_default();
        let options = [["--kubeconfig", &file], ["--context", context], ["-n", &key.namespace]];
        let options = options.into_iter().filter(|[_, value]| !value.is_empty()).flatten();
        words(["kubectl"].into_iter().chain(options).chain([verb, &name]).chain(rest.iter().copied()))
    }

    pub fn kubectl(&self, verb: &str, node: &Node, rest: &[&str]) -> Result<String> {
        self.kubectl_in(self.session.context(), verb, &node.key(), rest)
    }

    pub fn patch(&mut self, node: &Node, patch: &Value) -> Result<()> {
        let part = |(n, part): (usize, &str)| if n % 2 == 0 { words([part]) } else { Ok(format!("\"${part}\"")) };
        let patch: String = patch.to_string().split(VARIABLE).enumerate().map(part).collect::<Result<_>>()?;
        self.lines.push(format!("{} {patch}", self.kubectl("patch", node, &["--type", "merge", "-p"])?));
        Ok(())
    }

    /// Writes the patch that `edit` amounts to.
    pub fn change(&mut self, node: &Node, edit: impl FnOnce(&mut Value) -> Result<()>) -> Result<()> {
        let before = self.object(node)?;
        let mut after = before.clone();
        edit(&mut after)?;
        if after == before {
            return Ok(());
        }
        // An Application's resourceVersion would be out of date before anyone could paste it.
        let mut patch = json::merge_patch(&before, &after);
        *json::slot(&mut patch, "/metadata/uid") = object::uid(&before).into();
        self.objects.insert(node.clone(), after);
        self.patch(node, &patch)
    }

    pub fn record(&mut self, app: &AppId, edit: impl FnOnce(&mut Value, &mut Hold)) -> Result<()> {
        self.change(&app.node(), |object| {
            let mut hold = Hold::of(object)?.ok_or_else(|| not_held(&app.name))?;
            edit(object, &mut hold);
            hold.write(object);
            Ok(())
        })
    }

    /// Runs `command` once a second. It fails unless `field` goes in time, which `kubectl wait` cannot wait for.
    pub fn until_gone(&mut self, node: &Node, field: &str, seconds: u32, command: &str) -> Result<()> {
        // The `x` tells an empty answer from none.
        let get = self.kubectl("get", node, &["-o", &format!("jsonpath=x{{{field}}}")])?;
        self.lines.push(format!(
            "(for i in $(seq {seconds}); do [ \"$({get})\" = x ] && exit; {command}sleep 1; done; exit 1)"
        ));
        Ok(())
    }

    pub fn until_idle(&mut self, node: &Node, seconds: u32) -> Result<()> {
        self.until_gone(node, ".operation", seconds, "")
    }

    fn until_answered(&mut self, node: &Node, annotation: &str) -> Result<()> {
        self.until_gone(node, &format!(".metadata.annotations.{}", annotation.replace('.', "\\.")), PATIENCE, "")
    }

    /// The answer to someone else's request may rest on older state, and may erase a record.
    pub fn await_refresh(&mut self, node: &Node) -> Result<()> {
        if node.kind != NodeKind::Application || object::skips_reconcile(&self.object(node)?) {
            return Ok(());
        }
        self.until_answered(node, REFRESH)
    }

    pub fn refresh(&mut self, node: &Node, value: &str) -> Result<()> {
        if object::skips_reconcile(&self.object(node)?) {
            return Ok(());
        }
        self.await_refresh(node)?;
        let annotation = if node.kind == NodeKind::Application { REFRESH } else { SET_REFRESH };
        self.lines.push(self.kubectl("annotate", node, &["--overwrite", &format!("{annotation}={value}")])?);
        self.until_answered(node, annotation)
    }
}
