//! The list of work that a primitive fills in when it is planned.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use super::launch::Argument;
use super::source::{Code, source_for};
use super::{Context, KernelArgument, Launch, PlannedArray};
use crate::codegen::{Source, check_function_name, check_source};
use crate::device::{Buffer, Device, Grid};
use crate::dtype::DType;
use crate::error::{Result, bail};
use crate::layout::{Layout, Tuple, check_computed_shape};

/// Collects a primitive's temporaries, launches and library calls. They run in the order in which
/// they were added, on the current stream, each time that the expression is evaluated.
///
/// See [the manual](crate::manual::extending) for an example.
#[derive(Debug)]
pub struct PlanBuilder {
    device: Device,
    /// The slot that the first temporary takes in the plan.
    first_slot: usize,
    temporary_bytes: Vec<usize>,
    requests: Vec<Request>,
}

/// One piece of a primitive's work.
#[derive(Debug)]
pub(crate) enum Request {
    Copy { from: PlannedArray, to: PlannedArray, conjugates: bool },
    Zero(PlannedArray),
    Launch(Launch),
    Call(LibraryCall),
    OnHost(HostWork),
}

type CallFn = dyn Fn(&mut Context, &[u64]) -> Result<()> + Send + Sync;

/// A call into a library, which gets the addresses of some arrays.
#[derive(Clone)]
pub(crate) struct LibraryCall {
    pub description: String,
    pub arrays: SmallVec<[PlannedArray; 3]>,
    pub work: Arc<CallFn>,
}

type HostFn = dyn Fn(&[(DType, Arc<Buffer>, Layout)]) -> Result<Arc<Buffer>> + Send + Sync;

/// Work that the host does after looking at the values of some arrays, so it waits for the device.
#[derive(Clone)]
pub(crate) struct HostWork {
    pub description: &'static str,
    pub inputs: Vec<PlannedArray>,
    pub result: PlannedArray,
    /// Gets where each input is, and gives a buffer that starts with the result, in row-major order.
    pub work: Arc<HostFn>,
}

impl PlanBuilder {
    pub(crate) fn new(device: Device, first_slot: usize) -> Self {
        Self { device, first_slot, temporary_bytes: Vec::new(), requests: Vec::new() }
    }

