//! Choosing the copy of a library that suits the driver, the GPUs and what is already loaded.

use std::ffi::c_int;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;

use libloading::Library as Handle;
use libloading::os::unix::{self, RTLD_LOCAL, RTLD_NOW};

use super::search::{ToolkitPackage, glob_under};
use super::{Library, link_map};
use crate::device::backend::loader_message;
use crate::device::cuda::card::{Card, needs_cuda_12};
use crate::device::cuda::driver;
use crate::device::process::exit;
use crate::error::{Result, error};

/// The copy of a library that was chosen and loaded.
pub(super) struct OpenLibrary {
    pub handle: Handle,
    pub path: PathBuf,
    /// Known only for a library of the CUDA toolkit.
    pub version: Option<Version>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Version {
    pub major: u32,
    minor: u32,
    patch: u32,
}

/// The driver and the GPUs that a toolkit's library has to work with.
#[derive(Clone, Copy)]
struct Machine<'a> {
    /// The major version of CUDA that the driver supports.
    driver: u32,
    /// A card that only CUDA 12 supports, if there is one.
    old_card: Option<&'a Card>,
}

impl Machine<'_> {
    /// Checks that a library from a major version of CUDA can work here.
    fn check_release(self, cuda: u32, path: &Path) -> Result<(), String> {
        let path = path.display();
        let Machine { driver, old_card } = self;
        match old_card {
            _ if cuda < 12 => Err(format!("{path} is older than CUDA 12")),
            _ if cuda > driver => {
                Err(format!("{path} is ahead of the driver, which supports CUDA {driver}"))
            }
            Some(Card { name, architecture }) if cuda > 12 => Err(format!(
                "{path} is from CUDA {cuda}, which dropped the sm_{architecture} of {name}"
            )),
            _ => Ok(()),
        }
    }
}

impl Library {
    pub(super) fn choose_copy(&self) -> Result<OpenLibrary> {
        let _span = tracing::info_span!("load", library = self.name).entered();
        // A new count makes each of the few attempts register our exit handler again, so that it
        // runs before the library's destructors.
        let attempts = AtomicUsize::new(0);
        let find = |open: &dyn Fn(&Path) -> Result<OpenLibrary, String>| {
            self.search.find(|path| exit::delay_exit_counted(&attempts, || open(path)))
        };
        let not_found = |tried: String, for_cuda_12: bool| {
            let purpose = self.purpose.map(|it| format!(", which {it}")).unwrap_or_default();
            let remedy = self.search.how_to_install(for_cuda_12);
            error!(Setup, "no usable {}{purpose}. {remedy}. Tried:{tried}", self.name)
        };
        let Some(package) = self.search.toolkit else {
            return find(&|path| self.open_plain(path)).map_err(|tried| not_found(tried, false));
        };

        let (driver, _) = driver::start()?;
        let cards = Card::all()?;
        let old_card = cards.iter().find(|card| needs_cuda_12(card.architecture));
        let has_new_card = cards.last().is_some_and(|card| !needs_cuda_12(card.architecture));
        let find_for = |old_card| {
            find(&|path| self.open_from_toolkit(path, package, Machine { driver, old_card }))
        };
        let mut found = find_for(old_card);
        // An old card that only drives the display must not keep the library from a new card.
        if old_card.is_some() && has_new_card {
            found = found.or_else(|tried| find_for(None).or(Err(tried)));
        }
        found.map_err(|tried| not_found(tried, driver == 12 || old_card.is_some()))
    }

    /// The major version of CUDA that ships a major version of this toolkit library. Where two
    /// releases ship the same one, this is the older release.
    pub(super) fn cuda_release(&self, major: u32) -> u32 {
        let majors = self.search.major_versions;
        let in_cuda_12 = majors[majors.len() - 1];
        if major <= in_cuda_12 {
            (major + 12).saturating_sub(in_cuda_12)
        } else {
            (major + 13).saturating_sub(majors[0]).max(13)
        }
    }

    /// As `cuda_release`, for a version that is known in full.
    pub(super) fn release_of(&self, version: Version) -> u32 {
        let by_major = self.cuda_release(version.major);
        let is_later = self.first_minor_in_cuda_13.is_some_and(|first| version.minor >= first);
        if by_major == 12 && is_later { 13 } else { by_major }
    }

    /// Opens a library that is not part of the CUDA toolkit. An error says why this copy failed.
    fn open_plain(&self, candidate: &Path) -> Result<OpenLibrary, String> {
        let dependencies = self.open_dependencies(candidate);
        let handle = dlopen(candidate)?;
        std::mem::forget(dependencies);
        // The system's loader was given a bare name, and knows the file.
        let by_name = || link_map::libraries(&candidate.to_string_lossy()).into_iter().next();
        Ok(OpenLibrary { handle, path: by_name().unwrap_or(candidate.into()), version: None })
    }

