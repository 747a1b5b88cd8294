//! The models that consumed a ledger's tokens. Totals are kept by model pair and priced only when they are
//! summarized, so that new prices apply to all entries.

use super::entry::LedgerEvent;
use crate::cost::{ModelPrices, PriceConfig};
use crate::model::Model;

/// The distinct pairs of agent model and worker model. A pair is identified by its index in this list.
#[derive(Default)]
pub struct ModelPairTable(Vec<(Model, Model)>);

impl ModelPairTable {
    /// Returns the index of the model pair of `event`, inserting the pair if it is new.
    pub fn get_or_insert_index(&mut self, event: &LedgerEvent) -> usize {
        let default_model = Model::default();
        let unknown_worker;
        let (agent, worker) = match event {
            LedgerEvent::WorkerUsage { model, worker_model, on_parent_model, .. } => {
                let agent = model.as_ref().unwrap_or(&default_model);
                unknown_worker = Model { name: "unknown".to_owned(), ..Model::default() };
                (agent, if *on_parent_model { agent } else { worker_model.as_ref().unwrap_or(&unknown_worker) })
            }
            LedgerEvent::Request { model: Some(model), .. } => (model, model),
            _ => (&default_model, &default_model),
        };
        self.0.iter().position(|pair| (&pair.0, &pair.1) == (agent, worker)).unwrap_or_else(|| {
            self.0.push((agent.clone(), worker.clone()));
            self.0.len() - 1
        })
    }

    /// Returns the prices of each model pair in `price_list`, by index.
    pub fn resolve_prices(&self, price_list: &PriceConfig) -> Vec<ModelPrices> {
        self.0
            .iter()
            .map(|(agent, worker)| {
                price_list.get_prices_with_worker(agent, worker).unwrap_or_else(|| price_list.get_prices(agent))
            })
            .collect()
    }
}
