//! One .npy file of which each rank reads or writes its own part. They must all see it under the same path.

use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io::{self, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::conversion::Conversion;
use super::descr::descr;
use super::read::{Length, NpyReader};
use super::replace::{finish, folder_of, follow_links, temporary_beside};
use super::temporary::TemporaryFile;
use super::write::Evaluated;
use super::{folder_error, header, host_memory, io_error, open};
use crate::array::Expr;
use crate::device::Buffer;
use crate::dtype::{DType, Element};
use crate::error::{Result, bail, error};
use crate::graph::{Node, NodeRef};
use crate::layout::{Axis, Dims, Layout, Parts, Tuple};
use crate::ranks::{Call, Group};
use crate::split::{self, history_of, placement_of};

/// Where a rank's part of a row-major array lies in a file: in `count` runs of `len` bytes, `step` apart.
struct Runs {
    first: u64,
    count: usize,
    len: usize,
    step: u64,
}

impl Runs {
    /// The array has elements of `size` bytes, and starts `start` bytes into the file.
    fn new(start: u64, shape: &[usize], size: usize, parts: &Parts, rank: usize) -> Self {
        let (span, inner) =
            (parts.span(rank), size * shape[parts.axis + 1..].iter().product::<usize>());
        let (count, step) = (shape[..parts.axis].iter().product(), (inner * parts.extent()) as u64);
        Self { first: start + (inner * span.start) as u64, count, len: inner * span.len(), step }
    }

    fn read(&self, file: &File) -> Result<Vec<u8>> {
        let mut bytes = host_memory(self.count * self.len)?;
        bytes.resize(self.count * self.len, 0);
        for (number, run) in (0..).zip(bytes.chunks_mut(self.len.max(1))) {
            file.read_exact_at(run, self.first + number * self.step).map_err(io_error)?;
        }
        Ok(bytes)
    }
}

/// Takes a part's bytes in row-major order, and writes each to its place.
struct RunWriter<'a> {
    file: &'a File,
    runs: Runs,
    done: usize,
}

impl Write for RunWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Runs { first, len, step, .. } = self.runs;
        let (run, within) = (self.done / len, self.done % len);
        let written = self.file.write_at(
            &bytes[..bytes.len().min(len - within)],
            first + run as u64 * step + within as u64,
        )?;
        self.done += written;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        // Another machine sees the bytes only after this, and some file systems report a full disk only now.
        self.file.sync_all()
    }
}

/// Reads a file as an array that is divided evenly along an axis. If any rank fails, all do.
pub(crate) fn load_in_parts(
    group: &Group,
    path: &Path,
    dtype: DType,
    axis: impl Axis,
) -> Result<NodeRef> {
    let read = || {
        let (mut file, Some(length)) = open(path, "npy")? else {
            bail!(Io, "it is not a regular file, so ranks cannot share it")
        };
        let info = NpyReader { reader: &mut file, length: Length::Exact(length) }.info()?;
        let conversion = Conversion::new(&info.file_type, dtype)?;
        let shape = info.layout.shape.clone();
        let parts = axis.of(&shape).map(|axis| Parts::even(axis, shape[axis], group.size()))?;
        // A file in Fortran's order holds the transpose, in row-major order.
        let (mut stored_shape, mut stored_parts) = (shape.clone(), parts.clone());
        let is_transposed = !info.layout.is_contiguous();
        if is_transposed {
            stored_shape.reverse();
            stored_parts.axis = shape.len() - 1 - parts.axis;
        }
        let runs = Runs::new(
            file.stream_position().map_err(io_error)?,
            &stored_shape,
            info.file_type.size(),
            &stored_parts,
            group.rank(),
        );
        let buffer =
            Buffer::from_host(group.device(), &conversion.apply(runs.read(&file)?.into())?)?;
        let layout = Layout::contiguous(&stored_parts.shape(&stored_shape, group.rank()));
        Ok((
            shape,
            parts,
            Node::stored(dtype, if is_transposed { layout.transposed() } else { layout }, buffer),
        ))
    };
    let own: Result<(Dims, Parts, NodeRef)> = read().map_err(|error| error.about(path.display()));
    let (shape, parts, part) =
        group.agree(&Call::new(format!("`load` of {}", path.display()), ()), own)?;
    group.share(
        &Call::new(
            format!("`load` of {dtype} of shape {}, along axis {}", Tuple(&shape), parts.axis),
            (),
        ),
        &[],
    )?;
    let history = history_of(dtype, &shape, ("load", group.calls()));
    Ok(split::array(group, parts, &shape, history, part))
}

/// Rank 0 makes a temporary file, each rank fills its part, and rank 0 renames it once they all have. If any rank fails,
/// all do, and an old file keeps its contents.
pub(super) fn save_in_parts<T: Element>(path: &Path, x: &Expr<T>, parts: &Parts) -> Result<()> {
    let ((group, placement), shape) = (placement_of(x.root()?)?, x.shape()?);
    let call = Call::new(
        format!("`save` of {} of shape {} to {}", T::DTYPE, Tuple(shape), path.display()),
        placement.history,
    );
    let about_path = |error: crate::Error| error.about(path.display());
    let part = x
        .eval()
        .and_then(|array| Evaluated::new(array.node.as_split_array().expect("it has parts").1));
    let part = group.agree(&call, part)?;
    let (target, header) = (follow_links(path), header::encode(&descr(T::DTYPE), shape)?);
    let draft =
        (group.rank() == 0).then(|| start(&target, &header).map_err(about_path)).transpose();
    let draft = group.agree(&call, draft)?;
    let name = draft.as_ref().and_then(|(temporary, _)| temporary.name()).unwrap_or_default();
    let name = group.share(&call, name.as_bytes())?.swap_remove(0);
    let write = || {
        let unseen = |cause| {
            error!(
                Io,
                "the file that rank 0 has made in its folder cannot be opened, so the folder may not be shared: {cause}"
            )
        };
        let file = File::options()
            .write(true)
            .open(folder_of(&target).join(OsStr::from_bytes(&name)))
            .map_err(unseen)?;
        let runs = Runs::new(header.len() as u64, shape, T::DTYPE.size(), parts, group.rank());
        let mut writer = RunWriter { file: &file, runs, done: 0 };
        part.write_data(&mut writer)?;
        writer.flush().map_err(io_error)
    };
    group.agree(&call, write().map_err(about_path))?;
    let renamed = draft
        .map_or(Ok(()), |(temporary, old_permissions)| finish(temporary, &target, old_permissions));
    group.agree(&call, renamed.map_err(about_path))
}

/// A temporary file with the header, and the permissions of the file that it will replace.
fn start<'a>(target: &'a Path, header: &[u8]) -> Result<(TemporaryFile<'a>, Option<Permissions>)> {
    let old_permissions = match target.metadata() {
        Ok(old) if old.is_dir() => return Err(folder_error()),
        Ok(old) if !old.is_file() => {
            bail!(Io, "it is not a regular file, so ranks cannot share it")
        }
        // A rename would replace even a file that the user may not write, so it is opened first.
        Ok(old) => File::options()
            .write(true)
            .open(target)
            .map(|_| Some(old.permissions()))
            .map_err(io_error)?,
        Err(_) => None,
    };
    let mut temporary = temporary_beside(target, old_permissions.is_some(), TemporaryFile::named)?;
    temporary.file.write_all(header).and_then(|()| temporary.file.sync_all()).map_err(io_error)?;
    Ok((temporary, old_permissions))
}
