//! Runs long tasks on dedicated threads. Node's pool has only four, which the harness needs for file I/O.

use std::panic::{AssertUnwindSafe, Location, catch_unwind};
use std::sync::LazyLock;

use napi::bindgen_prelude::{Object, ToNapiValue};
use napi::{Env, Error, Result};
use tokio::runtime::{Builder, Runtime};

/// Initialized on first use, so that it adds nothing to the harness's startup time.
pub static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().thread_name("tool-offload").build().expect("a runtime"));

/// Runs `task` in the background, and returns a promise of its result. A panic rejects the promise with the
/// caller's source location. The panic message is omitted, since it might quote a tool result.
#[track_caller]
pub fn run_in_background<T: ToNapiValue + Send + 'static>(
    env: &Env,
    task: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<Object<'_>> {
    let caller = Location::caller();
    let (deferred, promise) = env.create_deferred()?;
    RUNTIME.spawn_blocking(move || {
        let result = catch_unwind(AssertUnwindSafe(|| {
            super::inject_test_panic("background");
            task()
        }));
        let result = result.unwrap_or_else(|_| {
            Err(Error::from_reason(format!("the native background task started at {caller} panicked")))
        });
        deferred.resolve(move |_| result);
    });
    Ok(promise)
}

/// Returns `bytes` as a string. If they are not valid UTF-8, fails with an error that names `parameter_name`.
pub fn decode_utf8<'b>(bytes: &'b [u8], parameter_name: &str) -> Result<&'b str> {
    // Only the slower `compat` validator reports the offset of the error.
    simdutf8::basic::from_utf8(bytes)
        .or_else(|_| simdutf8::compat::from_utf8(bytes))
        .map_err(|error| Error::from_reason(format!("{parameter_name} is not valid UTF-8: {error}")))
}
