//! Tests of decisions that span several of the model's files.

mod classes;
mod round_trip;
