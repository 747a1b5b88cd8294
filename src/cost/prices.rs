//! Resolves the token prices of a model.

use serde::{Deserialize, Serialize};

use crate::model::{Model, TokenCounts};

/// The month in which the DeepSeek list prices below were retrieved.
pub const LIST_DATE: &str = "2027-01";
/// Dollars per million tokens at peak hours, by a word of the model name: cached input, uncached input, output.
const DEEPSEEK_LIST_PRICES: [(&str, [f64; 3]); 2] = [("flash", [0.006, 0.30, 1.20]), ("pro", [0.044, 1.32, 3.96])];
/// The cached input, uncached input and output prices of an unknown model, in uncached input tokens.
const DEFAULT_PRICE_RATIOS: [f64; 3] = [0.1, 1.0, 5.0];

/// The assumed cache TTLs. Both are overestimates, because wrongly assuming a cold cache increases the cost.
const DEEPSEEK_CACHE_MINUTES: f64 = 24.0 * 60.0;
const DEFAULT_CACHE_MINUTES: f64 = 60.0;

/// Returns the list prices if the provider of `model` is DeepSeek. Other providers of the same model have their own.
fn get_list_prices(model: &Model) -> Option<[f64; 3]> {
    if !model.provider.starts_with("deepseek") {
        return None;
    }
    DEEPSEEK_LIST_PRICES
        .iter()
        .find(|(tier, _)| model.name.split('-').any(|word| word == *tier))
        .map(|(_, prices)| *prices)
}

/// The source of a model's prices, ordered from most to least certain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PriceBasis {
    /// The user's config.
    #[default]
    Config,
    /// DeepSeek's list prices.
    List,
    /// Default price ratios. Costs are then in uncached input tokens instead of a currency.
    Ratios,
}

/// The `prices` config key, per million tokens.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PriceConfig {
    /// The currency of the configured prices.
    pub currency: String,
    input: Option<f64>,
    cached_input: Option<f64>,
    cache_write: Option<f64>,
    output: Option<f64>,
    worker_input: Option<f64>,
    worker_output: Option<f64>,
    cache_minutes: Option<f64>,
}

/// The prices that apply to one model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ModelPrices {
    /// The price per token in each billing category.
    pub per_token: TokenCounts,
    /// The source of the prices.
    pub basis: PriceBasis,
    /// The idle time after which the cache expires.
    pub cache_ttl_ms: u64,
}

impl PriceConfig {
    /// Returns the prices of `model`. The worker prices equal the model's prices.
    pub fn get_prices(&self, model: &Model) -> ModelPrices {
        let list_prices = get_list_prices(model);
        let [cached, uncached, output] = list_prices.unwrap_or(DEFAULT_PRICE_RATIOS);
        // A price that the config omits retains its default ratio to the input price.
        let input = self.input.unwrap_or(uncached);
        let resolve_price = |configured_price: Option<f64>, default_price: f64| match configured_price {
            Some(price) if self.input.is_some() => price,
            _ => default_price * input / uncached,
        };
        let output = resolve_price(self.output, output);
        let per_million = TokenCounts {
            input,
            cached_input: resolve_price(self.cached_input, cached),
            cache_write: resolve_price(self.cache_write, uncached),
            output,
            worker_input: input,
            worker_output: output,
        };
        let basis = if self.input.is_some() {
            PriceBasis::Config
        } else {
            list_prices.map_or(PriceBasis::Ratios, |_| PriceBasis::List)
        };
        let ttl_minutes =
            self.cache_minutes.unwrap_or(list_prices.map_or(DEFAULT_CACHE_MINUTES, |_| DEEPSEEK_CACHE_MINUTES));
        let per_token = if basis == PriceBasis::Ratios { per_million } else { per_million * 1e-6 };
        ModelPrices { per_token, basis, cache_ttl_ms: (ttl_minutes * 60_000.0) as u64 }
    }

    /// Returns the prices of `model` with the worker prices of `worker`, or `None` if they are not comparable.
    pub fn get_prices_with_worker(&self, model: &Model, worker: &Model) -> Option<ModelPrices> {
        let mut prices = self.get_prices(model);
        let model_prices = prices.per_token;
        (prices.per_token.worker_input, prices.per_token.worker_output) = match self.worker_input {
            _ if worker == model => (model_prices.input, model_prices.output),
            Some(input) if prices.basis != PriceBasis::Ratios => (
                input * 1e-6,
                self.worker_output.map_or(input * 1e-6 * DEFAULT_PRICE_RATIOS[2], |output| output * 1e-6),
            ),
            _ => {
                let ([_, input, output], [_, model_input, _]) = (get_list_prices(worker)?, get_list_prices(model)?);
                (model_prices.input * input / model_input, model_prices.input * output / model_input)
            }
        };
        Some(prices)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_model(provider: &str, name: &str) -> Model {
        Model { provider: provider.to_owned(), name: name.to_owned() }
    }

    fn get_prices_per_million(prices: ModelPrices) -> ([f64; 3], PriceBasis) {
        let TokenCounts { cached_input, input, output, .. } = prices.per_token;
        ([cached_input, input, output].map(|price| (price * 1e9).round() / 1e3), prices.basis)
    }

    #[test]
    fn price_precedence_is_config_then_list_then_ratios() {
        let default_config = PriceConfig::default();
        let (flash, hosted) =
            (create_model("deepseek-official", "deepseek-v4-flash"), create_model("relay", "deepseek-flash"));
        assert_eq!(get_prices_per_million(default_config.get_prices(&flash)), ([0.006, 0.3, 1.2], PriceBasis::List));
        assert_eq!(get_prices_per_million(default_config.get_prices(&hosted)), ([1e5, 1e6, 5e6], PriceBasis::Ratios));
        let custom_config = PriceConfig { input: Some(3.0), output: Some(15.0), ..default_config };
        assert_eq!(get_prices_per_million(custom_config.get_prices(&flash)), ([0.06, 3.0, 15.0], PriceBasis::Config));
    }

    #[test]
    fn worker_price_requires_list_prices_for_both_models() {
        let default_config = PriceConfig::default();
        let (pro, flash) =
            (create_model("deepseek-official", "deepseek-v4-pro"), create_model("deepseek-official", "deepseek-flash"));
        let prices = default_config.get_prices_with_worker(&pro, &flash).unwrap().per_token;
        assert!((prices.worker_input / prices.input - 0.30 / 1.32).abs() < 1e-9);
        assert_eq!(default_config.get_prices_with_worker(&pro, &create_model("local", "small")), None);
    }
}
