//! Compiling a source in CUDA C, and finding its kernels and variables.

use std::fmt;
use std::sync::{Arc, Mutex};

use super::raw::RawKernel;
use super::signature::{self, Parameter};
use crate::codegen::{Source, check_source, is_identifier_char, raw_source, signature_name};
use crate::device::{self, Device, Module};
use crate::error::{CallSite, Error, ErrorKind, Result, bail, error};

/// Several kernels from one CUDA C string, with the `__constant__` and `__device__` variables that
/// they share. Each module has its own copy of those on each device, which its clones and kernels
/// share.
///
/// ```
/// use cupric::{self as cp, prelude::*};
///
/// let module = cp::RawModule::builder(r#"
///     __constant__ float gains[CHANNELS];
///     template <class T> __global__ void amplify(T* x) { x[threadIdx.x] *= gains[threadIdx.x]; }"#)
///     .option("-DCHANNELS=2")
///     .name_expression("amplify<double>")
///     .compile()?;
/// // SAFETY: any floats are valid gains.
/// unsafe { module.set_global("gains", &[2.0f32, 3.0])? };
/// assert_eq!(module.global::<f32>("gains")?, [2.0, 3.0]);
/// let mut x = cp::ones::<f64>([2]).eval()?;
/// // SAFETY: there is one thread for each element.
/// unsafe { module.kernel("amplify<double>")?.launch(Grid::new(1, 2), &mut x)? };
/// assert_eq!(x.to_vec()?, [2.0, 3.0]);
/// # Ok::<(), cp::Error>(())
/// ```
#[derive(Clone)]
pub struct RawModule {
    /// The instance on the device where the module was compiled.
    module: Arc<Module>,
    /// The instances that have since been loaded on other devices.
    on_other_devices: Arc<Mutex<Vec<Arc<Module>>>>,
    pub(super) source: Arc<Source>,
}

/// A [`RawModule`]'s source, options and name expressions, before it is compiled.
#[derive(Clone, Debug)]
#[must_use = "call `compile` to get the module"]
pub struct RawModuleBuilder {
    source: String,
    options: Vec<String>,
    names: Vec<String>,
}

impl RawModuleBuilder {
    /// Adds one of NVRTC's options, such as `-DTILE=16`, `-I/my/headers` or `--use_fast_math`. See
    /// [`RawModule`] for an example.
    pub fn option(mut self, option: impl Into<String>) -> Self {
        self.options.push(option.into());
        self
    }

    /// Asks for a kernel that is not `extern "C"`, by the name that C++ would use for it, such as
    /// `scale<float>`. See [`RawModule`] for an example.
    pub fn name_expression(mut self, name: impl Into<String>) -> Self {
        self.names.push(name.into());
        self
    }

    /// Compiles the source, or finds it in the disk cache, and loads it on the current device.
    ///
    /// It waits for the compiler, but not for the work on the device. See [`RawModule`] for an
    /// example.
    ///
    /// # Errors
    /// [`Compile`](crate::ErrorKind::Compile), with the compiler's log, if the source does not
    /// compile or a name expression matches no kernel. [`Value`](crate::ErrorKind::Value) if a name
    /// expression is malformed, and [`Setup`](crate::ErrorKind::Setup) if the device has no
    /// compiler.
    #[track_caller]
    pub fn compile(self) -> Result<RawModule> {
        CallSite::here("RawModule").run(|| {
            let mut names = self.checked_names()?;
            // Only the compiler knows which kernels exist after macros and `#if`, so the source is
            // first compiled alone to list them.
            for plain in extern_c_kernels(&self.source, &self.options)? {
                if !names.iter().any(|name| name.rsplit("::").next() == Some(&plain)) {
                    names.push(plain);
                }
            }
            let source = raw_source(&self.source, &names, &self.options);
            match Module::new(Device::current()?, &source) {
                Ok(module) => Ok(RawModule::loaded(Arc::new(module), source)),
                Err(cause) => Err(diagnose_compile_error(cause, &self.source, &self.options)),
            }
        })
    }

