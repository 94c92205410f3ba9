//! Links the program so that it starts quickly, since the hook runs before every tool call.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target == "x86_64-unknown-linux-gnu") {
        // At a fixed address, the loader has no pointers to relocate: that would dirty about 170
        // pages at every start. The stack, the heap and the C library are still placed at random.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // With the unwinder linked in, there is one shared library less to load.
        println!("cargo::rustc-link-arg-bins=-Wl,--whole-archive,-lgcc_eh,--no-whole-archive");
    }
}
