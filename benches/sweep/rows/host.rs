//! Transfers between the device and the host's memory or files.

use std::fs::File;

use super::*;

rows! { |n, rng|
    asarray(Q; x = host(n)) => cp::asarray(&x);
    from_slice(Q; x = host(n)) => Array::from_slice(&x, n);
    from_vec(Q; x = host(n)) => Array::from_vec(x.clone(), n);
    to_vec(Q; a = f(n)) => a.to_vec().map(drop);
    to_ndarray(side(2048); a = f([n, n])) => a.to_ndarray().map(drop);
    to_device(Q; a = f(n)) => a.to_device(cp::Device::cpu()?);
    item(small(K); a = f(n).partly_used()) => a.slice(s![5]).item().map(drop);
    save(M; a = f(n), path = file(n)) => cp::save(&path, &a);
    savez(M; a = f(n), path = file(n)) => cp::savez(&path, &[("a", &a)]);
    savez_compressed(elements(64 * K); a = f(n), path = file(n))
        => cp::savez_compressed(&path, &[("a", &a)]);
    load(M; path = file(n)) => cp::load::<f32>(&path);
    load_any(M; path = file(n)) => cp::load_any(&path)?.to_array::<f32>();
    load_from(M; path = file(n)) => cp::load_from::<f32>(File::open(&path).expect("a file"));
    load_any_from(M; path = file(n))
        => cp::load_any_from(File::open(&path).expect("a file"))?.to_array::<f32>();
    save_to(M; a = f(n)) => cp::save_to(Vec::new(), &a);
}
