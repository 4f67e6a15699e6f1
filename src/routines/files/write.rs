//! Writes one array in the .npy format, to a file or to a member of an archive.

use std::io::Write;
use std::mem::MaybeUninit;
use std::ops::Range;

use super::descr::descr;
use super::{header, host_memory, io_error};
use crate::dtype::{DType, Stored};
use crate::error::Result;
use crate::exec;
use crate::graph::NodeRef;

/// The data is downloaded in chunks of about this size, so that a save needs little host memory.
const CHUNK_BYTES: usize = 8 << 20;

/// An array in row-major order, whose kernels have finished with no fault.
pub(super) struct Evaluated(NodeRef);

impl Evaluated {
    /// Evaluates the node, and waits for the device.
    pub fn new(node: &NodeRef) -> Result<Self> {
        let stored = exec::evaluate_contiguous(node)?;
        // An empty download waits, and reports any fault.
        exec::place_of(&stored).0.download(0, &mut [])?;
        Ok(Self(stored))
    }

    /// Writes the header and the data, with zeros for the padding in records.
    pub fn write(&self, writer: &mut dyn Write) -> Result<()> {
        writer
            .write_all(&header::encode(&descr(self.0.dtype), self.0.shape())?)
            .map_err(io_error)?;
        self.write_data(writer)
    }

    pub fn write_data(&self, writer: &mut dyn Write) -> Result<()> {
        let dtype = self.0.dtype;
        let layout = &self.0.layout;

        let size = dtype.size();
        let gaps = padding(dtype);
        let (buffer, start) = exec::place_of(&self.0);
        let total = layout.len() * size;
        let step = CHUNK_BYTES.next_multiple_of(size);
        let mut memory = host_memory(step.min(total))?;
        for done in (0..total).step_by(step) {
            let chunk = &mut memory.spare_capacity_mut()[..step.min(total - done)];
            buffer.download(start + done, chunk)?;
            for gap in &gaps {
                let clear = |element: &mut [_]| element[gap.clone()].fill(MaybeUninit::new(0));
                chunk.chunks_exact_mut(size).for_each(clear);
            }
            // SAFETY: the chunk is whole elements. The download filled their fields, and their
            // padding has just been written.
            let chunk = unsafe {
                Stored::Element(dtype).repair(chunk);
                std::slice::from_raw_parts(chunk.as_ptr().cast(), chunk.len())
            };
            writer.write_all(chunk).map_err(io_error)?;
        }
        Ok(())
    }
}

/// The byte ranges of an element that belong to no field.
fn padding(dtype: DType) -> Vec<Range<usize>> {
    let mut gaps = Vec::new();
    let mut end = 0;
    Stored::Element(dtype).visit(0, &mut |offset, field| {
        gaps.extend((end < offset).then_some(end..offset));
        end = offset + field.size();
    });
    gaps.extend((end < dtype.size()).then_some(end..dtype.size()));
    gaps
}