    /// Compiles the source with NVRTC for a compute capability, such as 90, and returns its PTX. It
    /// needs no GPU, and unlike [`RawKernel::ptx_for`] it loads nothing, so the source may use what
    /// the CPU device lacks. It waits only for the compiler.
    ///
    /// ```no_run
    /// let source = r#"extern "C" __global__ void lane(int* to) { asm("mov.u32 %0, %%laneid;" : "=r"(*to)); }"#;
    /// assert!(cupric::RawModule::builder(source).ptx_for(90)?.contains("%laneid"));
    /// # Ok::<(), cupric::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`compile`](Self::compile), with [`Setup`](crate::ErrorKind::Setup) if no NVRTC
    /// supports the architecture.
    #[track_caller]
    pub fn ptx_for(&self, architecture: u32) -> Result<String> {
        CallSite::here("RawModule").run(|| {
            let source = raw_source(&self.source, &self.checked_names()?, &self.options);
            device::ptx(&source, Some(architecture))
        })
    }

    /// Checks the source against the limits, and returns the name expressions.
    fn checked_names(&self) -> Result<Vec<String>> {
        check_source("the source", &self.source)?;
        self.names.iter().map(|name| checked_name(name)).collect()
    }
}

impl RawModule {
    /// Compiles a source whose kernels are `extern "C"`, with no options.
    ///
    /// It waits for the compiler, but not for the work on the device. See [`RawModule`] for an
    /// example.
    ///
    /// # Errors
    /// As for [`RawModuleBuilder::compile`].
    #[track_caller]
    pub fn new(source: &str) -> Result<Self> {
        Self::builder(source).compile()
    }

    /// Starts building a module that needs options or name expressions. See [`RawModule`] for an
    /// example.
    pub fn builder(source: &str) -> RawModuleBuilder {
        RawModuleBuilder { source: source.into(), options: Vec::new(), names: Vec::new() }
    }

    /// One of the module's kernels, which is `extern "C"` or was asked for by a name expression.
    ///
    /// It waits for the current stream, because it downloads the types of the kernel's parameters.
    /// See [`RawModule`] for an example.
    ///
    /// # Errors
    /// [`Value`](crate::ErrorKind::Value) if the module has no such kernel.
    #[doc(alias = "get_function")]
    #[track_caller]
    pub fn kernel(&self, name: &str) -> Result<RawKernel> {
        CallSite::here("RawModule::kernel").run(|| {
            let names = &self.source.kernels;
            let without_spaces = |name: &str| name.replace(' ', "");
            match names.iter().position(|known| without_spaces(known) == without_spaces(name)) {
                Some(number) => RawKernel::in_module(self, number),
                None => bail!(
                    Value,
                    "there is no kernel {name:?} among {names:?}; one that is not `extern \"C\"` \
                     needs a name expression"
                ),
            }
        })
    }

    /// A module for one kernel, from the kernel cache. All who ask for the same source, name and
    /// options share it.
    pub(super) fn for_kernel(source: &str, name: &str, options: &[String]) -> Result<Self> {
        check_source("the source", source)?;
        let whole = raw_source(source, &[checked_name(name)?], options);
        match Module::shared(Device::current()?, whole.clone()) {
            Ok(module) => Ok(Self::loaded(module, whole)),
            Err(cause) => Err(diagnose_compile_error(cause, source, options)),
        }
    }

    fn loaded(module: Arc<Module>, source: Source) -> Self {
        Self { module, on_other_devices: Arc::default(), source: Arc::new(source) }
    }

    /// The module's instance on the current device, which is loaded on first use.
    pub(super) fn on_current_device(&self) -> Result<Arc<Module>> {
        let device = Device::current()?;
        if self.module.device() == device {
            return Ok(self.module.clone());
        }
        let mut on_other_devices = device::lock(&self.on_other_devices);
        if let Some(known) = on_other_devices.iter().find(|module| module.device() == device) {
            return Ok(known.clone());
        }
        let module = Arc::new(Module::new(device, &self.source)?);
        on_other_devices.push(module.clone());
        Ok(module)
    }

