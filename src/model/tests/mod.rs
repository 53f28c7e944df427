//! Tests of decisions that span several of the model's files.

mod classes;
mod health;
mod round_trip;
