//! `stook.h`, by cbindgen.

const OPENING: &str = "\
/* stook's C API. Generated from src/ffi by `make generate`; do not edit.
 *
 * - A call returns STOOK_OK or a failure's status. Its last argument may be NULL; otherwise it
 *   receives an error to free, or NULL on success. A `report` argument is optional in the same way.
 * - Each handle has a `_free`, which accepts NULL.
 * - Strings are UTF-8 and end in NUL. Every pointer is NULL or valid, and no call keeps one.
 * - What a call hands out stays valid after the handles that it came from are freed.
 * - A callback may run on any thread, concurrently. A status other than STOOK_OK stops the call.
 *   Its `release` may be NULL, and runs once after its last use, even if setting the callback failed.
 *
 * Which calls on one handle may overlap:
 * - Any that take it as const: datasets, tokenizers, models, batches, reports, errors and cancel
 *   switches are only ever taken so. A call that changes options must overlap no other on them.
 * - Any on a loader or a stream. They take turns. One from its own callback fails instead.
 * - None with its `_free`, or with a stream's `release`. To stop a call that is under way on another
 *   thread, trigger its cancel switch or call stook_loader_close; free the handle once it is back.
 *
 * A forked child may use the handles that it inherits. Reading that began before the fork fails
 * there, as does each call on a loader or a stream that another thread was using just then.
 */";

#[expect(clippy::field_reassign_with_default, reason = "the struct has private fields")]
pub fn header() -> String {
    let mut config = cbindgen::Config::default();
    config.language = cbindgen::Language::C;
    config.header = Some(OPENING.into());
    config.include_guard = Some("STOOK_H".into());
    config.no_includes = true;
    config.sys_includes = vec!["stddef.h".into(), "stdint.h".into()];
    config.includes = vec!["stook/arrow.h".into()];
    config.cpp_compat = true;
    config.usize_is_size_t = true;
    config.documentation_style = cbindgen::DocumentationStyle::C99;
    config.export.exclude = vec!["BorrowedText".into(), "DLManagedTensorVersioned".into()];
    config.after_includes =
        Some("\n// Defined in dlpack.h.\nstruct DLManagedTensorVersioned;".into());
    for name in ["ArrowArray", "ArrowSchema", "ArrowArrayStream", "DLManagedTensorVersioned"] {
        config.export.rename.insert(name.into(), format!("struct {name}"));
    }
    let mut header = Vec::new();
    cbindgen::Builder::new()
        .with_config(config)
        .with_src("src/ffi/mod.rs")
        .generate()
        .unwrap()
        .write(&mut header);
    String::from_utf8(header)
        .unwrap()
        .replace("const BorrowedText *", "const char *const *")
        .replace("BorrowedText ", "const char *")
}

pub fn exports(header: &str) -> String {
    let code = header.lines().filter(|line| {
        !line.starts_with([' ', '/'])
            && !line.starts_with("typedef")
            && !line.starts_with("struct DL")
    });
    let mut names: Vec<_> =
        code.filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next()).collect();
    names.sort_unstable();
    names.join("\n") + "\n"
}
