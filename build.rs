//! Gives the shared library its SONAME, and keeps the C functions of other crates out of its exports.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libstook.so.1");
        // A fuzzer's hooks are defined only in its own program.
        if std::env::var_os("CARGO_CFG_FUZZING").is_none() {
            println!("cargo::rustc-cdylib-link-arg=-Wl,-z,defs");
        }
        println!("cargo::rustc-cdylib-link-arg=-Wl,--exclude-libs,ALL");
    }
}
