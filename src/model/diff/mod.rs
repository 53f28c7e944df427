//! What differs between Git and the cluster, and whose it is.

pub mod answers;
pub mod app_diff;
pub mod attribution;
pub mod change;
pub mod compare;
pub mod made;
pub mod normalize;
pub mod rehearsal;
pub mod replicasets;
pub mod resource_diff;
pub mod sync_effect;
pub mod yaml_diff;

pub use answers::{Answer, Answers, Question};
pub use app_diff::{Live, Manifests, Rendering};
pub use change::{Change, Class, Diff, Doubt, HIDDEN, Origin, Verdict};
pub use replicasets::{RETURNED_TO, REVISION};
pub use resource_diff::Context;
pub use sync_effect::{ignored, replaces, respected};
