//! Files that are made from the source and committed. `make generate` rewrites them.

mod c_header;
mod cpp_options;
mod python_options;
mod reference;
mod steps;

use std::fs;

fn check(path: &str, fresh: &str) {
    if std::env::var_os("STOOK_GENERATE").is_some() {
        fs::write(path, fresh).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == fresh, "{path} is stale: run `make generate`");
}

#[test]
fn the_c_header_and_the_export_list_are_fresh() {
    let header = c_header::header();
    check("include/stook.h", &header);
    check("include/stook.exports", &c_header::exports(&header));
}

#[test]
fn the_cpp_options_are_fresh() {
    check("include/stook/job_options.hpp", &cpp_options::header());
}

#[test]
fn the_python_options_are_fresh() {
    check("bindings/python/stook/options.py", &python_options::module());
}

#[test]
fn the_methods_for_steps_are_fresh() {
    check("include/stook/steps.hpp", &steps::cpp_header());
    check("bindings/python/stook/_steps.py", &steps::python_module());
}

#[test]
fn the_option_reference_is_fresh() {
    check("docs/options.md", &reference::page());
}
