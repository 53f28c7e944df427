//! What an Application deploys, and whether that is what a page names.

use super::app::App;

/// Kubernetes cuts the start of a Pod's name to this, before its five random characters.
const POD_STEM: usize = 58;

/// It is kept for each row of a fleet, so the lists are one text each.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Footprint {
    /// The destination's.
    pub namespace: String,
    /// Lines of `kind/namespace/name`, in lower case.
    resources: String,
    images: String,
    hosts: String,
}

/// What a page gives: a namespace, `deployment/web`, `NAMESPACE/POD`, a Pod, an image or a host.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Clue(String);

fn host(url: &str) -> &str {
    url.split_once("://").map_or(url, |(_, rest)| rest).split(['/', ':', '?']).next().unwrap_or_default()
}

impl Footprint {
    pub fn of(app: &App) -> Self {
        let (status, mut resources) = (&app.status, String::new());
        for one in &status.resources {
            resources.extend([&one.kind, "/", &one.namespace, "/", &one.name, "\n"]);
        }
        resources.make_ascii_lowercase();
        resources.shrink_to_fit();
        let hosts: Vec<&str> = status.summary.external_urls.iter().map(|url| host(url)).collect();
        let (images, hosts) = (status.summary.images.join("\n").to_lowercase(), hosts.join("\n").to_lowercase());
        Self { namespace: app.spec.destination.namespace.clone(), resources, images, hosts }
    }

    fn resources(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        self.resources.lines().filter_map(|line| {
            let (kind, rest) = line.split_once('/')?;
            rest.split_once('/').map(|(namespace, name)| (kind, namespace, name))
        })
    }

    /// The destination's first. They may repeat.
    pub fn namespaces(&self) -> impl Iterator<Item = &str> {
        [&*self.namespace]
            .into_iter()
            .chain(self.resources().map(|(_, namespace, _)| namespace))
            .filter(|one| !one.is_empty())
    }
}

/// By how each controller names its Pods.
fn makes_pod(kind: &str, name: &str, pod: &str) -> bool {
    let parts = match kind {
        "pod" => return name == pod,
        "deployment" | "rollout" | "cronjob" => 2,
        "statefulset" | "daemonset" | "job" | "replicaset" => 1,
        _ => return false,
    };
    let rest = pod.strip_prefix(name).and_then(|rest| rest.strip_prefix('-'));
    if pod.len() == POD_STEM + 5
        && (pod.get(..POD_STEM).is_some_and(|stem| name.starts_with(stem))
            || rest.is_some_and(|rest| !rest.contains('-')))
    {
        return true;
    }
    let is_own = |rest: &str| kind != "statefulset" || rest.parse::<u32>().is_ok();
    rest.is_some_and(|rest| rest.split('-').filter(|part| !part.is_empty()).count() == parts && is_own(rest))
}

/// As kubectl takes it: `deployment`, `deployments.apps` or `deploy`.
fn is_kind(typed: &str, kind: &str) -> bool {
    const SHORT: [(&str, &str); 9] = [
        ("deploy", "deployment"),
        ("sts", "statefulset"),
        ("ds", "daemonset"),
        ("svc", "service"),
        ("cm", "configmap"),
        ("cj", "cronjob"),
        ("ing", "ingress"),
        ("hpa", "horizontalpodautoscaler"),
        ("pvc", "persistentvolumeclaim"),
    ];
    let typed = typed.split('.').next().unwrap_or_default();
    matches!(typed.strip_prefix(kind), Some("" | "s" | "es")) || SHORT.contains(&(typed, kind))
}

