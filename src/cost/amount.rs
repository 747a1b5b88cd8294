//! Sums costs across models, some of which may have no known price.

use std::ops::AddAssign;

use super::{LIST_DATE, PriceBasis, PriceConfig};
use crate::model::TokenCounts;

/// A cost in both of the units that a report may use.
#[derive(Clone, Copy, Debug, Default)]
pub struct CostAmount {
    currency_amount: f64,
    /// The equivalent number of uncached input tokens.
    input_tokens: f64,
}

impl CostAmount {
    /// Returns the cost for `amount`, converted to input tokens at the prices `per_token`.
    pub fn new(amount: f64, per_token: &TokenCounts) -> Self {
        Self {
            currency_amount: amount,
            input_tokens: if per_token.input > 0.0 { amount / per_token.input } else { 0.0 },
        }
    }

    /// Returns the cost of `tokens` at the prices `per_token`.
    pub fn from_tokens(tokens: &TokenCounts, per_token: &TokenCounts) -> Self {
        Self::new(tokens.compute_cost(per_token), per_token)
    }

    /// Returns the currency amount, or the input token equivalent if any model's prices are unknown. `basis` is the
    /// least certain basis among the models.
    pub fn get_value(self, basis: PriceBasis) -> f64 {
        if basis == PriceBasis::Ratios { self.input_tokens } else { self.currency_amount }
    }
}

impl AddAssign for CostAmount {
    fn add_assign(&mut self, other: Self) {
        self.currency_amount += other.currency_amount;
        self.input_tokens += other.input_tokens;
    }
}

/// The unit of the costs in a report.
#[derive(Clone, Debug)]
pub struct CostUnit {
    /// The currency, or null if costs are in uncached input tokens.
    pub currency: Option<String>,
    /// The date of DeepSeek's list prices, if they were used.
    pub list_date: Option<String>,
}

impl CostUnit {
    /// Returns the unit of costs that were computed on `basis`.
    pub fn new(basis: PriceBasis, prices: &PriceConfig) -> Self {
        let currency = match basis {
            PriceBasis::Config => Some(prices.currency.clone()),
            PriceBasis::List => Some("USD".to_owned()),
            PriceBasis::Ratios => None,
        };
        Self { currency, list_date: (basis == PriceBasis::List).then(|| LIST_DATE.to_owned()) }
    }
}
