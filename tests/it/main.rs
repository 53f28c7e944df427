//! Black-box tests of the `synchold` binary against real Argo CD. `tests/run` starts the lab that they need.

mod alerts;
mod argocd;
mod bulk;
mod capture;
mod connect;
mod diff;
mod expiry;
mod faults;
mod hold;
mod interrupted;
mod operations;
mod owners;
mod privilege;
mod read;
mod record;
mod records;
mod restore;
mod rollout;
mod runbook;
mod shapes;
mod support;
mod sync;
mod teammates;
mod terminal;
mod tui;
