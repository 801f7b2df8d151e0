//! The system time. Kubewarden has no host capability for it.

/// Seconds since the Unix epoch, from WASI. Both Kubewarden hosts link it.
#[cfg(all(target_arch = "wasm32", feature = "wapc"))]
#[expect(unsafe_code, reason = "std has no clock on wasm32-unknown-unknown")]
pub fn read_system_time() -> Option<i64> {
    const REALTIME_CLOCK: u32 = 0;
    #[link(wasm_import_module = "wasi_snapshot_preview1")]
    unsafe extern "C" {
        // The reference is the only pointer, and it is valid for the write.
        safe fn clock_time_get(clock_id: u32, precision: u64, nanoseconds: &mut u64) -> u32;
    }
    let mut nanoseconds = 0;
    let error_code = clock_time_get(REALTIME_CLOCK, 1, &mut nanoseconds);
    i64::try_from(nanoseconds / 1_000_000_000).ok().filter(|_| error_code == 0)
}

/// A browser has no system clock. Its lookup provider supplies the time.
#[cfg(all(target_arch = "wasm32", not(feature = "wapc")))]
pub fn read_system_time() -> Option<i64> {
    None
}

#[cfg(not(target_arch = "wasm32"))]
pub fn read_system_time() -> Option<i64> {
    std::time::UNIX_EPOCH.elapsed().ok()?.as_secs().try_into().ok()
}
