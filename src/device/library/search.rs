//! The places where a library may be: this process, CUDA toolkits, conda, Python's packages and the
//! system's loader.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::link_map;
use crate::device::non_empty_variable;

/// The environment variables that name a CUDA toolkit's folder.
pub const TOOLKIT_VARIABLES: [&str; 2] = ["CUDA_PATH", "CUDA_HOME"];
/// Where a CUDA toolkit is usually installed.
pub const TOOLKIT_FOLDERS: [&str; 2] = ["/usr/local/cuda", "/opt/cuda"];

/// Where libraries lie under a toolkit, an environment or a `site-packages` folder. The Python
/// wheels for CUDA 12 have a folder each, whose name replaces `WHEEL`.
const LIBRARY_FOLDERS: [&str; 9] = [
    "",
    "lib64",
    "lib",
    "lib/*-linux-gnu",
    "targets/*/lib",
    "nvidia/cu1?/lib",
    "nvidia/WHEEL/lib",
    "lib/python3*/site-packages/nvidia/cu1?/lib",
    "lib/python3*/site-packages/nvidia/WHEEL/lib",
];

/// How to recognise and find a library. See [`Library::new`](super::Library::new) for the fields.
pub struct SearchSpec {
    pub stem: &'static str,
    pub major_versions: &'static [u32],
    pub variable: &'static str,
    /// The stems of the libraries that it depends on, in the order of loading.
    pub needs: &'static [&'static str],
    /// `None` for a library that is not part of the CUDA toolkit.
    pub toolkit: Option<ToolkitPackage>,
    /// Gives the folders to search before the usual ones.
    pub first_roots: fn() -> Vec<PathBuf>,
}

/// The names under which NVIDIA packages one library of the CUDA toolkit.
#[derive(Clone, Copy)]
pub struct ToolkitPackage {
    /// Its folder among the wheels for CUDA 12. pip's name is `nvidia-` and this, with dashes.
    pub wheel: &'static str,
    pub conda: &'static str,
}

/// A place that is searched, as an error message names it, and the candidate files there.
type Place = (String, Vec<PathBuf>);

impl SearchSpec {
    /// The first candidate that `open` accepts, or else an indented list of what was tried.
    pub fn find<T>(&self, open: impl Fn(&Path) -> Result<T, String>) -> Result<T, String> {
        let mut tried = String::new();
        let mut seen = HashSet::new();
        for (label, candidates) in self.places() {
            if candidates.is_empty() {
                tried += &format!("\n  {label}: no {}", self.stem);
            }
            for candidate in candidates.into_iter().filter(|path| seen.insert(path.clone())) {
                match open(&candidate) {
                    Ok(found) => return Ok(found),
                    Err(reason) => tried += &format!("\n  {label}: {reason}"),
                }
            }
        }
        Err(tried)
    }

    /// Advice on how to get the library: that of CUDA 12, or else the newest.
    pub fn how_to_install(&self, for_cuda_12: bool) -> String {
        let or_point_to_it = format!("or set {} to the library or its folder", self.variable);
        let Some(ToolkitPackage { wheel, conda }) = self.toolkit else {
            return format!("Install it, {or_point_to_it}");
        };
        let pip = format!("nvidia-{}", wheel.replace('_', "-"));
        let (suffix, pin, toolkit) = if for_cuda_12 {
            ("-cu12", " cuda-version=12", "a CUDA 12")
        } else {
            ("", "", "the CUDA")
        };
        format!(
            "Install it with `pip install {pip}{suffix}`, conda's `{conda}{pin}` or {toolkit} \
             toolkit, {or_point_to_it}"
        )
    }

    /// The copies that the process has already loaded, for example through PyTorch.
    pub fn already_loaded(&self) -> Vec<PathBuf> {
        let mut loaded = link_map::libraries(&format!("{}.so", self.stem));
        // A toolkit library is asked for its version. Any other has only its name to go by.
        if self.toolkit.is_none() && !self.major_versions.is_empty() {
            let names = self.file_names();
            loaded.retain(|path| {
                let file = format!("{}.", path.file_name().unwrap_or_default().display());
                names.iter().any(|name| file.starts_with(&format!("{name}.")))
            });
        }
        loaded
    }

    /// The library's folder in `site-packages/nvidia`, if NVIDIA publishes a wheel of it.
    pub(super) fn wheel(&self) -> &str {
        self.toolkit.map_or(self.stem.trim_start_matches("lib"), |package| package.wheel)
    }

