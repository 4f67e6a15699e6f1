//! Compiles every source that the cases load, for old and new architectures.

use std::sync::Mutex;
use std::thread;

use super::with_all_sources;
use crate::support::nvrtc::HOPPER;
use crate::support::nvrtc::tested_architectures;

/// What `__ldg` becomes. The compiler may move it ahead of a wait for an earlier kernel.
const CONSTANT_LOAD: &str = "ld.global.nc";
/// How the names of the math library's tables start. It reads those that way too, and nothing writes them.
const MATH_TABLE: &str = "__cudart_";

/// NVRTC is given real architectures, so it also assembles the PTX into a cubin.
#[test]
fn every_template_compiles_for_old_and_new_architectures() {
    with_all_sources(|sources| {
        let architectures = tested_architectures();
        let pairs = architectures.iter().flat_map(|&each| sources.iter().map(move |s| (each, s)));
        let queue = Mutex::new(pairs);
        let work = || {
            for (architecture, source) in std::iter::from_fn(|| queue.lock().unwrap().next()) {
                let case = format!("for sm_{architecture}:\n{}", source.text());
                let ptx = source.ptx_for(architecture).unwrap_or_else(|e| panic!("{e}\n{case}"));
                assert!(ptx.contains(&format!(".target sm_{architecture}")), "{case}");
                let waits = architecture >= HOPPER && source.starts_early();
                assert_eq!(ptx.contains("griddepcontrol.wait"), waits, "{case}");
                let loads_early = ptx.contains(CONSTANT_LOAD) && !ptx.contains(MATH_TABLE);
                assert!(!(waits && loads_early), "{case}");
            }
        };
        thread::scope(|scope| {
            for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
                thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, work).unwrap();
            }
        });
        eprintln!("{} sources compiled for each of {architectures:?}", sources.len());
    });
}