    /// The device that the work will run on.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    pub fn device(&self) -> Device {
        self.device
    }

    /// Scratch memory: a row-major array, aligned to 16 bytes, with unspecified contents. It is
    /// allocated just before the first work that uses it, and freed after the last. Nothing waits.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    ///
    /// # Errors
    /// If the shape is too large for any array.
    pub fn temporary(&mut self, dtype: DType, shape: &[usize]) -> Result<PlannedArray> {
        let len = check_computed_shape(shape)?;
        let slot = self.first_slot + self.temporary_bytes.len();
        self.temporary_bytes.push(len.saturating_mul(dtype.size()));
        let layout = Layout::contiguous(shape);
        Ok(PlannedArray {
            slot,
            dtype,
            layout,
            base_alignment: crate::ir::MAX_VECTOR_BYTES,
            is_writable: true,
        })
    }

    /// Copies an array to another of the same type and shape, whatever their layouts. Nothing waits.
    ///
    /// A primitive may not write its inputs, so one that works in place copies an input to a result
    /// or a temporary first. That costs nothing if the input was computed for this primitive alone,
    /// since cupric then hands its buffer over.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    ///
    /// # Errors
    /// If the types or shapes differ, `to` is an input, or the two arrays overlap.
    pub fn copy(&mut self, from: &PlannedArray, to: &PlannedArray) -> Result<()> {
        self.add_copy(from, to, false)
    }

    /// [`copy`](Self::copy), with each element conjugated.
    pub(crate) fn copy_conjugated(&mut self, from: &PlannedArray, to: &PlannedArray) -> Result<()> {
        self.add_copy(from, to, true)
    }

    fn add_copy(&mut self, from: &PlannedArray, to: &PlannedArray, conjugates: bool) -> Result<()> {
        if from.dtype != to.dtype {
            bail!(Type, "a copy cannot convert {} to {}", from.dtype, to.dtype);
        }
        if from.shape() != to.shape() {
            bail!(Shape, "cannot copy shape {} to {}", Tuple(from.shape()), Tuple(to.shape()));
        }
        check_writable(to)?;
        if to.len() == 0 {
            return Ok(());
        }
        if from.slot == to.slot && from.layout.may_overlap(&to.layout) {
            bail!(Value, "the source and the destination of a copy overlap");
        }
        self.requests.push(Request::Copy { from: from.clone(), to: to.clone(), conjugates });
        Ok(())
    }

    /// A new row-major copy of an array.
    pub(crate) fn row_major_copy(&mut self, array: &PlannedArray) -> Result<PlannedArray> {
        let copy = self.temporary(array.dtype, array.shape())?;
        self.copy(array, &copy).map(|()| copy)
    }

    /// Fills an array of numbers with zeros. Nothing waits.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    ///
    /// # Errors
    /// If the array is an input, or holds strings or records.
    pub fn zero(&mut self, array: &PlannedArray) -> Result<()> {
        check_writable(array)?;
        if !array.dtype.is_number() {
            bail!(Type, "only numbers can be filled with zeros, not {}", array.dtype);
        }
        self.requests.extend((array.len() != 0).then(|| Request::Zero(array.clone())));
        Ok(())
    }

    /// Launches a `__global__` function of a CUDA C source, which is compiled when it is first
    /// needed. `kernel` is its name as C++ spells it, such as `scale<float, 3>`. The source may use
    /// `cupric::Strided`, and the element types of the arguments. A grid with no blocks launches
    /// nothing. Nothing waits.
    ///
    /// See [the manual](crate::manual::extending) for an example.
    ///
    /// # Errors
    /// If `kernel` is not a name. Evaluating fails if the source does not compile, or if the
    /// [arguments](KernelArgument) or the grid do not fit the kernel.
    ///
    /// # Safety
    /// On this grid the kernel stays within the arrays that it is given, and has no data race or
    /// other undefined behaviour.
    pub unsafe fn launch(
        &mut self,
        source: &str,
        kernel: &str,
        grid: Grid,
        arguments: &[&dyn KernelArgument],
    ) -> Result<()> {
        check_source("the source", source)?;
        check_function_name("kernel", kernel)?;
        self.add_launch(Code::Text(source.into()), kernel, grid, arguments);
        Ok(())
    }

    /// [`launch`](Self::launch) for a kernel in one of the headers of `kernels/`.
    ///
    /// # Safety
    /// As for `launch`.
    pub(crate) unsafe fn launch_from_header(
        &mut self,
        header: &'static str,
        kernel: &str,
        grid: Grid,
        arguments: &[&dyn KernelArgument],
    ) {
        self.add_launch(Code::Header(header), kernel, grid, arguments);
    }

    /// Adds a launch of a generated source's one kernel, whose first parameter is a `Report`.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch), and the arguments are those of the kernel's other parameters.
    pub(crate) unsafe fn launch_generated(
        &mut self,
        source: Source,
        reports: bool,
        grid: Grid,
        arguments: &[&dyn KernelArgument],
    ) {
        let (kernel, all) = (source.kernels[0].clone(), [&[&0usize as _], arguments].concat());
        self.add_launch(Code::Generated(source), &kernel, grid, &all);
        if let Some(Request::Launch(launch)) = self.requests.last_mut() {
            launch.reports = reports;
        }
    }

    fn add_launch(&mut self, code: Code, kernel: &str, grid: Grid, given: &[&dyn KernelArgument]) {
        if !grid.blocks().contains(&0) {
            let arguments = given.iter().map(|&argument| Argument::of(argument)).collect();
            let (kernel, source) = (kernel.into(), Arc::default());
            self.requests.push(Request::Launch(Launch {
                kernel,
                grid,
                arguments,
                reports: false,
                code,
                source,
            }));
        }
    }

    /// Calls a library. Whenever the plan runs, `work` gets a [`Context`] and the address of each
    /// array's first element. On a GPU it queues work on the context's stream, and does not wait.
    /// On the CPU device the addresses are the host's, and it does the work before it returns.
    ///
    /// [`explain`](crate::explain) shows the description. See [the manual](crate::manual::extending)
    /// for an example.
    pub fn call<const N: usize>(
        &mut self,
        description: impl Into<String>,
        arrays: [&PlannedArray; N],
        work: impl Fn(&mut Context, [u64; N]) -> Result<()> + Send + Sync + 'static,
    ) {
        let work = move |context: &mut Context, addresses: &[u64]| {
            work(context, addresses.try_into().expect("each array has an address"))
        };
        self.requests.push(Request::Call(LibraryCall {
            description: description.into(),
            arrays: arrays.into_iter().cloned().collect(),
            work: Arc::new(work),
        }));
    }

    /// Adds work on the host. It supplies the result's buffer, so the primitive must refuse every
    /// destination.
    pub(crate) fn on_host(&mut self, work: HostWork) {
        self.requests.push(Request::OnHost(work));
    }

    /// The bytes of each temporary, and the work. Kernels from the same code get one source, so
    /// that they are compiled together.
    pub(crate) fn finish(mut self) -> (Vec<usize>, Vec<Request>) {
        let mut launches: Vec<_> = self
            .requests
            .iter_mut()
            .filter_map(|request| match request {
                Request::Launch(launch) => Some(launch),
                _ => None,
            })
            .collect();
        while let Some(code) = launches.first().map(|launch| launch.code.clone()) {
            let same: Vec<_> = launches.extract_if(.., |launch| launch.code == code).collect();
            let source = source_for(&same);
            same.into_iter().for_each(|launch| launch.source = source.clone());
        }
        (self.temporary_bytes, self.requests)
    }
}

fn check_writable(array: &PlannedArray) -> Result<()> {
    if !array.is_writable {
        bail!(Value, "a primitive cannot write its input; copy it to a temporary first");
    }
    Ok(())
}

impl Request {
    /// Whether the work reads or writes a buffer of the plan.
    pub fn touches(&self, slot: usize) -> bool {
        match self {
            Self::Copy { from, to, .. } => from.slot == slot || to.slot == slot,
            Self::Zero(array) => array.slot == slot,
            Self::Launch(launch) => launch.arguments.iter().any(|each| each.slots.contains(&slot)),
            Self::Call(call) => call.arrays.iter().any(|array| array.slot == slot),
            Self::OnHost(host) => {
                host.inputs.iter().chain([&host.result]).any(|array| array.slot == slot)
            }
        }
    }
}

impl fmt::Debug for LibraryCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {:?}", self.description, self.arrays)
    }
}

impl fmt::Debug for HostWork {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} from {:?} to {:?}", self.description, self.inputs, self.result)
    }
}