impl Clue {
    pub fn new(text: &str) -> Self {
        Self(text.trim().trim_matches(['"', '\'', '`']).to_lowercase())
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    /// The namespace and the name, if it may be a Pod's.
    pub fn pod(&self) -> Option<(&str, &str)> {
        match self.0.split('/').collect::<Vec<_>>()[..] {
            [namespace, pod] | [namespace, "pod" | "pods" | "po", pod] => Some((namespace, pod)),
            _ => None,
        }
    }

    /// What of the footprint it names.
    pub fn names(&self, footprint: &Footprint) -> Option<String> {
        let text = self.text();
        let last = text.rsplit('/').next().filter(|last| !last.is_empty());
        // This runs for each row at each key, and few rows have even the first word.
        let is_near = |name: &str| {
            footprint
                .resources
                .contains(name.get(..POD_STEM).unwrap_or(name).split(['-', '.']).next().unwrap_or_default())
        };
        if !text.is_empty() && footprint.namespace == text {
            return Some(format!("namespace {text}"));
        }
        let resource = last.filter(|last| is_near(last)).and_then(|_| self.resource(footprint));
        resource.or_else(|| self.image(footprint)).or_else(|| self.host(footprint))
    }

    fn resource(&self, footprint: &Footprint) -> Option<String> {
        let parts: Vec<&str> = self.0.split('/').collect();
        let service = self.0.split_once(".svc").and_then(|(start, _)| start.split_once('.'));
        footprint.resources().find_map(|(kind, namespace, name)| {
            let (place, sort, wanted) = match parts[..] {
                [one] if one == namespace => return Some(format!("namespace {one}")),
                [_] if let Some((wanted, place)) = service => (place, "service", wanted),
                [one] => (namespace, "", one),
                [first, one] if first == namespace => (first, "", one),
                [sort, one] => (namespace, sort, one),
                [place, sort, one] => (place, sort, one),
                _ => return None,
            };
            match () {
                () if place != namespace => None,
                () if name == wanted && (sort.is_empty() || is_kind(sort, kind)) => Some(format!("{kind}/{name}")),
                () => (matches!(sort, "" | "pod" | "pods" | "po") && makes_pod(kind, name, wanted))
                    .then(|| format!("a Pod of {kind}/{name}")),
            }
        })
    }

    /// With or without its registry, its tag and its digest.
    fn image(&self, footprint: &Footprint) -> Option<String> {
        let text = self.0.trim_start_matches("docker.io/").trim_start_matches("library/");
        let is_it = |image: &&str| {
            image.match_indices(text).any(|(at, _)| {
                let (before, after) = (&image[..at], &image[at + text.len()..]);
                (before.is_empty() || before.ends_with('/'))
                    && (after.is_empty() || after.starts_with([':', '@']) && !after.contains('/'))
            })
        };
        footprint.images.lines().find(is_it).filter(|_| !text.is_empty()).map(|image| format!("image {image}"))
    }

    fn host(&self, footprint: &Footprint) -> Option<String> {
        let wanted = host(&self.0);
        let is_it = |own: &&str| {
            *own == wanted
                || own
                    .strip_prefix("*.")
                    .is_some_and(|zone| wanted.split_once('.').is_some_and(|(_, rest)| rest == zone))
        };
        footprint.hosts.lines().find(is_it).map(|own| format!("host {own}"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn shop() -> Footprint {
        let one = |kind, namespace, name: &str| json!({"kind": kind, "namespace": namespace, "name": name});
        let resources = [
            one("Deployment", "shop", "web"),
            one("StatefulSet", "data", "db"),
            one("CronJob", "shop", "tidy"),
            one("Service", "shop", "front"),
            one("Deployment", "shop", &"long".repeat(15)),
        ];
        let summary = json!({"images": ["registry.example:5000/team/api:1.4", "nginx:1.27"],
            "externalURLs": ["https://Shop.example.com/cart", "http://*.eu.example.com"]});
        let app = json!({"spec": {"destination": {"namespace": "shop"}}, "status": {"resources": resources, "summary": summary}});
        Footprint::of(&App::read(&app).unwrap())
    }

    #[test]
    fn what_a_page_gives_is_found_and_what_is_only_like_it_is_not() {
        let long = "long".repeat(15)[..POD_STEM].to_owned() + "x2k9p";
        for text in [
            "shop",
            "data",
            "Deployment/web",
            "deployments.apps/web",
            "deploy/web",
            "shop/web",
            "shop/web-7d9c-x2k",
            "web-7d9c-x2k",
            "pod/db-0",
            "data/pod/db-12",
            "tidy-29000000-abcde",
            " 'shop/deployment/web' ",
            "api",
            "team/api:1.4",
            "docker.io/library/nginx:1.27",
            "shop.example.com",
            "https://shop.example.com:443/x",
            "a.eu.example.com",
            "front.shop.svc.cluster.local",
            &long,
        ] {
            assert!(Clue::new(text).names(&shop()).is_some(), "{text}");
        }
        for text in [
            "",
            "/",
            "sho",
            "service/web",
            "data/web-7d9c-x2k",
            "web-api-7d9c-x2k",
            "db-replica",
            "api:1.5",
            "registry.example",
            "ngin",
            "example.com",
            "front.data.svc",
        ] {
            assert_eq!(Clue::new(text).names(&shop()), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_text_is_a_clue(text in "(web|shop|é|[-/.:@*]|long){0,40}") {
            prop_assert_eq!(Clue::new(&text).names(&Footprint::default()), None);
            Clue::new(&text).names(&shop());
        }
    }
}
