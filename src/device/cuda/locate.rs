//! Finding an NVRTC that suits the driver and the GPU, or saying why there is none.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use libloading::Library;

use super::nvrtc::Nvrtc;
use crate::error::{Result, bail};

/// Newest first.
const MAJORS: [u32; 2] = [13, 12];
/// A header that any toolkit's `include` folder has.
pub(super) const TOOLKIT_MARK: &str = "cuda_fp16.h";

/// Where libraries lie under a toolkit, an environment or a `site-packages` folder.
const LIBRARY_FOLDERS: [&str; 8] = [
    "",
    "lib64",
    "lib",
    "targets/*/lib",
    "nvidia/cu1?/lib",
    "nvidia/cuda_nvrtc/lib",
    "lib/python3*/site-packages/nvidia/cu1?/lib",
    "lib/python3*/site-packages/nvidia/cuda_nvrtc/lib",
];

#[derive(Clone, Copy)]
pub(super) struct Needs {
    /// The CUDA version of the driver that must load the code.
    pub driver: Option<(u32, u32)>,
    pub architecture: u32,
}

impl Needs {
    fn objection(self, nvrtc: &Nvrtc) -> Option<String> {
        let (major, minor) = nvrtc.version;
        let problem = match self.driver {
            _ if major < MAJORS[1] => format!("older than {}.0", MAJORS[1]),
            Some(driver) if major > driver.0 => {
                format!("ahead of the driver, which supports CUDA {}.{}", driver.0, driver.1)
            }
            _ if nvrtc.architectures.contains(&self.architecture) => return None,
            _ => format!("without sm_{} (it has {:?})", self.architecture, nvrtc.architectures),
        };
        Some(format!("version {major}.{minor}, {problem}"))
    }
}

pub(super) fn nvrtc(needs: Needs) -> Result<&'static Nvrtc> {
    static LOADED: Mutex<Vec<&'static Nvrtc>> = Mutex::new(Vec::new());
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(nvrtc) = loaded.iter().find(|nvrtc| needs.objection(nvrtc).is_none()) {
        return Ok(nvrtc);
    }

    let mut tried = Vec::new();
    for (label, candidates) in places() {
        if candidates.is_empty() {
            tried.push(format!("{label}: no libnvrtc"));
        }
        for candidate in candidates {
            match open(&candidate, needs) {
                Ok(nvrtc) => {
                    loaded.push(Box::leak(Box::new(nvrtc)));
                    return Ok(loaded[loaded.len() - 1]);
                }
                Err(reason) => tried.push(format!("{label}: {reason}")),
            }
        }
    }
    let package = match needs.driver {
        Some((12, _)) => "nvidia-cuda-nvrtc-cu12",
        _ => "nvidia-cuda-nvrtc",
    };
    bail!(
        Setup,
        "no usable NVRTC, which compiles kernels for the GPU. Install it with `pip install \
         {package}`, conda's `cuda-nvrtc` or the CUDA toolkit, or set CUPRIC_NVRTC to the library \
         or its folder. Tried:\n  {}",
        tried.join("\n  ")
    )
}

fn setting(name: &str) -> Option<(String, PathBuf)> {
    let path = PathBuf::from(env::var_os(name).filter(|value| !value.is_empty())?);
    Some((format!("{name}={}", path.display()), path))
}

/// Each place to look, best first, with the libraries there. Later ones are searched only if
/// they are reached.
fn places() -> Box<dyn Iterator<Item = (String, Vec<PathBuf>)>> {
    let under = |(label, root): (String, PathBuf)| (label, libraries_under(&root));
    if let Some(chosen) = setting("CUPRIC_NVRTC") {
        return Box::new([chosen].into_iter().map(under));
    }
    let named = |root: PathBuf| (root.display().to_string(), root);
    let variables = ["CUDA_PATH", "CUDA_HOME", "CONDA_PREFIX", "VIRTUAL_ENV"];
    let by_name = MAJORS.map(|major| format!("libnvrtc.so.{major}").into());
    let usual = ["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from).into_iter();
    let usual = usual.chain(matches(Path::new("/usr/local"), "cuda-*"));
    let python = std::iter::once_with(python_package_folders).flatten();
    let places = variables.into_iter().filter_map(setting).map(under);
    let places = places.chain([("the system's loader".into(), by_name.to_vec())]);
    Box::new(places.chain(usual.chain(python).map(named).map(under)))
}

/// Newest first, where names hold versions.
fn matches(root: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = Path::new(&glob::Pattern::escape(&root.to_string_lossy())).join(pattern);
    let mut found: Vec<_> =
        glob::glob(&pattern.to_string_lossy()).into_iter().flatten().flatten().collect();
    found.reverse();
    found
}

fn libraries_under(root: &Path) -> Vec<PathBuf> {
    if root.is_file() {
        // The loader would search for a bare name.
        return std::path::absolute(root).into_iter().collect();
    }
    let patterns = LIBRARY_FOLDERS.map(|folder| Path::new(folder).join("libnvrtc.so.[0-9][0-9]"));
    patterns.iter().flat_map(|pattern| matches(root, &pattern.to_string_lossy())).collect()
}

/// Where `pip install` puts packages outside an activated environment.
fn python_package_folders() -> Vec<PathBuf> {
    let script =
        "import site; print(site.getusersitepackages(), *site.getsitepackages(), sep='\\n')";
    // Isolated, so that nothing is imported from the working folder.
    let output = Command::new("python3").args(["-I", "-c", script]).stdin(Stdio::null()).output();
    let listed = output.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listed).lines().map(PathBuf::from).collect()
}

fn open(candidate: &Path, needs: Needs) -> Result<Nvrtc, String> {
    let mut nvrtc = Nvrtc::open(candidate)?;
    let found = nvrtc.path.display().to_string();
    if let Some(objection) = needs.objection(&nvrtc) {
        return Err(format!("{found} is {objection}"));
    }
    // NVRTC loads this by name, which finds it only if it is loaded already or on the search path.
    let (major, minor) = nvrtc.version;
    let builtins = PathBuf::from(format!("libnvrtc-builtins.so.{major}.{minor}"));
    let beside = nvrtc.path.canonicalize().unwrap_or_default().with_file_name(&builtins);
    // SAFETY: the library holds only data.
    match [&beside, &builtins].into_iter().find_map(|path| unsafe { Library::new(path) }.ok()) {
        Some(library) => nvrtc.libraries.push(library),
        None => {
            return Err(format!(
                "{found} is version {major}.{minor}, but lacks {}",
                builtins.display()
            ));
        }
    }
    nvrtc.toolkit = toolkit_headers(&nvrtc.path, major);
    Ok(nvrtc)
}

/// The headers that came with the library, or those of another toolkit of its major version.
fn toolkit_headers(library: &Path, major: u32) -> Option<PathBuf> {
    let root = library.parent()?.parent()?;
    let own = [root.to_path_buf(), root.with_file_name("cuda_runtime")].into_iter();
    let variables =
        ["CUDA_PATH", "CUDA_HOME"].into_iter().filter_map(setting).map(|(_, path)| path);
    let others = variables.chain(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from));
    let same_major = |root: &PathBuf| {
        libraries_under(root)
            .iter()
            .any(|found| found.extension() == Some(major.to_string().as_ref()))
    };
    let roots = own.chain(matches(root, "targets/*")).chain(others.filter(same_major));
    // /usr/include would bring the host's C library along.
    let folders = roots.filter_map(|root| root.join("include").canonicalize().ok());
    folders.into_iter().find(|to| to.join(TOOLKIT_MARK).exists() && !to.join("stdio.h").exists())
}