    /// The names by which the system's loader knows the library, best first.
    fn file_names(&self) -> Vec<String> {
        match self.major_versions {
            [] => vec![format!("{}.so", self.stem)],
            majors => majors.iter().map(|major| format!("{}.so.{major}", self.stem)).collect(),
        }
    }

    /// The copies that are already loaded, and then those installed beside a loaded dependency.
    /// These come first because the loader binds a library to the dependencies that are already
    /// loaded, whatever release they are from.
    fn places_in_use(&self) -> impl Iterator<Item = Place> {
        let needed = self.needs.iter().flat_map(|stem| link_map::libraries(&format!("{stem}.so")));
        let beside = needed.map(|library| {
            // A wheel's library is in `site-packages/nvidia/WHEEL/lib`.
            let wheels = library.ancestors().nth(3).filter(|folder| folder.ends_with("nvidia"));
            let roots = library.parent().into_iter().chain(wheels.and_then(Path::parent));
            let found = roots.flat_map(|root| self.copies_under(root)).collect();
            (format!("beside {}", library.display()), found)
        });
        let places = [("already loaded".to_owned(), self.already_loaded())].into_iter();
        places.chain(beside).filter(|(_, found)| !found.is_empty())
    }

    /// Each place to look, best first. A place is searched only when the iterator reaches it.
    fn places(&self) -> Box<dyn Iterator<Item = Place> + '_> {
        let search = |(label, root): (String, PathBuf)| (label, self.copies_under(&root));
        if let Some(chosen) = path_in_variable(self.variable) {
            return Box::new([chosen].into_iter().map(search));
        }
        let labelled = |root: PathBuf| (root.display().to_string(), root);
        let variables = TOOLKIT_VARIABLES.into_iter().chain(["CONDA_PREFIX", "VIRTUAL_ENV"]);
        let by_name = self.file_names().into_iter().map(PathBuf::from).collect();
        let usual = TOOLKIT_FOLDERS.map(PathBuf::from).into_iter();
        let usual = usual.chain(glob_under(Path::new("/usr/local"), "cuda-*"));
        let python = std::iter::once_with(python_package_folders).flatten();
        let first = (self.first_roots)().into_iter().map(labelled).map(search);
        let places = self
            .places_in_use()
            .chain(first)
            .chain(variables.filter_map(path_in_variable).map(search));
        let places = places.chain([("the system's loader".into(), by_name)]);
        Box::new(places.chain(usual.chain(python).map(labelled).map(search)))
    }

    /// The copies of the library under a folder, or `root` itself if that is a file.
    pub fn copies_under(&self, root: &Path) -> Vec<PathBuf> {
        if root.is_file() {
            // The path must be absolute, or the loader would search for a bare name.
            return std::path::absolute(root).into_iter().collect();
        }
        let names = match self.toolkit {
            // Every version is listed, so that an error can say why it was passed over.
            Some(_) => vec![format!("{}.so.[0-9][0-9]", self.stem)],
            None => self.file_names(),
        };
        let mut found = Vec::new();
        for folder in LIBRARY_FOLDERS.map(|folder| folder.replace("WHEEL", self.wheel())) {
            for name in &names {
                found.extend(glob_under(root, &Path::new(&folder).join(name).to_string_lossy()));
            }
        }
        found
    }
}

/// The path in an environment variable, after a label of the form `NAME=path`.
pub fn path_in_variable(name: &str) -> Option<(String, PathBuf)> {
    let path = PathBuf::from(non_empty_variable(name)?);
    Some((format!("{name}={}", path.display()), path))
}

/// The paths under a folder that match a pattern, in reverse order so that newer versions are first.
pub fn glob_under(root: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = Path::new(&glob::Pattern::escape(&root.to_string_lossy())).join(pattern);
    let mut found: Vec<_> =
        glob::glob(&pattern.to_string_lossy()).into_iter().flatten().flatten().collect();
    found.reverse();
    found
}

/// Where `pip install` puts packages outside an activated environment.
fn python_package_folders() -> Vec<PathBuf> {
    let script =
        "import site; print(site.getusersitepackages(), *site.getsitepackages(), sep='\\n')";
    // `-I` isolates Python, so that it imports nothing from the working folder.
    let output = Command::new("python3").args(["-I", "-c", script]).stdin(Stdio::null()).output();
    let listed = output.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listed).lines().map(PathBuf::from).collect()
}
