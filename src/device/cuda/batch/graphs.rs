//! The CUDA graphs of a run: chains of kernel nodes, which get new grids and arguments before each
//! launch.
//!
//! cuda.h allows that while earlier launches of the graph are still waiting or running, which it
//! does not affect. It also allows destroying a graph then.

use std::ffi::c_void;
use std::ptr::null_mut;

use cudarc::driver::result;
use cudarc::driver::sys::{self, CUgraph, CUgraphExec, CUgraphNode, CUresult};

use super::launches::{Launch, Launches};
use crate::device::backend::RawStream;
use crate::device::cuda::Cuda;
use crate::device::cuda::context::{DriverResult, outside_any_capture};
use crate::device::cuda::driver::symbol;
use crate::device::cuda::launch::Dimensions;
use crate::error::Result;

/// Updating and launching one graph again and again takes twice as long as taking turns among this
/// many.
const TURNS: usize = 4;
/// A run gets one more graph each time that it has had to reuse one too soon this often.
const EARLY_REUSES_PER_GRAPH: usize = 8;

/// `CUDA_KERNEL_NODE_PARAMS_v2`, which drivers have taken since CUDA 12.0.
#[repr(C)]
struct NodeParameters {
    function: sys::CUfunction,
    dimensions: Dimensions,
    arguments: *mut *mut c_void,
    /// `extra`, `kern` and `ctx`, which are other ways to give the arguments and the function.
    unused: [*mut c_void; 3],
}

const _: () = assert!(std::mem::offset_of!(NodeParameters, arguments) == 40);
const _: () = assert!(size_of::<NodeParameters>() == 72);

/// `CUgraphEdgeData` for an edge that is a programmatic dependent launch: it leaves the first kernel's
/// programmatic port, and has the programmatic type.
const EARLY_EDGE: [u8; 8] = [1, 0, 1, 0, 0, 0, 0, 0];

/// Calls `work` with a launch as a node's parameters, which the driver copies.
fn with_parameters(launch: Launch, work: impl FnOnce(&NodeParameters) -> CUresult) -> DriverResult {
    let mut pointers = launch.pointers();
    let parameters = NodeParameters {
        function: launch.call.function,
        dimensions: launch.call.dimensions,
        arguments: pointers.as_mut_ptr(),
        unused: [null_mut(); 3],
    };
    work(&parameters).result()
}

/// The functions whose names in cudarc change with CUDA's version, or that nothing else needs.
pub(super) struct GraphFunctions {
    create: unsafe extern "C" fn(&mut CUgraph, u32) -> CUresult,
    add_node: unsafe extern "C" fn(
        &mut CUgraphNode,
        CUgraph,
        *const CUgraphNode,
        usize,
        &NodeParameters,
    ) -> CUresult,
    update_node: unsafe extern "C" fn(CUgraphExec, CUgraphNode, &NodeParameters) -> CUresult,
    /// Drivers have it from CUDA 12.3 on.
    add_edge: Option<AddEdge>,
}

type AddEdge =
    unsafe extern "C" fn(CUgraph, &CUgraphNode, &CUgraphNode, &[u8; 8], usize) -> CUresult;

impl GraphFunctions {
    pub fn find() -> Result<Self> {
        // SAFETY: the fields' types are these functions' signatures in cuda.h.
        unsafe {
            Ok(Self {
                create: symbol("cuGraphCreate")?,
                add_node: symbol("cuGraphAddKernelNode_v2")?,
                update_node: symbol("cuGraphExecKernelNodeSetParams_v2")?,
                add_edge: symbol("cuGraphAddDependencies_v2").ok(),
            })
        }
    }
}

/// The graphs of one run, which take turns.
#[derive(Default)]
pub(super) struct Graphs {
    /// The one that was launched longest ago is first.
    chains: Vec<Chain>,
    early_reuses: usize,
}

impl Graphs {
    pub fn is_empty(&self) -> bool {
        self.chains.is_empty()
    }

    pub fn add(&mut self, chain: Chain) {
        self.chains.insert(0, chain);
    }

    /// Notes that the run is about to be sent, and returns whether it should get one more graph.
    /// `runs_between` counts the other runs since this one was last sent, and `waits` is the number of
    /// times that the host has waited for the stream.
    pub fn note_use(&mut self, runs_between: u64, waits: u64) -> bool {
        let count = self.chains.len();
        let may_be_running = self.chains.first().is_some_and(|next| next.waits == Some(waits));
        let is_early = may_be_running && count as u64 * (runs_between + 1) < TURNS as u64;
        self.early_reuses += usize::from(is_early);
        count == 0 || is_early && self.early_reuses >= count * EARLY_REUSES_PER_GRAPH
    }

