//! Token counts by billing category.

use std::ops::{Add, AddAssign, Mul};

use serde::Serialize;

/// A value for each billing category: a token count, or a price per token.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TokenCounts {
    /// Uncached input.
    pub input: f64,
    /// Input read from the cache.
    pub cached_input: f64,
    /// Input written to the cache, if the provider reports it separately.
    pub cache_write: f64,
    /// Output, including reasoning.
    pub output: f64,
    /// The input of worker requests.
    pub worker_input: f64,
    /// The output of worker requests.
    pub worker_output: f64,
}

impl TokenCounts {
    /// Returns counts with only `input` and `cached_input` set.
    pub fn from_input(input: f64, cached_input: f64) -> Self {
        Self { input, cached_input, ..Self::default() }
    }

    /// Returns the total input of the request: uncached, cached and written to the cache.
    pub fn get_total_input(&self) -> f64 {
        self.input + self.cached_input + self.cache_write
    }

    /// Returns the cost at the prices `per_token`.
    pub fn compute_cost(&self, per_token: &Self) -> f64 {
        let costs = self.combine_fields(*per_token, |count, price| count * price);
        costs.get_total_input() + costs.output + costs.worker_input + costs.worker_output
    }

    /// Moves the input to the billing categories that `usage` has. If `usage` has no cache hit, all input is uncached.
    /// If it has cache writes, uncached input counts as written to the cache.
    pub fn reclassify_by_usage(mut self, usage: &Self) -> Self {
        if usage.cached_input == 0.0 {
            self.input += std::mem::take(&mut self.cached_input);
        }
        if usage.cache_write > 0.0 {
            self.cache_write += std::mem::take(&mut self.input);
        }
        self
    }

    fn combine_fields(self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        Self {
            input: combine(self.input, other.input),
            cached_input: combine(self.cached_input, other.cached_input),
            cache_write: combine(self.cache_write, other.cache_write),
            output: combine(self.output, other.output),
            worker_input: combine(self.worker_input, other.worker_input),
            worker_output: combine(self.worker_output, other.worker_output),
        }
    }
}

impl Add for TokenCounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine_fields(other, |first, second| first + second)
    }
}

impl AddAssign for TokenCounts {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Mul<f64> for TokenCounts {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        self.combine_fields(self, |count, _| count * factor)
    }
}
