//! What scales a workload, and how to have it keep a number of replicas.

use serde_json::Value;

use super::Key;
use crate::base::Result;

/// By their kinds: the fields of the least and the most replicas. KEDA's comes first, since it makes the other.
pub const KINDS: [(&str, &str, &str); 2] =
    [("ScaledObject", "minReplicaCount", "maxReplicaCount"), ("HorizontalPodAutoscaler", "minReplicas", "maxReplicas")];

pub fn scales(autoscaler: &Value, key: &Key) -> bool {
    let target = &autoscaler["spec"]["scaleTargetRef"];
    target["kind"].as_str().unwrap_or("Deployment") == key.kind
        && target["name"] == key.name
        && autoscaler["metadata"]["namespace"] == key.namespace
}

/// Up, it raises the least. Down, it lowers the most.
pub fn keep_at(autoscaler: &mut Value, now: u64, wanted: u64) -> Result<()> {
    let key = Key::of(autoscaler);
    let (_, least, most) =
        KINDS.into_iter().find(|(kind, ..)| *kind == key.kind).ok_or_else(|| failed!("{key} is no autoscaler"))?;
    if wanted == 0 {
        return Err(
            refused!("{key} owns the replicas, and keeps at least one").hint("edit its YAML, or scale with kubectl")
        );
    }
    let spec = &mut autoscaler["spec"];
    if wanted >= now || spec[least].as_u64().is_some_and(|least| least > wanted) {
        spec[least] = wanted.into();
    }
    if wanted < now || spec[most].as_u64().is_some_and(|most| most < wanted) {
        spec[most] = wanted.into();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn the_bound_that_is_in_the_way_moves() {
        for (wanted, bounds) in [(4, [4, 5]), (9, [9, 9]), (2, [2, 2]), (1, [1, 1])] {
            let mut autoscaler =
                json!({"kind": "HorizontalPodAutoscaler", "spec": {"minReplicas": 2, "maxReplicas": 5}});
            super::keep_at(&mut autoscaler, 3, wanted).unwrap();
            assert_eq!(autoscaler["spec"], json!({"minReplicas": bounds[0], "maxReplicas": bounds[1]}));
        }
    }
}
