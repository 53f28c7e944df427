//! Black-box tests of the `synchold` binary against real Argo CD. `tests/run` starts the lab that they need.

mod alerts;
mod argocd;
mod capture;
mod connect;
mod diff;
mod expiry;
mod faults;
mod hold;
mod operations;
mod privilege;
mod read;
mod record;
mod restore;
mod runbook;
mod shapes;
mod support;
mod sync;
mod terminal;
mod tui;
