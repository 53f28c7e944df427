//! Black-box tests of the `synchold` binary against real Argo CD. `tests/run` starts the lab that they need.

mod argocd;
mod capture;
mod connect;
mod diff;
mod faults;
mod hold;
mod operations;
mod read;
mod restore;
mod runbook;
mod shapes;
mod support;
mod sync;
mod terminal;
mod tui;
