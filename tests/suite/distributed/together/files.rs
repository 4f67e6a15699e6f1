//! One .npy file, of which each rank reads and writes its own part.

use std::fs;
use std::path::PathBuf;

use cupric::distributed::Comm;
use cupric::{self as cp, ErrorKind, Result};
use tempfile::TempDir;

use crate::support::assert_fails;
use crate::support::ranks::{every_split, on_ranks, sample};

/// A folder that rank 0 has made and keeps, and its path on every rank.
fn shared_folder(comm: &Comm) -> Result<(Option<TempDir>, PathBuf)> {
    let folder = (comm.rank() == 0).then(|| tempfile::tempdir().unwrap());
    let name = folder.as_ref().map_or("", |folder| folder.path().to_str().unwrap());
    let name = comm.broadcast(cp::asarray(name.as_bytes())?, 0)?.to_vec()?;
    Ok((folder, String::from_utf8(name).unwrap().into()))
}

#[test]
fn a_split_array_is_saved_as_the_whole_would_be() {
    on_ranks(&[1, 2, 5], |comm| {
        let (_kept, folder) = shared_folder(comm)?;
        let path = folder.join("u.npy");
        for shape in [&[7, 3, 4][..], &[2, 0]] {
            let (whole, mut expected) = (sample::<f32>(shape, 1), Vec::new());
            cp::save_to(&mut expected, &whole)?;
            for split in every_split(comm, &whole) {
                cp::save(&path, &split)?;
                assert_eq!(fs::read(&path).unwrap(), expected);
                let loaded = comm.load::<f32>(&path, split.split_axis().unwrap())?;
                assert_eq!(
                    (loaded.split_axis(), loaded.gather()?.to_vec()?),
                    (split.split_axis(), whole.to_vec()?)
                );
            }
        }
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        comm.barrier()
    });
}

#[test]
fn a_big_endian_file_in_fortran_order_loads_in_parts() {
    on_ranks(&[3], |comm| {
        let (_kept, folder) = shared_folder(comm)?;
        let path = folder.join("f.npy");
        if comm.rank() == 0 {
            let array = "np.asfortranarray(np.arange(60).reshape(5, 4, 3).astype('>i2'))";
            crate::support::numpy::text(&format!("str(np.save({path:?}, {array}))"));
        }
        comm.barrier()?;
        for axis in 0..3 {
            assert_eq!(comm.load::<i16>(&path, axis)?.gather()?.to_vec()?, Vec::from_iter(0..60));
        }
        assert_fails(comm.load::<f32>(&path, 0), ErrorKind::Type, &["f.npy", "int16"]);
        assert_fails(comm.load::<i16>(&path, 3), ErrorKind::Index, &["axis 3", "(5, 4, 3)"]);
        assert_fails(comm.load::<i16>(folder.join("none.npy"), 0), ErrorKind::Io, &["none.npy"]);
        comm.barrier()
    });
}

#[test]
fn a_save_that_fails_on_one_rank_leaves_the_old_file() {
    on_ranks(&[3], |comm| {
        let (_kept, folder) = shared_folder(comm)?;
        let (path, x) = (folder.join("u.npy"), comm.split(cp::iota(12), 0)?);
        cp::save(&path, &x)?;
        let old = fs::read(&path).unwrap();
        // Only the last index is out of range.
        let kind = if comm.rank() + 1 == comm.size() {
            ErrorKind::Index
        } else {
            ErrorKind::Communication
        };
        assert_fails(cp::save(&path, cp::asarray(&[5i64; 11])?.take(&x, 0)), kind, &["index 11"]);
        let kind = if comm.rank() == 0 { ErrorKind::Io } else { ErrorKind::Communication };
        assert_fails(cp::save(folder.join("missing/u.npy"), &x), kind, &["missing"]);
        assert_eq!((fs::read(&path).unwrap(), fs::read_dir(&folder).unwrap().count()), (old, 1));
        comm.barrier()
    });
}
