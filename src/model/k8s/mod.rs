//! Kubernetes objects of any kind.

pub mod autoscaler;
pub mod health;
pub mod managed_fields;
pub mod object;
pub mod pick;
pub mod quantity;
pub mod schema;
pub mod workload;

pub use health::{Health, State};
pub use managed_fields::{Actor, DISCARD_MANAGER, OWN_MANAGER, Writer};
pub use object::{
    ARGO_GROUP, AppId, EXPIRES, GUARDS, HELD, HOLD, Key, LAST_APPLIED, Node, NodeKind, Objects, REFRESH, SET_REFRESH,
    SKIP_RECONCILE, subject,
};
pub use quantity::same_quantity;
pub use schema::Schema;
pub use workload::{QUANTITIES, Setting, Workload};
