//! Replaces a file atomically, so that a save that fails leaves the old contents.

use std::fs::{self, File, Permissions};
use std::io;
use std::path::{Path, PathBuf};

use super::temporary::TemporaryFile;
use super::{folder_error, io_error};
use crate::error::{Result, error};

type Writer<'a> = dyn FnMut(&mut File) -> Result<()> + 'a;

/// Fills a temporary file beside the target, and then gives it the target's name.
pub(crate) fn file(path: &Path, write: &mut Writer) -> Result<()> {
    // A rename would replace even a file that the user may not write, so it is opened first.
    let outcome = match File::options().write(true).open(path) {
        Ok(mut old) => old.metadata().map_err(io_error).and_then(|metadata| {
            // A pipe or a device has no contents to keep, and must stay what it is.
            if metadata.is_file() {
                write_and_rename(path, Some(metadata.permissions()), write)
            } else {
                write(&mut old)
            }
        }),
        Err(_) if path.is_dir() => Err(folder_error()),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            write_and_rename(path, None, write)
        }
        Err(cause) => Err(io_error(cause)),
    };
    outcome.map_err(|error| error.about(path.display()))
}

/// Writes a temporary file and renames it to `path`. `old_permissions` are those of the file that
/// it replaces, if there is one.
fn write_and_rename(
    path: &Path,
    old_permissions: Option<Permissions>,
    write: &mut Writer,
) -> Result<()> {
    let target = follow_links(path);
    let mut temporary = temporary_beside(&target, old_permissions.is_some(), TemporaryFile::new)?;
    write(&mut temporary.file)?;
    finish(temporary, &target, old_permissions)
}

pub(super) fn folder_of(target: &Path) -> &Path {
    target.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

pub(super) fn temporary_beside<'a>(
    target: &'a Path,
    has_old_file: bool,
    create: fn(&'a Path, u32) -> io::Result<TemporaryFile<'a>>,
) -> Result<TemporaryFile<'a>> {
    // The old file may be private, so the new one is too until it has the old one's permissions.
    let (folder, mode) = (folder_of(target), if has_old_file { 0o600 } else { 0o666 });
    create(folder, mode)
        .map_err(|cause| error!(Io, "no file can be made in {}: {cause}", folder.display()))
}

pub(super) fn finish(
    temporary: TemporaryFile,
    target: &Path,
    old_permissions: Option<Permissions>,
) -> Result<()> {
    if let Some(permissions) = old_permissions {
        temporary.file.set_permissions(permissions).map_err(io_error)?;
    }
    temporary.finish(target).map_err(io_error)
}

/// Follows symbolic links. Unlike `canonicalize`, it allows a target that does not exist yet.
pub(super) fn follow_links(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let chain = std::iter::successors(Some(path.to_owned()), follow);
    chain.take(MAX_LINKS + 1).last().expect("the chain starts with the path")
}