    /// Opens a library of the CUDA toolkit. An error says why this copy is unsuitable.
    fn open_from_toolkit(
        &self,
        candidate: &Path,
        package: ToolkitPackage,
        machine: Machine,
    ) -> Result<OpenLibrary, String> {
        // The file's name usually gives the version, before hundreds of megabytes are loaded.
        let named_major = candidate.extension().and_then(|number| number.to_str()?.parse().ok());
        if named_major.is_some_and(|major| self.cuda_release(major) == 13) {
            machine.check_release(13, candidate)?;
        }

        let dependencies = self.open_dependencies(candidate);
        let handle = dlopen(candidate)?;
        let (version, path) = version_and_file(&handle, &format!("{}GetProperty", package.wheel))?;
        machine.check_release(self.release_of(version), &path)?;
        self.check_cublas_pair(&handle)?;
        // They stay loaded, since the library opens some of them only later, by name.
        std::mem::forget(dependencies);
        Ok(OpenLibrary { handle, path, version: Some(version) })
    }

    /// Checks that cuBLAS and cuBLASLt are of one release, since the first calls undocumented
    /// functions of the second. A lookup through `handle` also searches the dependencies that the
    /// loader has bound it to, so it finds the very copies that will be used.
    fn check_cublas_pair(&self, handle: &Handle) -> Result<(), String> {
        let functions = ["cublasGetProperty", "cublasLtGetProperty"];
        match functions.map(|function| version_and_file(handle, function)) {
            [Ok((version, path)), Ok((lt_version, lt_path))]
                if version != lt_version && path.parent() != lt_path.parent() =>
            {
                Err(format!(
                    "cuBLAS {version} at {} cannot work with the cuBLASLt {lt_version} that is \
                     loaded from {}; use the {} that came with that one",
                    path.display(),
                    lt_path.display(),
                    self.name
                ))
            }
            _ => Ok(()),
        }
    }

    /// Opens a candidate's dependencies from beside it, where the system's loader would not look.
    fn open_dependencies(&self, candidate: &Path) -> Vec<Handle> {
        let Some(folder) = candidate.parent().filter(|_| candidate.is_absolute()) else {
            return Vec::new();
        };
        let is_wheel = folder.ends_with(Path::new("nvidia").join(self.search.wheel()).join("lib"));
        let endings: &[&str] = match self.search.toolkit {
            Some(_) => &["so.[0-9][0-9]"],
            None => &["so.[0-9][0-9]", "so.[0-9]", "so"],
        };
        let open = |stem| {
            let mut paths = Vec::new();
            for ending in endings {
                paths.extend(glob_under(folder, &format!("{stem}.{ending}")));
                if is_wheel {
                    paths.extend(glob_under(folder, &format!("../../*/lib/{stem}.{ending}")));
                }
            }
            // If a copy of that name is already loaded, the loader would bind to that one anyway.
            paths.retain(|path| {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                link_map::libraries(&name).is_empty()
            });
            paths.iter().find_map(|path| dlopen(path).ok())
        };
        self.search.needs.iter().filter_map(open).collect()
    }
}

/// Loads a file, and binds all its symbols at once. With lazy binding, a missing symbol would end
/// the process at its first call.
fn dlopen(path: &Path) -> Result<Handle, String> {
    // SAFETY: the initialisers of NVIDIA's libraries are sound to run. For any other library, the
    // caller of `Library::load` or `Library::function` vouches for them.
    let handle = unsafe { unix::Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) };
    handle.map(Handle::from).map_err(|cause| loader_message(&cause))
}

/// The version that a `...GetProperty` function reports, and the file that defines the function.
fn version_and_file(handle: &Handle, function: &str) -> Result<(Version, PathBuf), String> {
    type GetProperty = unsafe extern "C" fn(c_int, &mut u32) -> u32;
    const MAJOR_VERSION: c_int = 0;
    const MINOR_VERSION: c_int = 1;
    const PATCH_LEVEL: c_int = 2;
    // SAFETY: NVIDIA's libraries share this signature.
    let get =
        *unsafe { handle.get::<GetProperty>(function) }.map_err(|cause| loader_message(&cause))?;
    let [major, minor, patch] = [MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL].map(|property| {
        let mut value = 0;
        // SAFETY: each of these properties is one integer.
        unsafe { get(property, &mut value) };
        value
    });
    Ok((Version { major, minor, patch }, link_map::file_of(get as _)))
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

impl fmt::Display for OpenLibrary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(version) = self.version {
            write!(f, "{version} at ")?;
        }
        write!(f, "{}", self.path.display())
    }
}
