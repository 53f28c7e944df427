//! What work tells the user while it goes on.

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Progress {
    Step(String),
    /// What the current step waits for.
    Waiting(String),
    Warning(String),
}
