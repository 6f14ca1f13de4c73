//! A remote file that is sent in parts, and appears when the upload is completed.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use object_store::MultipartUpload;
use tokio::sync::Mutex;

use super::errors;
use super::reactor::Pending;
use super::retry::within;
use super::store::{Call, Object};
use crate::error::Result;

/// Some stores need all parts to be of one size. S3's 10,000 parts then allow 156 GiB.
const PART_BYTES: usize = 16 << 20;
const PARTS_IN_FLIGHT: usize = 3;
const ABORT_WAIT: Duration = Duration::from_millis(400);

pub(in crate::storage) struct Upload {
    object: Object,
    buffer: Vec<u8>,
    /// `None` before the first part, and after the end.
    parts: Option<Arc<Mutex<Box<dyn MultipartUpload>>>>,
    in_flight: VecDeque<Pending<()>>,
}

impl Upload {
    pub fn new(object: &Object) -> Self {
        Self { object: object.clone(), buffer: Vec::new(), parts: None, in_flight: VecDeque::new() }
    }

    pub fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            if self.buffer.len() == PART_BYTES {
                self.send_part()?;
            }
            let (now, later) = bytes.split_at(bytes.len().min(PART_BYTES - self.buffer.len()));
            self.buffer.extend_from_slice(now);
            bytes = later;
        }
        Ok(())
    }

    fn start<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        &self,
        work: impl FnOnce(Call) -> F,
    ) -> Result<Pending<T>> {
        self.object.start(|call| within(call.patience(), work(call)))
    }

    fn send_part(&mut self) -> Result<()> {
        let parts = match &self.parts {
            Some(parts) => parts.clone(),
            None => {
                let begin =
                    |call: Call| async move { call.writable()?.begin_upload(&call.key).await };
                let parts = Arc::new(Mutex::new(self.start(begin)?.wait()?));
                self.parts = Some(parts.clone());
                parts
            }
        };
        let payload = std::mem::take(&mut self.buffer).into();
        // Parts are numbered in the order of these calls, so this one is waited for.
        let part = self
            .object
            .start(|_| async move { Ok(parts.lock().await.put_part(payload)) })?
            .wait()?;
        self.in_flight.push_back(self.start(|_| async { part.await.map_err(errors::of_store) })?);
        self.wait_until(PARTS_IN_FLIGHT)
    }

    fn wait_until(&mut self, in_flight: usize) -> Result<()> {
        let done = self.in_flight.len().saturating_sub(in_flight);
        self.in_flight.drain(..done).try_for_each(Pending::wait)
    }

    pub fn complete(&mut self) -> Result<()> {
        let Some(parts) = self.parts.clone() else {
            return self.object.put(std::mem::take(&mut self.buffer).into());
        };
        self.send_part()?;
        self.wait_until(0)?;
        self.start(
            |_| async move { parts.lock().await.complete().await.map_err(errors::of_store) },
        )?
        .wait()?;
        self.parts = None;
        Ok(())
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        self.in_flight.clear();
        // The job is failing already. The store's own rules clear parts that this cannot.
        if let Some(parts) = self.parts.take()
            && let Ok(abort) = self.object.start(|_| async move {
                parts.lock().await.abort().await.map_err(errors::of_store)
            })
        {
            abort.wait_at_most(ABORT_WAIT);
        }
    }
}