    /// Downloads the description of a kernel's parameters, which the compiler left in a global
    /// variable.
    pub(super) fn parameters(&self, number: usize) -> Result<Vec<Parameter>> {
        Ok(signature::parse(&self.module.read_global(&signature_name(number))?))
    }

    /// Downloads a `__constant__` or `__device__` variable of the global namespace from the current
    /// device, as values of `T`.
    ///
    /// It waits for all work so far, on every device. See [`RawModule`] for an example.
    ///
    /// # Errors
    /// [`Value`](crate::ErrorKind::Value) if there is no such variable,
    /// [`Type`](crate::ErrorKind::Type) if its size is not a multiple of that of `T`, and the
    /// errors of [`synchronize`](crate::synchronize).
    #[doc(alias = "get_global")]
    #[track_caller]
    pub fn global<T: bytemuck::Pod>(&self, name: &str) -> Result<Vec<T>> {
        CallSite::here("RawModule::global").run(|| {
            device::synchronize()?;
            let module = self.on_current_device()?;
            let bytes = module.read_global(name)?;
            module.check_globals()?;
            if bytes.len().checked_rem(size_of::<T>()) != Some(0) {
                let (size, rust) = (bytes.len(), std::any::type_name::<T>());
                bail!(Type, "`{name}` has {size} bytes, which is not a whole number of `{rust}`");
            }
            Ok(bytemuck::pod_collect_to_vec(&bytes))
        })
    }

    /// Overwrites the start of a `__constant__` or `__device__` variable of the global namespace,
    /// for later launches on the current device.
    ///
    /// It waits for all work so far on that device. See [`RawModule`] for an example.
    ///
    /// # Errors
    /// [`Value`](crate::ErrorKind::Value) if there is no such variable, if the values do not fit in
    /// it, or inside the step of a [`Graph`](crate::Graph). The CPU device also refuses a `const`
    /// variable.
    ///
    /// # Safety
    /// The bytes must be valid for the variable's C type. No other thread may be launching this
    /// module's kernels or using the variable.
    #[track_caller]
    pub unsafe fn set_global<T: bytemuck::NoUninit>(&self, name: &str, values: &[T]) -> Result<()> {
        CallSite::here("RawModule::set_global")
            .run(|| self.on_current_device()?.write_global(name, bytemuck::cast_slice(values)))
    }
}

impl fmt::Debug for RawModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RawModule").field("kernels", &self.source.kernels).finish()
    }
}

/// Checks a kernel's name. It is pasted into the source, so it must not be able to end the
/// expression around it.
fn checked_name(name: &str) -> Result<String> {
    let is_allowed = |c| is_identifier_char(c) || " :<>,*-".contains(c);
    if name.trim().is_empty() || !name.chars().all(is_allowed) {
        bail!(Value, "{name:?} is not a kernel's name, such as `scale` or `scale<float, 4>`");
    }
    Ok(name.trim().into())
}

/// The names of a source's `extern "C"` kernels, which are those whose symbols are not mangled.
fn extern_c_kernels(source: &str, options: &[String]) -> Result<Vec<String>> {
    let alone = Module::shared(Device::current()?, raw_source(source, &[], options))?;
    let mut names = alone.exported_kernels().to_vec();
    names.retain(|symbol| !symbol.starts_with("_Z"));
    names.sort();
    Ok(names)
}

/// After a failed compile, finds whether the source or the name is at fault.
fn diagnose_compile_error(cause: Error, source: &str, options: &[String]) -> Error {
    if cause.kind() != ErrorKind::Compile {
        return cause;
    }
    match extern_c_kernels(source, options) {
        Err(in_source) => in_source,
        Ok(names) => error!(
            Compile,
            "the source compiles, but a name does not pick out one kernel in it. Its `extern \"C\"` \
             kernels are {names:?}; a template needs its arguments, and a kernel in a namespace \
             needs that. {cause}"
        ),
    }
}
