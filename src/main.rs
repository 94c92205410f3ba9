//! The `holdpoint` program.

fn main() -> std::process::ExitCode {
    holdpoint::cli::main()
}

/// SQLite and Tokio each call one function of the C maths library. With those defined here, the hook
/// has one shared library less to load.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(
    unsafe_code,
    reason = "only an unmangled name can stand in for a C function"
)]
mod maths {
    // SAFETY: this is C's signature and meaning, and nothing else in the program defines the name.
    #[unsafe(no_mangle)]
    extern "C" fn log(value: f64) -> f64 {
        libm::log(value)
    }

    // SAFETY: as above.
    #[unsafe(no_mangle)]
    extern "C" fn pow(base: f64, exponent: f64) -> f64 {
        libm::pow(base, exponent)
    }
}
