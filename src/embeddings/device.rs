//! Chooses the back end.

use std::sync::Arc;

use crate::error::{Error, ErrorKind, Result};
use crate::options::Settings;
use crate::runtime::{Context, Isa};
use crate::vector::{Backend, Cpu};

pub(crate) fn open(settings: &Settings, context: &Context) -> Result<Arc<dyn Backend>> {
    let cpu = || Ok(Arc::new(Cpu::new(Isa::choose()?, context)) as _);
    let cuda = |ordinal| cuda(ordinal, settings.text("precision") != Some("f32"), context);
    match settings.required("device")? {
        "cpu" => cpu(),
        "cuda" => cuda(0),
        "auto" => cuda(0).or_else(|error| {
            context.monitor.warn(&format!("device=auto uses the CPU. {error}"));
            cpu()
        }),
        "mps" => Err(Error::new(
            ErrorKind::Unsupported,
            "option device: there are no kernels for mps (use device=cpu)",
        )),
        other => match other.strip_prefix("cuda:").and_then(|ordinal| ordinal.parse().ok()) {
            Some(ordinal) => cuda(ordinal),
            None => Err(Error::argument(format!(
                "option device takes cpu, cuda, cuda:N or auto, not {other:?}"
            ))),
        },
    }
}

#[cfg(all(feature = "cuda", target_os = "linux"))]
fn cuda(ordinal: u32, wants_tensor_cores: bool, context: &Context) -> Result<Arc<dyn Backend>> {
    Ok(Arc::new(crate::vector::cuda::Cuda::open(ordinal, wants_tensor_cores, context)?))
}

#[cfg(not(all(feature = "cuda", target_os = "linux")))]
fn cuda(_: u32, _: bool, _: &Context) -> Result<Arc<dyn Backend>> {
    Err(Error::new(
        ErrorKind::Unsupported,
        "CUDA: this build is without it (build on Linux with the feature cuda)",
    ))
}
