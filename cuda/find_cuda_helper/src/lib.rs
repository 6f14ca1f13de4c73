//! Stands in for the crate by which cust's build finds a toolkit and links the driver.

/// Links nothing: stook loads the driver when it is first needed.
pub fn include_cuda() {}