    /// Sends the run's launches as one graph, which there must be. After an error none of them has
    /// been sent, and the graphs must be dropped.
    ///
    /// # Safety
    /// As for `KernelCall::launch`, for each launch. They are of the kernels that the graphs were built
    /// for.
    pub unsafe fn launch<'a>(
        &mut self,
        functions: &GraphFunctions,
        stream: RawStream,
        launches: impl Iterator<Item = Launch<'a>> + Clone,
        waits: u64,
    ) -> DriverResult {
        self.chains.rotate_left(1);
        let chain = self.chains.last_mut().expect("a graph has been added");
        chain.waits = Some(waits);
        // SAFETY: the caller vouches for the launches and the stream.
        unsafe {
            chain.update(functions, launches)?;
            result::graph::launch(chain.executable, stream)
        }
    }
}

/// A graph in which each node follows the one before it.
pub(super) struct Chain {
    gpu: &'static Cuda,
    /// It is kept because the executable's nodes are named by this graph's.
    graph: CUgraph,
    executable: CUgraphExec,
    nodes: Vec<CUgraphNode>,
    /// What the executable's nodes hold now.
    launches: Launches,
    /// How often the host had waited for the stream when this graph was last launched.
    waits: Option<u64>,
}

// SAFETY: a graph may be used from any thread, by one at a time.
unsafe impl Send for Chain {}

impl Chain {
    /// # Safety
    /// The context is current, and each launch has the arguments of its kernel, which is loaded.
    /// The graph is dropped before any of those is unloaded.
    pub unsafe fn new<'a>(
        gpu: &'static Cuda,
        functions: &GraphFunctions,
        launches: impl Iterator<Item = Launch<'a>> + Clone,
    ) -> DriverResult<Self> {
        let (mut graph, mut executable) = (null_mut(), null_mut());
        // SAFETY: the flags must be 0.
        unsafe { (functions.create)(&mut graph, 0) }.result()?;
        let mut chain = Self {
            gpu,
            graph,
            executable,
            nodes: Vec::new(),
            launches: Launches::default(),
            waits: None,
        };
        for launch in launches.clone() {
            let (last, mut node) = (chain.nodes.last(), null_mut());
            let add_early_edge = functions.add_edge.filter(|_| launch.call.launch_early.is_some());
            let (after, count) = match (last, add_early_edge) {
                (Some(last), None) => (&raw const *last, 1),
                _ => (std::ptr::null(), 0),
            };
            // SAFETY: the last node is of this graph, and the caller vouches for the launch.
            with_parameters(launch, |parameters| unsafe {
                (functions.add_node)(&mut node, graph, after, count, parameters)
            })?;
            if let Some((last, add_edge)) = last.zip(add_early_edge) {
                // SAFETY: both nodes are of this graph, and the new one's kernel begins with a wait.
                unsafe { add_edge(graph, last, &node, &EARLY_EDGE, 1) }.result()?;
            }
            chain.nodes.push(node);
        }
        // SAFETY: the graph has just been built.
        unsafe { sys::cuGraphInstantiateWithFlags(&mut executable, graph, 0) }.result()?;
        chain.executable = executable;
        chain.launches.set(launches);
        Ok(chain)
    }

    /// # Safety
    /// As for `new`, and there is a launch for each node.
    unsafe fn update<'a>(
        &mut self,
        functions: &GraphFunctions,
        launches: impl Iterator<Item = Launch<'a>> + Clone,
    ) -> DriverResult {
        for ((&node, old), new) in self.nodes.iter().zip(self.launches.iter()).zip(launches.clone())
        {
            if !new.is_same_as(&old) {
                // SAFETY: the node is of the executable's graph, and the caller vouches for the
                // launch.
                with_parameters(new, |parameters| unsafe {
                    (functions.update_node)(self.executable, node, parameters)
                })?;
            }
        }
        self.launches.set(launches);
        Ok(())
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        // SAFETY: both handles are ours alone, and the driver lets a running graph finish.
        let destroy = || unsafe {
            if !self.executable.is_null() {
                result::graph::exec_destroy(self.executable)?;
            }
            result::graph::destroy(self.graph)
        };
        self.gpu.enter(|| outside_any_capture(destroy)).ok();
    }
}
