//! Tests result shrinking through its public functions.

mod ancestors;
mod confidence;
mod definitions;
mod formats;
mod invariants;
mod limits;
mod logs;
mod passages;
mod properties;
mod ranking;
mod recall;
mod regressions;
mod samples;
mod shapes;
mod workers;
