//! Cards that CUDA 13 dropped, though its driver still runs them, and cards that are older still.

use std::process::Command;

use cupric::{self as cp, Device, prelude::*};
use tempfile::TempDir;

use crate::support::mock::machine;
use crate::support::mock::toolchain::{
    assert_reports, diagnose_if_rerun, install_library, install_nvrtc,
};
use crate::support::process;

/// Each library's stem, and its major version in CUDA 12.
const LIBRARIES: &[(&str, u32)] = &[
    ("cublas", 12),
    #[cfg(feature = "linalg")]
    ("cusolver", 11),
    #[cfg(feature = "fft")]
    ("cufft", 11),
    #[cfg(feature = "sparse")]
    ("cusparse", 12),
];

/// A mock machine with driver 580 and a card of this architecture. Its variables point cupric only
/// at the folder that [`install_wheels`] fills.
fn machine_with_card(architecture: u32) -> (TempDir, Command) {
    let (root, mut command) = machine(13_000, 0);
    for name in ["NVRTC", "CUBLAS", "CUSOLVER", "CUFFT", "CUSPARSE"] {
        command.env(format!("CUPRIC_{name}"), root.path());
    }
    command.env("MOCK_ARCHITECTURE", architecture.to_string());
    (root, command)
}

/// Installs mock libraries where pip puts NVIDIA's wheels for a major version of CUDA.
fn install_wheels(root: &TempDir, cuda: u32) {
    let folder = |wheel| {
        root.path().join("nvidia").join(if cuda == 13 { "cu13" } else { wheel }).join("lib")
    };
    install_nvrtc(&folder("cuda_nvrtc"), cuda);
    for (stem, major) in LIBRARIES {
        match (*stem, cuda) {
            ("cusparse", 13) => install_library(&folder(stem), stem, *major, "-DMINOR=6"),
            _ => install_library(&folder(stem), stem, major + cuda - 12, ""),
        }
    }
}

#[test]
fn a_card_that_cuda_13_dropped_gets_the_libraries_of_cuda_12() {
    if diagnose_if_rerun() {
        return;
    }
    let (root, mut command) = machine_with_card(70);
    install_wheels(&root, 13);
    for architecture in ["52", "61", "70"] {
        command.env("MOCK_ARCHITECTURE", architecture);
        let dropped = format!("from CUDA 13, which dropped the sm_{architecture} of cuda:0 (mock)");
        let report = assert_reports(&mut command, &[&dropped, "nvidia-cuda-nvrtc-cu12"]);
        for (stem, _) in LIBRARIES {
            assert!(report.contains(&format!("pip install nvidia-{stem}-cu12")), "{report}");
        }
    }

    install_wheels(&root, 12);
    let report = assert_reports(&mut command, &["reached mock 12", "cublas/lib/libcublas.so.12"]);
    assert!(!report.contains("cu13") && !report.contains("pip install"), "{report}");
    command.env("MOCK_ARCHITECTURE", "90");
    assert_reports(&mut command, &["reached mock 13", "cu13/lib/libcublas.so.13"]);
}

#[test]
fn an_old_card_does_not_keep_a_library_from_a_new_one() {
    if process::role().is_some() {
        for ordinal in [0, 1] {
            let product = Device::cuda(ordinal).unwrap().scope(|| {
                let square = Array::from_vec(vec![1.0f32; 4096], [64, 64])?;
                square.matmul(&square).eval()
            });
            eprintln!("product {ordinal}: {}", product.unwrap_err());
        }
        return eprintln!("{}", cp::doctor());
    }
    let (root, mut command) = machine_with_card(90);
    command.env("MOCK_SECOND_ARCHITECTURE", "61");
    install_wheels(&root, 13);
    // The mock cuBLAS cannot make a handle, so that is the error that the new card gets.
    let refusal = "cuda:1 (mock) is sm_61, which CUDA 13 dropped";
    let report = assert_reports(&mut command, &["libcublas.so.13 has no cublas", "cublas-cu12"]);
    for start in ["product 1", "Problem"] {
        let is_refusal = |line: &str| line.starts_with(start) && line.contains(refusal);
        assert!(report.lines().any(is_refusal), "{report}");
    }

    install_wheels(&root, 12);
    let report = assert_reports(&mut command, &["libcublas.so.12 has no cublas"]);
    assert!(!report.contains("dropped"), "{report}");
}

#[test]
fn a_card_that_is_too_old_is_refused_by_name() {
    if diagnose_if_rerun() {
        return;
    }
    // Kepler's last driver is for CUDA 11.4, so advice to install a newer one would mislead.
    for driver in [11_040, 12_000] {
        let (_root, mut command) = machine(driver, 0);
        let phrases = ["Problem 1: cuda:0 (mock) is too old: it is sm_37", "sm_50"];
        let report = assert_reports(command.env("MOCK_ARCHITECTURE", "37"), &phrases);
        assert!(!report.contains("Problem 2"), "{report}");
    }
}
