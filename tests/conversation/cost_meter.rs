//! Tests the cost meter's model of a provider's cache.

use dsh_tool_offload::cost::{CostMeter, MessageCost, RequestUsage, SavingsCategory};
use dsh_tool_offload::model::TokenCounts;
use dsh_tool_offload::model::events::{Message, RequestHeader};

const HOUR_MS: u64 = 3_600_000;
const SAVED_TOKENS: f64 = 10_000.0;

fn add_message(meter: &mut CostMeter) {
    let seq = meter.messages().len() as u64;
    meter.add_message(MessageCost::from_message(seq, &Message::User("word ".repeat(1000).into())));
}

/// Sends a request for which the provider reports `cached_tokens` as cached, and returns its usage.
fn send_request(
    meter: &mut CostMeter,
    timestamp_ms: u64,
    cached_tokens: f64,
    extra_request: Option<(SavingsCategory, &str)>,
) -> RequestUsage {
    meter.record_request(
        timestamp_ms,
        Some(TokenCounts::from_input(meter.context_tokens() as f64 - cached_tokens, cached_tokens)),
        HOUR_MS,
    );
    add_message(meter);
    meter.finalize_request(extra_request).unwrap()
}

/// Returns a meter that contains a shortened result, and the token count of its request header.
fn create_meter_with_excerpt() -> (CostMeter, f64) {
    let mut meter = CostMeter::default();
    meter.set_header(&RequestHeader { system_prompt: "rule ".repeat(8000), ..RequestHeader::default() });
    let header_tokens = meter.context_tokens() as f64;
    add_message(&mut meter);
    meter.record_saving(SavingsCategory::Results, "read", SAVED_TOKENS);
    (meter, header_tokens)
}

fn sum_savings(usage: &RequestUsage) -> TokenCounts {
    usage.deltas.iter().fold(TokenCounts::default(), |sum, delta| sum + delta.tokens)
}

#[test]
fn saving_is_cached_if_provider_reports_cache_hit_regardless_of_ttl() {
    for timestamp_ms in [1, 2 * HOUR_MS] {
        for is_cached in [true, false] {
            let (mut meter, header_tokens) = create_meter_with_excerpt();
            let first_request_tokens = send_request(&mut meter, 0, 0.0, None).get_effective_usage().get_total_input();
            // Providers cache in blocks, so a cache hit is slightly smaller than the last request.
            let second_usage = send_request(
                &mut meter,
                timestamp_ms,
                if is_cached { first_request_tokens - 63.0 } else { header_tokens },
                None,
            );
            let expected = if is_cached {
                TokenCounts::from_input(0.0, SAVED_TOKENS)
            } else {
                TokenCounts::from_input(SAVED_TOKENS, 0.0)
            };
            assert_eq!(sum_savings(&second_usage), expected, "after {timestamp_ms} ms");
        }
    }
}

#[test]
fn extra_request_warms_cache_and_defers_uncached_saving_to_next_request() {
    let (mut meter, _) = create_meter_with_excerpt();
    let lookup_usage = send_request(&mut meter, 0, 0.0, Some((SavingsCategory::Lookups, "")));
    let next_usage = send_request(&mut meter, 1, lookup_usage.get_effective_usage().get_total_input(), None);
    for usage in [&lookup_usage, &next_usage] {
        assert_eq!(TokenCounts { output: 0.0, ..usage.modelled }, usage.get_effective_usage());
    }
    let results_delta = next_usage.deltas.iter().find(|delta| delta.category == SavingsCategory::Results);
    assert_eq!(results_delta.unwrap().tokens, TokenCounts::from_input(SAVED_TOKENS, 0.0));
}

#[test]
fn token_scale_converges_within_8_percent_after_two_messages() {
    let (mut meter, _) = create_meter_with_excerpt();
    let first_request_tokens = send_request(&mut meter, 0, 0.0, None).get_effective_usage().get_total_input();
    add_message(&mut meter);
    meter.record_request(
        1,
        Some(TokenCounts::from_input(
            0.75 * (meter.context_tokens() as f64 - first_request_tokens),
            first_request_tokens,
        )),
        HOUR_MS,
    );
    let saved_tokens = meter.finalize_request(None).unwrap().saved_context_tokens;
    assert!((saved_tokens / (0.75 * SAVED_TOKENS) - 1.0).abs() < 0.08, "{saved_tokens}");
}
