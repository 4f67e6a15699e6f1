//! Finding an NVRTC that suits the driver and the GPU, or saying why there is none.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use libloading::Library;

use super::Nvrtc;
use crate::device::cuda::card::needs_cuda_12;
use crate::device::library::search::{
    SearchSpec, TOOLKIT_FOLDERS, TOOLKIT_VARIABLES, ToolkitPackage, glob_under, path_in_variable,
};
use crate::device::lock;
use crate::device::process::exit;
use crate::error::{Result, error};

const NVRTC: SearchSpec = SearchSpec {
    stem: "libnvrtc",
    major_versions: &[13, 12],
    variable: "CUPRIC_NVRTC",
    first_roots: Vec::new,
    needs: &[],
    toolkit: Some(ToolkitPackage { wheel: "cuda_nvrtc", conda: "cuda-nvrtc" }),
};
/// A header that any toolkit's `include` folder has.
pub const MARKER_HEADER: &str = "cuda_fp16.h";

/// What an NVRTC must support.
#[derive(Clone, Copy)]
pub struct Requirements {
    /// The CUDA version of the driver that must load the code.
    pub driver: Option<(u32, u32)>,
    pub architecture: u32,
    /// Whether an earlier architecture will do.
    pub accepts_older: bool,
}

impl Requirements {
    /// Why an NVRTC does not meet the requirements, or `None` if it does.
    fn why_unsuitable(self, nvrtc: &Nvrtc) -> Option<String> {
        let (major, minor) = nvrtc.version;
        let problem = match self.driver {
            _ if major < 12 => "older than 12.0".into(),
            Some(driver) if major > driver.0 => {
                format!("ahead of the driver, which supports CUDA {}.{}", driver.0, driver.1)
            }
            _ if nvrtc.architectures.contains(&self.architecture) => return None,
            _ if self.accepts_older && nvrtc.newest_up_to(self.architecture).is_some() => {
                return None;
            }
            _ if major > 12 && needs_cuda_12(self.architecture) => {
                format!("and CUDA 13 dropped sm_{}", self.architecture)
            }
            _ => format!("without sm_{} (it has {:?})", self.architecture, nvrtc.architectures),
        };
        Some(format!("version {major}.{minor}, {problem}"))
    }
}

/// An NVRTC that meets the requirements. Several versions may be loaded side by side, and none is
/// ever unloaded.
pub fn nvrtc(needs: Requirements) -> Result<&'static Nvrtc> {
    static LOADED: Mutex<Vec<&'static Nvrtc>> = Mutex::new(Vec::new());
    let mut loaded = lock(&LOADED);
    if let Some(nvrtc) = loaded.iter().find(|nvrtc| needs.why_unsuitable(nvrtc).is_none()) {
        return Ok(nvrtc);
    }

    let open = |candidate: &Path| exit::delay_exit(|| open(candidate, needs));
    let found = NVRTC.find(open).map_err(|tried| {
        let for_cuda_12 =
            matches!(needs.driver, Some((12, _))) || needs_cuda_12(needs.architecture);
        let architecture = needs.architecture;
        let remedy = NVRTC.how_to_install(for_cuda_12);
        error!(
            Setup,
            "no usable NVRTC, which compiles kernels for the GPU's sm_{architecture}. {remedy}. \
             Tried:{tried}"
        )
    })?;
    loaded.push(Box::leak(Box::new(found)));
    Ok(loaded[loaded.len() - 1])
}

fn open(candidate: &Path, needs: Requirements) -> Result<Nvrtc, String> {
    let was_loaded = NVRTC.already_loaded().iter().any(|path| path == candidate);
    let mut nvrtc = Nvrtc::open(candidate)?;
    let found = nvrtc.path.display().to_string();
    if let Some(reason) = needs.why_unsuitable(&nvrtc) {
        return Err(format!("{found} is {reason}"));
    }
    // NVRTC loads its builtins library by name, which works only if that is already loaded or on
    // the search path.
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
    nvrtc.toolkit = toolkit_headers(&nvrtc.path, major, was_loaded);
    Ok(nvrtc)
}

/// The headers that came with the library, or those of another toolkit of its major version.
fn toolkit_headers(library: &Path, major: u32, was_loaded: bool) -> Option<PathBuf> {
    let root = library.parent()?.parent()?;
    let own = [root.to_path_buf(), root.with_file_name("cuda_runtime")].into_iter();
    let variables =
        TOOLKIT_VARIABLES.into_iter().filter_map(path_in_variable).map(|(_, path)| path);
    let others = variables.chain(TOOLKIT_FOLDERS.map(PathBuf::from));
    let same_major = |root: &PathBuf| {
        NVRTC
            .copies_under(root)
            .iter()
            .any(|found| found.extension() == Some(major.to_string().as_ref()))
    };
    let own: Vec<_> = own.chain(glob_under(root, "targets/*")).collect();
    let others: Vec<_> = others.filter(same_major).collect();
    // PyTorch's and CuPy's NVRTC comes from a wheel with few headers, so a toolkit has more to offer.
    let roots = if was_loaded { [others, own] } else { [own, others] }.into_iter().flatten();
    // /usr/include would bring the host's C library along.
    let folders = roots.filter_map(|root| root.join("include").canonicalize().ok());
    folders.into_iter().find(|to| to.join(MARKER_HEADER).exists() && !to.join("stdio.h").exists())
}
