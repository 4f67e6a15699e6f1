//! A report on the machine's set-up.

use std::fmt;
use std::ops::RangeInclusive;
use std::process::{Command, Stdio};

use super::compile::disk_cache::DiskCache;
use super::library;
use super::{Device, Grid, Module, cuda};
use crate::error::Result;

/// The versions of nvcc that the build script of our oldest cudarc knows.
const NVCC_KNOWN_TO_CUDARC: RangeInclusive<(u32, u32)> = (11, 4)..=(13, 4);

/// What [`doctor`] found. Printing it gives the report.
#[derive(Clone, Debug, Default)]
pub struct Diagnosis {
    findings: Vec<(String, String)>,
    problems: Vec<String>,
}

/// Examines the driver, the GPUs, NVIDIA's libraries, the compilers and the disk cache, and says
/// what to mend. It also runs a small kernel on the current device, and waits for it. It never
/// fails.
///
/// ```
/// let diagnosis = cupric::doctor();
/// println!("{diagnosis}");
/// assert!(diagnosis.to_string().contains("cache"));
/// assert_eq!(diagnosis.is_healthy(), diagnosis.problems().is_empty());
/// ```
pub fn doctor() -> Diagnosis {
    let mut diagnosis = Diagnosis::default();
    let features = [
        ("linalg", cfg!(feature = "linalg")),
        ("fft", cfg!(feature = "fft")),
        ("ndimage", cfg!(feature = "ndimage")),
        ("signal", cfg!(feature = "signal")),
        ("sparse", cfg!(feature = "sparse")),
        ("distributed", cfg!(feature = "distributed")),
    ];
    let features: Vec<_> = features.iter().filter(|(_, on)| *on).map(|(name, _)| name).collect();
    let version = env!("CARGO_PKG_VERSION");
    diagnosis.add_finding("cupric", Ok(format!("{version}, with the features {features:?}")));
    if cuda::has_gpu() {
        diagnosis.examine_gpus();
    } else {
        diagnosis.add_finding("driver", Ok(format!("no GPU was found: {}", cuda::why_no_gpu())));
    }

    #[cfg(feature = "distributed")]
    diagnosis.examine_engines();
    let current = Device::current();
    let compiler = Device::cpu().and_then(|cpu| Ok(cpu.backend().compiler()?.description()));
    let is_optional = current.as_ref().is_ok_and(Device::is_gpu);
    let compiler = match compiler {
        Err(_) if is_optional => Ok("none, which matters only to the CPU device".into()),
        found => found,
    };
    diagnosis.add_finding("C++", compiler);
    if let Some(nvcc) = describe_nvcc() {
        diagnosis.add_finding("nvcc", Ok(nvcc));
    }
    let cache = DiskCache::get().map(DiskCache::examine);
    diagnosis.add_finding("cache", cache.unwrap_or_else(|| Ok("off".into())));
    diagnosis.add_finding("device", current.and_then(try_a_kernel));
    diagnosis
}

/// Describes the nvcc on the path, if there is one. An nvcc that cudarc does not know can stop
/// another crate's build, but is no problem for this program, which is already built.
fn describe_nvcc() -> Option<String> {
    let answer = Command::new("nvcc").arg("--version").stdin(Stdio::null()).output().ok()?;
    let banner = String::from_utf8_lossy(&answer.stdout);
    let release = banner.split(", ").find_map(|part| part.strip_prefix("release "));
    let release = release.unwrap_or("of an unknown version");
    let parse = |(major, minor): (&str, &str)| Some((major.parse().ok()?, minor.parse().ok()?));
    let version = release.split_once('.').and_then(parse);
    Some(if version.is_some_and(|version| NVCC_KNOWN_TO_CUDARC.contains(&version)) {
        format!("{release}, which cupric does not need")
    } else {
        format!(
            "{release}; if cudarc's build script panics on it in your crate, set \
             CUDARC_CUDA_VERSION=13040"
        )
    })
}

fn try_a_kernel(device: Device) -> Result<String> {
    let text = "__device__ int answer; extern \"C\" __global__ void check() { answer = 42; }";
    let source = crate::codegen::raw_source(text, &["check".into()], &[]);
    let module = std::sync::Arc::new(Module::new(device, &source)?);
    // SAFETY: the kernel takes nothing, and its one thread writes its own variable.
    unsafe { module.launch(0, &Grid::new(1, 1), &Default::default(), &mut Default::default())? };
    match module.read_global("answer")? {
        answer if answer == 42i32.to_ne_bytes() => Ok(format!("{device}, which ran a kernel")),
        wrong => Err(crate::error::error!(Device, "a kernel on {device} gave {wrong:?} for 42")),
    }
}

impl Diagnosis {
    /// Whether no problem was found. See [`doctor`] for an example.
    pub fn is_healthy(&self) -> bool {
        self.problems.is_empty()
    }

    /// The problems that were found, each with its remedy. See [`doctor`] for an example.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    /// Adds a line to the report. An error is listed once among the problems, and the line refers
    /// to it by number.
    fn add_finding(&mut self, subject: &str, finding: Result<String>) {
        let finding = finding.unwrap_or_else(|problem| {
            let problem = problem.to_string();
            let known = self.problems.iter().position(|known| *known == problem);
            let number = known.unwrap_or_else(|| {
                self.problems.push(problem);
                self.problems.len() - 1
            });
            format!("see problem {}", number + 1)
        });
        self.findings.push((subject.into(), finding));
    }

    #[cfg(feature = "distributed")]
    fn examine_engines(&mut self) {
        use library::engines::{NCCL, describe, mpi};
        self.add_finding("MPI", describe(mpi(), "CUPRIC_MPI"));
        if cuda::has_gpu() {
            self.add_finding("NCCL", describe(Ok(&NCCL), "CUPRIC_NCCL"));
        }
    }

    fn examine_gpus(&mut self) {
        self.add_finding("driver", cuda::describe_driver());
        let mut gpus = Vec::new();
        for ordinal in 0..Device::gpu_count().unwrap_or(0) {
            let gpu = Device::cuda(ordinal);
            self.add_finding("GPU", gpu.clone().and_then(describe_gpu));
            let Ok(gpu) = gpu else { continue };
            for remark in gpu.gpu().into_iter().flat_map(|cuda| cuda.remarks()) {
                self.add_finding("", Ok(remark.into()));
            }
            self.add_finding("NVRTC", gpu.backend().compiler().map(|nvrtc| nvrtc.description()));
            gpus.push(gpu);
        }
        // Without a GPU that works, there is no telling which libraries to advise.
        for library in library::ALL.iter().filter(|_| !gpus.is_empty()) {
            let suits_all = gpus.iter().try_for_each(|&gpu| library.load_for(gpu));
            self.add_finding(library.name(), suits_all.and_then(|()| library.describe()));
        }
    }
}

fn describe_gpu(gpu: Device) -> Result<String> {
    let memory = gpu.memory()?;
    let architecture = gpu.architecture().unwrap_or_default();
    let [free, total] = [memory.free, memory.total].map(|bytes| bytes >> 20);
    Ok(format!("{gpu}, sm_{architecture}, {free} of {total} MiB free"))
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (subject, finding) in &self.findings {
            writeln!(f, "{subject:<9} {finding}")?;
        }
        for (number, problem) in (1..).zip(&self.problems) {
            write!(f, "\nProblem {number}: {problem}\n")?;
        }
        if self.is_healthy() { writeln!(f, "\nThere is nothing to mend.") } else { Ok(()) }
    }
}
