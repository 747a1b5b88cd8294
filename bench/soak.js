// Soak tests on the real harness, which throw on any data loss. OFFLOAD_TEST_HOST selects the harness.
// Usage: node bench/soak.js
await import('./soak/kills.js')
await import('./soak/workers.js')
