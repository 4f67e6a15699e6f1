//! The temporary file that a save writes, and then renames to the target.
//!
//! The file is opened with `O_TMPFILE`, and has no name until it is complete, so the system frees
//! it if the process is killed. Some file systems, such as NFS, lack `O_TMPFILE`. On those the file
//! has a hidden name, and a later save removes it if it was abandoned.

use std::cell::RefCell;
use std::fs::{self, DirEntry, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{AtFlags, CWD, linkat};
use tempfile::{NamedTempFile, TempPath};

const PREFIX: &str = ".cupric-draft-";

/// A file without a name can be given one only through this folder.
const OPEN_FILES: &str = "/proc/self/fd";

/// A named temporary file that has not changed for this long counts as abandoned. A lock could not
/// show that its writer is gone, since the writer may be on another host.
const MAX_IDLE: Duration = Duration::from_secs(60 * 60);

pub(super) struct TemporaryFile<'a> {
    pub file: File,
    /// Dropping the name removes the file.
    name: Option<TempPath>,
    folder: &'a Path,
}

impl<'a> TemporaryFile<'a> {
    /// Creates an empty file in a folder, with the permissions `mode` less the umask.
    pub fn new(folder: &'a Path, mode: u32) -> io::Result<Self> {
        match File::options().write(true).mode(mode).custom_flags(libc::O_TMPFILE).open(folder) {
            Ok(file) if Path::new(OPEN_FILES).exists() => Ok(Self { file, name: None, folder }),
            // If the cause is not a lack of `O_TMPFILE`, `named` fails too, and reports it.
            _ => Self::named(folder, mode),
        }
    }

    /// Creates a file with a hidden name, for a file system that lacks `O_TMPFILE`.
    pub fn named(folder: &'a Path, mode: u32) -> io::Result<Self> {
        remove_abandoned(folder);
        let create =
            |path: &Path| File::options().write(true).create_new(true).mode(mode).open(path);
        let (file, name) = with_hidden_name(folder, create)?.into_parts();
        Ok(Self { file, name: Some(name), folder })
    }

    #[cfg(feature = "distributed")]
    pub fn name(&self) -> Option<&std::ffi::OsStr> {
        self.name.as_ref()?.file_name()
    }

    /// Flushes the file to the disk and gives it the target's name, in place of any file there.
    pub fn finish(self, target: &Path) -> io::Result<()> {
        // Some file systems report a full disk only now.
        self.file.sync_all()?;
        let open_file = format!("{OPEN_FILES}/{}", self.file.as_raw_fd());
        let link = |path: &Path| Ok(linkat(CWD, &open_file, CWD, path, AtFlags::SYMLINK_FOLLOW)?);
        let name = match self.name {
            Some(name) => name,
            // Only a rename can replace a file, so the file is first linked under a hidden name.
            None => with_hidden_name(self.folder, link)?.into_temp_path(),
        };
        name.persist(target).map_err(|failure| failure.error)
    }
}

fn with_hidden_name<T>(
    folder: &Path,
    create: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new().prefix(PREFIX).make_in(folder, create)
}

/// Removes the temporary files that killed processes left. Failures here do not fail the save.
fn remove_abandoned(folder: &Path) {
    // Listing the folder for each of many saves to it would take quadratic time.
    thread_local!(static LAST_FOLDER: RefCell<PathBuf> = RefCell::default());
    if LAST_FOLDER.try_with(|last| last.replace(folder.into()) == folder).unwrap_or(true) {
        return;
    }
    let is_idle = |entry: &DirEntry| {
        let modified = entry.metadata().and_then(|metadata| metadata.modified());
        modified.is_ok_and(|time| time.elapsed().is_ok_and(|idle| idle > MAX_IDLE))
    };
    for entry in fs::read_dir(folder).into_iter().flatten().map_while(Result::ok) {
        if entry.file_name().to_string_lossy().starts_with(PREFIX) && is_idle(&entry) {
            fs::remove_file(entry.path()).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn a_named_temporary_file_removes_only_those_that_were_abandoned() -> io::Result<()> {
        let folder = tempfile::tempdir()?;
        let at = |name| folder.path().join(name);
        let long_ago = SystemTime::now() - 2 * MAX_IDLE;
        File::create(at(".cupric-draft-killed"))?.set_modified(long_ago)?;
        File::create(at(".other"))?.set_modified(long_ago)?;
        File::create(at(".cupric-draft-active"))?;

        TemporaryFile::named(folder.path(), 0o600)?.finish(&at("x.npy"))?;
        drop(TemporaryFile::named(folder.path(), 0o600)?);
        let names = fs::read_dir(&folder)?.map(|entry| Ok(entry?.file_name()));
        let mut names = names.collect::<io::Result<Vec<_>>>()?;
        names.sort();
        assert_eq!(names, [".cupric-draft-active", ".other", "x.npy"]);
        Ok(())
    }
}
